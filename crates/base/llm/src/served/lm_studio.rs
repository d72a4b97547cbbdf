//! LM Studio, which fixes a model's window when it loads the model.

use serde_json::{Value, json};

use super::{Preparation, Probe, Served, WANTED_WINDOW, size, tokens};
use crate::failure::Failure;
use crate::wire::{list, text};

/// The window of a model that LM Studio loads by itself, unless its user has chosen otherwise.
const USUAL_WINDOW: u64 = 4096;
const FIX: &str = "load it again in LM Studio with a larger context length";

pub(super) async fn probe(probe: &Probe<'_>) -> Result<Served, Failure> {
    let page = probe.get(probe.url(&["api", "v1", "models"])).await.unwrap_or_default();
    let Value::Array(models) = &page["models"] else { return before_version_1(probe).await };
    let is_named = |instance: &&Value| probe.is_named(text(&instance["id"]));
    let model = models.iter().find(|model| {
        probe.is_named(text(&model["key"]))
            || list(&model["loaded_instances"]).iter().any(|instance| is_named(&instance))
    });
    let Some(model) = model else { return Ok(probe.unknown().served) };
    let trained = tokens(&model["max_context_length"]);
    let instances = list(&model["loaded_instances"]);
    // A model that is loaded stays as it is, since its user chose that and may be using it.
    let window = match instances.iter().find(is_named).or(instances.first()) {
        Some(instance) => tokens(&instance["config"]["context_length"]),
        None => Some(load(probe, trained.unwrap_or(u64::MAX)).await),
    };
    let parameters = size::in_name(text(&model["params_string"])).or(size::in_name(probe.model));
    Ok(Served { window, parameters, notice: probe.small_window_notice(window, trained, FIX) })
}

/// Returns the window that the model has, or will have once a request loads it.
async fn load(probe: &Probe<'_>, trained: u64) -> u64 {
    let wanted = probe.stated.unwrap_or(WANTED_WINDOW).min(trained);
    if probe.preparation == Preparation::Look {
        return wanted;
    }
    for window in Probe::attempts(wanted, USUAL_WINDOW) {
        let body =
            json!({"model": probe.model, "context_length": window, "echo_load_config": true});
        match probe.load(probe.url(&["api", "v1", "models", "load"]), Some(&body)).await {
            Ok(loaded) => {
                return tokens(&loaded["load_config"]["context_length"]).unwrap_or(window);
            }
            Err(Failure::Reported(_)) => {}
            Err(_) => break,
        }
    }
    USUAL_WINDOW.min(trained)
}

/// Asks LM Studio before 0.4, whose API can report a window but not choose one.
async fn before_version_1(probe: &Probe<'_>) -> Result<Served, Failure> {
    let page = probe.get(probe.url(&["api", "v0", "models"])).await?;
    let model = list(&page["data"]).iter().find(|model| probe.is_named(text(&model["id"])));
    let Some(model) = model else { return Ok(probe.unknown().served) };
    let window = tokens(&model["loaded_context_length"]).or(Some(USUAL_WINDOW));
    let notice = probe.small_window_notice(window, tokens(&model["max_context_length"]), FIX);
    Ok(Served { window, parameters: size::in_name(probe.model), notice })
}
