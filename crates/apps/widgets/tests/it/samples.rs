//! Awkward text, put together at random.

use fastrand::Rng;

pub const TEXT: &[&str] = &[
    "a",
    "word",
    "unbreakable_identifier",
    " ",
    " ",
    " ",
    "\n",
    "\r\n",
    "\r",
    "\t",
    "é",
    "e\u{301}",
    "\u{301}",
    "日本語",
    "👨‍👩‍👧",
    "❤\u{fe0f}",
    "\u{fe0f}",
    "🇪🇸",
    "🇪",
    "\u{200d}",
    "\u{200b}",
    "\x1b[31m",
    "\u{9b}",
    "\u{202e}",
    "\x7f",
    "@file",
    "/",
];

pub const MARKUP: &[&str] = &[
    "\n",
    "\n\n",
    "\n- ",
    "\n  - ",
    "\n1. ",
    "\n- [x] ",
    "\n> ",
    "> ",
    "\n## ",
    "\n---\n",
    "**",
    "*",
    "~~",
    "`",
    "[a](b&#27;&#10;)",
    "&#27;",
    "&#13;",
    "&#10;",
    "&#x202e;",
    "<b>",
    "\n<div>",
    "\\",
    "|",
    "\n| a | b |\n|:-:|--:|\n| ",
];

/// Joins up to `most` pieces, each chosen at random from any of `sets`.
pub fn mix(rng: &mut Rng, sets: &[&[&str]], most: usize) -> String {
    let pieces = sets.concat();
    (0..rng.usize(..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}
