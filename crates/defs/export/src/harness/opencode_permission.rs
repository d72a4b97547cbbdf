//! An agent's access as OpenCode's `permission` table, in which the last match decides.

use gremio_catalog::permission::{Clause, Reach, Verdict, wildcard};
use serde_json::{Value, json};

use crate::access::{Access, TOOLS, app_tool};
use crate::item::Item;
use crate::job::{Job, slug};
use crate::markup::Keys;

/// Its schema refuses patterns for these.
const WHOLE_ONLY: [&str; 5] = ["webfetch", "websearch", "todowrite", "question", "doom_loop"];

pub(super) fn table(job: &Job, access: &Access, item: &mut Item) -> Keys {
    let mut table = Keys::new();
    // A list is kept by denying the rest. To deny all and allow some would lift the user's own rules.
    if access.has_list() {
        let files =
            job.catalog.tools.iter().filter_map(|tool| tool.origin.path.file_stem()?.to_str());
        for key in files.chain(["*_*"]) {
            set(&mut table, key, "*", Verdict::Deny);
        }
        for key in ["external_directory", "doom_loop"] {
            set(&mut table, key, "*", Verdict::Ask);
        }
        for tool in access.other_tools() {
            set(&mut table, &key(job, tool), "*", Verdict::Allow);
        }
        item.note("it keeps any custom tool of your own that has no `_` in its name");
    }
    let listed = table.clone();
    for clause in access.profile.iter().chain(&access.own) {
        let lifts_list = clause.verdict < Verdict::Deny
            && (access.profile.iter().map(|it| &it.key).chain(listed.keys())).any(|key| {
                key != "external_directory"
                    && key != "doom_loop"
                    && wildcard(&clause.key, key, true)
            });
        if lifts_list && !access.profile.contains(clause) {
            item.widen(format!("`{}` would lift its list of tools", clause.written));
        }
        add(job, access, clause, &mut table, item);
    }
    for tool in TOOLS.iter().filter(|tool| !access.lists(tool)) {
        match *tool {
            "edit" | "write" if access.lists("edit") || access.lists("write") => {
                item.lose("one permission covers `edit` and `write`, so it has both")
            }
            tool => set(&mut table, &key(job, tool), "*", Verdict::Deny),
        }
    }
    keep_manual_skills(job, &mut table);
    table
}

fn key(job: &Job, ours: &str) -> String {
    match (ours, app_tool(job, ours)) {
        (_, Some((app, tool))) => format!("{app}_{tool}"),
        ("todo", _) => "todowrite".into(),
        ("write", _) => "edit".into(),
        _ => ours.into(),
    }
}

fn add(job: &Job, access: &Access, clause: &Clause, table: &mut Keys, item: &mut Item) {
    let Clause { verdict, written, .. } = clause;
    let key = key(job, &clause.key);
    let restricts = *verdict > Verdict::Allow;
    if ["network", "credential", "unsandboxed"].contains(&key.as_str()) {
        if restricts && !access.is_closed("bash") {
            item.widen(format!("`{written}` cannot be kept, as OpenCode has no sandbox"));
        }
        return;
    }
    if clause.key == "write" {
        if *verdict != Verdict::Deny {
            return;
        }
        if !access.is_closed("edit") {
            item.lose("one permission covers `edit` and `write`, so it has neither");
        }
    }
    let home = job.catalog.places.home.display().to_string();
    let patterns = match &clause.reach {
        Reach::Any => Some(vec!["*".into()]),
        _ if WHOLE_ONLY.contains(&key.as_str()) => None,
        Reach::Wildcard(name) if key == "task" && job.catalog.agent(name).is_some() => {
            Some(vec![slug(name)])
        }
        Reach::Wildcard(text) => Some(vec![text.replace(&home, "~")]),
        Reach::Paths(glob) => paths(glob, restricts),
        Reach::Domain(_) | Reach::Other => None,
    };
    if key.contains('*') && clause.reach != Reach::Any {
        item.widen(format!("`{written}` may fall in another order among its rules"));
    }
    match patterns {
        Some(patterns) => patterns.iter().for_each(|pattern| set(table, &key, pattern, *verdict)),
        None if restricts && table.get(&key).is_none_or(|it| it != "deny") => {
            item.lose(format!("`{written}` covers all of `{key}` there"));
            set(table, &key, "*", *verdict);
        }
        None => item.lose(format!("`{written}` has no counterpart")),
    }
}

/// Its `*` crosses folders, so a restriction may cover more than before, and a grant must not.
fn paths(glob: &str, restricts: bool) -> Option<Vec<String>> {
    let path = match glob.strip_prefix("//") {
        Some(absolute) => format!("/{absolute}"),
        None => glob.trim_start_matches("./").trim_start_matches('/').to_string(),
    };
    let path = path.trim_end_matches("/**").trim_end_matches('/');
    if path.contains(['{', '[']) || (!restricts && path.contains('*')) {
        return None;
    }
    let mut all = vec![path.replace("**/", "*").replace("**", "*")];
    // It may test the absolute path.
    if restricts && !all[0].starts_with(['/', '~', '*']) {
        all.push(format!("*/{}", all[0]));
    }
    Some(all.into_iter().flat_map(|path| [format!("{path}/*"), path]).collect())
}

/// Adds a rule that overrides all before it.
fn set(table: &mut Keys, key: &str, pattern: &str, verdict: Verdict) {
    let earlier = table.shift_remove(key);
    if pattern == "*" {
        table.retain(|known, _| !wildcard(key, known, true));
        table.insert(key.into(), json!(verdict));
        return;
    }
    let mut patterns = match earlier {
        Some(Value::Object(patterns)) => patterns,
        whole => whole.map(|verdict| ("*".to_string(), verdict)).into_iter().collect(),
    };
    patterns.shift_remove(pattern);
    patterns.insert(pattern.into(), json!(verdict));
    table.insert(key.into(), patterns.into());
}

/// An agent's rules come after the settings', and could bring a manual skill back.
fn keep_manual_skills(job: &Job, table: &mut Keys) {
    let last = table.iter().rfind(|(key, _)| wildcard(key, "skill", true));
    if last.is_some_and(|(_, verdict)| verdict != "deny") {
        for skill in job.catalog.skills.iter().filter(|skill| !skill.model_invocable) {
            set(table, "skill", &skill.name, Verdict::Deny);
            set(table, "skill", &slug(&skill.name), Verdict::Deny);
        }
    }
}
