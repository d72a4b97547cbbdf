//! Making text harmless, measuring it and wrapping it.

use fastrand::Rng;
use gremio_widgets::{Line, Span, Style, cut, harmless, width, wrap};

use crate::notation::{assert_fit, plain, styled};
use crate::samples::{TEXT, mix};

#[test]
fn controls_are_shown() {
    assert_eq!(harmless("a\r\nb\r\t\x1b[2J\x7f\u{9b}\u{202e}"), "a\nb␍    ␛[2J␡<U+009B><U+202E>");
}

#[test]
fn width_is_by_grapheme() {
    let widths = ["é", "e\u{301}", "日本", "👨‍👩‍👧", "❤\u{fe0f}", "🇪🇸"].map(width);
    assert_eq!(widths, [1, 1, 4, 2, 2, 2]);
}

#[test]
fn wrapping_keeps_styles_and_hangs() {
    let line = Line::from(vec!["one ".into(), Span::styled("two three", Style::new().bold())]);
    assert_eq!(styled(&wrap(line, 8, &"> ".into())), "one ‹b:two›\n> ‹b:three›");
    assert_eq!(plain(&wrap("a bcdefgh".into(), 5, &"".into())), ["a bcd", "efgh"]);
    assert_eq!(plain(&wrap("a 日本語".into(), 5, &"".into())), ["a 日", "本語"]);
}

#[test]
fn cutting_marks_the_cut() {
    assert_eq!(plain(&[4, 6, 0].map(|width| cut("日本語".into(), width))), ["日…", "日本語", ""]);
}

#[test]
fn any_text_fits_and_loses_only_spaces() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1000 {
        let text = mix(&mut rng, &[TEXT], 20);
        let width = rng.usize(1..20);
        let hanging = Line::raw(" ".repeat(rng.usize(..5)));
        let rows = wrap(text.clone().into(), width, &hanging);
        assert_fit(&rows, width, &text);
        assert_fit(&[cut(Span::raw(text.clone()).into(), width)], width, &text);
        if width > 8 {
            let rows = wrap(Span::raw(text.clone()).into(), width, &hanging);
            let kept = plain(&rows).concat().replace(' ', "");
            assert_eq!(kept, harmless(&text).replace([' ', '\n'], ""));
        }
    }
}
