//! An agent's inputs, process and output: whether it has them, and in that order.

use std::ops::Range;

use gremio_catalog::contract::{Contract, Output, section_named};
use gremio_catalog::doc;

use crate::definition::Definition;
use crate::finding::Flag;
use crate::language::fold;
use crate::pattern::pattern;

const PARTS: [&str; 3] = ["inputs", "process", "output"];

// A part is missing only if nothing at all speaks of it: no heading, label, tag or sentence.
pattern!(HAS_INPUTS = r#"(?m)^\s*(?:#+ |(?:- )?\*\*|<)(?:[^\n]{0,24}[^a-z\n])?(?:inputs?|parameters|arguments|entradas?|parametros|argumentos)(?:[^ a-z]| [^a-z]| and| y|$)"#
    r"|^(?:inputs?|entradas?)\b|\byou(?:'ll| will)? (?:\w+ )?(?:receive|(?:are|be) (?:given|handed|passed|provided))|\b(?:caller|orchestrator|prompt|dispatch|user) (?:\w+ )?(?:gives|provides?|passes|names|supplies|specif\w+)"
    r"|\bgiven an?\b|\$arguments|\b(?:recibes|recibiras|te (?:pasan|dan|llega))\b");
pattern!(HAS_PROCESS = r"(?m)^\s*(?:#+ |\*\*|<)[^\n]{0,40}(?:process|steps?\b|workflow|procedure|approach|method|phase|protocol|instructions|how (?:you|to|it)|proceso|pasos?\b|procedimiento|flujo|fase|\bcomo (?:trabaj|proced))"
    r"|^\s*(?:#+ |\*\*)?2[.)] ");
pattern!(HAS_OUTPUT = r#"(?m)^\s*(?:#+ |(?:- )?\*\*|<)[^\n]{0,40}(?:output|deliver|report|format|results?\b|returns?\b|verdict|salida|resultado|respuesta|informe|veredicto|(?:hand|send|give)s? back|devuelves|devolver|entregas|entregar|entregables?|respondes|que responder)"#
    r"|^(?:outputs?|salidas?|deliver\w*)\b|(?:^|[.:,] |\band |\byou |^\s*(?:-|\d+\.) )(?:return|report|respond|reply|answer|output|produce|devuelve|responde|contesta|informa)s?\b");

pattern!(TITLE = r"^[^a-z]*(?:(inputs?|entradas?|required inputs|datos de entrada)|(process|steps|procedure|workflow|proceso|pasos|procedimiento)"
    r"|((?:expected )?outputs?(?: format| contract)?|response format|salidas?|formato de (?:la )?(?:salida|respuesta)))[^a-z]*$");

/// The first heading of each part, as spans of the prompt: its title, and the whole section.
pub(super) struct Sections([Option<(Range<usize>, Range<usize>)>; 3]);

impl Sections {
    pub fn of(prompt: &str) -> Self {
        let mut found = [None, None, None];
        let mut inside = 0;
        for section in doc::sections(prompt) {
            let title = fold(section.title);
            let parts = TITLE.captures(&title);
            let part = parts.and_then(|parts| (0..3).find(|part| parts.get(part + 1).is_some()));
            // "Output: a table" and "Steps (2)" are about one thing among others.
            let part =
                part.or_else(|| section_named(&title).filter(|_| !title.contains([':', '('])));
            // A step may have an "Output" of its own.
            let Some(part) = part.filter(|_| section.range.start >= inside && section.level <= 3)
            else {
                continue;
            };
            let start = section.range.start;
            let line = start..start + prompt[start..].find('\n').unwrap_or(prompt.len() - start);
            inside = section.range.end;
            found[part].get_or_insert((line, section.range));
        }
        Self(found)
    }

    pub fn output(&self) -> Option<&(Range<usize>, Range<usize>)> {
        self.0[2].as_ref()
    }
}

pub(super) fn check(
    file: &Definition,
    contract: &Contract,
    sections: &Sections,
    flags: &mut Vec<Flag>,
) {
    let prose = file.prose();
    let has_key = |key| file.fields.get(key).is_some();
    let present = [
        has_key("inputs")
            || has_key("argument-hint")
            || !contract.inputs.is_empty()
            || HAS_INPUTS.is_match(prose),
        !contract.steps.is_empty() || HAS_PROCESS.is_match(prose),
        has_key("output") || contract.output != Output::Text || HAS_OUTPUT.is_match(prose),
    ];
    let missing: Vec<_> = (0..3)
        .filter(|at| !present[*at] && sections.0[*at].is_none())
        .map(|at| PARTS[at])
        .collect();
    if !missing.is_empty() {
        let message = format!(
            "this agent does not state its {}, and it starts with nothing but this file and a \
             prompt; give it the headings Inputs, Process and Output",
            missing.join(" or ")
        );
        flags.push(Flag::new("agent-missing-section", file.head(), message));
    }
    let titles: Vec<_> = sections
        .0
        .iter()
        .zip(PARTS)
        .filter_map(|(it, part)| Some((&it.as_ref()?.0, part)))
        .collect();
    if let Some([(span, late), (_, early)]) =
        titles.array_windows().find(|[a, b]| a.0.start > b.0.start)
    {
        let message = format!(
            "the section on {late} comes after that on {early}; order them as inputs, process, output"
        );
        flags.push(Flag::new("agent-section-order", file.in_body((*span).clone()), message));
    }
}
