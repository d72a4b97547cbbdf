//! Reads a contract from the sections that people already write, in Spanish or English.

use serde_json::Value;

use super::{Contract, Input, Output};
use crate::markdown;
use crate::search::fold;

const INPUTS: &str = "entradas|entrada|datos de entrada|parametros de entrada|inputs|input|input parameters|required inputs";
const PROCESS: &str = "proceso|pasos|procedimiento|process|steps|procedure";
const OUTPUT: &str = "salida|salidas|formato de salida|formato de la salida|salida esperada|output|outputs|output format|output contract|output schema|expected output";

pub(super) fn read(body: &str) -> Contract {
    let sections = sections(body);
    let find = |titles: &str| {
        let found =
            sections.iter().find(|(title, _)| titles.split('|').any(|known| known == title));
        found.map_or("", |(_, text)| text)
    };
    Contract {
        inputs: inputs(find(INPUTS)),
        steps: items(find(PROCESS)).map(String::from).collect(),
        output: output(find(OUTPUT)),
    }
}

/// Each heading, folded to its words, with the text up to the next heading of its rank.
fn sections(body: &str) -> Vec<(String, &str)> {
    let code = markdown::code(body);
    let lines = markdown::lines(body)
        .filter(|(at, line)| line.starts_with('#') && markdown::code_at(&code, *at).is_none());
    let headings: Vec<_> = lines
        .map(|(at, line)| (at, line, line.bytes().take_while(|it| *it == b'#').count()))
        .collect();
    let section = |(index, (at, line, rank)): (usize, &(usize, &str, usize))| {
        let next = headings[index + 1..].iter().find(|(.., other)| other <= rank);
        let title = fold(line.split('(').next().unwrap_or_default());
        let words: Vec<&str> =
            title.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty()).collect();
        (words.join(" "), &body[at + line.len()..next.map_or(body.len(), |(at, ..)| *at)])
    };
    headings.iter().enumerate().map(section).collect()
}

/// The outermost items of the lists in `text`.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let code = markdown::code(text);
    let all = markdown::lines(text)
        .filter(|(at, _)| markdown::code_at(&code, *at).is_none())
        .filter_map(|(_, line)| {
            let (marker, item) = line.trim().split_once(' ')?;
            let numbered =
                marker.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u8>().is_ok());
            (numbered || ["-", "*", "+", "•"].contains(&marker))
                .then(|| (line.len() - line.trim_start().len(), item.trim()))
        });
    let all: Vec<_> = all.collect();
    let outermost = all.iter().map(|(indent, _)| *indent).min();
    all.into_iter().filter(move |(indent, _)| Some(*indent) == outermost).map(|(_, item)| item)
}

fn inputs(section: &str) -> Vec<Input> {
    let rows = section.lines().filter(|line| line.starts_with('|')).skip(2);
    let rows: Vec<String> =
        rows.map(|row| row.trim_matches(['|', ' ']).replacen('|', ":", 1)).collect();
    let mut inputs: Vec<Input> =
        items(section).chain(rows.iter().map(String::as_str)).filter_map(input).collect();
    if inputs.is_empty() {
        // One input to a line, without bullets.
        let labelled = section.lines().filter(|line| {
            line.starts_with(['`', '*'])
                || line
                    .split_once(':')
                    .is_some_and(|(name, rest)| !name.contains(' ') && !rest.is_empty())
        });
        inputs.extend(labelled.filter(|line| !line.starts_with("```")).filter_map(input));
    }
    inputs
}

/// An item names an input when it starts with a short label; a sentence names none.
fn input(item: &str) -> Option<Input> {
    let marked =
        ["**", "__", "`"].iter().find_map(|mark| item.strip_prefix(mark)?.split_once(mark));
    let separator =
        [":", " - ", " – ", " — ", " (", " = "].iter().filter_map(|it| item.find(it)).min();
    let (name, rest, most_words) = match (marked, separator) {
        (Some((name, rest)), _) => (name, rest, 4),
        (None, Some(at)) => (&item[..at], &item[at..], 4),
        (None, None) => (item, "", 1),
    };
    // A file that the agent is told to read is not the caller's to give.
    if name.contains('/')
        || name.trim_end_matches('.').contains('.')
        || name.starts_with("Optionally")
    {
        return None;
    }
    let name = name.split('(').next()?.trim_matches(|c: char| !c.is_alphanumeric());
    let description = rest.trim_start_matches([':', '-', '–', '—', '=', ' ']).trim().to_string();
    let is_label = (1..=most_words).contains(&name.split_whitespace().count())
        && !["ninguna", "none"].contains(&&*fold(name));
    is_label.then(|| Input { name: name.into(), required: !is_optional(item), description })
}

pub(super) fn is_optional(text: &str) -> bool {
    let text = fold(text);
    ["optional", "opcional", "por defecto", "default", "if provided", "if any", "si existe"]
        .iter()
        .any(|it| text.contains(it))
}

fn output(section: &str) -> Output {
    let blocks: Vec<_> =
        markdown::code(section).into_iter().filter(|code| code.language.is_some()).collect();
    let json = blocks.iter().filter_map(|block| serde_json::from_str::<Value>(block.content).ok());
    let is_schema = |value: &Value| {
        value.get("$schema").is_some()
            || (value["type"] == "object" && value["properties"].is_object())
            || (value["type"] == "array" && value["items"].is_object())
    };
    if let Some(schema) = json.into_iter().find(is_schema) {
        return Output::Json(schema);
    }
    let has_word =
        |word| section.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == word);
    // A report that merely holds a verdict somewhere is not this format.
    let starts_with_verdict = |text: &str| {
        ["PASS", "FAIL"]
            .iter()
            .any(|word| text.trim_start_matches(['<', '[', ' ', '\n']).starts_with(word))
    };
    let is_finding = |text: &str| {
        text.lines()
            .next()
            .is_some_and(|line| line.matches(':').count() >= 2 && !line.contains('"'))
    };
    let shows_a_report = blocks
        .iter()
        .any(|block| !starts_with_verdict(block.content) && !is_finding(block.content));
    let lays_out_a_report = section.lines().any(|line| {
        (line.starts_with('|') || line.starts_with('#'))
            && !line.contains("PASS")
            && !line.contains("FAIL")
    });
    let says_first_line =
        ["primera linea", "first line"].iter().any(|it| fold(section).contains(it));
    match has_word("PASS")
        && has_word("FAIL")
        && (says_first_line || !(shows_a_report || lays_out_a_report))
    {
        true => Output::PassFail,
        false => Output::Text,
    }
}
