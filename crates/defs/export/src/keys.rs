//! The frontmatter of skills and commands, and the keys that agents share with them.

use gremio_catalog::fields::{Fields, same_key};
use gremio_catalog::harness::FileFormat;
use gremio_catalog::portability::Sort;
use gremio_catalog::trust::TrustItem;
use gremio_catalog::writing::markup::{self, Keys};
use gremio_catalog::writing::{Item, portable_name};
use gremio_catalog::{Dialect, Mode, Scope, Skill, builtin_tools};
use serde_json::Value;

use crate::job::{self, Job};

/// These keys are written from what the catalog made of them, and are not copied.
const UNDERSTOOD: &str = "name description when_to_use disable-model-invocation policy \
    allow_implicit_invocation opencode/autoinvoke paths globs applyTo alwaysApply trigger agent \
    mode model context subtask subagent first-argument prompt template argument-hint allowed-tools \
    hosts credentials";
/// No harness acts on these keys, but the specification gives them to skills.
const INERT_IN_SPEC: [&str; 3] = ["license", "compatibility", "metadata"];
/// No harness acts on these keys either, so nothing is lost with them.
const OTHER_INERT: [&str; 3] = ["version", "author", "tags"];
/// How the ids of some makers' models start.
const MAKERS: [(&str, &str); 3] =
    [("claude-", "anthropic"), ("gpt-", "openai"), ("gemini-", "google")];

/// The keys of a skill or a command, but for its name. `format` is that of what it becomes.
pub(crate) fn of_skill(job: &Job, skill: &Skill, format: &FileFormat, item: &mut Item) -> Keys {
    let fields = job::frontmatter(&skill.origin);
    let mut keys = Keys::new();
    keys.insert("description".into(), description(skill, format).into());
    let knows_manual = format.knows("disable-model-invocation");
    // A skill's copy may be found by a harness that knows the key, even if this one does not.
    if !skill.model_invocable && (format.sort == Sort::Skill || knows_manual) {
        keys.insert("disable-model-invocation".into(), true.into());
    }
    if skill.model_invocable && format.sort == Sort::Command && !knows_manual {
        item.lose("only a person can run it there");
    }
    if let Some(when) = &skill.when_to_use
        && format.knows("when_to_use")
    {
        keys.insert("when_to_use".into(), when.as_str().into());
    }
    let allowed = fields.words("allowed-tools");
    let allowed: Vec<String> = allowed.iter().map(|rule| respell_allowed_tool(rule)).collect();
    let written_model = skill.model.as_ref().filter(|written| *written != "inherit");
    let wanted = [
        ("argument-hint", skill.argument_hint.clone().map(Value::from)),
        ("paths", markup::unless_empty(&skill.paths).map(Value::from)),
        ("allowed-tools", markup::unless_empty(&allowed).map(|rules| rules.join(", ").into())),
        ("model", written_model.and_then(|written| model(job, written, item)).map(Value::from)),
    ];
    for (key, value) in wanted {
        let Some(value) = value else { continue };
        if format.knows(key) {
            keys.insert(key.into(), value);
        } else {
            item.lose(format!("`{key}` has no counterpart"));
        }
    }
    if keys.contains_key("allowed-tools") {
        let places = &job.context.catalog.places;
        job.note_if_untrusted(TrustItem::to_allow(&skill.tool_rules(places), places), item);
    }
    add_agent(job, skill, format, &mut keys, item);
    if format.sort == Sort::Skill {
        for key in INERT_IN_SPEC {
            keys.extend(fields.get(key).map(|value| (key.to_string(), value.clone())));
        }
    }
    add_access(job, skill, format, &mut keys, item);
    copy_others(&fields, UNDERSTOOD, &|_| true, format, &mut keys, item);
    keys
}

/// Keeps a skill's hosts and credentials in `metadata`, where the specification has room for them.
fn add_access(job: &Job, skill: &Skill, format: &FileFormat, keys: &mut Keys, item: &mut Item) {
    for (key, entries) in skill.access.listed() {
        if format.sort != Sort::Skill {
            item.lose(format!("`{key}` has no counterpart"));
            continue;
        }
        let mut metadata = keys.get("metadata").map(Fields::of).unwrap_or_default();
        metadata.0.insert(key.into(), entries.into());
        keys.insert("metadata".into(), metadata.0.into());
        item.lose(format!("{} ignores `{key}` in `metadata`", job.harness().title));
    }
}

/// The description, which takes in `when_to_use` for a harness that has no such key.
fn description(skill: &Skill, format: &FileFormat) -> String {
    match &skill.when_to_use {
        Some(when) if !format.knows("when_to_use") => format!("{} {when}", skill.description),
        _ if skill.description.is_empty() => skill.name.clone(),
        _ => skill.description.clone(),
    }
}

/// Copies each of `fields` that is neither `understood` nor inert, if the harness has that key and
/// `may_copy` it. The others are lost.
pub(crate) fn copy_others(
    fields: &Fields,
    understood: &str,
    may_copy: &dyn Fn(&str) -> bool,
    format: &FileFormat,
    keys: &mut Keys,
    item: &mut Item,
) {
    for (key, value) in fields.0.iter().filter(|(_, value)| !value.is_null()) {
        let mut handled = understood.split(' ').chain(INERT_IN_SPEC).chain(OTHER_INERT);
        if handled.any(|known| same_key(known, key)) {
            continue;
        }
        match format.keys.iter().find(|known| same_key(known, key) && may_copy(known)) {
            Some(known) => {
                keys.entry(*known).or_insert(value.clone());
            }
            None => item.lose(format!("`{key}` has no counterpart")),
        }
    }
}

/// Adds the keys that say which agent runs a skill, and whether in a thread of its own.
fn add_agent(job: &Job, skill: &Skill, format: &FileFormat, keys: &mut Keys, item: &mut Item) {
    let agent = skill.agent.as_ref().and_then(|name| job.context.catalog.agent_meant(name));
    let forks = skill.fork.unwrap_or(agent.is_some_and(|agent| agent.mode == Mode::Subagent));
    if format.knows("subtask") {
        keys.extend(skill.fork.map(|forks| ("subtask".into(), forks.into())));
    } else if forks && format.knows("context") {
        keys.insert("context".into(), "fork".into());
    } else if forks {
        item.lose("it runs in the main thread, not in a subagent");
    }
    let Some(written) = &skill.agent else { return };
    let name = match agent {
        Some(agent) if agent.origin.scope == Scope::Builtin => {
            job.writer().builtin_agent(&agent.name)
        }
        Some(agent) => Some(portable_name(&agent.name)),
        None => Some(portable_name(written)),
    };
    // Where a skill forks through `context`, `agent` means nothing without it.
    let is_honoured = format.knows("agent") && (forks || !format.knows("context"));
    if let Some(name) = name
        && is_honoured
    {
        keys.insert("agent".into(), name.into());
    } else {
        item.lose(format!("it runs with the current agent's access, not that of `{written}`"));
    }
}

/// One rule of `allowed-tools`, in the spelling that every harness which honours that key reads.
fn respell_allowed_tool(rule: &str) -> String {
    let (tool, specifier) = rule.split_at(rule.find('(').unwrap_or(rule.len()));
    let respelled = match builtin_tools(tool) {
        [ours] if !tool.starts_with(char::is_uppercase) => Dialect::REFERENCE.harness().tool(ours),
        _ => None,
    };
    format!("{}{specifier}", respelled.unwrap_or(tool))
}

/// The harness's name for a model, if it can run it.
pub(crate) fn model(job: &Job, written: &str, item: &mut Item) -> Option<String> {
    let (maker, id) = written.split_once('/').unwrap_or_else(|| {
        let maker = MAKERS.iter().find(|(start, _)| written.starts_with(start));
        (maker.map_or("", |(_, maker)| maker), written)
    });
    let name = job.writer().model(maker, id);
    if name.is_none() {
        item.lose(format!("the model `{written}` has no name there, so the caller's is used"));
    }
    name
}
