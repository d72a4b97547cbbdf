//! Estimates tokens without a tokenizer's table, which takes 300 ms and 50 MB to load.
//!
//! Text is split as o200k splits it before it merges, and each kind of piece has a weight.
//! `bench/tokens.py` measures the error.

/// The first byte, in UTF-8, of the accented letters of Western European languages.
const ACCENTED: u8 = 0xc3;

/// The kinds of piece that a text is counted in.
#[derive(Clone, Copy)]
enum Piece {
    Word,
    /// A word with no space before it, as in code and paths.
    JoinedWord,
    /// Each letter of a word past its fourth.
    LongLetter,
    /// Each such letter of a word that ends as Spanish words do. The table holds fewer of those
    /// words whole.
    RomanceLetter,
    /// Each capital that follows another.
    Capital,
    /// Each letter past the sixteenth, which few real words have.
    RunOnLetter,
    Accent,
    /// Greek, Cyrillic, Arabic and the like.
    OtherLetter,
    /// Chinese, Japanese and Korean, and other letters of three bytes.
    WideLetter,
    Symbol,
    Emoji,
    ThreeDigits,
    Marks,
    /// Each mark that differs from the one before it.
    MoreMarks,
    Space,
}

/// The weight of each kind of piece in hundredths of a token, fitted by least squares to skills,
/// source, data and Spanish prose. An accent also stands for the unaccented Spanish words around
/// it.
const WEIGHTS: [u64; 15] = [103, 119, 1, 3, 22, 35, 171, 27, 77, 44, 203, 115, 103, 11, 89];

/// About how many tokens a text is.
pub fn estimate(text: &str) -> u64 {
    let mut counter = Counter { bytes: text.as_bytes(), hundredths: 0 };
    let mut start = 0;
    while let Some(&byte) = text.as_bytes().get(start) {
        start = if byte.is_ascii_alphabetic() || byte == ACCENTED {
            counter.word(start)
        } else if byte.is_ascii_digit() {
            counter.number(start)
        } else if byte.is_ascii_whitespace() {
            counter.white_space(start)
        } else if byte.is_ascii() {
            counter.marks(start)
        } else {
            counter.other_character(start)
        };
    }
    counter.hundredths.div_ceil(100)
}

/// The longest start of `text` that holds at most `limit` tokens.
pub fn prefix(text: &str, limit: u64) -> &str {
    // No token is longer than this on average, so nothing past it needs counting.
    let mut end = text.floor_char_boundary(limit.saturating_mul(16) as usize);
    loop {
        match estimate(&text[..end]) {
            tokens if tokens <= limit => return &text[..end],
            tokens => end = text.floor_char_boundary((end as u64 * limit / tokens) as usize),
        }
    }
}

/// Adds up the weights of a text's pieces. Each method that takes a `start` counts what begins
/// there, and returns where that ends.
struct Counter<'a> {
    bytes: &'a [u8],
    hundredths: u64,
}

impl Counter<'_> {
    fn word(&mut self, start: usize) -> usize {
        let end_of_capitals = self.end_of_run(start, u8::is_ascii_uppercase);
        let mut end = end_of_capitals;
        let mut accents = 0;
        while let Some(&letter) = self.bytes.get(end) {
            if letter == ACCENTED {
                accents += 1;
                end += 2;
            } else if letter.is_ascii_lowercase() {
                end += 1;
            } else {
                break;
            }
        }
        let word = &self.bytes[start..end];
        let stem = word.strip_suffix(b"s").unwrap_or(word);
        let is_romance =
            accents > 0 || matches!(stem, [.., b'a' | b'o'] | [.., b'a' | b'i', b'r' | b'n']);
        let long_letter = if is_romance { Piece::RomanceLetter } else { Piece::LongLetter };
        let kind = if self.byte_before(start) == b' ' { Piece::Word } else { Piece::JoinedWord };
        self.add(kind, 1);
        self.add(long_letter, (word.len() - accents).saturating_sub(4));
        self.add(Piece::Capital, (end_of_capitals - start).saturating_sub(1));
        self.add(Piece::RunOnLetter, word.len().saturating_sub(16));
        self.add(Piece::Accent, accents);
        end
    }

    fn number(&mut self, start: usize) -> usize {
        let end = self.end_of_run(start, u8::is_ascii_digit);
        self.add(Piece::ThreeDigits, (end - start).div_ceil(3));
        end
    }

    fn white_space(&mut self, start: usize) -> usize {
        let end = self.end_of_run(start, u8::is_ascii_whitespace);
        let blank = &self.bytes[start..end];
        let indent = blank.iter().rev().take_while(|byte| !b"\r\n".contains(byte)).count();
        // Line ends join the marks before them.
        if indent < blank.len() && !self.byte_before(start).is_ascii_punctuation() {
            self.add(Piece::Space, 1);
        }
        if indent > 1 {
            self.add(Piece::Space, 1);
        }
        // The last space joins what follows it, unless that is a digit.
        if indent > 0 && self.bytes.get(end).is_some_and(u8::is_ascii_digit) {
            self.add(Piece::Space, 1);
        }
        self.add(Piece::Space, blank.len() / 64);
        end
    }

    fn marks(&mut self, start: usize) -> usize {
        let end = self.end_of_run(start + 1, u8::is_ascii_punctuation);
        let marks = &self.bytes[start..end];
        let merges_with_word = marks.len() == 1
            && self.byte_before(start) != b' '
            && self.bytes.get(end).is_some_and(u8::is_ascii_alphabetic);
        if !merges_with_word {
            self.add(Piece::Marks, 1 + marks.len() / 48);
        }
        self.add(Piece::MoreMarks, marks.windows(2).filter(|pair| pair[0] != pair[1]).count());
        end
    }

    /// The first byte of a character tells its length, and roughly its script.
    fn other_character(&mut self, start: usize) -> usize {
        let first = self.bytes[start];
        let piece = match first {
            0xc2 | 0xe2 => Piece::Symbol,
            ..0xe0 => Piece::OtherLetter,
            0xe0..0xf0 => Piece::WideLetter,
            _ => Piece::Emoji,
        };
        self.add(piece, 1);
        start + first.leading_ones() as usize
    }

    fn add(&mut self, piece: Piece, count: usize) {
        self.hundredths += WEIGHTS[piece as usize] * count as u64;
    }

    /// The text counts as following a space.
    fn byte_before(&self, offset: usize) -> u8 {
        offset.checked_sub(1).map_or(b' ', |index| self.bytes[index])
    }

    fn end_of_run(&self, start: usize, belongs: impl Fn(&u8) -> bool) -> usize {
        start + self.bytes[start..].iter().take_while(|byte| belongs(byte)).count()
    }
}
