//! Key bindings, after readline's.

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::{Editor, Last};

impl Editor {
    /// Whether `key` was an editing key and had something to do: Up on the first row, Left at the
    /// start and Backspace in an empty editor are all left to the caller. `width` is the view's.
    pub fn key(&mut self, key: KeyEvent, width: usize) -> bool {
        use KeyCode::*;
        let foreign = KeyModifiers::SUPER | KeyModifiers::HYPER | KeyModifiers::META;
        if key.kind == KeyEventKind::Release || key.modifiers.intersects(foreign) {
            return false;
        }
        let [control, alt, shift] = [KeyModifiers::CONTROL, KeyModifiers::ALT, KeyModifiers::SHIFT]
            .map(|modifier| key.modifiers.contains(modifier));
        let last = std::mem::take(&mut self.last);
        let at = self.cursor;
        let code = match key.code {
            // Windows reports AltGr as Ctrl+Alt, with the character that it made.
            Char(c) if !c.is_control() && control == alt && !(alt && c.is_ascii_alphabetic()) => {
                self.type_char(c, last);
                return true;
            }
            Char(c) => Char(c.to_ascii_lowercase()),
            code => code,
        };
        match (code, control, alt) {
            (Enter, ..) if shift || alt => self.put("\n"),
            (Char('j'), true, false) => self.put("\n"),

            (Left, false, false) | (Char('b'), true, false) => self.go(self.left(at)),
            (Right, false, false) | (Char('f'), true, false) => self.go(self.right(at)),
            (Left, ..) | (Char('b'), false, true) => self.go(self.word_left(in_word)),
            (Right, ..) | (Char('f'), false, true) => self.go(self.word_right(in_word)),
            (Home, true, _) => self.go(0),
            (End, true, _) => self.go(self.text.len()),
            (Home, ..) | (Char('a'), true, false) => self.go(self.line_start(at)),
            (End, ..) | (Char('e'), true, false) => self.go(self.line_end(at)),
            (Up | Down, false, false) => self.climb(code == Up, width.max(1), last),

            (Backspace, false, false) | (Char('h'), true, false) => self.delete_to(self.left(at)),
            (Delete, false, false) => self.delete_to(self.right(at)),
            (Backspace, ..) | (Char('h'), true, true) => {
                self.kill_to(self.word_left(in_word), last)
            }
            (Delete, ..) | (Char('d'), false, true) => self.kill_to(self.word_right(in_word), last),
            (Char('w'), true, false) => self.kill_to(self.word_left(|c| !c.is_whitespace()), last),
            // At the edge of a line these take the line end.
            (Char('k'), true, false) => self.kill_to(self.line_end(at).max(self.right(at)), last),
            (Char('u'), true, false) => self.kill_to(self.line_start(at).min(self.left(at)), last),
            (Char('y'), true, false) => self.put(&self.killed.clone()),

            // Most terminals send Ctrl+_ as 0x1F, which crossterm reads as Ctrl+7. Those with the
            // kitty protocol name the key itself.
            (Char('7' | '_' | '-' | '/'), true, false) => self.undo(),
            _ => false,
        }
    }

    fn go(&mut self, offset: usize) -> bool {
        std::mem::replace(&mut self.cursor, offset) != offset
    }

    fn put(&mut self, text: &str) -> bool {
        self.insert(text);
        !text.is_empty()
    }

    fn climb(&mut self, up: bool, width: usize, last: Last) -> bool {
        let column = if let Last::Climbed { column } = last { Some(column) } else { None };
        let (column, target) = self.row_step(up, width, column);
        self.last = Last::Climbed { column };
        target.is_some_and(|offset| self.go(offset))
    }
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
