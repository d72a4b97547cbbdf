//! What a harness would make of each key of a file, and of its body.

use std::path::Path;

use serde_json::Value;

use super::{Effect, Reading, Sort, Subject, Unknown};
use crate::expand::{self, Piece, Syntax};
use crate::fields::{Fields, same_key};
use crate::{Dialect, Kind, builtin_tools};

/// For people and tools to read; no harness acts on them.
const INERT: &str = "name description license compatibility metadata version author tags";
const AGENTS_RESTRICTIONS: &str = "tools disallowedTools permission permissions permissionMode readonly \
    sandbox_mode disable-model-invocation disable disabled";

pub(super) fn judge_key(
    harness: Dialect,
    reading: &Reading,
    key: &str,
    value: &Value,
    subject: &Subject,
) -> Option<(Effect, String)> {
    let is_in = |list: &str| list.split_whitespace().any(|known| same_key(known, key));
    if let Some(misfit) = reading.knows(key).then(|| misfit(harness, key, value, subject)) {
        let differs = reading.differs.iter().find(|(known, _)| *known == key);
        return misfit.or(differs.map(|(_, how)| (Effect::Differs, how.to_string())));
    }
    let spelling = reading.keys.split(' ').find(|known| same_key(known, key));
    let spelling = spelling.map(|known| format!("; it spells it `{known}`")).unwrap_or_default();
    let restrictions = match subject.sort {
        Sort::Agent => AGENTS_RESTRICTIONS,
        Sort::Skill => "disallowed-tools disable-model-invocation allow_implicit_invocation",
        // Only Claude Code offers commands to the model.
        _ => "disallowed-tools",
    };
    let restricts =
        is_in(restrictions) && crate::fields::flag(value) != Some(key.contains("implicit"));
    Some(match reading.unknown {
        Unknown::RejectsFile => {
            (Effect::Breaks, format!("rejects it for the unknown key `{key}`{spelling}"))
        }
        _ if restricts => {
            (Effect::Widens, format!("ignores `{key}`, so that restriction is lost{spelling}"))
        }
        Unknown::SentToProvider => (
            Effect::Differs,
            format!("sends `{key}` to the model's provider as an option{spelling}"),
        ),
        Unknown::Ignored if is_in(INERT) && spelling.is_empty() => return None,
        Unknown::Ignored => (Effect::Ignored, format!("ignores `{key}`{spelling}")),
    })
}

/// A key that it knows, with a value that it cannot take as gremio does.
fn misfit(
    harness: Dialect,
    key: &str,
    value: &Value,
    subject: &Subject,
) -> Option<(Effect, String)> {
    let text = crate::fields::text(value);
    let folder = subject.path.parent().and_then(Path::file_name).unwrap_or_default();
    let tools = || Fields::of(&serde_json::json!({"tools": value})).words("tools");
    Some(match (harness, subject.sort, key) {
        (Dialect::Claude, Sort::Skill, "name") if *folder != *text => {
            (Effect::Differs, format!("calls it by its folder, `{}`", folder.display()))
        }
        (Dialect::Copilot | Dialect::Cursor, Sort::Skill, "name") if *folder != *text => {
            (Effect::Differs, format!("wants `name` to be the folder's, `{}`", folder.display()))
        }
        (Dialect::Copilot, Sort::Agent, "name")
            if harness != subject.dialect && !subject.path.with_extension("").ends_with(&text) =>
        {
            (Effect::Differs, "takes `name` as a label, and calls it by its file".into())
        }
        (Dialect::Codex, Sort::Skill, "name") if text.chars().count() > 64 => {
            (Effect::Breaks, "takes no `name` over 64 characters".into())
        }
        (Dialect::OpenCode, Sort::Agent, "tools") if !value.is_object() => (
            Effect::Breaks,
            "fails on a `tools` that is not a map of names to true or false".into(),
        ),
        (Dialect::OpenCode, Sort::Agent, "color")
            if !text.starts_with('#')
                && !"primary secondary accent success warning error info"
                    .split(' ')
                    .any(|it| it == text) =>
        {
            (Effect::Breaks, "fails on a `color` that is not #RRGGBB or one of its theme's".into())
        }
        (Dialect::OpenCode, _, "model") if !text.contains('/') => {
            (Effect::Differs, "needs `model` as provider/id".into())
        }
        (Dialect::Claude, _, "model") if text.contains('/') => {
            (Effect::Differs, "takes no provider in `model`".into())
        }
        (_, Sort::Agent, "tools") if value.is_object() && harness != Dialect::OpenCode => {
            (Effect::Widens, "reads `tools` as a list, so this map restricts nothing".into())
        }
        (Dialect::Claude | Dialect::Gemini, Sort::Agent, "tools") if harness != subject.dialect => {
            let is_its = |name: &String| {
                name.starts_with(char::is_uppercase) == (harness == Dialect::Claude)
                    && !name.contains('/')
            };
            let foreign = tools()
                .into_iter()
                .find(|name| !builtin_tools(name).is_empty() && !is_its(name))?;
            let effect = if harness == Dialect::Gemini { Effect::Breaks } else { Effect::Differs };
            (effect, format!("has no tool called `{foreign}`"))
        }
        _ => return None,
    })
}

/// Ends every remark of [`undeclared_position`].
pub const DECLARE_ARGUMENTS: &str = "if it is an argument, add `argument-hint`";

/// What a harness does with a `$1` in a skill that declares no arguments. Where it stays as text,
/// that is news only if the skill was written for a harness that `would_fill` it in.
pub fn undeclared_position(
    harness: Dialect,
    position: &str,
    fills: bool,
    would_fill: bool,
) -> Option<String> {
    let fate = match (fills, harness) {
        (true, Dialect::Claude) => format!("would fill in `{position}`"),
        (true, _) => format!("would fill in `{position}`, as Claude Code would"),
        _ if would_fill => format!("leaves `{position}` as text: Claude Code would fill it in"),
        _ => return None,
    };
    Some(format!("{fate}, and gremio does not; {DECLARE_ARGUMENTS}"))
}

pub(super) fn body_remarks(
    harness: Dialect,
    reading: &Reading,
    subject: &Subject,
    fields: &Fields,
) -> Vec<String> {
    let kind = match subject.sort {
        Sort::Skill => Kind::Skill,
        Sort::Command => Kind::Command,
        _ => return Vec::new(),
    };
    let body = subject.document.body;
    let mut remarks = Vec::new();
    let syntax = Syntax::new(kind, subject.dialect, fields);
    let pieces = expand::expand(body, &syntax, "\u{1}a \u{1}b \u{1}c \u{1}d", &[]);
    let texts = pieces
        .iter()
        .filter_map(|piece| if let Piece::Text(text) = piece { Some(&**text) } else { None });
    let filled: String = texts.collect();
    let positions = |text: &str| {
        text.match_indices('$')
            .filter(|(at, _)| text[at + 1..].starts_with(|c: char| c.is_ascii_digit()))
            .count()
    };
    let written = positions(body);
    let left = positions(&filled);
    let own_first = syntax.first_argument(body);
    let undeclared = syntax.undeclared_position(body).and_then(|position| {
        let own = subject.dialect.reading(Sort::Skill);
        let would_fill = own.is_some_and(|own| own.first_argument.is_some());
        undeclared_position(harness, position, reading.first_argument.is_some(), would_fill)
    });
    match reading.first_argument {
        _ if undeclared.is_some() => remarks.extend(undeclared),
        Some(_) if left > 0 && !body.contains("\\$") => {
            remarks.push("replaces a `$1` or the like that is not meant as an argument".into())
        }
        Some(first) if written > left && first != own_first => {
            remarks.push(format!("counts arguments from `${first}`, so each is off by one"))
        }
        None if written > left => remarks.push("leaves `$1` and the like unfilled".into()),
        _ => {}
    }
    let is_its_own = subject.sort == Sort::Command && subject.dialect == Dialect::Gemini;
    if !reading.runs_shell
        && !is_its_own
        && pieces.iter().any(|piece| matches!(piece, Piece::Shell(_)))
    {
        remarks.push("does not run its shell substitutions".into());
    }
    if body.contains("${CLAUDE_") && !reading.project.starts_with(".claude") {
        remarks.push("leaves `${CLAUDE_…}` variables unfilled".into());
    }
    remarks
}
