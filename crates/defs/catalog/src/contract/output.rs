//! Tells which form of answer a section of an agent's body asks for.

use serde_json::Value;

use super::Output;
use crate::markdown::{self, Code};
use crate::search::fold;

/// A section that offers one of these has more verdicts than the PASS/FAIL format.
const OTHER_VERDICTS: [&str; 6] = ["WARN", "WARNING", "PARTIAL", "SKIP", "BLOCKED", "UNKNOWN"];
/// These phrases, separated by `|`, say that the verdict is the whole answer.
const EXACT_FORMAT: &str = "primera linea|first line|solo pass|solamente pass|unicamente pass\
    |exactamente pass|only pass|exactly pass|nada mas|nothing else|inicio fin|start end";
/// These phrases say that the verdict is only a part of a longer answer.
const REPORT: &str = "a report|the report|informe|markdown|json";

/// The form that a section asks for, when its heading says that it is about the whole answer.
pub(super) fn of_whole_answer(section: &str) -> Output {
    let blocks = fenced_blocks(section);
    let mut json = blocks.iter().filter_map(|block| serde_json::from_str(block.content).ok());
    if let Some(schema) = json.find(is_schema) {
        return Output::Json(schema);
    }
    let Some(words) = words_if_pass_fail(section) else { return Output::Text };
    let is_report = says(&words, REPORT)
        || !blocks.iter().all(is_pass_fail_example)
        || markdown::prose_lines(section, &blocks).any(|(_, line)| is_heading_of_report(line));
    if says(&words, EXACT_FORMAT) || !is_report { Output::PassFail } else { Output::Text }
}

/// The form that a section asks for, when it may describe only a part of a report.
pub(super) fn of_possible_part(section: &str) -> Output {
    match words_if_pass_fail(section) {
        Some(words) if says(&words, EXACT_FORMAT) => Output::PassFail,
        _ => Output::Text,
    }
}

fn fenced_blocks(section: &str) -> Vec<Code<'_>> {
    markdown::code(section).into_iter().filter(|code| code.language.is_some()).collect()
}

fn is_schema(value: &Value) -> bool {
    value.get("$schema").is_some()
        || (value["type"] == "object" && value["properties"].is_object())
        || (value["type"] == "array" && value["items"].is_object())
}

/// The folded words of a section that names PASS and FAIL, and no third verdict.
fn words_if_pass_fail(section: &str) -> Option<String> {
    let words: Vec<&str> = section
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let is_pass_fail = words.contains(&"PASS")
        && words.contains(&"FAIL")
        && !OTHER_VERDICTS.iter().any(|verdict| words.contains(verdict));
    is_pass_fail.then(|| fold(&words.join(" ")))
}

fn says(words: &str, phrases: &str) -> bool {
    phrases.split('|').any(|phrase| words.contains(phrase))
}

/// Whether a block starts with a verdict or a finding.
fn is_pass_fail_example(block: &Code) -> bool {
    let mut lines = block.content.lines().map(|line| line.trim_start_matches(['<', '[', ' ']));
    let Some(first) = lines.find(|line| !line.is_empty() && !line.starts_with("# ")) else {
        return false;
    };
    let is_finding = first.matches(':').count() >= 2 && !first.contains('"');
    first.starts_with("PASS") || first.starts_with("FAIL") || is_finding
}

fn is_heading_of_report(line: &str) -> bool {
    let is_about_verdicts =
        || ["pass", "fail", "ejemplo", "example"].iter().any(|word| fold(line).contains(word));
    line.starts_with('#') && !is_about_verdicts()
}
