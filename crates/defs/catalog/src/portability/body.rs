//! What a harness would make of the placeholders in the body of a skill or a command.

use super::{Effect, Remark, Sort, Subject};
use crate::expand::{self, Piece, Syntax};
use crate::fields::Fields;
use crate::harness::{FileFormat, Spelling};
use crate::{Dialect, Kind};

/// The advice that ends every message of [`undeclared_position`].
pub const DECLARE_ARGUMENTS: &str = "if it is an argument, add `argument-hint`";

/// Four arguments that no body holds, to see which placeholders gremio fills in.
const SAMPLE_ARGUMENTS: &str = "\u{1}a \u{1}b \u{1}c \u{1}d";

/// Says what a harness does with a `$1` in a skill that declares no arguments. If it leaves that as
/// text, this is news only when the skill was written for a harness that would fill it in.
pub fn undeclared_position(
    harness: Dialect,
    position: &str,
    is_filled: bool,
    is_filled_at_home: bool,
) -> Option<String> {
    let reference = Dialect::REFERENCE.title();
    let outcome = if is_filled && harness == Dialect::REFERENCE {
        format!("would fill in `{position}`")
    } else if is_filled {
        format!("would fill in `{position}`, as {reference} would")
    } else if is_filled_at_home {
        format!("leaves `{position}` as text: {reference} would fill it in")
    } else {
        return None;
    };
    Some(format!("{outcome}, and gremio does not; {DECLARE_ARGUMENTS}"))
}

pub(super) fn remarks(
    harness: Dialect,
    format: &FileFormat,
    subject: &Subject,
    fields: &Fields,
) -> Vec<Remark> {
    let kind = match subject.sort {
        Sort::Skill => Kind::Skill,
        Sort::Command => Kind::Command,
        Sort::Agent | Sort::Rule | Sort::Doc => return Vec::new(),
    };
    let body = subject.document.body;
    let syntax = Syntax::new(kind, subject.dialect, fields);
    let pieces = expand::expand(body, &syntax, SAMPLE_ARGUMENTS, &[]);
    let mut remarks = Vec::from_iter(judge_positions(harness, format, subject, &syntax, &pieces));
    // A command with braces has its own way to run the shell, of which its format says nothing.
    let has_braces = kind == Kind::Command
        && subject.dialect.harness().placeholders.spelling == Spelling::Braces;
    let has_shell = pieces.iter().any(|piece| matches!(piece, Piece::Shell(_)));
    if has_shell && !format.runs_shell && !has_braces {
        remarks.push(Remark::new(Effect::Differs, "does not run its shell substitutions"));
    }
    if body.contains("${CLAUDE_") && harness != Dialect::REFERENCE {
        remarks.push(Remark::new(Effect::Differs, "leaves `${CLAUDE_…}` variables unfilled"));
    }
    remarks
}

/// Compares what the harness does with `$1` and the like with `pieces`, which gremio made of them.
fn judge_positions(
    harness: Dialect,
    format: &FileFormat,
    subject: &Subject,
    syntax: &Syntax,
    pieces: &[Piece],
) -> Option<Remark> {
    let body = subject.document.body;
    if let Some(position) = syntax.undeclared_position(body) {
        let is_filled = format.first_argument.is_some();
        let home_format = subject.dialect.format(Sort::Skill);
        let is_filled_at_home = home_format.is_some_and(|home| home.first_argument.is_some());
        if let Some(message) = undeclared_position(harness, position, is_filled, is_filled_at_home)
        {
            return Some(Remark::new(Effect::Differs, message));
        }
    }
    let mut filled = String::new();
    for piece in pieces {
        if let Piece::Text(text) = piece {
            filled += text;
        }
    }
    let left_as_text = count_positions(&filled);
    let has_arguments = count_positions(body) > left_as_text;
    match format.first_argument {
        Some(_) if left_as_text > 0 && !body.contains("\\$") => {
            let message = "replaces a `$1` or the like that is not meant as an argument";
            Some(Remark::new(Effect::Differs, message))
        }
        Some(first) if has_arguments && first != syntax.first_argument(body) => {
            let message = format!("counts arguments from `${first}`, so each is off by one");
            Some(Remark { is_off_by_one: true, ..Remark::new(Effect::Differs, message) })
        }
        None if has_arguments => {
            Some(Remark::new(Effect::Differs, "leaves `$1` and the like unfilled"))
        }
        _ => None,
    }
}

/// How many times a digit follows a `$` in `text`.
fn count_positions(text: &str) -> usize {
    text.split('$').skip(1).filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())).count()
}
