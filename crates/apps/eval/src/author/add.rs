//! Turns a stored thread into a case.

use std::path::{Path, PathBuf};

use gremio_agent::{Actor, EventKind, Outcome};
use gremio_catalog::{Catalog, Scope, find, is_env_file};
use gremio_host::Sqlite;
use gremio_sys::text;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Value, json};

use crate::suite::{FOLDER, Kind, Subject, text_of};
use crate::{Error, Result, write_file};

const MAX_FILES: usize = 200;

/// The case goes to `subject`; without one, to the first of the project's skills that the thread
/// loaded, or to the project. Returns the suite's file and the case's id.
pub fn add(
    catalog: &Catalog,
    thread: Option<&str>,
    subject: Option<Subject>,
) -> Result<(PathBuf, String)> {
    let places = &catalog.places;
    let store = Sqlite::new(&catalog.places);
    let summary = store.find(thread, &places.root)?;
    if summary.root != places.root {
        return Err(Error::Usage(format!(
            "thread {} is of {}; run this there",
            summary.id,
            summary.root.display()
        )));
    }
    let events = store.events(&summary.id)?;
    let id = format!("thread-{}", summary.id);
    let mut messages = Vec::new();
    let mut skills = Vec::new();
    let mut last = Outcome::default();
    for event in &events {
        match &event.kind {
            EventKind::Input { text, typed } if event.actor == Actor::Person => {
                messages.push(typed.as_ref().unwrap_or(text))
            }
            EventKind::SkillLoaded { name, .. }
                if !skills.contains(&name) && find(&catalog.skills, name).is_some() =>
            {
                skills.push(name)
            }
            EventKind::TurnEnded(outcome) if !outcome.answer.is_empty() => last = outcome.clone(),
            _ => {}
        }
    }
    let Some((prompt, turns)) = messages.split_first().filter(|_| !last.answer.is_empty()) else {
        return Err(Error::Usage(format!(
            "thread {} has no answered message; name another with --thread",
            summary.id
        )));
    };
    let is_projects = |name: &&&String| {
        find(&catalog.skills, name).is_some_and(|it| it.origin.scope == Scope::Project)
    };
    let own_agent = catalog
        .agent(&summary.agent)
        .filter(|it| it.origin.scope == Scope::Project)
        .map(|it| &it.name);
    let loaded =
        || Subject::named(catalog, skills.iter().find(is_projects).copied().or(own_agent)?).ok();
    let subject = subject.or_else(loaded);
    let folder = subject.as_ref().map_or(places.cwd.join(FOLDER), |it| it.evals(catalog));
    let file = folder.join(Kind::Tasks.file());
    let start = crate::suite::start(&folder, places);

    // The project now holds the thread's work, so the case takes that back before it starts.
    let originals = gremio_host::originals(places, &events)
        .map_err(|error| Error::Failed(error.to_string()))?;
    let mut files = Vec::new();
    let mut remove = Vec::new();
    let mut copies = Vec::new();
    let mut checks: Vec<Value> = skills.iter().map(|name| json!({"skill_loaded": name})).collect();
    for (path, content) in originals
        .iter()
        .filter(|(it, _)| !is_env_file(it) && !it.starts_with(&folder))
        .take(MAX_FILES)
    {
        let Ok(inside) = path.strip_prefix(&start) else { continue };
        let pattern = globset::escape(&inside.to_string_lossy());
        match content {
            Some(content) => {
                let copy = Path::new("files").join(&id).join(inside);
                files.push(json!({"from": copy, "to": inside}));
                copies.push((folder.join(copy), content));
                checks.extend((!path.exists()).then(|| json!({"file": pattern, "exists": false})));
            }
            None => {
                remove.push(inside);
                checks.extend(path.exists().then(|| json!({"file": pattern})));
            }
        }
    }
    checks.extend(last.verdict.map(|verdict| json!({"verdict": verdict})));
    let is_usual = summary.agent == "build"
        || subject.as_ref().is_some_and(|subject| subject.name == summary.agent);
    let assertion = "The work comes to the same result as the one that is described as success";
    let mut case = json!({
        "id": id, "prompt": prompt, "turns": turns, "agent": (!is_usual).then_some(&summary.agent), "files": files, "remove": remove,
        "expected_output": text::one_line(&last.answer, 1000), "checks": checks, "assertions": Vec::from_iter(last.verdict.is_none().then_some(assertion)),
    });
    case.as_object_mut()
        .into_iter()
        .for_each(|it| it.retain(|_, value| !value.is_null() && *value != json!([])));
    let text = appended(&file, subject.as_ref(), &case, &id)
        .map_err(|cause| Error::Usage(format!("{}: {cause}", places.show(&file))))?;
    copies.iter().try_for_each(|(path, content)| write_file(path, |out| out.write_all(content)))?;
    write_file(&file, |out| out.write_all(text.as_bytes()))?;
    Ok((file, id))
}

/// The suite's text with one more case, and its comments and layout as they were.
fn appended(
    file: &Path,
    subject: Option<&Subject>,
    case: &Value,
    id: &str,
) -> std::result::Result<String, String> {
    if !file.exists() {
        let named = subject.map(|it| {
            (if it.is_agent { "agent_name" } else { "skill_name" }.into(), json!(it.name))
        });
        let suite =
            Value::Object(named.into_iter().chain([("evals".into(), json!([case]))]).collect());
        return Ok(format!("{suite:#}\n"));
    }
    let text = text_of(file)?;
    if text.contains(&format!("\"{id}\"")) {
        return Err(format!("it has the case `{id}` already"));
    }
    let root = CstRootNode::parse(&text, &Default::default())
        .map_err(|error| format!("{error}; fix that first"))?;
    let list = root.array_value().or_else(|| root.object_value()?.array_value_or_create("evals"));
    list.ok_or("it has no list `evals`; add one")?.append(input(case));
    Ok(root.to_string())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => {
            CstInputValue::Object(map.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
