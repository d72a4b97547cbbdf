//! The composer: an editor with a menu and a history. What the text means is not decided here.

mod suggestions;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gremio_agent::{Segment, composer};
use gremio_catalog::Places;
use gremio_llm::Content;
use gremio_session::menu::Menu;
use gremio_widgets::{Editor, Line};
use suggestions::{Suggestions, word_at};

use crate::look::{Look, span};

const IMAGE_ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

pub struct Prompt {
    pub editor: Editor,
    pub menu: Menu,
    suggestions: Option<Suggestions>,
    /// Where the word starts whose menu was closed.
    dismissed: Option<usize>,
    /// What was sent before, the oldest first.
    pub history: Vec<String>,
    /// The entry that is shown, and the draft that it took the place of.
    recalled: Option<(usize, String)>,
    /// Every image that was pasted, as a message that is recalled or given back may name any.
    images: Vec<Segment>,
}

#[derive(PartialEq)]
pub enum Handled {
    Yes,
    No,
    Send,
}

impl Prompt {
    pub fn new(menu: Menu) -> Self {
        Self {
            editor: Editor::default(),
            menu,
            suggestions: None,
            dismissed: None,
            history: Vec::new(),
            recalled: None,
            images: Vec::new(),
        }
    }

    /// Whether the cursor is right after an `@` or a `/`, where a menu is about to be needed.
    pub fn is_at_mark(&self) -> bool {
        word_at(self.editor.text(), self.editor.cursor())
            .is_some_and(|(_, typed, _)| typed.is_empty())
    }

    /// Opens, filters or closes the menu to suit the text.
    pub fn suggest(&mut self) {
        let word = word_at(self.editor.text(), self.editor.cursor());
        self.dismissed =
            self.dismissed.filter(|at| word.as_ref().is_some_and(|(range, ..)| range.start == *at));
        let word = word.filter(|_| self.dismissed.is_none());
        self.suggestions = word.and_then(|(range, typed, is_verb)| {
            Suggestions::new(&self.menu, range, typed, is_verb)
        });
    }

    /// Suggests again after the menu's sources have changed, unless the person is choosing in it.
    pub fn suggest_again(&mut self) {
        if self.suggestions.as_ref().is_none_or(|open| !open.has_moved) {
            self.suggest();
        }
    }

    /// Replaces the text. No menu opens until the person types on.
    pub fn set(&mut self, text: &str) {
        self.editor.set(text);
        self.dismissed = word_at(text, text.len()).map(|(range, ..)| range.start);
        self.suggestions = None;
    }

    /// A stored message as it may come back. It may hold a paste, which must not gain mentions or
    /// become a shell command, so a long one that could is a paste as a whole.
    pub fn returned(&mut self, text: String) -> String {
        if text.contains('@') || text.starts_with('!') { self.editor.stand_in(text) } else { text }
    }

    /// Empties the composer, and keeps its text in the history.
    pub fn clear(&mut self) {
        let text = self.editor.expanded();
        self.history.retain(|earlier| *earlier != text);
        if !text.trim().is_empty() {
            self.history.push(text);
        }
        self.editor.clear();
        self.suggestions = None;
        self.dismissed = None;
        self.recalled = None;
    }

    /// A terminal pastes the path of a file that is dropped on it. An image's becomes a mention.
    pub fn paste(&mut self, text: &str, places: &Places) {
        let words = (text.len() < 4096).then(|| shlex::split(text)).flatten().unwrap_or_default();
        let is_image = |written: &&str| {
            let path = places.absolute(written, &places.cwd);
            path.extension().is_some_and(|end| {
                IMAGE_ENDINGS.iter().any(|image_ending| end.eq_ignore_ascii_case(image_ending))
            }) && path.is_file()
        };
        let spellings =
            [Some(text.trim()), words.first().filter(|_| words.len() == 1).map(String::as_str)];
        let is_mentioned = word_at(self.editor.text(), self.editor.cursor()).is_some();
        match spellings
            .into_iter()
            .flatten()
            .map(|spelling| spelling.trim_start_matches("file://"))
            .find(is_image)
        {
            Some(path) if !is_mentioned && !self.editor.text().starts_with('!') => {
                let joins = self.editor.text()[..self.editor.cursor()]
                    .ends_with(|c: char| !c.is_whitespace());
                self.editor.insert(&format!(
                    "{}{} ",
                    if joins { " " } else { "" },
                    composer::written(path)
                ))
            }
            _ => self.editor.paste(text),
        }
        self.suggest();
    }

    /// Puts a placeholder for an image at the cursor. Deleting it leaves the image out.
    pub fn paste_image(&mut self, image: Content) {
        // A message of an earlier run must not seem to name this image when it is recalled.
        let mut names = (self.images.len() + 1..).map(|number| format!("[Image #{number}]"));
        let is_taken = |name: &String| {
            self.images.iter().any(|image| image.name == *name)
                || self.history.iter().any(|text| text.contains(name))
        };
        let name = names.find(|name| !is_taken(name)).unwrap_or_default();
        self.editor.insert(&format!("{name} "));
        self.images.push(Segment::image(&name, image));
        self.suggest();
    }

    /// The pasted images whose placeholders are in a text.
    pub fn images_in(&self, text: &str) -> Vec<Segment> {
        self.images.iter().filter(|image| text.contains(&image.name)).cloned().collect()
    }

    pub fn key(&mut self, key: KeyEvent, look: Look) -> Handled {
        let code = match (key.code, key.modifiers) {
            (KeyCode::Char('p'), KeyModifiers::CONTROL) => KeyCode::Up,
            (KeyCode::Char('n'), KeyModifiers::CONTROL) => KeyCode::Down,
            (code, _) => code,
        };
        let modifiers = if code == key.code { key.modifiers } else { KeyModifiers::NONE };
        let is_enter = code == KeyCode::Enter && key.modifiers.is_empty();
        let cursor = self.editor.cursor();
        match (code, &mut self.suggestions) {
            (KeyCode::Up | KeyCode::BackTab | KeyCode::Down, Some(open)) => {
                open.step(&self.menu, code == KeyCode::Down)
            }
            (KeyCode::Esc, Some(open)) => {
                self.dismissed = Some(open.range.start);
                self.suggestions = None;
            }
            (KeyCode::Tab, Some(_)) => self.complete(),
            (_, Some(_)) if is_enter => return self.enter_in_menu(),
            _ if is_enter && self.editor.text()[..cursor].ends_with('\\') => {
                self.editor.replace(cursor - 1..cursor, "\n")
            }
            _ if is_enter => return Handled::Send,
            _ if self.editor.key(KeyEvent { code, modifiers, ..key }, Self::text_width(look)) => {
                self.suggest()
            }
            (KeyCode::Up | KeyCode::Down, None) => self.recall(code == KeyCode::Up),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn complete(&mut self) {
        let Some((open, entry)) =
            self.suggestions.as_ref().and_then(|open| Some((open, open.selected()?)))
        else {
            return;
        };
        let mut completion = entry.completion.clone();
        if self.editor.text()[open.range.clone()].starts_with("@!") && entry.kind == "file" {
            completion = composer::written(&format!("!{}", entry.name));
        }
        // A folder stays open, to go on into it.
        match entry.kind {
            "folder" if entry.name != open.typed => {
                completion.truncate(completion.trim_end_matches('"').len())
            }
            _ => completion.push(' '),
        }
        self.editor.replace(open.range.clone(), &completion);
        self.suggest();
    }

    /// Takes the selected entry only if it is plainly meant, so that `@Override` stays as typed.
    fn enter_in_menu(&mut self) -> Handled {
        let Some((open, entry)) =
            self.suggestions.as_ref().and_then(|open| Some((open, open.selected()?)))
        else {
            return Handled::Send;
        };
        let name = entry.name.trim_end_matches('/');
        let is_begun = [Some(name), name.rsplit(['/', ':']).next()]
            .into_iter()
            .flatten()
            .any(|part| part.starts_with(&open.typed));
        if !open.has_moved && (!is_begun || name == open.typed.trim_end_matches('/')) {
            return Handled::Send;
        }
        let is_whole = open.is_verb
            && (entry.hint.is_empty() || entry.kind == "verb" && entry.hint.starts_with('['));
        self.complete();
        if is_whole { Handled::Send } else { Handled::Yes }
    }

    fn recall(&mut self, older: bool) {
        let (at, draft) =
            self.recalled.take().unwrap_or((self.history.len(), self.editor.text().into()));
        let at = if older { at.saturating_sub(1) } else { at + 1 };
        let text = self.history.get(at).unwrap_or(&draft).clone();
        if text != self.editor.text() {
            self.set(&text);
        }
        self.recalled = (at < self.history.len()).then_some((at, draft));
    }

    fn text_width(look: Look) -> usize {
        look.width.saturating_sub(2).max(1)
    }

    /// The composer's rows, and the cursor's place in them.
    pub fn view(
        &self,
        look: Look,
        most_rows: usize,
        placeholder: &str,
    ) -> (Vec<Line>, (usize, usize)) {
        let theme = look.theme;
        let text = self.editor.text();
        let (mut rows, (row, column)) = self.editor.view(theme, Self::text_width(look), most_rows);
        let mark = if text.starts_with('!') {
            span("$ ", theme.warning)
        } else {
            span("› ", theme.accent)
        };
        for (at, row) in rows.iter_mut().enumerate() {
            row.spans.insert(0, if at == 0 { mark.clone() } else { "  ".into() });
        }
        let name = text
            .strip_prefix('/')
            .and_then(|rest| rest.strip_suffix(' '))
            .filter(|word| word.len() < 200 && !word.contains(' '));
        let entry = name.and_then(|name| {
            self.menu.describe(self.menu.verbs(name, 1).first()?).filter(|entry| entry.name == name)
        });
        let hint = entry
            .as_ref()
            .map_or(if text.is_empty() { placeholder } else { "" }, |entry| &entry.hint);
        rows[0].push_span(span(hint, theme.dim));
        (rows, (row, column + 2))
    }

    pub fn menu_lines(&self, look: Look) -> Option<Vec<Line>> {
        self.suggestions.as_ref().map(|open| open.view(look))
    }
}
