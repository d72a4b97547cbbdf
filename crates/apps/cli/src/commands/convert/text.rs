//! A skill's text as an agent's, and the other way round.

use std::path::Path;

use gremio_catalog::contract::{Contract, Output, section_named};
use gremio_catalog::doc::sections;
use gremio_catalog::expand::{self, Piece};
use gremio_catalog::fields::{Fields, same_key};
use gremio_catalog::frontmatter::Document;
use gremio_catalog::permission::DeclaredAccess;
use gremio_catalog::{Agent, Skill};
use gremio_sys::yaml;

use super::answer;
use crate::commands::new::scaffold::{ENGLISH, SPANISH, is_spanish};

/// The keys that mean the same in a skill and in an agent.
const SHARED: [&str; 5] = ["model", "hooks", "license", "compatibility", "metadata"];
/// The keys that are restated, or that only say what kind of file it was.
const REPLACED: [&str; 11] = [
    "name",
    "description",
    "when_to_use",
    "mode",
    "context",
    "subtask",
    "agent",
    "disable-model-invocation",
    "developer_instructions",
    "arguments",
    "argument-hint",
];

pub struct Converted {
    pub text: String,
    /// What has no equal in the other kind. Lost keys also stay in the file, as comments.
    pub lost: Vec<String>,
}

fn frontmatter(
    name: &str,
    description: &str,
    more: &str,
    fields: &Fields,
    lost: &mut Vec<String>,
) -> String {
    let mut text = format!(
        "---\n{}{}{more}",
        yaml::line("name", &name.into()),
        yaml::line("description", &description.into())
    );
    let is_in = |list: &[&str], key: &str| list.iter().any(|listed| same_key(listed, key));
    for (key, value) in fields.0.iter().filter(|(key, _)| !is_in(&REPLACED, key)) {
        let key = gremio_sys::text::one_line(key, 80);
        if is_in(&SHARED, &key) {
            text += &yaml::line(&key, value);
        } else if !more
            .lines()
            .any(|line| line.split(':').next().is_some_and(|written| same_key(written, &key)))
        {
            text += &format!("# {}", yaml::line(&key, value));
            lost.push(format!("`{key}` no longer applies"));
        }
    }
    text + "---\n\n"
}

fn manual(is_model_invocable: bool) -> &'static str {
    if is_model_invocable { "" } else { "disable-model-invocation: true\n" }
}

/// Rewrites a skill as an agent. `folder` is where its side files will be, if it has any.
pub fn to_agent(
    skill: &Skill,
    name: &str,
    document: &Document,
    folder: Option<&str>,
    is_read_only: bool,
) -> Converted {
    let fields = document.fields.clone().unwrap_or_default();
    let mut lost = Vec::new();
    let description = [Some(&*skill.description), skill.when_to_use.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ");
    let spanish = is_spanish(&description);
    let say = |english: &'static str, other: &'static str| if spanish { other } else { english };
    let mut more = format!("mode: subagent\n{}", manual(skill.model_invocable));
    more.extend(fields.get("disallowed-tools").map(|tools| yaml::line("disallowedTools", tools)));

    for (key, _) in DeclaredAccess::of(&fields.table("metadata")).listed() {
        lost.push(format!("`{key}` in `metadata` no longer applies"));
    }

    // An agent's text is never expanded, so each argument becomes the name of an input.
    let mut inputs = fields.words("arguments");
    inputs.retain(|name| name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)));
    let inputs = if inputs.is_empty() { vec![say("task", "tarea").to_string()] } else { inputs };
    let typed: Vec<String> = inputs.iter().map(|input| format!("<{input}>")).collect();
    let variables = [
        ("CLAUDE_SKILL_DIR", folder.unwrap_or(".").to_string()),
        ("CLAUDE_PROJECT_DIR", ".".into()),
    ];
    let mut body = String::new();
    for piece in expand::expand(document.body, &skill.syntax, &typed.join(" "), &variables) {
        match piece {
            Piece::Text(text) => body += &text,
            Piece::Shell(shell) => {
                body += &format!("({} `{}`)", say("run", "ejecuta"), shell.written);
                lost.push(format!(
                    "`{}` is no longer run for it; its text asks it to",
                    shell.written
                ));
            }
            Piece::File { path, .. } => {
                lost.push(format!("`@{path}` is no longer attached; it has to read it"))
            }
        }
    }
    let mut body = body
        .strip_suffix(&format!("\n\nARGUMENTS: {}", typed.join(" ")))
        .unwrap_or(&body)
        .to_string();
    lost.extend(skill.syntax.undeclared_position(document.body).map(|position| {
        format!("`{position}` stays as text; if it is an argument, name an input in its place")
    }));

    let [inputs_title, process_title, output_title] = if spanish { SPANISH } else { ENGLISH };
    let has = |at: usize| {
        let is_titled = |title: &str| {
            section_named(title) == Some(at)
                || [ENGLISH[at], SPANISH[at]].iter().any(|heading| {
                    title.to_lowercase().starts_with(heading.to_lowercase().trim_end_matches('s'))
                })
        };
        sections(&body).iter().any(|section| is_titled(section.title))
    };
    let has_inputs = has(0);
    let has_process = has(1);
    let has_output = has(2);
    let changes_files = answer::speaks_of_changes(&format!(
        "{} {body}",
        description.split(". ").next().unwrap_or_default()
    ));
    let stated = if has_output { None } else { answer::take(&mut body) };
    body.extend(folder.map(|folder| {
        format!("\n\n{} `{folder}`.", say("Your files are in", "Tus archivos están en"))
    }));
    let mut text = String::new();
    let title = sections(&body)
        .first()
        .filter(|section| section.level == 1 && section.range.start == 0)
        .map(|_| body.lines().next().unwrap_or_default());
    text.extend(title.map(|title| format!("{title}\n\n")));
    if !has_inputs {
        let about =
            skill.argument_hint.as_deref().unwrap_or(say("what to work on", "sobre qué trabajar"));
        let items: String = inputs.iter().map(|input| format!("- `{input}`: {about}\n")).collect();
        text += &format!("## {inputs_title}\n\n{items}\n");
    }
    text.extend((!has_process && !has_inputs).then(|| format!("## {process_title}\n\n")));
    text += body[title.map_or(0, str::len)..].trim();
    if !has_output {
        let usual = if is_read_only {
            say(
                "One line for each thing that you found, with its path.",
                "Una línea por cada cosa que encontraste, con su ruta.",
            )
        } else {
            say(
                "The path of each file that you changed, one a line, and then one line on \
                 what you found.",
                "La ruta de cada archivo que cambiaste, una por línea, y después una línea \
                 con lo que encontraste.",
            )
        };
        let output = stated.as_deref().unwrap_or(usual);
        text += &format!("\n\n## {output_title}\n\n{output}");
    }
    let contract = Contract::read(Path::new(name), &Fields::default(), &text, &mut Vec::new());
    let only_judges = contract.output == Output::PassFail && !changes_files;
    if only_judges && !is_read_only {
        lost.push(
            "it gives a verdict, so it may no longer edit; remove `edit: deny` if it must".into(),
        );
    }
    more.extend((is_read_only || only_judges).then_some("permission:\n  edit: deny\n"));
    let head = frontmatter(name, &description, &more, &fields, &mut lost);
    Converted { text: format!("{head}{text}\n"), lost }
}

pub fn to_skill(agent: &Agent, name: &str, document: &Document) -> Converted {
    let fields = document.fields.clone().unwrap_or_default();
    let mut lost = Vec::new();
    let head =
        frontmatter(name, &agent.description, manual(agent.model_invocable), &fields, &mut lost);
    if agent.contract.output != Output::Text {
        lost.push("its answer is no longer checked".into());
    }
    if agent.prompt.contains("!`") {
        lost.push("a !`command` in it was only text, and now runs when it is loaded".into());
    }
    Converted { text: format!("{head}{}\n", agent.prompt.trim()), lost }
}
