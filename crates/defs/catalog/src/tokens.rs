//! Estimates tokens without a tokenizer's table, which takes 300 ms and 50 MB to load.
//!
//! Text is split as o200k splits it before it merges, and each kind of piece has a weight.
//! `bench/tokens.py` measures the error.

/// What a text holds, counted by kind.
#[derive(Clone, Copy)]
enum Piece {
    Word,
    /// A word with no space before it, as in code and paths.
    JoinedWord,
    /// Each letter of a word past its fourth.
    LongLetter,
    /// The same, in a word that ends as Spanish words do: the table holds fewer of those whole.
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

/// In hundredths of a token, fitted by least squares to skills, source, data and Spanish prose. An
/// accent also stands for the unaccented Spanish words around it.
const WEIGHTS: [u64; 15] = [103, 119, 1, 3, 22, 35, 171, 27, 77, 44, 203, 115, 103, 11, 89];

pub fn estimate(text: &str) -> u64 {
    let hundredths: u64 = pieces(text).iter().zip(WEIGHTS).map(|(count, it)| count * it).sum();
    hundredths.div_ceil(100)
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

fn pieces(text: &str) -> [u64; WEIGHTS.len()] {
    let mut counts = [0; WEIGHTS.len()];
    let mut add = |piece: Piece, count: usize| counts[piece as usize] += count as u64;
    let bytes = text.as_bytes();
    let mut at = 0;
    let run = |from: usize, test: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| test(byte)).count()
    };
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        let before = start.checked_sub(1).map_or(b' ', |index| bytes[index]);
        if byte.is_ascii_alphabetic() || byte == 0xc3 {
            let capitals = run(at, u8::is_ascii_uppercase);
            at = capitals;
            let mut accents = 0;
            while let Some(&letter) =
                bytes.get(at).filter(|it| it.is_ascii_lowercase() || **it == 0xc3)
            {
                accents += usize::from(letter == 0xc3);

                at += 1 + usize::from(letter == 0xc3);
            }
            let stem = bytes[start..at].strip_suffix(b"s").unwrap_or(&bytes[start..at]);
            let is_romance =
                accents > 0 || matches!(stem, [.., b'a' | b'o'] | [.., b'a' | b'i', b'r' | b'n']);
            let long = if is_romance { Piece::RomanceLetter } else { Piece::LongLetter };
            add(if before == b' ' { Piece::Word } else { Piece::JoinedWord }, 1);
            add(long, (at - start - accents).saturating_sub(4));
            add(Piece::Capital, (capitals - start).saturating_sub(1));
            add(Piece::RunOnLetter, (at - start).saturating_sub(16));
            add(Piece::Accent, accents);
        } else if byte.is_ascii_digit() {
            at = run(at, u8::is_ascii_digit);
            add(Piece::ThreeDigits, (at - start).div_ceil(3));
        } else if byte.is_ascii_whitespace() {
            at = run(at, u8::is_ascii_whitespace);
            let blank = &bytes[start..at];
            // Line ends join the marks before them, and one space joins what follows, unless a digit.
            let indent = blank.iter().rev().take_while(|it| !b"\r\n".contains(it)).count();
            let breaks = indent < blank.len() && !before.is_ascii_punctuation();
            let stands_alone = indent > 0 && bytes.get(at).is_some_and(u8::is_ascii_digit);
            add(
                Piece::Space,
                usize::from(breaks)
                    + usize::from(indent > 1)
                    + usize::from(stands_alone)
                    + blank.len() / 64,
            );
        } else if byte.is_ascii() {
            at = run(at + 1, u8::is_ascii_punctuation);
            let leads = at - start == 1
                && before != b' '
                && bytes.get(at).is_some_and(u8::is_ascii_alphabetic);
            // One mark before a word merges with it.
            add(Piece::Marks, usize::from(!leads) + (at - start) / 48);
            add(
                Piece::MoreMarks,
                bytes[start..at].windows(2).filter(|window| window[0] != window[1]).count(),
            );
        } else {
            at += byte.leading_ones() as usize;
            add(
                match byte {
                    0xc2 | 0xe2 => Piece::Symbol,
                    ..0xe0 => Piece::OtherLetter,
                    0xe0..0xf0 => Piece::WideLetter,
                    _ => Piece::Emoji,
                },
                1,
            );
        }
    }
    counts
}
