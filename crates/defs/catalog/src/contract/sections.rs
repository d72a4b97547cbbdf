//! Reads a contract from the sections that people already write, in Spanish or English.

use super::{Contract, Output, inputs, output};
use crate::markdown;
use crate::search::fold;

/// How the heading of the inputs may start. In each of these lists, `|` separates the choices.
const INPUTS: &str = "entradas|entrada|datos de entrada|parametros de entrada|inputs\
    |input parameters|required inputs|que recibes|lo que recibes|que te dan|que te pasan\
    |what you are given|what you re given|what you receive";
/// How the heading of the process may start.
const PROCESS: &str = "proceso|pasos|procedimiento|process|steps|procedure\
    |como trabajas|como trabajar|como proceder|how to work|how you work|how to proceed";
/// How the heading of the output may start.
const OUTPUT: &str = "salida|salidas|formato de salida|formato de la salida|formato de respuesta\
    |formato de la respuesta|output|outputs|expected output|response format|answer format\
    |que devuelves|que devolver|que debes devolver|lo que devuelves|que entregas|que entregar\
    |que respondes|que responder|what to hand back|what you hand back|what to return\
    |what you return|what you must return|what to send back";
/// These head a part of a report as often as they describe a whole answer.
const MAYBE_OUTPUT: &str = "resultado|respuesta|veredicto|result|response|verdict";
/// The level of a line that starts with a label in bold, which is below that of any real heading.
const LABEL_LEVEL: usize = 7;

/// Which of the inputs (0), the process (1) and the output (2) a heading names, and nothing more.
pub fn section_named(heading: &str) -> Option<usize> {
    let title = title(heading);
    [INPUTS, PROCESS, OUTPUT].iter().position(|all| all.split('|').any(|known| known == title))
}

/// The folded words of a heading, up to any bracket or colon.
fn title(heading: &str) -> String {
    let folded = fold(heading.split(['(', ':']).next().unwrap_or_default());
    let words = folded.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

struct Section<'a> {
    title: String,
    /// The text up to the next heading of its level.
    text: &'a str,
}

impl Section<'_> {
    fn is_titled(&self, choices: &str) -> bool {
        // "Inputs and outputs" is neither.
        if self.title.contains("input") && self.title.contains("output") {
            return false;
        }
        let mut rests = choices.split('|').filter_map(|start| self.title.strip_prefix(start));
        rests.any(|rest| rest.is_empty() || rest.starts_with(' '))
    }

    /// `Input validation` is another subject, and `Input: the repository` is a sentence, not a
    /// list.
    fn is_bare_input(&self) -> bool {
        self.title == "input" && !self.text.starts_with(['*', ' '])
    }
}

pub(super) fn read(body: &str) -> Contract {
    let sections = sections(body);
    let titled =
        |choices: &'static str| sections.iter().filter(move |section| section.is_titled(choices));
    let of_inputs =
        titled(INPUTS).next().or_else(|| sections.iter().find(|section| section.is_bare_input()));
    let steps = titled(PROCESS).next().map(|section| list_items(section.text));
    let sure = titled(OUTPUT).map(|section| output::of_whole_answer(section.text));
    let unsure = titled(MAYBE_OUTPUT).map(|section| output::of_possible_part(section.text));
    Contract {
        inputs: of_inputs.map(|section| inputs::read(section.text)).unwrap_or_default(),
        steps: steps.into_iter().flatten().map(String::from).collect(),
        output: sure.chain(unsure).find(|output| *output != Output::Text).unwrap_or_default(),
    }
}

struct Heading<'a> {
    offset: usize,
    line: &'a str,
    level: usize,
}

fn sections(body: &str) -> Vec<Section<'_>> {
    let code = markdown::code(body);
    let headings: Vec<Heading> = markdown::prose_lines(body, &code)
        .filter_map(|(offset, line)| Some(Heading { offset, line, level: level_of(line)? }))
        .collect();
    let mut sections = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        let next = headings[index + 1..].iter().find(|later| later.level <= heading.level);
        let title_length = heading.line.find(':').map_or(heading.line.len(), |colon| colon + 1);
        let end = next.map_or(body.len(), |next| next.offset);
        let text = &body[heading.offset + title_length..end];
        sections.push(Section { title: title(heading.line), text });
    }
    sections
}

fn level_of(line: &str) -> Option<usize> {
    let hashes = line.bytes().take_while(|byte| *byte == b'#').count();
    if hashes > 0 {
        return Some(hashes);
    }
    let is_label =
        line.starts_with("**") && (line.contains(":**") || line.trim_end().ends_with("**"));
    is_label.then_some(LABEL_LEVEL)
}

/// The outermost items of the lists in `text`.
pub(super) fn list_items(text: &str) -> Vec<&str> {
    let code = markdown::code(text);
    let mut items = Vec::new();
    for (_, line) in markdown::prose_lines(text, &code) {
        if let Some((marker, item)) = line.trim().split_once(' ')
            && is_list_marker(marker)
        {
            let indent = line.len() - line.trim_start().len();
            items.push((indent, item.trim()));
        }
    }
    let outermost = items.iter().map(|(indent, _)| *indent).min();
    items.retain(|(indent, _)| Some(*indent) == outermost);
    items.into_iter().map(|(_, item)| item).collect()
}

fn is_list_marker(word: &str) -> bool {
    let is_number =
        word.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u8>().is_ok());
    is_number || ["-", "*", "+", "•"].contains(&word)
}
