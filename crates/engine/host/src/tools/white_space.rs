//! Matches text that differs from a file's only in white space that nobody can see: tabs for
//! spaces, blanks at the ends of lines, and spaces that do not break or have no width.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// The likeliest comes first.
const TAB_WIDTHS: [usize; 4] = [4, 2, 8, 3];
/// Past this, a rougher comparison only keeps less of the file's white space.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// A place where `old` matches, and what goes there.
pub(super) struct Match {
    pub range: Range<usize>,
    pub new: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Role {
    Indentation,
    Between,
    LineEnd,
}

/// A visible character or a line feed, with the blanks before it. The last of a text has only
/// blanks.
struct Piece<'a> {
    blanks: &'a str,
    role: Role,
    character: &'a str,
}

/// What `old` and `new` are compared by: blanks have a role, and characters have none.
type Token<'a> = (Option<Role>, &'a str);

/// The first two matches of `old` in `text`, which is enough to tell whether there is only one.
pub(super) fn find(text: &str, old: &str, new: &str) -> Vec<Match> {
    let wanted: String = old.chars().filter(|character| !is_blank(*character)).collect();
    if wanted.trim().is_empty() {
        return Vec::new();
    }
    let visible: String = text.chars().filter(|character| !is_blank(*character)).collect();
    let typed: Vec<Piece> = pieces(old, true).collect();
    let mut matches = Vec::new();
    let mut from = 0;
    let mut position = Position::default();
    while let Some(found) = visible[from..].find(&wanted).filter(|_| matches.len() < 2) {
        let start = position.advance(text, from + found);
        matches.extend(match_at(text, start, &typed, new));
        from = visible.ceil_char_boundary(from + found + 1);
    }
    matches
}

/// One place, as an offset in a text and as an offset in that text without its blanks.
#[derive(Default)]
struct Position {
    in_text: usize,
    in_visible: usize,
}

impl Position {
    /// Returns where the blanks before the character at `in_visible` start in `text`.
    fn advance(&mut self, text: &str, in_visible: usize) -> usize {
        let mut characters = text[self.in_text..].chars();
        while self.in_visible < in_visible
            && let Some(character) = characters.next()
        {
            self.in_text += character.len_utf8();
            if !is_blank(character) {
                self.in_visible += character.len_utf8();
            }
        }
        self.in_text
    }
}

/// The visible characters are known to be the same from `start` on, so only blanks are compared.
fn match_at(text: &str, mut start: usize, typed: &[Piece], new: &str) -> Option<Match> {
    let starts_line = start == 0 || text[..start].ends_with('\n');
    let mut stored: Vec<Piece> = pieces(&text[start..], starts_line).take(typed.len()).collect();
    // Blanks just outside `old` are no part of the match.
    if typed[0].blanks.is_empty() {
        start += std::mem::take(&mut stored[0].blanks).len();
    }
    let last = stored.last_mut()?;
    last.character = "";
    if typed.last()?.blanks.is_empty() {
        last.blanks = "";
    }
    let fits = |width: &usize| {
        typed.iter().zip(&stored).all(|(typed, stored)| looks_alike(typed.blanks, stored, *width))
    };
    let tab_width = TAB_WIDTHS.into_iter().find(fits)?;
    let length: usize = stored.iter().map(|piece| piece.blanks.len() + piece.character.len()).sum();
    Some(Match { range: start..start + length, new: restyle(new, typed, &stored, tab_width) })
}

fn looks_alike(typed: &str, stored: &Piece, tab_width: usize) -> bool {
    let typed_width = width(typed, tab_width);
    let stored_width = width(stored.blanks, tab_width);
    match stored.role {
        Role::LineEnd => true,
        // Inside a line, a tab may be of any width.
        Role::Between if typed.contains('\t') || stored.blanks.contains('\t') => {
            typed_width > 0 && stored_width > 0
        }
        Role::Indentation | Role::Between => typed_width == stored_width,
    }
}

/// `new` with the file's own blanks wherever it repeats `old`, and indented as the file is
/// elsewhere.
fn restyle(new: &str, typed: &[Piece], stored: &[Piece], tab_width: usize) -> String {
    let mut old_tokens: Vec<Token> = Vec::new();
    let mut originals: Vec<String> = Vec::new();
    for (typed, stored) in typed.iter().zip(stored) {
        let mut original = stored.blanks.to_string();
        if let Some(token) = typed.blank_token() {
            old_tokens.push(token);
            originals.push(std::mem::take(&mut original));
        }
        old_tokens.push((None, typed.character));
        originals.push(original + stored.character);
    }
    let mut new_tokens: Vec<Token> = Vec::new();
    for piece in pieces(new, true) {
        new_tokens.extend(piece.blank_token());
        new_tokens.push((None, piece.character));
    }

    let deadline = Some(Instant::now() + DIFF_TIME);
    let steps =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old_tokens, &new_tokens, deadline);
    let mut restyled = String::new();
    for step in steps {
        if step.tag() == DiffTag::Equal {
            restyled += &originals[step.old_range()].concat();
            continue;
        }
        for (role, text) in &new_tokens[step.new_range()] {
            if *role == Some(Role::Indentation) {
                restyled += &indent(text, typed, stored, tab_width);
            } else {
                restyled += text;
            }
        }
    }
    restyled
}

/// The file's spelling of an indentation that the model typed.
fn indent(blanks: &str, typed: &[Piece], stored: &[Piece], tab_width: usize) -> String {
    let mut known = typed
        .iter()
        .zip(stored)
        .filter(|(typed, stored)| stored.role == Role::Indentation && !typed.blanks.is_empty());
    if let Some((_, stored)) = known.clone().find(|(typed, _)| typed.blanks == blanks) {
        return stored.blanks.into();
    }
    let columns = width(blanks, tab_width);
    match known.find(|(typed, stored)| typed.blanks != stored.blanks) {
        Some((_, stored)) if stored.blanks.contains('\t') => {
            "\t".repeat(columns / tab_width) + &" ".repeat(columns % tab_width)
        }
        Some(_) => " ".repeat(columns),
        None => blanks.into(),
    }
}

impl<'a> Piece<'a> {
    /// A line's end is a token even with no blanks, so that a line that stays keeps the file's.
    fn blank_token(&self) -> Option<Token<'a>> {
        let is_token = !self.blanks.is_empty() || self.character == "\n";
        is_token.then_some((Some(self.role), self.blanks))
    }
}

fn pieces(text: &str, mut starts_line: bool) -> impl Iterator<Item = Piece<'_>> {
    let mut remaining = Some(text);
    std::iter::from_fn(move || {
        let rest = remaining?;
        let (blanks, rest) = rest.split_at(rest.len() - rest.trim_start_matches(is_blank).len());
        let (character, rest) = rest.split_at(rest.chars().next().map_or(0, char::len_utf8));
        let role = match character {
            "\n" | "" => Role::LineEnd,
            _ if starts_line => Role::Indentation,
            _ => Role::Between,
        };
        starts_line = character == "\n";
        remaining = (!character.is_empty()).then_some(rest);
        Some(Piece { blanks, role, character })
    })
}

fn width(blanks: &str, tab_width: usize) -> usize {
    blanks.chars().fold(0, |column, blank| match blank {
        '\t' => (column / tab_width + 1) * tab_width,
        _ if has_no_width(blank) => column,
        _ => column + 1,
    })
}

fn is_blank(character: char) -> bool {
    (character.is_whitespace() && character != '\n') || has_no_width(character)
}

fn has_no_width(character: char) -> bool {
    matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(text: &str, old: &str, new: &str) -> Option<String> {
        let [only] = &find(text, old, new)[..] else { return None };
        Some([&text[..only.range.start], &only.new, &text[only.range.end..]].concat())
    }

    #[test]
    fn the_file_keeps_its_own_white_space() {
        for (text, old, new, expected) in [
            ("\ta\n\t\tb\n", "    a\n        b", "    a\n        c", "\ta\n\t\tc\n"),
            ("\ta\n", "  a\n", "  a\n    b\n  c\n", "\ta\n\t\tb\n\tc\n"),
            ("    a\n", "\ta", "\ta\n\t\tb", "    a\n        b\n"),
            ("a  \nb \nc\n", "a\nb\nc", "a\nb\nd", "a  \nb \nd\n"),
            ("a\n  \nb\n", "a\n\nb", "a\n\nc", "a\n  \nc\n"),
            ("x\u{a0}= 1;", "x = 1", "x = 2", "x\u{a0}= 2;"),
            ("id\u{200b}s = 1", "ids = 1", "ids = 2", "id\u{200b}s = 2"),
            ("\tkey\tvalue\n", "key   value", "key   other", "\tkey\tother\n"),
            ("a\nb\n", "a  \nb", "a  \nc", "a\nc\n"),
        ] {
            assert_eq!(apply(text, old, new).as_deref(), Some(expected), "{text:?}");
        }
    }

    #[test]
    fn what_can_be_seen_or_matches_twice_is_no_match() {
        for (text, old) in [
            ("a  b", "a b"),
            ("a b", "ab"),
            ("a\tb", "ab"),
            ("if a:\n    b\n", "if a:\nb"),
            ("    a\n        b\n", "  a\n    b"),
            ("\ta\n\tb\n", "    a\n  b"),
            ("a\n\nb", "a\nb"),
            ("\ta\n\ta\n", "    a"),
            ("\t\n", "    \n"),
        ] {
            assert_eq!(apply(text, old, "x"), None, "{text:?}");
        }
    }

    #[test]
    fn a_match_changes_nothing_visible_but_what_was_asked() {
        let mut random = fastrand::Rng::with_seed(17);
        let parts = ["a", "ñ", "\n", " ", "    ", "\t", "\u{a0}", "\u{200b}"];
        let mut words = |most: usize| -> String {
            (0..random.usize(..most)).map(|_| parts[random.usize(..parts.len())]).collect()
        };
        let visible = |text: &str| text.replace(is_blank, "");
        let mut matched = 0;
        for _ in 0..5000 {
            let text = words(12);
            let old = words(5);
            let new = words(5);
            for found in find(&text, &old, &new) {
                assert_eq!(visible(&text[found.range]), visible(&old));
                assert_eq!(visible(&found.new), visible(&new));
                matched += 1;
            }
            for found in find(&text, &old, &old) {
                assert_eq!(found.new, text[found.range], "{text:?} {old:?}");
            }
        }
        assert!(matched > 100);
    }
}
