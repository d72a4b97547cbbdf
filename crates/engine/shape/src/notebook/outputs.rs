//! What a cell printed, returned or raised, as text.

use anstream::adapter::strip_str;
use gremio_sys::text;
use serde_json::Value;
use serde_json::value::RawValue;

use super::joined;
use super::view::without_base64;

/// How many lines are kept at each end of a long output.
const KEPT_LINES: usize = 25;
/// The forms of a result that read as text, best first.
const READABLE: [&str; 5] =
    ["text/markdown", "text/plain", "text/latex", "application/json", "text/html"];

/// A heading, and then the output's lines.
pub(super) fn show(output: &RawValue) -> String {
    let Ok(output) = serde_json::from_str::<Value>(output.get()) else {
        return "[output that is not valid JSON]\n".into();
    };
    let (heading, body) = match output["output_type"].as_str() {
        Some("stream") if output["name"] == "stderr" => ("stderr".into(), joined(&output["text"])),
        Some("stream") => ("output".into(), joined(&output["text"])),
        Some("error") => ("error".into(), error(&output)),
        _ => result(&output["data"]),
    };
    format!("[{heading}]\n{}", shortened(&without_base64(&body)))
}

fn error(output: &Value) -> String {
    let frames = output["traceback"].as_array().into_iter().flatten();
    let frames: Vec<&str> = frames.filter_map(Value::as_str).collect();
    if frames.is_empty() {
        return format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"]));
    }
    frames.join("\n")
}

/// One form of a result is shown, and the heading names the others.
fn result(data: &Value) -> (String, String) {
    let shown = READABLE.into_iter().find(|form| data.get(form).is_some());
    let forms = data.as_object().into_iter().flatten().map(|(form, _)| form.as_str());
    let others: Vec<&str> = forms.filter(|form| Some(*form) != shown).collect();
    let mut heading = "output".to_string();
    if !others.is_empty() {
        heading += &format!(", without its {}", text::one_line(&others.join(", "), 200));
    }
    let body = match shown {
        Some(form @ "application/json") => data[form].to_string(),
        Some(form) => joined(&data[form]),
        None => String::new(),
    };
    (heading, body)
}

/// Without colours, the earlier states of progress bars, or the middle of a long text.
fn shortened(body: &str) -> String {
    let plain = strip_str(body).to_string();
    let last_state = |line: &str| {
        let state = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
        format!("{state}\n")
    };
    let mut lines: Vec<String> = plain.lines().map(last_state).collect();
    if lines.len() > 2 * KEPT_LINES + 1 {
        let middle = KEPT_LINES..lines.len() - KEPT_LINES;
        let note = format!("[{} lines left out; a command can print them]\n", middle.len());
        lines.splice(middle, [note]);
    }
    lines.concat()
}
