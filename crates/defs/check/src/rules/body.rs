//! A body that costs too much, or that another harness would rewrite.

use gremio_catalog::portability::Sort;
use gremio_catalog::tokens;
use gremio_sys::text;

use crate::definition::Definition;
use crate::finding::Flag;

/// The size that the specification advises. It is also all that Claude Code keeps of a skill after
/// compaction.
const MOST_TOKENS: u64 = 5000;

pub(super) fn check(file: &Definition, flags: &mut Vec<Flag>) {
    check_size(file, flags);
    let declares_arguments = file.fields.any(&["arguments", "argument-hint"]).is_some();
    if file.target.sort == Sort::Skill && !declares_arguments {
        check_literal_arguments(file, flags);
    }
}

fn check_size(file: &Definition, flags: &mut Vec<Flag>) {
    let body = file.prompt();
    // No text has fewer than two bytes to a token, so most bodies need no count.
    if body.len() as u64 <= 2 * MOST_TOKENS {
        return;
    }
    let limit = if file.target.sort == Sort::Skill { MOST_TOKENS } else { 2 * MOST_TOKENS };
    let count = tokens::estimate(body);
    if count > limit {
        let message = format!(
            "the body has about {} tokens, all paid on every use; move what is seldom needed to \
             files that it links to",
            text::thousands(count / 100 * 100)
        );
        flags.push(Flag::new("large-body", file.head(), message));
    }
}

/// Flags the first `$1` or the like in a skill that declares no arguments.
fn check_literal_arguments(file: &Definition, flags: &mut Vec<Flag>) {
    let body = file.prompt();
    let digits = |at: usize| body[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
    let dollars = body.match_indices('$').map(|(at, _)| at);
    let mut positions = dollars.filter(|at| digits(*at) > 0 && !body[..*at].ends_with('\\'));
    if let Some(at) = positions.next() {
        let span = at..at + 1 + digits(at);
        let others = positions.count();
        let others = if others > 0 { format!(" and {others} more") } else { String::new() };
        let message = format!(
            "Claude Code and OpenCode put an argument in place of `{}`{others} when the skill is \
             called with /, and gremio does not; add `argument-hint` if it is one, or else reword \
             it or move it to a side file",
            &body[span.clone()]
        );
        flags.push(Flag::new("literal-argument", file.in_body(span), message));
    }
}
