//! The menu that opens under the composer at an `@` or a leading `/`.

use std::ops::Range;

use gremio_session::menu::{Cost, Description, Item, Menu};
use gremio_sys::text::one_line;
use gremio_widgets::{Line, width};

use crate::look::{Look, brief};

const MOST: usize = 50;
const ROWS: usize = 8;

pub struct Suggestions {
    /// Where the word that is being typed is, with its `@` or `/`.
    pub range: Range<usize>,
    /// What follows that mark.
    pub typed: String,
    pub is_verb: bool,
    items: Vec<Item>,
    /// The descriptions of the items that have been in view.
    entries: Vec<Option<Description>>,
    selected: usize,
    pub has_moved: bool,
}

/// The word that ends at the cursor, if it is one that a menu completes.
pub fn word_at(text: &str, cursor: usize) -> Option<(Range<usize>, &str, bool)> {
    let before = &text[..cursor];
    let end = cursor + text[cursor..].find(char::is_whitespace).unwrap_or(text.len() - cursor);
    if let Some(verb) = before.strip_prefix('/').filter(|word| !word.contains(char::is_whitespace))
    {
        return Some((0..end, verb, true));
    }
    let near = before.floor_char_boundary(cursor.saturating_sub(300));
    let mut marks = before[near..].rmatch_indices('@').map(|(at, _)| near + at);
    let at = marks.find(|at| {
        before[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || "([{¿¡«".contains(c))
    })?;
    let word = &before[at + 1..];
    let is_open = match word.strip_prefix('"') {
        Some(quoted) => !quoted.contains(['"', '\n']),
        None => !word.contains(char::is_whitespace),
    };
    (is_open && !text.starts_with('!'))
        .then(|| (at..end, word.trim_start_matches(['"', '!']), false))
}

impl Suggestions {
    pub fn new(menu: &Menu, range: Range<usize>, typed: &str, is_verb: bool) -> Option<Self> {
        let items = if is_verb { menu.verbs(typed, MOST) } else { menu.mentions(typed, MOST) };
        let typed = typed.into();
        let entries = Vec::new();
        let mut all = Self { range, typed, is_verb, items, entries, selected: 0, has_moved: false };
        all.describe(menu);
        (!all.items.is_empty()).then_some(all)
    }

    fn describe(&mut self, menu: &Menu) {
        let unseen = self.items.iter().take(ROWS.max(self.selected + 1)).skip(self.entries.len());
        self.entries.extend(unseen.map(|item| menu.describe(item)));
    }

    pub fn step(&mut self, menu: &Menu, forwards: bool) {
        let count = self.items.len();
        let step = if forwards { 1 } else { count - 1 };
        self.selected = (self.selected + step) % count;
        self.has_moved = true;
        self.describe(menu);
    }

    pub fn selected(&self) -> Option<&Description> {
        self.entries.get(self.selected)?.as_ref()
    }

    pub fn view(&self, look: Look) -> Vec<Line> {
        let theme = look.theme;
        let from = self.selected.saturating_sub(ROWS - 1);
        let visible = || {
            self.entries
                .iter()
                .enumerate()
                .skip(from)
                .take(ROWS)
                .filter_map(|(at, entry)| Some((at, entry.as_ref()?)))
        };
        let title = |entry: &Description| match (self.is_verb, entry.hint.is_empty()) {
            (false, _) => entry.name.clone(),
            (true, true) => format!("/{}", entry.name),
            (true, false) => format!("/{} {}", entry.name, one_line(&entry.hint, 60)),
        };
        let column = visible()
            .map(|(_, entry)| width(&title(entry)))
            .max()
            .unwrap_or(0)
            .min(look.width.saturating_sub(30).max(8));
        let row = |(at, entry): (usize, &Description)| {
            let (mark, style) = if at == self.selected {
                ("❯ ", theme.accent.bold())
            } else {
                ("  ", theme.text)
            };
            let cost = match entry.cost {
                Cost::About(tokens) => format!("~{}", brief(tokens)),
                Cost::AtMost(tokens) => format!("≤{}", brief(tokens)),
                Cost::Apart(tokens) => format!("({})", brief(tokens)),
                Cost::Unknown => "?".into(),
                Cost::Nothing => String::new(),
            };
            let title = if self.is_verb { title(entry) } else { shortened(&entry.name, column) };
            let mut line =
                Look { width: column + 2, ..look }.line(&[(mark, style), (&title, style)]);
            line.push_span(
                " ".repeat((column + 4).saturating_sub(gremio_widgets::line_width(&line))),
            );
            let about = if look.width >= column + 40 {
                one_line(&entry.about, look.width)
            } else {
                String::new()
            };
            let facts = format!("{:8}{:8}{cost:>6}  ", entry.kind, entry.scope);
            line.spans.extend(look.line(&[(&facts, theme.dim), (&about, theme.dim)]).spans);
            line
        };
        let mut lines: Vec<Line> = visible().map(row).collect();
        // In a narrow terminal the rows have no room for the description, so it goes below them.
        let about = self
            .selected()
            .filter(|entry| {
                !entry.about.is_empty() && column + 28 + width(&entry.about).max(12) > look.width
            })
            .map(|entry| one_line(&entry.about, look.width));
        lines.push(look.line(&[
            (
                &about.unwrap_or(
                    "tab completes · tokens: ~about, ≤at most, (in its own thread)".into(),
                ),
                theme.dim,
            ),
        ]));
        lines
    }
}

/// Cuts the middle out of a long path, since its start and its end say the most.
fn shortened(name: &str, columns: usize) -> String {
    if width(name) <= columns {
        return name.into();
    }
    let mut places = name.char_indices().map(|(at, _)| at);
    let head =
        places.clone().take_while(|at| width(&name[..*at]) <= columns / 3).last().unwrap_or(0);
    let tail = places
        .find(|at| width(&name[..head]) + width(&name[*at..]) < columns)
        .unwrap_or(name.len());
    format!("{}…{}", &name[..head], &name[tail..])
}
