//! Where the cursor may stop: between graphemes, outside placeholders.

use unicode_segmentation::GraphemeCursor;

use super::Editor;

impl Editor {
    fn is_stop(&self, offset: usize) -> bool {
        let mut graphemes = GraphemeCursor::new(offset, self.text.len(), true);
        self.text.is_char_boundary(offset)
            && graphemes.is_boundary(&self.text, 0).unwrap_or(true)
            && self.pastes.around(&self.text, offset).is_none()
    }

    pub(super) fn stop_at_or_before(&self, offset: usize) -> usize {
        (0..=offset.min(self.text.len())).rfind(|&offset| self.is_stop(offset)).unwrap_or(0)
    }

    pub(super) fn stop_at_or_after(&self, offset: usize) -> usize {
        (offset..self.text.len()).find(|&offset| self.is_stop(offset)).unwrap_or(self.text.len())
    }

    pub(super) fn left(&self, offset: usize) -> usize {
        self.stop_at_or_before(offset.saturating_sub(1))
    }

    pub(super) fn right(&self, offset: usize) -> usize {
        self.stop_at_or_after(offset + 1)
    }

    pub(super) fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
    }

    pub(super) fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |length| offset + length)
    }

    pub(super) fn word_left(&self, in_word: fn(char) -> bool) -> usize {
        self.past_word(Self::left, in_word)
    }

    pub(super) fn word_right(&self, in_word: fn(char) -> bool) -> usize {
        self.past_word(Self::right, in_word)
    }

    /// Steps over what is not a word and then over one word. A placeholder is a word by itself.
    fn past_word(&self, step: fn(&Self, usize) -> usize, in_word: fn(char) -> bool) -> usize {
        let mut offset = self.cursor;
        let mut is_inside_word = false;
        loop {
            let next = step(self, offset);
            let passed = &self.text[offset.min(next)..offset.max(next)];
            if passed.len() > 1 && self.pastes.find(passed).next().is_some() {
                return if is_inside_word { offset } else { next };
            }
            let is_word = passed.starts_with(in_word);
            if next == offset || (is_inside_word && !is_word) {
                return offset;
            }
            offset = next;
            is_inside_word = is_word;
        }
    }
}
