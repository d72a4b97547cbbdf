//! Ollama, which picks a window by the machine's video memory unless a request names one.

use std::net::{IpAddr, Ipv6Addr};

use serde_json::{Value, json};

use super::{ANSWER_TIMEOUT, Preparation, Probe, ProbeResult, Served, WANTED_WINDOW, size, tokens};
use crate::failure::{Cause, Failure};
use crate::wire::{list, text};

/// The window that Ollama gives a model on a machine with less than 24 GiB of video memory.
const USUAL_WINDOW: u64 = 4096;
const DEFAULT_PORT: &str = "11434";
const FIX: &str = "set `context_window` to ask for more";

pub(super) async fn probe(probe: &Probe<'_>) -> ProbeResult {
    let request = json!({"model": probe.model});
    let url = probe.url(&["api", "show"]);
    let shown = match probe.transport.json(url, Some(&request), ANSWER_TIMEOUT).await {
        Ok(shown) if shown["model_info"].is_object() || shown["details"].is_object() => shown,
        Ok(other) => return unanswered(probe, &Failure::Foreign(other.to_string())),
        Err(failure) => return unanswered(probe, &failure),
    };
    let facts = &shown["model_info"];
    let architecture = text(&facts["general.architecture"]);
    let trained = tokens(&facts[format!("{architecture}.context_length")]);
    // A model in Ollama's cloud always has its whole window.
    if is_hosted(probe) || !text(&shown["remote_host"]).is_empty() {
        let served = Served { window: trained, ..Served::default() };
        return ProbeResult { served, ..ProbeResult::default() };
    }
    let limit = trained.unwrap_or(u64::MAX);
    let mut probed = match probe.stated.or(modelfile_window(&shown)) {
        Some(chosen) => asking_for(chosen.min(limit)),
        None => enlarge(probe, limit).await,
    };
    let served = &mut probed.served;
    served.parameters = facts["general.parameter_count"]
        .as_u64()
        .filter(|count| *count > 0)
        .or(size::in_name(text(&shown["details"]["parameter_size"])))
        .or(size::in_name(probe.model));
    served.notice = served.notice.take().or(probe.small_window_notice(served.window, trained, FIX));
    probed
}

pub(crate) fn is_in_cloud(model: &str) -> bool {
    [":cloud", "-cloud"].iter().any(|tag| model.to_lowercase().ends_with(tag))
}

fn is_hosted(probe: &Probe) -> bool {
    is_in_cloud(probe.model) || probe.transport.base().host_str() == Some("ollama.com")
}

/// What to assume when the server says nothing. The usual window is the only safe guess.
fn unanswered(probe: &Probe, failure: &Failure) -> ProbeResult {
    if is_hosted(probe) {
        return ProbeResult::default();
    }
    // The request that follows will fail in the same way, and say so.
    let will_fail = match failure {
        Failure::Unreachable(_) | Failure::Untrusted(_) => true,
        Failure::Reported(report) => report.wording().contains("model"),
        _ => false,
    };
    let notice = (!will_fail).then(|| {
        format!(
            "Ollama did not say what window {} has, so gremio takes it to be {USUAL_WINDOW} \
             tokens; if it is larger, set `context_window`",
            probe.model
        )
    });
    let window = probe.stated.or(Some(USUAL_WINDOW));
    let served = Served { window, parameters: size::in_name(probe.model), notice };
    ProbeResult { served, is_ollama: false, is_provisional: will_fail }
}

fn asking_for(window: u64) -> ProbeResult {
    let served = Served { window: Some(window), ..Served::default() };
    ProbeResult { served, is_ollama: true, is_provisional: false }
}

/// The window in `PARAMETER num_ctx`, which is the choice of whoever made the model.
fn modelfile_window(shown: &Value) -> Option<u64> {
    let value =
        text(&shown["parameters"]).lines().find_map(|line| line.strip_prefix("num_ctx "))?;
    tokens(&value.trim().parse::<u64>().ok()?.into())
}

/// Keeps the server's own window if it is large enough, and otherwise loads the largest that fits.
async fn enlarge(probe: &Probe<'_>, trained: u64) -> ProbeResult {
    let wanted = WANTED_WINDOW.min(trained);
    let mut usual = loaded_window(probe).await;
    if probe.preparation == Preparation::Look {
        return asking_for(wanted.max(usual.unwrap_or_default()));
    }
    // The server's own window may be larger than is wanted, and only a loaded model shows it.
    if usual.is_none() && trained > wanted && load(probe, None).await.is_ok() {
        usual = loaded_window(probe).await;
    }
    let usual = usual.unwrap_or(USUAL_WINDOW.min(trained));
    let mut probed = asking_for(usual);
    for window in Probe::attempts(wanted, usual) {
        match load(probe, Some(window)).await {
            Ok(_) => {
                probed.served.window = loaded_window(probe).await.or(Some(window));
                break;
            }
            // A gateway passes on only a part of the API, so the window cannot be asked for.
            Err(Failure::Reported(report)) if report.cause() == Cause::NotFound => {
                probed.is_ollama = false;
                break;
            }
            Err(Failure::Reported(_)) => {}
            Err(_) => break,
        }
    }
    if let Some(window) = probed.served.window.filter(|window| *window > usual) {
        probed.served.notice = Some(format!(
            "Ollama was asked to load {} with a window of {window} tokens, which takes more \
             memory than its usual one; `context_window` sets another size",
            probe.model
        ));
    }
    probed
}

async fn loaded_window(probe: &Probe<'_>) -> Option<u64> {
    let running = probe.get(probe.url(&["api", "ps"])).await.ok()?;
    let model =
        list(&running["models"]).iter().find(|model| probe.is_named(text(&model["name"])))?;
    tokens(&model["context_length"])
}

/// Loads the model, by a chat with no messages. Ollama would load it again for a request whose
/// `shift` or `num_ctx` differs.
async fn load(probe: &Probe<'_>, window: Option<u64>) -> Result<Value, Failure> {
    let mut body = json!({"model": probe.model, "messages": [], "stream": false, "shift": false});
    if let Some(window) = window {
        body["options"] = json!({"num_ctx": window});
    }
    probe.load(probe.url(&["api", "chat"]), Some(&body)).await
}

/// The URL that a value of `OLLAMA_HOST` stands for. Its scheme, host and port are all optional.
pub(crate) fn address(value: &str) -> String {
    let value = value.trim().trim_matches(['"', '\'']);
    let (scheme, rest, default_port) = match value.split_once("://") {
        Some((scheme, rest)) => (scheme, rest, None),
        None if value == "ollama.com" => ("https", value, None),
        None => ("http", value, Some(DEFAULT_PORT)),
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let is_bare_host = authority.ends_with(']') || authority.parse::<Ipv6Addr>().is_ok();
    let (host, port) = match authority.rsplit_once(':').filter(|_| !is_bare_host) {
        Some((host, port)) => (host, Some(port)),
        None => (authority, default_port),
    };
    // The same variable tells the server where to listen, so it often says "everywhere".
    let host = match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(address)) if address.is_unspecified() => "127.0.0.1".into(),
        Ok(IpAddr::V6(address)) if address.is_unspecified() => "[::1]".into(),
        Ok(IpAddr::V6(address)) => format!("[{address}]"),
        _ if host.is_empty() => "127.0.0.1".into(),
        _ => host.to_string(),
    };
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    format!("{scheme}://{host}{port}{path}")
}
