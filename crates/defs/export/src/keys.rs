//! The frontmatter of skills and commands, and the keys that agents share with them.

use gremio_catalog::fields::{Fields, same_key};
use gremio_catalog::portability::{Reading, Sort};
use gremio_catalog::trust::TrustItem;
use gremio_catalog::{Dialect, Mode, Scope, Skill, builtin_tools};
use serde_json::Value;

use crate::item::Item;
use crate::job::{Job, slug};
use crate::markup::Keys;

/// These are written from what the catalog made of them, not copied.
const UNDERSTOOD: &str = "name description when_to_use disable-model-invocation policy \
    allow_implicit_invocation opencode/autoinvoke paths globs applyTo alwaysApply trigger agent mode \
    model context subtask subagent first-argument prompt template argument-hint allowed-tools";
/// No harness acts on these, so nothing is lost with them.
const INERT: [&str; 6] = ["license", "compatibility", "metadata", "version", "author", "tags"];

/// All but the name. `sort` is what the definition becomes.
pub(crate) fn of_skill(job: &Job, skill: &Skill, sort: Sort, item: &mut Item) -> Keys {
    let Some(reading) = job.reading(sort) else { return Keys::new() };
    let fields = job.fields(&skill.origin);
    let mut keys = Keys::new();
    let mut description = skill.description.clone();
    if let Some(when) = skill.when_to_use.as_ref().filter(|_| !reading.knows("when_to_use")) {
        description = format!("{description} {when}");
    }
    if description.is_empty() {
        description.clone_from(&skill.name);
    }
    keys.insert("description".into(), description.into());
    // A skill's copy may be found by a harness that knows the key, even if this one does not.
    if !skill.model_invocable && (sort == Sort::Skill || reading.knows("disable-model-invocation"))
    {
        keys.insert("disable-model-invocation".into(), true.into());
    }
    if skill.model_invocable && sort == Sort::Command && !reading.knows("disable-model-invocation")
    {
        item.lose("only a person can run it there");
    }
    let allowed = fields.words("allowed-tools");
    let allowed: Vec<String> = allowed.iter().map(|rule| claude_rule(rule)).collect();
    let model = skill.model.as_ref().filter(|model| *model != "inherit");
    let stated = [
        (
            "when_to_use",
            skill.when_to_use.clone().filter(|_| reading.knows("when_to_use")).map(Value::from),
        ),
        ("argument-hint", skill.argument_hint.clone().map(Value::from)),
        ("paths", (!skill.paths.is_empty()).then(|| skill.paths.clone().into())),
        ("allowed-tools", (!allowed.is_empty()).then(|| allowed.join(", ").into())),
        ("model", model.and_then(|model| self::model(job, model, item)).map(Value::from)),
    ];
    for (key, value) in stated {
        match value {
            Some(value) if reading.knows(key) => drop(keys.insert(key.into(), value)),
            Some(_) => item.lose(format!("`{key}` has no counterpart")),
            None => {}
        }
    }
    if keys.contains_key("allowed-tools") {
        let places = &job.catalog.places;
        job.note_untrusted(TrustItem::to_allow(&skill.rules(places), places), item);
    }
    runner(job, skill, reading, &mut keys, item);
    for key in INERT[..3].iter().filter(|_| sort == Sort::Skill) {
        keys.extend(fields.get(key).map(|value| (key.to_string(), value.clone())));
    }
    carry(&fields, UNDERSTOOD, &|key| reading.knows(key), reading, &mut keys, item);
    keys
}

/// Copies each key that is neither `understood` nor inert, if it `means_the_same` there.
pub(crate) fn carry(
    fields: &Fields,
    understood: &str,
    means_the_same: &dyn Fn(&str) -> bool,
    reading: &Reading,
    keys: &mut Keys,
    item: &mut Item,
) {
    for (key, value) in fields.0.iter().filter(|(_, value)| !value.is_null()) {
        if understood.split(' ').chain(INERT).any(|known| same_key(known, key)) {
            continue;
        }
        match reading.keys.split(' ').find(|known| same_key(known, key) && means_the_same(known)) {
            Some(known) => drop(keys.entry(known).or_insert(value.clone())),
            None => item.lose(format!("`{key}` has no counterpart")),
        }
    }
}

/// The agent that runs it, and whether in a thread of its own.
fn runner(job: &Job, skill: &Skill, reading: &Reading, keys: &mut Keys, item: &mut Item) {
    let agent = skill.agent.as_ref().and_then(|name| job.catalog.agent_meant(name));
    let forks = skill.fork.unwrap_or(agent.is_some_and(|agent| agent.mode == Mode::Subagent));
    if reading.knows("subtask") {
        keys.extend(skill.fork.map(|forks| ("subtask".into(), forks.into())));
    } else if forks && reading.knows("context") {
        keys.insert("context".into(), "fork".into());
    } else if forks {
        item.lose("it runs in the main thread, not in a subagent");
    }
    let Some(written) = &skill.agent else { return };
    let name = match agent {
        Some(agent) if agent.origin.scope == Scope::Builtin => {
            job.writer().builtin_agent(&agent.name)
        }
        agent => Some(slug(agent.map_or(written, |agent| &agent.name))),
    };
    // Where a skill forks through `context`, `agent` means nothing without it.
    match name.filter(|_| reading.knows("agent") && (forks || !reading.knows("context"))) {
        Some(name) => drop(keys.insert("agent".into(), name.into())),
        None => {
            item.lose(format!("it runs with the current agent's access, not that of `{written}`"))
        }
    }
}

/// `allowed-tools` is in Claude Code's grammar wherever it is honoured.
fn claude_rule(rule: &str) -> String {
    let (tool, specifier) = rule.split_at(rule.find('(').unwrap_or(rule.len()));
    let claude = crate::harness::writer(Dialect::Claude);
    let named = match builtin_tools(tool) {
        [known] if !tool.starts_with(char::is_uppercase) => claude.tool(known),
        _ => None,
    };
    format!("{}{specifier}", named.unwrap_or(tool))
}

/// The harness's name for a model, if it can run it.
pub(crate) fn model(job: &Job, written: &str, item: &mut Item) -> Option<String> {
    const MAKERS: [(&str, &str); 3] =
        [("claude-", "anthropic"), ("gpt-", "openai"), ("gemini-", "google")];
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
