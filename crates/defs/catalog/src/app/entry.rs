//! Reads one app's entry in a settings file, under any harness's keys.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::{App, Transport};
use crate::Origin;
use crate::cascade::tidy_name;
use crate::fields::{self, Fields};

/// What is wrong with an entry, in words that follow the app's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidApp {
    #[error(
        "uses the `{kind}` transport; give the URL of its streamable HTTP endpoint, with \
         type `http`"
    )]
    UnsupportedTransport { kind: String },
    #[error("has neither `command` nor `url`; add one")]
    NoTransport,
}

/// The app is not trusted yet.
pub(super) fn read(
    name: &str,
    origin: &Origin,
    entry: &Fields,
    plugin_root: Option<&Path>,
) -> Result<App, InvalidApp> {
    let mut only = texts(entry, &["enabled_tools", "includeTools", "tools"]);
    only.retain(|name| name != "*");
    Ok(App {
        name: tidy_name(name),
        origin: origin.clone(),
        trusted: false,
        transport: transport(entry)?,
        only,
        except: texts(entry, &["disabled_tools", "excludeTools"]),
        start_timeout_ms: timeout_ms(entry, "startup_timeout_sec"),
        call_timeout_ms: timeout_ms(entry, "tool_timeout_sec"),
        plugin_root: plugin_root.map(Path::to_path_buf),
        enabled: is_enabled(entry),
        scripts: String::new(),
    })
}

fn transport(entry: &Fields) -> Result<Transport, InvalidApp> {
    let mut command = texts(entry, &["command"]);
    if !command.is_empty() {
        command.extend(texts(entry, &["args"]));
        let mut variables = table(entry, &["env", "environment"]);
        for name in texts(entry, &["env_vars"]) {
            let value = reference_to(&name);
            variables.insert(name, value);
        }
        return Ok(Transport::Stdio { command, variables, directory: entry.text("cwd") });
    }
    if let Some(url) = texts(entry, &["httpUrl", "url", "serverUrl"]).pop() {
        let kind =
            entry.text("type").or(entry.text("transport")).unwrap_or_default().to_lowercase();
        if kind == "sse" || kind == "ws" {
            return Err(InvalidApp::UnsupportedTransport { kind });
        }
        let oauth = entry.get("oauth").cloned().unwrap_or_default();
        return Ok(Transport::Http { url, headers: headers(entry), oauth });
    }
    if is_enabled(entry) {
        return Err(InvalidApp::NoTransport);
    }
    // This entry only switches off an app of a wider scope.
    Ok(Transport::Stdio { command, variables: BTreeMap::new(), directory: None })
}

fn headers(entry: &Fields) -> BTreeMap<String, String> {
    let mut headers = table(entry, &["headers", "http_headers"]);
    for (name, variable) in table(entry, &["env_http_headers"]) {
        headers.insert(name, reference_to(&variable));
    }
    if let Some(variable) = entry.text("bearer_token_env_var") {
        headers.insert("Authorization".into(), format!("Bearer {}", reference_to(&variable)));
    }
    headers
}

/// The timeout under a key that counts seconds, or else under `timeout`, which counts milliseconds.
fn timeout_ms(entry: &Fields, seconds_key: &str) -> Option<u64> {
    let milliseconds = match entry.number(seconds_key) {
        Some(seconds) => seconds * 1000.0,
        None => entry.number("timeout")?,
    };
    Some(milliseconds as u64)
}

fn is_enabled(entry: &Fields) -> bool {
    !entry.closes("enabled", false) && !entry.closes("disabled", true)
}

/// The text that [`App::fill`] replaces with a variable's value.
fn reference_to(variable: &str) -> String {
    format!("${{{variable}}}")
}

/// The list under the first of `keys` that is present. The items of a list keep their spaces.
fn texts(entry: &Fields, keys: &[&str]) -> Vec<String> {
    let as_written = |item: &Value| item.as_str().map_or_else(|| fields::text(item), String::from);
    match entry.any(keys) {
        Some(Value::Array(items)) => items.iter().map(as_written).collect(),
        Some(value) => vec![fields::text(value)],
        None => Vec::new(),
    }
}

/// The tables under all of `keys`, joined.
fn table(entry: &Fields, keys: &[&str]) -> BTreeMap<String, String> {
    let entries = keys.iter().flat_map(|key| entry.table(key).0);
    entries.map(|(name, value)| (name, fields::text(&value))).collect()
}
