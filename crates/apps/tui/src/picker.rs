//! A question in place of the composer: a few numbered answers, a list that filters, or a text.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gremio_catalog::search::fold;
use gremio_sys::text::one_line;
use gremio_widgets::{Editor, Line, width};

use crate::look::Look;
use crate::terminal::Input;

const ROWS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum PickerKind {
    Numbered,
    Filtered,
    Text,
    /// A text that is never shown.
    Secret,
}

pub struct Picker {
    kind: PickerKind,
    title: String,
    /// The text under the title.
    pub note: String,
    /// Each option's label, with the text beside it.
    options: Vec<(String, String)>,
    /// Each option without case or accents, for filtering.
    folded: Vec<String>,
    /// The indexes of the options that pass the filter.
    shown: Vec<usize>,
    selected: usize,
    /// Whether each of the first options is ticked, where several may be chosen.
    ticks: Vec<bool>,
    waits_for_enter: bool,
    editor: Editor,
}

pub enum Picked {
    Option(usize),
    /// A text, or what was typed into a filter that matches nothing.
    Text(String),
    Nothing,
}

impl Picker {
    pub fn new(kind: PickerKind, title: &str, options: Vec<(String, String)>) -> Self {
        let folded = |(label, about): &(String, String)| match format!("{label} {about}") {
            ascii if ascii.is_ascii() => ascii.to_ascii_lowercase(),
            other => fold(&other),
        };
        Self {
            kind,
            title: title.into(),
            note: String::new(),
            folded: options.iter().map(folded).collect(),
            shown: (0..options.len()).collect(),
            options,
            selected: 0,
            ticks: Vec::new(),
            waits_for_enter: false,
            editor: Editor::default(),
        }
    }

    pub fn numbered(title: &str, options: &[(&str, &str)]) -> Self {
        Self::new(
            PickerKind::Numbered,
            title,
            options.iter().map(|(label, about)| (label.to_string(), about.to_string())).collect(),
        )
    }

    /// Gives the first `count` options boxes, which their digits and the space bar tick.
    pub fn tick_boxes(&mut self, count: usize) {
        self.ticks = vec![false; count];
    }

    /// Has a digit only move to its option, since it may be the start of a typed answer.
    pub fn wait_for_enter(&mut self) {
        self.waits_for_enter = true;
    }

    pub fn ticked(&self) -> Vec<usize> {
        (0..self.ticks.len()).filter(|at| self.ticks[*at]).collect()
    }

    pub fn take(&mut self, input: &Input, look: Look) -> Option<Picked> {
        match input {
            Input::Key(key) => return self.key(*key, look),
            Input::Paste(text) if self.kind != PickerKind::Numbered => {
                let limit = if self.kind == PickerKind::Text { text.len() } else { 4000 };
                self.editor.insert(&one_line(text, limit))
            }
            Input::Stop => return Some(Picked::Nothing),
            Input::Paste(_) | Input::Redraw => {}
        }
        self.filter();
        None
    }

    fn key(&mut self, key: KeyEvent, look: Look) -> Option<Picked> {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let count = self.shown.len().max(1);
        match (key.code, control) {
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) => return Some(Picked::Nothing),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => {
                let typed = || Picked::Text(self.editor.text().trim().into());
                return Some(
                    self.shown.get(self.selected).map_or_else(typed, |at| Picked::Option(*at)),
                );
            }
            (KeyCode::Up | KeyCode::BackTab, _) | (KeyCode::Char('p'), true) => {
                self.selected = (self.selected + count - 1) % count
            }
            (KeyCode::Down | KeyCode::Tab, _) | (KeyCode::Char('n' | 'r'), true) => {
                self.selected = (self.selected + 1) % count
            }
            (KeyCode::PageUp, _) => self.selected = self.selected.saturating_sub(ROWS),
            (KeyCode::PageDown, _) => self.selected = (self.selected + ROWS).min(count - 1),
            (KeyCode::Char(' '), false) if self.selected < self.ticks.len() => {
                self.ticks[self.selected] ^= true
            }
            (KeyCode::Char(digit), false) if self.kind == PickerKind::Numbered => {
                let at = (digit.to_digit(10)? as usize).checked_sub(1)?;
                let Some(tick) = self.ticks.get_mut(at) else {
                    self.selected = Some(at).filter(|at| *at < self.options.len())?;
                    return (!self.waits_for_enter).then_some(Picked::Option(at));
                };
                *tick ^= true;
                self.selected = at;
            }
            _ if self.kind != PickerKind::Numbered && self.editor.key(key, look.width) => {
                self.filter()
            }
            _ => {}
        }
        None
    }

    /// Applies the filter. Options whose label matches come before those that only mention it.
    fn filter(&mut self) {
        if self.kind == PickerKind::Filtered {
            let typed = fold(self.editor.text());
            let holds = |text: &str| typed.split_whitespace().all(|word| text.contains(word));
            self.shown = (0..self.options.len()).filter(|at| holds(&self.folded[*at])).collect();
            let label = |at: usize| {
                let (label, _) = &self.options[at];
                let folded = &self.folded[at];
                &folded[..folded.floor_char_boundary(label.len())]
            };
            self.shown.sort_by_cached_key(|at| !holds(label(*at)));
            self.selected = 0;
        }
    }

    pub fn view(&self, look: Look) -> (Vec<Line>, Option<(usize, usize)>) {
        let theme = look.theme;
        let mut lines = look.plain(&self.title, theme.bold);
        if !self.note.is_empty() {
            lines.extend(look.plain(&self.note, theme.dim).into_iter().take(4));
        }
        let mut cursor = None;
        if self.kind != PickerKind::Numbered {
            let (mut rows, (_, column)) = match self.kind {
                PickerKind::Secret => {
                    let dots = self.editor.text().len().min(look.width.saturating_sub(4));
                    (vec![Line::raw("•".repeat(dots))], (0, dots))
                }
                _ => self.editor.view(theme, look.width.saturating_sub(2).max(1), 1),
            };
            rows[0].spans.insert(0, crate::look::span("› ", theme.accent));
            cursor = Some((lines.len(), column + 2));
            lines.extend(rows);
        }
        let rows = if self.kind == PickerKind::Numbered { self.shown.len().max(1) } else { ROWS };
        let from = self.selected.saturating_sub(rows - 1);
        let visible = || self.shown.iter().enumerate().skip(from).take(rows);
        let column = visible()
            .map(|(_, at)| &self.options[*at])
            .map(|(label, _)| width(&one_line(label, look.width)))
            .max()
            .unwrap_or(0);
        for (place, at) in visible() {
            let (label, about) = &self.options[*at];
            let is_selected = place == self.selected;
            let (mark, style) =
                if is_selected { ("❯ ", theme.accent.bold()) } else { ("  ", theme.text) };
            if self.kind == PickerKind::Numbered {
                // An answer is never cut: it may say what it lets through.
                let about = if about.is_empty() { String::new() } else { format!(": {about}") };
                let tick =
                    self.ticks.get(*at).map_or("", |tick| if *tick { "[x] " } else { "[ ] " });
                lines.extend(look.beside(
                    (&format!("{mark}{}. {tick}", at + 1), style),
                    &format!("{label}{about}"),
                    style,
                ));
            } else {
                let label =
                    one_line(label, if about.is_empty() { look.width } else { look.width * 3 / 5 });
                let gap =
                    " ".repeat(column.min(look.width * 3 / 5).saturating_sub(width(&label)) + 2);
                lines.push(look.line(&[
                    (mark, style),
                    (&label, style),
                    (&gap, theme.text),
                    (&one_line(about, look.width), theme.dim),
                ]));
            }
        }
        let keys = match (self.kind, self.shown.len()) {
            (PickerKind::Filtered, 0) => "nothing matches · esc".into(),
            (PickerKind::Filtered, all) => {
                format!("{} of {all} · type to filter · enter · esc", self.selected + 1)
            }
            _ if !self.ticks.is_empty() => "a number or space ticks · enter sends · esc".into(),
            _ if self.waits_for_enter => "a number or ↑ ↓, then enter · esc".into(),
            (PickerKind::Numbered, _) => "a number, or ↑ ↓ and enter · esc".into(),
            _ => "enter · esc".into(),
        };
        lines.push(look.line(&[(&keys, theme.dim)]));
        (lines, cursor)
    }
}
