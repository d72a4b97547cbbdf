//! A multi-line text editor for composing a message.

mod keys;
mod motion;
mod pastes;
mod view;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;

use gremio_sys::text::with_line_feeds;

use pastes::Pastes;

/// The text being composed, with its cursor. The cursor is always between graphemes and outside
/// placeholders, and line ends are always `\n`.
#[derive(Default)]
pub struct Editor {
    text: String,
    cursor: usize,
    pastes: Pastes,
    undo: Vec<Change>,
    /// The text that Ctrl+Y brings back.
    killed: String,
    last_key: LastKey,
    /// The offset of the first row last shown, so that the view scrolls only when it must.
    top: AtomicUsize,
}

/// What the previous key did, for keys that act together when repeated.
#[derive(Clone, Copy, Default, PartialEq)]
enum LastKey {
    #[default]
    Other,
    Typed,
    Killed,
    MovedVertically {
        column: usize,
    },
}

/// One edit, with what is needed to undo it.
struct Change {
    inserted: Range<usize>,
    removed: String,
    /// Where the cursor was before the edit.
    cursor: usize,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The cursor, as a byte offset into [`text`](Self::text).
    pub fn cursor(&self) -> usize {
        self.cursor
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Replaces all of the text, undoably. Earlier placeholders still stand for their pastes.
    pub fn set(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    /// Inserts `text` at the cursor.
    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// Replaces `range`, and leaves the cursor after `text`. The range is kept within the text, and
    /// grown to cover whole graphemes and placeholders.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        let start = self.stop_at_or_before(range.start);
        let end = if range.is_empty() { start } else { self.stop_at_or_after(range.end) };
        let text = with_line_feeds(text);
        self.last_key = LastKey::Other;
        if self.text[start..end] != *text {
            let removed = self.text[start..end].to_owned();
            let inserted = start..start + text.len();
            self.undo.push(Change { inserted, removed, cursor: self.cursor });
            self.text.replace_range(start..end, &text);
        }
        self.cursor = self.stop_at_or_after(start + text.len());
    }

    /// Inserts `text`, or a placeholder for it if it has over 10 lines or 1,000 bytes.
    pub fn paste(&mut self, text: &str) {
        let shown = self.pastes.shorten(with_line_feeds(text).into_owned(), &self.text);
        self.insert(&shown);
    }

    /// Returns a placeholder for `text` if it is as long as a paste that gets one, or else `text`.
    pub fn stand_in(&mut self, text: String) -> String {
        self.pastes.shorten(text, &self.text)
    }

    /// The text with its placeholders, and the `(placeholder, content)` of each, once and in order.
    pub fn parts(&self) -> (String, Vec<(String, String)>) {
        let mut parts: Vec<(String, String)> = Vec::new();
        for (range, content) in self.pastes.find(&self.text) {
            let label = &self.text[range];
            if parts.iter().all(|(seen, _)| seen != label) {
                parts.push((label.to_owned(), content.to_owned()));
            }
        }
        (self.text.clone(), parts)
    }

    /// The text with each paste in place of its placeholder.
    pub fn expanded(&self) -> String {
        self.pastes.expand(&self.text)
    }

    /// Starts a new message, forgetting pastes and what could be undone. `set("")` forgets neither.
    pub fn clear(&mut self) {
        *self = Self { killed: self.pastes.expand(&self.killed), ..Self::default() };
    }

    /// Inserts a typed character, so that a word and the spaces after it are undone together.
    fn type_char(&mut self, c: char, last: LastKey) {
        let starts_word =
            !c.is_whitespace() && self.text[..self.cursor].ends_with(char::is_whitespace);
        self.insert(c.encode_utf8(&mut [0; 4]));
        if let [.., earlier, latest] = &mut self.undo[..]
            && last == LastKey::Typed
            && !starts_word
            && earlier.inserted.end == latest.inserted.start
        {
            earlier.inserted.end = latest.inserted.end;
            self.undo.pop();
        }
        self.last_key = LastKey::Typed;
    }

    /// Deletes from the cursor to `offset`, and returns whether there was anything between them.
    fn delete_to(&mut self, offset: usize) -> bool {
        let range = self.cursor.min(offset)..self.cursor.max(offset);
        self.replace(range.clone(), "");
        !range.is_empty()
    }

    /// Deletes from the cursor to `offset`, and keeps the text for Ctrl+Y. Several kills in a row
    /// come back as one.
    fn kill_to(&mut self, offset: usize, last: LastKey) -> bool {
        if offset == self.cursor {
            return false;
        }
        if last != LastKey::Killed {
            self.killed.clear();
        }
        if offset < self.cursor {
            self.killed.insert_str(0, &self.text[offset..self.cursor]);
        } else {
            self.killed.push_str(&self.text[self.cursor..offset]);
        }
        self.delete_to(offset);
        self.last_key = LastKey::Killed;
        true
    }

    fn undo(&mut self) -> bool {
        let Some(change) = self.undo.pop() else { return false };
        self.text.replace_range(change.inserted, &change.removed);
        self.cursor = self.stop_at_or_after(change.cursor);
        true
    }
}
