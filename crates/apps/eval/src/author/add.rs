//! Turns a stored thread into a case.

use std::path::{Path, PathBuf};

use gremio_agent::{Actor, Event, EventKind, Outcome};
use gremio_catalog::{Catalog, Scope, find, is_env_file};
use gremio_host::Sqlite;
use gremio_sys::text;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Value, json};

use super::AuthorError;
use crate::files::write_bytes;
use crate::suite::{EVALS_FOLDER, Kind, ReadTextError, Subject, read_text, start_folder};
use crate::{Error, Result};

const MAX_FILES: usize = 200;
const SAME_RESULT: &str =
    "The work comes to the same result as the one that is described as success";

/// Why a case cannot be added to a suite's file.
#[derive(Debug, thiserror::Error)]
pub enum AppendError {
    #[error(transparent)]
    Text(#[from] ReadTextError),
    #[error("it has the case `{id}` already")]
    Duplicate { id: String },
    #[error("{0}; fix that first")]
    Syntax(#[from] jsonc_parser::errors::ParseError),
    #[error("it has no list `evals`; add one")]
    NoList,
}

/// What a case needs to know of a thread.
#[derive(Default)]
struct Conversation<'a> {
    /// What the person typed.
    messages: Vec<&'a String>,
    /// The skills that were loaded and still exist.
    skills: Vec<&'a String>,
    /// The last turn that gave an answer.
    outcome: Option<&'a Outcome>,
}

impl<'a> Conversation<'a> {
    fn of(events: &'a [Event], catalog: &Catalog) -> Self {
        let mut conversation = Self::default();
        for event in gremio_agent::unrewound(events) {
            match &event.kind {
                EventKind::Input { text, typed } if event.actor == Actor::Person => {
                    conversation.messages.push(typed.as_ref().unwrap_or(text));
                }
                EventKind::SkillLoaded { name, .. }
                    if !conversation.skills.contains(&name)
                        && find(&catalog.skills, name).is_some() =>
                {
                    conversation.skills.push(name);
                }
                EventKind::TurnEnded(outcome) if !outcome.answer.is_empty() => {
                    conversation.outcome = Some(outcome);
                }
                _ => {}
            }
        }
        conversation
    }

    /// The first of the project's own skills that was loaded, or else the thread's `agent`, if that
    /// is the project's.
    fn subject(&self, agent: &str, catalog: &Catalog) -> Option<Subject> {
        let is_projects = |name: &&String| {
            find(&catalog.skills, name).is_some_and(|skill| skill.origin.scope == Scope::Project)
        };
        let skill = self.skills.iter().copied().find(is_projects);
        let agent = catalog.agent(agent).filter(|agent| agent.origin.scope == Scope::Project);
        Subject::named(catalog, skill.or(agent.map(|agent| &agent.name))?).ok()
    }
}

/// Adds a case made from a thread, or from the project's latest. It goes to `subject`; without one,
/// to the first of the project's skills that the thread loaded, or to the project. Returns the
/// suite's file and the case's id.
pub fn add(
    catalog: &Catalog,
    thread: Option<&str>,
    subject: Option<Subject>,
) -> Result<(PathBuf, String)> {
    let places = &catalog.places;
    let store = Sqlite::new(places);
    let summary = store.find(thread, &places.root)?;
    if summary.root != places.root {
        return Err(
            AuthorError::ThreadOfAnotherProject { thread: summary.id, root: summary.root }.into()
        );
    }
    let events = store.events(&summary.id)?;
    let conversation = Conversation::of(&events, catalog);
    let nothing_answered = || AuthorError::NothingAnswered { thread: summary.id.clone() };
    let (prompt, turns) = conversation.messages.split_first().ok_or_else(nothing_answered)?;
    let outcome = conversation.outcome.ok_or_else(nothing_answered)?;
    let id = format!("thread-{}", summary.id);
    let subject = subject.or_else(|| conversation.subject(&summary.agent, catalog));
    let folder = match &subject {
        Some(subject) => subject.evals_folder(catalog),
        None => places.cwd.join(EVALS_FOLDER),
    };
    let file = folder.join(Kind::Tasks.file());
    let start = start_folder(&folder, places);

    // The project now holds the thread's work, so the case takes that back before it starts.
    let originals = gremio_host::originals(places, &events).map_err(Error::ThreadOriginals)?;
    let originals =
        originals.iter().filter(|(path, _)| !is_env_file(path) && !path.starts_with(&folder));
    let mut files = Vec::new();
    let mut remove = Vec::new();
    let mut copies = Vec::new();
    let mut checks: Vec<Value> =
        conversation.skills.iter().map(|name| json!({"skill_loaded": name})).collect();
    for (path, content) in originals.take(MAX_FILES) {
        let Ok(inside) = path.strip_prefix(&start) else { continue };
        let pattern = globset::escape(&inside.to_string_lossy());
        if let Some(content) = content {
            let copy = Path::new("files").join(&id).join(inside);
            files.push(json!({"from": copy, "to": inside}));
            copies.push((folder.join(copy), content));
            if !path.exists() {
                checks.push(json!({"file": pattern, "exists": false}));
            }
        } else {
            remove.push(inside);
            if path.exists() {
                checks.push(json!({"file": pattern}));
            }
        }
    }
    let mut assertions = Vec::new();
    match outcome.verdict {
        Some(verdict) => checks.push(json!({"verdict": verdict})),
        None => assertions.push(SAME_RESULT),
    }
    let is_implied_agent = summary.agent == "build"
        || subject.as_ref().is_some_and(|subject| subject.name == summary.agent);
    let mut case = json!({
        "id": id,
        "prompt": prompt,
        "turns": turns,
        "agent": (!is_implied_agent).then_some(&summary.agent),
        "files": files,
        "remove": remove,
        "expected_output": text::one_line(&outcome.answer, 1000),
        "checks": checks,
        "assertions": assertions,
    });
    if let Some(keys) = case.as_object_mut() {
        keys.retain(|_, value| !value.is_null() && *value != json!([]));
    }

    let text = if file.exists() {
        appended(&file, &case, &id)
            .map_err(|source| AuthorError::Append { path: places.show(&file), source })?
    } else {
        new_suite(subject.as_ref(), &case)
    };
    for (path, content) in copies {
        write_bytes(&path, content)?;
    }
    write_bytes(&file, text.as_bytes())?;
    Ok((file, id))
}

fn new_suite(subject: Option<&Subject>, case: &Value) -> String {
    let suite = match subject {
        Some(subject) => json!({subject.key_in_suites(): subject.name, "evals": [case]}),
        None => json!({"evals": [case]}),
    };
    format!("{suite:#}\n")
}

/// The suite's text with one more case, and its comments and layout as they were.
fn appended(file: &Path, case: &Value, id: &str) -> Result<String, AppendError> {
    let text = read_text(file)?;
    if text.contains(&format!("\"{id}\"")) {
        return Err(AppendError::Duplicate { id: id.into() });
    }
    let root = CstRootNode::parse(&text, &Default::default())?;
    let list = root.array_value().or_else(|| root.object_value()?.array_value_or_create("evals"));
    list.ok_or(AppendError::NoList)?.append(to_cst(case));
    Ok(root.to_string())
}

fn to_cst(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst).collect()),
        Value::Object(map) => CstInputValue::Object(
            map.iter().map(|(key, value)| (key.clone(), to_cst(value))).collect(),
        ),
    }
}
