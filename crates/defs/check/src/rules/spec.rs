//! The agentskills.io specification.

use gremio_catalog::{Problem, frontmatter};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::reference::{self, Field, Refusal};
use crate::definition::Definition;
use crate::finding::{Edit, Flag};
use crate::pattern::lists;

/// The keys that the specification has.
const KEYS: &str = "name description license compatibility metadata allowed-tools";

/// Whether a code is part of the reference validator's verdict, which no setting changes.
pub(crate) fn decides(code: &str) -> bool {
    let codes = "missing-name invalid-name name-mismatch missing-description long-value spec-key \
        spec-frontmatter";
    lists(codes, code)
}

/// With `is_strict`, the keys are taken as the reference validator reads them.
pub(super) fn check(
    file: &Definition,
    is_strict: bool,
    is_chosen_by_model: bool,
    flags: &mut Vec<Flag>,
) {
    let strict_fields = if is_strict { read_strictly(file, flags) } else { None };
    let text = |key: &str| match &strict_fields {
        Some(fields) => fields.iter().find(|field| field.key == key)?.text.clone(),
        None => file.fields.text(key),
    };
    let stated = |key: &str| text(key).filter(|value| !value.trim().is_empty());
    // A skill that is a single `skills/x.md` is named by its path.
    if file.target.marks_folder() {
        let folder: String = file.target.name().nfkc().collect();
        match stated("name") {
            Some(name) => check_name(file, &name, &folder, flags),
            None => flags.push(missing_name(file, &folder, is_chosen_by_model)),
        }
    }
    if strict_fields.is_some() {
        flags.retain(|flag| flag.code != "missing-description");
        if stated("description").is_none() {
            let message = "has no `description` that is text; add one, saying what it does and \
                           when to use it";
            flags.push(Flag::new("missing-description", file.line_of("description"), message));
        }
    }
    for (key, limit) in [("description", 1024), ("compatibility", 500)] {
        let length = text(key).map_or(0, |value| value.chars().count());
        if length > limit {
            let message = format!(
                "`{key}` has {length} characters and the limit is {limit}; move the rest to the \
                 body"
            );
            flags.push(Flag::new("long-value", file.value_of(key), message));
        }
    }
}

/// Reads the frontmatter as the reference validator does, and flags what that refuses.
fn read_strictly(file: &Definition, flags: &mut Vec<Flag>) -> Option<Vec<Field>> {
    let path = &file.target.path;
    let read = if !path.ends_with("SKILL.md") && !path.ends_with("skill.md") {
        Err(Refusal::at(1, "the file is not called SKILL.md; rename it"))
    } else if flags.iter().any(|flag| flag.code == "not-utf8") {
        Err(Refusal::at(1, "the file is not UTF-8; save it so"))
    } else {
        reference::read(path, file.text)
    };
    let fields = match read {
        Ok(fields) => fields,
        Err(Refusal { line, reason }) => {
            let message = format!("for the reference validator, {reason}");
            let problem = Problem::error(path, "spec-frontmatter", message).at(line);
            flags.push(Flag::of(problem, file.text));
            return None;
        }
    };
    for Field { key, text } in &fields {
        let respelled = key.to_lowercase().replace('_', "-");
        let message = if key == "compatibility" && text.is_none() {
            "`compatibility` must be text; write it on one line".into()
        } else if lists(KEYS, key) {
            continue;
        } else if lists(KEYS, &respelled) {
            format!("`{key}` is not in the specification; write `{respelled}`")
        } else {
            format!(
                "`{key}` is not in the specification; move it under `metadata` if no harness acts \
                 on it"
            )
        };
        flags.push(Flag::new("spec-key", file.line_of(key), message));
    }
    Some(fields)
}

/// The flag for a skill with no `name`, which `--fix` names after its `folder` where that is safe.
fn missing_name(file: &Definition, folder: &str, is_chosen_by_model: bool) -> Flag {
    let flag = |fix: String| {
        let message = format!("has no `name`, so OpenCode and Gemini CLI skip it; {fix}");
        Flag::new("missing-name", file.line_of("name"), message)
    };
    if let Some(fault) = name_fault(folder) {
        return flag(format!("rename its folder, whose name {fault}, and add that as `name`"));
    }
    let bare = format!("name: {folder}");
    let is_read_as_text =
        frontmatter::strict(&bare).is_ok_and(|fields| fields.0["name"].is_string());
    let line = if is_read_as_text { bare } else { format!("name: \"{folder}\"") };
    // A name would show a manual-only skill, or its grants, to the harnesses that skip it now.
    let is_safe = is_chosen_by_model && file.fields.any(&["allowed-tools", "hooks"]).is_none();
    let has_empty_key = file.fields.0.keys().any(|key| key.eq_ignore_ascii_case("name"));
    let opening = "---\n";
    let can_insert = file.text.starts_with(opening) && !has_empty_key;
    let edit = Edit { span: opening.len()..opening.len(), text: format!("{line}\n") };
    flag(format!("add `{line}`")).repaired_by((is_safe && can_insert).then_some(edit))
}

fn check_name(file: &Definition, stated: &str, folder: &str, flags: &mut Vec<Flag>) {
    let name: String = stated.trim().nfkc().collect();
    if let Some(fault) = name_fault(&name) {
        let message = format!(
            "the name {fault}; use up to 64 lower-case letters, digits and single inner hyphens"
        );
        flags.push(Flag::new("invalid-name", file.value_of("name"), message));
    } else if name != folder {
        let message = format!(
            "the name is not its folder's, `{folder}`, so harnesses disagree on what to call it; \
             rename one"
        );
        flags.push(Flag::new("name-mismatch", file.value_of("name"), message));
    }
}

/// What the specification has against a name, as the end of a sentence about it.
fn name_fault(name: &str) -> Option<&'static str> {
    // Python's `isalnum` takes no combining mark, while Rust counts many as letters.
    let is_allowed = |c: char| c == '-' || (c.is_alphanumeric() && !is_combining_mark(c));
    if name.chars().count() > 64 {
        Some("is too long")
    } else if name != name.to_lowercase() {
        Some("has capitals")
    } else if !name.chars().all(is_allowed) {
        Some("has a space or a sign")
    } else if name.split('-').any(str::is_empty) {
        Some("has a stray hyphen")
    } else {
        None
    }
}
