//! An agent's inputs, process and output: whether it has them, and in that order.

use std::ops::Range;

use gremio_catalog::contract::{Contract, Output, section_named};
use gremio_catalog::doc;

use crate::definition::Definition;
use crate::finding::Flag;
use crate::language::fold;
use crate::pattern::pattern;

// A part is missing only if nothing at all speaks of it: no heading, label, tag or sentence.
pattern!(
    HAS_INPUTS = r"(?m)^\s*(?:#+ |(?:- )?\*\*|<)(?:[^\n]{0,24}[^a-z\n])?"
    r"(?:inputs?|parameters|arguments|entradas?|parametros|argumentos)(?:[^ a-z]| [^a-z]| and| y|$)"
    r"|^(?:inputs?|entradas?)\b"
    r"|\byou(?:'ll| will)? (?:\w+ )?(?:receive|(?:are|be) (?:given|handed|passed|provided))"
    r"|\b(?:caller|orchestrator|prompt|dispatch|user) (?:\w+ )?"
    r"(?:gives|provides?|passes|names|supplies|specif\w+)"
    r"|\bgiven an?\b|\$arguments|\b(?:recibes|recibiras|te (?:pasan|dan|llega))\b"
);
pattern!(
    HAS_PROCESS = r"(?m)^\s*(?:#+ |\*\*|<)[^\n]{0,40}"
    r"(?:process|steps?\b|workflow|procedure|approach|method|phase|protocol|instructions"
    r"|how (?:you|to|it)|proceso|pasos?\b|procedimiento|flujo|fase|\bcomo (?:trabaj|proced))"
    r"|^\s*(?:#+ |\*\*)?2[.)] "
);
pattern!(
    HAS_OUTPUT = r"(?m)^\s*(?:#+ |(?:- )?\*\*|<)[^\n]{0,40}"
    r"(?:output|deliver|report|format|results?\b|returns?\b|verdict|salida|resultado|respuesta"
    r"|informe|veredicto|(?:hand|send|give)s? back|devuelves|devolver|entregas|entregar"
    r"|entregables?|respondes|que responder)"
    r"|^(?:outputs?|salidas?|deliver\w*)\b|(?:^|[.:,] |\band |\byou |^\s*(?:-|\d+\.) )"
    r"(?:return|report|respond|reply|answer|output|produce|devuelve|responde|contesta|informa)s?\b"
);

pattern!(
    /// A heading that is nothing but the name of a part. It has a group for each part, in order.
    TITLE = r"^[^a-z]*(?:(inputs?|entradas?|required inputs|datos de entrada)"
    r"|(process|steps|procedure|workflow|proceso|pasos|procedimiento)"
    r"|((?:expected )?outputs?(?: format| contract)?|response format|salidas?"
    r"|formato de (?:la )?(?:salida|respuesta)))[^a-z]*$"
);

/// Where a section is in the prompt.
pub(super) struct Section {
    /// The line of its heading.
    pub title: Range<usize>,
    pub end: usize,
}

/// The first section about each part of an agent's contract.
pub(super) struct Sections {
    inputs: Option<Section>,
    process: Option<Section>,
    pub output: Option<Section>,
}

impl Sections {
    pub fn of(prompt: &str) -> Self {
        let mut found = [None, None, None];
        let mut previous_end = 0;
        for section in doc::sections(prompt) {
            let Range { start, end } = section.range;
            // A step may have an "Output" of its own.
            if start < previous_end || section.level > 3 {
                continue;
            }
            let Some(part) = part_named(&fold(section.title)) else { continue };
            let title_end = prompt[start..].find('\n').map_or(prompt.len(), |at| start + at);
            found[part].get_or_insert(Section { title: start..title_end, end });
            previous_end = end;
        }
        let [inputs, process, output] = found;
        Self { inputs, process, output }
    }
}

/// The index of the part that a folded title names: 0 for inputs, 1 for process and 2 for output.
fn part_named(title: &str) -> Option<usize> {
    if let Some(groups) = TITLE.captures(title) {
        return (0..3).find(|part| groups.get(part + 1).is_some());
    }
    // "Output: a table" and "Steps (2)" are about one thing among others.
    if title.contains([':', '(']) {
        return None;
    }
    section_named(title)
}

pub(super) fn check(
    file: &Definition,
    contract: &Contract,
    sections: &Sections,
    flags: &mut Vec<Flag>,
) {
    let prose = file.prose();
    let has_key = |key| file.fields.get(key).is_some();
    let mentions_inputs = has_key("inputs")
        || has_key("argument-hint")
        || !contract.inputs.is_empty()
        || HAS_INPUTS.is_match(prose);
    let mentions_process = !contract.steps.is_empty() || HAS_PROCESS.is_match(prose);
    let mentions_output =
        has_key("output") || contract.output != Output::Text || HAS_OUTPUT.is_match(prose);
    let mut missing = Vec::new();
    let mut titles = Vec::new();
    for (part, section, is_mentioned) in [
        ("inputs", &sections.inputs, mentions_inputs),
        ("process", &sections.process, mentions_process),
        ("output", &sections.output, mentions_output),
    ] {
        match section {
            Some(section) => titles.push((part, &section.title)),
            None if is_mentioned => {}
            None => missing.push(part),
        }
    }
    if !missing.is_empty() {
        let message = format!(
            "this agent does not state its {}, and it starts with nothing but this file and a \
             prompt; give it the headings Inputs, Process and Output",
            missing.join(" or ")
        );
        flags.push(Flag::new("agent-missing-section", file.head(), message));
    }
    for &[(part, title), (next_part, next_title)] in titles.array_windows() {
        if title.start > next_title.start {
            let message = format!(
                "the section on {part} comes after that on {next_part}; order them as inputs, \
                 process, output"
            );
            flags.push(Flag::new("agent-section-order", file.in_body(title.clone()), message));
            break;
        }
    }
}
