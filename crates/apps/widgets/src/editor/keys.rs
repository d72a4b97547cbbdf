//! Key bindings, after readline's.

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::{Editor, LastKey};

impl Editor {
    /// Handles a key, and returns whether it was an editing key that had something to do. Up on the
    /// first row, Left at the start and Backspace in an empty editor are all left to the caller.
    /// `width` is that of the view.
    pub fn key(&mut self, key: KeyEvent, width: usize) -> bool {
        use KeyCode::*;
        let unbound = KeyModifiers::SUPER | KeyModifiers::HYPER | KeyModifiers::META;
        if key.kind == KeyEventKind::Release || key.modifiers.intersects(unbound) {
            return false;
        }
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        let shift = key.modifiers.contains(KeyModifiers::SHIFT);
        let last = std::mem::take(&mut self.last_key);
        let cursor = self.cursor;
        if let Char(c) = key.code
            && is_typed(c, control, alt)
        {
            self.type_char(c, last);
            return true;
        }
        let code = match key.code {
            Char(c) => Char(c.to_ascii_lowercase()),
            code => code,
        };
        match (code, control, alt) {
            (Enter, ..) if shift || alt => self.insert_any("\n"),
            (Char('j'), true, false) => self.insert_any("\n"),

            (Left, false, false) | (Char('b'), true, false) => self.move_to(self.left(cursor)),
            (Right, false, false) | (Char('f'), true, false) => self.move_to(self.right(cursor)),
            (Left, ..) | (Char('b'), false, true) => self.move_to(self.word_left(in_word)),
            (Right, ..) | (Char('f'), false, true) => self.move_to(self.word_right(in_word)),
            (Home, true, _) => self.move_to(0),
            (End, true, _) => self.move_to(self.text.len()),
            (Home, ..) | (Char('a'), true, false) => self.move_to(self.line_start(cursor)),
            (End, ..) | (Char('e'), true, false) => self.move_to(self.line_end(cursor)),
            (Up | Down, false, false) => self.move_vertically(code == Up, width.max(1), last),

            (Backspace, false, false) | (Char('h'), true, false) => {
                self.delete_to(self.left(cursor))
            }
            (Delete, false, false) => self.delete_to(self.right(cursor)),
            (Backspace, ..) | (Char('h'), true, true) => {
                self.kill_to(self.word_left(in_word), last)
            }
            (Delete, ..) | (Char('d'), false, true) => self.kill_to(self.word_right(in_word), last),
            (Char('w'), true, false) => self.kill_to(self.word_left(|c| !c.is_whitespace()), last),
            // At the edge of a line, these two keys kill the line end.
            (Char('k'), true, false) => {
                self.kill_to(self.line_end(cursor).max(self.right(cursor)), last)
            }
            (Char('u'), true, false) => {
                self.kill_to(self.line_start(cursor).min(self.left(cursor)), last)
            }
            (Char('y'), true, false) => self.insert_any(&self.killed.clone()),

            // Most terminals send Ctrl+_ as 0x1F, which crossterm reads as Ctrl+7. Those with the
            // kitty protocol name the key itself.
            (Char('7' | '_' | '-' | '/'), true, false) => self.undo(),
            _ => false,
        }
    }

    /// Moves the cursor, and returns whether it was elsewhere.
    fn move_to(&mut self, offset: usize) -> bool {
        let has_moved = self.cursor != offset;
        self.cursor = offset;
        has_moved
    }

    /// Inserts `text`, and returns whether there was any.
    fn insert_any(&mut self, text: &str) -> bool {
        self.insert(text);
        !text.is_empty()
    }

    /// Moves up or down a row. Several such moves in a row all aim for the first one's column.
    fn move_vertically(&mut self, up: bool, width: usize, last: LastKey) -> bool {
        let column =
            if let LastKey::MovedVertically { column } = last { Some(column) } else { None };
        let step = self.row_step(up, width, column);
        self.last_key = LastKey::MovedVertically { column: step.column };
        match step.offset {
            Some(offset) => self.move_to(offset),
            None => false,
        }
    }
}

/// Whether a key types its character, and is not a shortcut.
fn is_typed(c: char, control: bool, alt: bool) -> bool {
    // Windows reports AltGr as Ctrl+Alt, with the character that it made.
    let is_alt_gr = control && alt && !c.is_ascii_alphabetic();
    let is_unmodified = !control && !alt;
    !c.is_control() && (is_unmodified || is_alt_gr)
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
