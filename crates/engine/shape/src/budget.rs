//! Keeping a shape within its tokens, and saying what that left out.

use gremio_catalog::tokens;
use gremio_sys::text;

/// The tokens of a whole shape. The rest of 400 is for the wrapper and for the error of [`cost`].
const TOTAL: usize = 340;
/// The tokens of what follows a shape's first line.
pub(crate) const BODY: usize = 310;

/// Counts tokens, erring high. The usual estimate suits prose and code, and a shape may be all rare
/// characters.
pub(crate) fn cost(text: &str) -> usize {
    let pieces = text.as_bytes().chunk_by(|a, b| class(*a) == class(*b));
    let ascii = pieces.map(|piece| match class(piece[0]) {
        Class::Letter => word_cost(piece),
        Class::Digit => piece.len().div_ceil(3),
        Class::Space => usize::from(piece != b" "),
        Class::Mark => (piece.len() * 3).div_ceil(4),
        Class::Wide => 0,
    });
    // A space joins the word or mark after it, but not a number.
    let spaced =
        text.as_bytes().windows(2).filter(|pair| matches!(pair, [b' ', b'0'..=b'9' | 0xe3..]));
    let wide = text.chars().map(|character| match character {
        '\0'..='\x7f' => 0,
        '…' | 'À'..='ÿ' | 'Α'..='ω' | 'А'..='я' | 'א'..='ת' | 'ء'..='ي' => 1,
        'ぁ'..='ヶ' | '一'..='鿿' => 2,
        _ => character.len_utf8(),
    });
    (ascii.sum::<usize>() + spaced.count() + wide.sum::<usize>())
        .max(tokens::estimate(text) as usize)
}

#[derive(PartialEq)]
enum Class {
    Letter,
    Digit,
    Space,
    Mark,
    Wide,
}

fn class(byte: u8) -> Class {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' => Class::Letter,
        b'0'..=b'9' => Class::Digit,
        b' ' | b'\n' => Class::Space,
        0x80.. => Class::Wide,
        _ => Class::Mark,
    }
}

/// The letters that often follow each of `a` to `z` in English and in names in code.
const FOLLOWERS: [&[u8]; 26] = [
    b"bcdgilmnprstuy",
    b"elou",
    b"aehkortu",
    b"aeis",
    b"acdelmnrstvx",
    b"io",
    b"ehir",
    b"aeio",
    b"acdeglmnostv",
    b"",
    b"e",
    b"adeilouy",
    b"abeop",
    b"acdegost",
    b"cdflmnoprstuw",
    b"aelor",
    b"u",
    b"adeiorsty",
    b"ehiostu",
    b"aehiorsuy",
    b"celmnrst",
    b"aei",
    b"ahi",
    b"t",
    b"p",
    b"e",
];

/// The tokens of a word. A common word is one token. In any other, a token ends about wherever two
/// letters seldom meet.
fn word_cost(word: &[u8]) -> usize {
    let follows = |pair: &&[u8]| FOLLOWERS[usize::from((pair[0] | 0x20) - b'a')].contains(&pair[1]);
    word.len() - word.windows(2).filter(follows).count() + word.len() / 8
}

/// The greatest `n` up to `most` that `fits`, or 0.
fn greatest(most: usize, fits: impl Fn(usize) -> bool) -> usize {
    // Showing everything drops the words about what is missing, so it may fit where less does not.
    if fits(most) {
        return most;
    }
    (1..most).collect::<Vec<_>>().partition_point(|n| fits(*n))
}

/// How many of `items` things `render` can show in `budget` tokens.
pub(crate) fn room(budget: usize, items: usize, render: impl Fn(usize) -> String) -> usize {
    greatest(items.min(budget), |n| cost(&render(n)) <= budget)
}

/// Renders as many of `items` things as fit in `budget` tokens.
pub(crate) fn fit(budget: usize, items: usize, render: impl Fn(usize) -> String) -> String {
    render(room(budget, items, &render))
}

/// `text` on one line of about `budget` tokens at most.
pub(crate) fn clip(text: &str, budget: usize) -> String {
    let line = text::one_line(text, budget * 5);
    let line: Vec<char> =
        line.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    fit_characters(&line, budget)
}

fn fit_characters(line: &[char], budget: usize) -> String {
    let render = |kept: usize| {
        let mut text: String = line[..kept].iter().collect();
        if kept < line.len() {
            text.push('…');
        }
        text
    };
    render(greatest(line.len(), |n| cost(&render(n)) <= budget))
}

/// Cuts a shape whose smallest form is still too long.
pub(crate) fn enforce(shape: &str) -> String {
    fit_characters(&shape.chars().collect::<Vec<_>>(), TOTAL)
}

pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// The first `shown` of `items`, of which there are `total` in the file.
pub(crate) fn list(items: &[String], shown: usize, total: usize, noun: &str, gap: &str) -> String {
    let mut parts = items[..shown.min(items.len())].to_vec();
    if total > parts.len() {
        parts.push(format!("and {}", counted(total - parts.len(), &format!("more {noun}"))));
    }
    parts.join(gap)
}

/// A line of an outline, such as a heading or a symbol.
pub(crate) struct OutlineLine {
    pub depth: usize,
    pub text: String,
}

/// Lists `lines` in their order. If not all fit in `budget` tokens, the deepest are left out.
pub(crate) fn outline(lines: &[OutlineLine], budget: usize, noun: &str) -> String {
    let mut order: Vec<usize> = (0..lines.len()).collect();
    order.sort_by_key(|index| lines[*index].depth);
    order.truncate(budget / 3);
    let clipped = |index: &usize| {
        let line = &lines[*index].text;
        let indent = " ".repeat(line.len() - line.trim_start().len());
        (*index, indent + &clip(line, 28))
    };
    let best: Vec<(usize, String)> = order.iter().map(clipped).collect();
    fit(budget, best.len(), |n| {
        let mut kept = best[..n].to_vec();
        kept.sort();
        let kept: Vec<String> = kept.into_iter().map(|(_, line)| line).collect();
        list(&kept, n, lines.len(), noun, "\n")
    })
}
