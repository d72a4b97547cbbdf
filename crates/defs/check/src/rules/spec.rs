//! The agentskills.io specification.

use gremio_catalog::Problem;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::reference;
use crate::definition::Definition;
use crate::finding::{Edit, Flag};
use crate::pattern::lists;

const KEYS: &str = "name description license compatibility metadata allowed-tools";

/// Whether a code is part of the reference validator's verdict, which no setting changes.
pub(crate) fn decides(code: &str) -> bool {
    let codes = "missing-name invalid-name name-mismatch missing-description long-value spec-key \
        spec-frontmatter";
    lists(codes, code)
}

pub(super) fn check(file: &Definition, is_strict: bool, is_offered: bool, flags: &mut Vec<Flag>) {
    let entries = is_strict.then(|| strictly(file, flags)).flatten();
    let text = |key: &str| match &entries {
        Some(entries) => {
            entries.iter().find(|(name, _)| name == key).and_then(|(_, it)| it.clone())
        }
        None => file.fields.text(key),
    };
    let stated = |key: &str| text(key).filter(|it| !it.trim().is_empty());
    // A flat `skills/x.md` is OpenCode's, and its path names it.
    if file.target.marks_folder() {
        name(file, stated("name"), is_offered, flags);
    }
    if entries.is_some() {
        flags.retain(|flag| flag.code != "missing-description");
        if stated("description").is_none() {
            let message = "has no `description` that is text; add one, saying what it does and when to use it";
            flags.push(Flag::new("missing-description", file.line_of("description"), message));
        }
    }
    for (key, limit) in [("description", 1024), ("compatibility", 500)] {
        if let Some(length) = text(key).map(|it| it.chars().count()).filter(|it| *it > limit) {
            let message = format!(
                "`{key}` has {length} characters and the limit is {limit}; move the rest to the body"
            );
            flags.push(Flag::new("long-value", file.value_of(key), message));
        }
    }
}

fn strictly(file: &Definition, flags: &mut Vec<Flag>) -> Option<Vec<reference::Entry>> {
    let path = &file.target.path;
    let is_named = ["SKILL.md", "skill.md"].iter().any(|name| path.ends_with(name));
    let read = match reference::read(path, file.text) {
        _ if !is_named => Err((1, "the file is not called SKILL.md; rename it".into())),
        _ if flags.iter().any(|flag| flag.code == "not-utf8") => {
            Err((1, "the file is not UTF-8; save it so".into()))
        }
        read => read,
    };
    let refuse = |(line, reason)| {
        let problem = Problem::error(
            path,
            "spec-frontmatter",
            format!("for the reference validator, {reason}"),
        );
        flags.push(Flag::of(problem.at(line), file.text));
    };
    let entries = read.map_err(refuse).ok()?;
    for (key, value) in &entries {
        let message = match key.to_lowercase().replace('_', "-") {
            _ if key == "compatibility" && value.is_none() => {
                "`compatibility` must be text; write it on one line".into()
            }
            _ if lists(KEYS, key) => continue,
            known if lists(KEYS, &known) => {
                format!("`{key}` is not in the specification; write `{known}`")
            }
            _ => format!(
                "`{key}` is not in the specification; move it under `metadata` if no harness acts on it"
            ),
        };
        flags.push(Flag::new("spec-key", file.line_of(key), message));
    }
    Some(entries)
}

fn name(file: &Definition, stated: Option<String>, is_offered: bool, flags: &mut Vec<Flag>) {
    let folder: String = file.target.name().nfkc().collect();
    let Some(name) = stated.map(|name| name.trim().nfkc().collect::<String>()) else {
        // A name would show a manual-only skill, or its grants, to the harnesses that skip it now.
        let is_safe = is_offered && file.fields.any(&["allowed-tools", "hooks"]).is_none();
        let has_key = file.fields.0.keys().any(|key| key.eq_ignore_ascii_case("name"));
        let is_ready = file.text.starts_with("---\n") && !has_key && fault(&folder).is_none();
        let is_text = gremio_catalog::frontmatter::strict(&format!("name: {folder}"))
            .is_ok_and(|it| it.0["name"].is_string());
        let quote = if is_text { "" } else { "\"" };
        let edit = Edit { span: 4..4, text: format!("name: {quote}{folder}{quote}\n") };
        let fix = match fault(&folder) {
            Some(fault) => format!("rename its folder, whose name {fault}, and add that as `name`"),
            None => format!("add `name: {quote}{folder}{quote}`"),
        };
        let message = format!("has no `name`, so OpenCode and Gemini CLI skip it; {fix}");
        let flag = Flag::new("missing-name", file.line_of("name"), message);
        return flags.push(flag.repaired_by((is_safe && is_ready).then_some(edit)));
    };
    if let Some(fault) = fault(&name) {
        let message = format!(
            "the name {fault}; use up to 64 lower-case letters, digits and single inner hyphens"
        );
        flags.push(Flag::new("invalid-name", file.value_of("name"), message));
    } else if name != folder {
        let message = format!(
            "the name is not its folder's, `{folder}`, so harnesses disagree on what to call it; rename one"
        );
        flags.push(Flag::new("name-mismatch", file.value_of("name"), message));
    }
}

fn fault(name: &str) -> Option<&'static str> {
    // Python's `isalnum` takes no combining mark, while Rust counts many as letters.
    let is_allowed = |c: char| c == '-' || (c.is_alphanumeric() && !is_combining_mark(c));
    let faults = [
        (name.chars().count() > 64, "is too long"),
        (name != name.to_lowercase(), "has capitals"),
        (!name.chars().all(is_allowed), "has a space or a sign"),
        (name.split('-').any(str::is_empty), "has a stray hyphen"),
    ];
    faults.into_iter().find_map(|(is_so, fault)| is_so.then_some(fault))
}
