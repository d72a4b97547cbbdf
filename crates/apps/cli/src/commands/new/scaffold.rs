//! The text of new skills and agents, in the language of their description.

use gremio_catalog::doc::anchor;
use gremio_catalog::search::fold;
use gremio_sys::{text, yaml};

/// The headings of an agent's inputs, process and output.
pub const ENGLISH: [&str; 3] = ["Inputs", "Process", "Output"];
pub const SPANISH: [&str; 3] = ["Entradas", "Proceso", "Salida"];

const ENGLISH_REVIEWER: &str = "You review one file. You change nothing.\n\n\
    ## Inputs\n\n- `file`: the path of the file\n\n\
    ## Process\n\n1. Read the file.\n2. Compare it with the project's conventions.\n\n\
    ## Output\n\nThe first line is `PASS` or `FAIL`. After `FAIL`, one line for each finding: \
    `file:start-end:description`.";
const SPANISH_REVIEWER: &str = "Revisas un archivo. No cambias nada.\n\n\
    ## Entradas\n\n- `archivo`: la ruta del archivo\n\n\
    ## Proceso\n\n1. Lee el archivo.\n2. Compáralo con las convenciones del proyecto.\n\n\
    ## Salida\n\nLa primera línea es `PASS` o `FAIL`. Tras `FAIL`, una línea por fallo: \
    `archivo:inicio-fin:descripción`.";

pub fn is_spanish(text: &str) -> bool {
    let is_common = |word: &&str| {
        "al cuando de del el en la las los para por que una usar y"
            .split(' ')
            .any(|common| common == *word)
    };
    gremio_search::is_english(text) != Some(true)
        && fold(text).split_whitespace().any(|word| is_common(&word))
}

/// A name that every harness takes.
pub fn slug(name: &str) -> String {
    let ascii: String = anchor(name).chars().filter(|c| c.is_ascii()).take(64).collect();
    text::slug(&ascii, "", usize::MAX)
}

fn head(name: &str, description: &str) -> String {
    format!(
        "---\n{}{}",
        yaml::line("name", &name.into()),
        yaml::line("description", &description.trim().into())
    )
}

pub fn skill(name: &str, description: Option<&str>) -> String {
    let subject = name.replace('-', " ");
    let usual = format!("This project's rules for {subject}. Use when a task involves {subject}.");
    let description = description.unwrap_or(&usual);
    let rules = if is_spanish(description) {
        "- Sigue el estilo del código que ya existe.\n- Explica el motivo de cada excepción."
    } else {
        "- Follow the style of the code that is already there.\n- Give the reason for each \
         exception."
    };
    format!("{}---\n\n# {name}\n\n{rules}\n", head(name, description))
}

/// The text of a new agent. It is a reviewer, since that can do no harm until it is written.
pub fn agent(name: &str, description: Option<&str>) -> String {
    let subject = name.replace('-', " ");
    let usual = format!(
        "Reviews a file for {subject} and answers PASS or FAIL. Use after changing code \
         that involves {subject}."
    );
    let description = description.unwrap_or(&usual);
    let body = if is_spanish(description) { SPANISH_REVIEWER } else { ENGLISH_REVIEWER };
    format!("{}mode: subagent\npermission:\n  edit: deny\n---\n\n{body}\n", head(name, description))
}
