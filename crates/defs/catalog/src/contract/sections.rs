//! Reads a contract from the sections that people already write, in Spanish or English.

use serde_json::Value;

use super::{Contract, Input, Output};
use crate::markdown;
use crate::search::fold;

/// How the headings of each section start.
const INPUTS: &str = "entradas|entrada|datos de entrada|parametros de entrada|inputs|input parameters|required inputs\
    |que recibes|lo que recibes|que te dan|que te pasan|what you are given|what you re given|what you receive";
const PROCESS: &str = "proceso|pasos|procedimiento|process|steps|procedure\
    |como trabajas|como trabajar|como proceder|how to work|how you work|how to proceed";
const OUTPUT: &str = "salida|salidas|formato de salida|formato de la salida|formato de respuesta|formato de la respuesta|output|outputs|expected output|response format|answer format\
    |que devuelves|que devolver|que debes devolver|lo que devuelves|que entregas|que entregar|que respondes|que responder\
    |what to hand back|what you hand back|what to return|what you return|what you must return|what to send back";
/// These head a part of a report as often as they describe a whole answer.
const MAYBE_OUTPUT: &str = "resultado|respuesta|veredicto|result|response|verdict";
const MAX_LABELS: usize = 2;

/// Which of the inputs (0), the process (1) and the output (2) a heading names, and nothing more.
pub fn section_named(heading: &str) -> Option<usize> {
    let title = title(heading);
    [INPUTS, PROCESS, OUTPUT].iter().position(|all| all.split('|').any(|known| known == title))
}

fn title(heading: &str) -> String {
    let folded = fold(heading.split(['(', ':']).next().unwrap_or_default());
    let words = folded.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

pub(super) fn read(body: &str) -> Contract {
    let sections = sections(body);
    let all = |titles: &'static str| {
        let is_it = move |title: &str| {
            titles.split('|').any(|known| format!("{title} ").starts_with(&format!("{known} ")))
        };
        // "Inputs and outputs" is neither.
        sections
            .iter()
            .filter(move |(title, _)| {
                is_it(title) && !(title.contains("input") && title.contains("output"))
            })
            .map(|(_, text)| *text)
    };
    // `Input validation` is another subject, and `Input: the repository` is a sentence, not a list.
    let bare_input = sections
        .iter()
        .find(|(title, text)| title == "input" && !text.starts_with(['*', ' ']))
        .map(|(_, text)| *text);
    let mut outputs = all(OUTPUT)
        .map(|text| output(text, true))
        .chain(all(MAYBE_OUTPUT).map(|text| output(text, false)));
    Contract {
        inputs: inputs(all(INPUTS).next().or(bare_input).unwrap_or_default()),
        steps: items(all(PROCESS).next().unwrap_or_default()).map(String::from).collect(),
        output: outputs.find(|output| *output != Output::Text).unwrap_or_default(),
    }
}

/// Each heading, folded to its words, with the text from it to the next heading of its rank. A line
/// that starts with a label in bold is a heading of the lowest rank.
fn sections(body: &str) -> Vec<(String, &str)> {
    let code = markdown::code(body);
    let rank = |line: &str| match line.bytes().take_while(|byte| *byte == b'#').count() {
        0 => (line.starts_with("**") && (line.contains(":**") || line.trim_end().ends_with("**")))
            .then_some(7),
        rank => Some(rank),
    };
    let lines = markdown::lines(body).filter(|(at, _)| markdown::code_at(&code, *at).is_none());
    let headings: Vec<_> = lines.filter_map(|(at, line)| Some((at, line, rank(line)?))).collect();
    let section = |(index, (at, line, rank)): (usize, &(usize, &str, usize))| {
        let next = headings[index + 1..].iter().find(|(.., other)| other <= rank);
        let start = at + line.find(':').map_or(line.len(), |colon| colon + 1);
        (title(line), &body[start..next.map_or(body.len(), |(at, ..)| *at)])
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
    let mut inputs = Vec::new();
    // A subheading such as "Optional" speaks for all that is under it.
    for (index, part) in format!("\n{section}").split("\n#").enumerate() {
        let rows = table_rows(part);
        let mut found: Vec<Input> =
            items(part).chain(rows.iter().map(String::as_str)).filter_map(input).collect();
        if found.is_empty() {
            // One input to a line, without bullets.
            let is_labelled = |line: &&str| {
                line.starts_with(['`', '*'])
                    || line
                        .split_once(':')
                        .is_some_and(|(name, rest)| !name.contains(' ') && !rest.is_empty())
            };
            found.extend(
                part.lines()
                    .filter(is_labelled)
                    .filter(|line| !line.starts_with("```"))
                    .filter_map(input),
            );
        }
        let optional = index > 0 && is_optional(part.lines().next().unwrap_or_default());
        inputs.extend(
            found.into_iter().map(|input| Input { required: input.required && !optional, ..input }),
        );
    }
    inputs
}

/// A table's rows, as the items of a list.
fn table_rows(text: &str) -> Vec<String> {
    let mut rows = text
        .lines()
        .filter(|line| line.starts_with('|'))
        .map(|line| line.trim().trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>());
    let header = rows.next().unwrap_or_default();
    let first = usize::from(header.first() == Some(&"#"));
    let required = header.iter().position(|it| says_required(it));
    let item = |cells: Vec<&str>| {
        let optional =
            required.and_then(|at| cells.get(at)).is_some_and(|it| it.eq_ignore_ascii_case("no"));
        let rest = cells.iter().enumerate().skip(first + 1).filter(|(at, _)| Some(*at) != required);
        let rest = rest.map(|(_, cell)| *cell).collect::<Vec<_>>().join(" ");
        Some(format!("{}: {rest}{}", cells.get(first)?, if optional { " (optional)" } else { "" }))
    };
    rows.skip(1).filter_map(item).collect()
}

fn says_required(text: &str) -> bool {
    let text = fold(text);
    let says = |word: &&str| {
        text.contains(word)
            && !["not ", "no ", "no es "].iter().any(|no| text.contains(&format!("{no}{word}")))
    };
    ["required", "obligatori", "requerid"].iter().any(says)
}

/// An item names an input when it starts with a short label; a sentence names none.
fn input(item: &str) -> Option<Input> {
    input_after(item, 0)
}

/// `labels` counts those such as "Required:" that came before `item`.
fn input_after(item: &str, labels: usize) -> Option<Input> {
    let marked =
        ["**", "__", "`"].iter().find_map(|mark| item.strip_prefix(mark)?.split_once(mark));
    let separator =
        [":", " - ", " – ", " — ", " (", " = "].iter().filter_map(|it| item.find(it)).min();
    let (name, rest, most_words) = match (marked, separator) {
        (Some((name, rest)), _) => (name, rest, 4),
        (None, Some(at)) => (&item[..at], &item[at..], 4),
        (None, None) => (item, "", 1),
    };
    // In "**Required:** `file`", the label is not the name.
    if labels < MAX_LABELS
        && !name.contains(' ')
        && (says_required(name) || is_optional(name))
        && rest.contains('`')
    {
        let inner = input_after(rest.trim_start_matches([':', ' ']), labels + 1)?;
        return Some(Input { required: says_required(name), ..inner });
    }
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
    is_label.then(|| Input {
        name: name.into(),
        required: says_required(item) || !is_optional(item),
        description,
    })
}

pub(super) fn is_optional(text: &str) -> bool {
    let text = fold(text);
    ["optional", "opcional", "por defecto", "default", "if provided", "if any", "si existe"]
        .iter()
        .any(|it| text.contains(it))
}

/// `is_sure` says that the section is about the whole answer.
fn output(section: &str, is_sure: bool) -> Output {
    let blocks: Vec<_> =
        markdown::code(section).into_iter().filter(|code| code.language.is_some()).collect();
    let json = blocks.iter().filter_map(|block| serde_json::from_str::<Value>(block.content).ok());
    let is_schema = |value: &Value| {
        value.get("$schema").is_some()
            || (value["type"] == "object" && value["properties"].is_object())
            || (value["type"] == "array" && value["items"].is_object())
    };
    if let Some(schema) = json.into_iter().find(is_schema).filter(|_| is_sure) {
        return Output::Json(schema);
    }
    if asks_for_verdict(section, &blocks, is_sure) { Output::PassFail } else { Output::Text }
}

/// A report that merely holds a verdict somewhere is not this format, nor is one with a third verdict.
fn asks_for_verdict(section: &str, blocks: &[markdown::Code], is_sure: bool) -> bool {
    let words: Vec<&str> = section
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|it| !it.is_empty())
        .collect();
    let has = |list: &str| words.iter().any(|word| list.split(' ').any(|it| it == *word));
    if !has("PASS") || !has("FAIL") || has("WARN WARNING PARTIAL SKIP BLOCKED UNKNOWN") {
        return false;
    }
    let folded = fold(&words.join(" "));
    let says = |phrases: &str| phrases.split('|').any(|it| folded.contains(it));
    let is_stated = says(
        "primera linea|first line|solo pass|solamente pass|unicamente pass|exactamente pass|only pass|exactly pass|nada mas|nothing else|inicio fin|start end",
    );
    let is_answer = |block: &markdown::Code| {
        let mut lines = block
            .content
            .lines()
            .map(|line| line.trim_start_matches(['<', '[', ' ']))
            .filter(|it| !it.is_empty() && !it.starts_with("# "));
        lines.next().is_some_and(|line| {
            line.starts_with("PASS")
                || line.starts_with("FAIL")
                || (line.matches(':').count() >= 2 && !line.contains('"'))
        })
    };
    let is_part_of_report = |line: &str| {
        line.starts_with('#')
            && !["pass", "fail", "ejemplo", "example"].iter().any(|it| fold(line).contains(it))
    };
    let mut prose =
        markdown::lines(section).filter(|(at, _)| markdown::code_at(blocks, *at).is_none());
    let is_report = says("a report|the report|informe|markdown|json")
        || !blocks.iter().all(is_answer)
        || prose.any(|(_, line)| is_part_of_report(line));
    is_stated || (is_sure && !is_report)
}
