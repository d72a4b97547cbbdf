//! llama.cpp's server, whose window is fixed when it starts.

use serde_json::Value;

use super::{Preparation, Probe, Served, size, tokens};
use crate::wire::text;

/// Asks about the model whose `entry` is in the server's list.
pub(super) async fn probe(probe: &Probe<'_>, mut entry: Value) -> Served {
    let mut window = tokens(&entry["meta"]["n_ctx"]);
    // Older servers give the window only in `/props`. A router knows it once that has loaded the
    // model.
    if window.is_none() {
        let mut url = probe.url(&["props"]);
        url.query_pairs_mut().append_pair("model", text(&entry["id"]));
        if probe.preparation == Preparation::Look {
            url.query_pairs_mut().append_pair("autoload", "false");
        }
        let properties = probe.load(url, None).await.unwrap_or_default();
        window = tokens(&properties["default_generation_settings"]["n_ctx"]);
        if window.is_some() && !entry["meta"].is_object() {
            entry = probe.listed().await.unwrap_or(entry);
        }
    }
    let reported = entry["meta"]["n_params"].as_u64().filter(|count| *count > 0);
    let parameters = reported.or(size::in_name(text(&entry["id"]))).or(size::in_name(probe.model));
    let fix = "restart llama-server with a larger --ctx-size, which its parallel slots may share";
    let notice = probe.small_window_notice(window, tokens(&entry["meta"]["n_ctx_train"]), fix);
    Served { window, parameters, notice }
}
