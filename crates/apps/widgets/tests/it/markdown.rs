//! Markdown, whole and as it arrives.

use fastrand::Rng;
use gremio_widgets::{Markdown, Shade, Theme};
use insta::assert_snapshot;

use crate::notation::{assert_fit, plain, styled};
use crate::samples::{MARKUP, TEXT, mix};

const DOCUMENT: &str = r#"# Title
Some *emphasis*, **strength**, ~~a slip~~ and `code`, in a line that wraps.
A kept line end, &#27;[2J, <b>HTML</b>, **over
two lines**.

[Docs](https://example.org) and <https://example.org>

[1]: https://example.org/source

1. First, with enough words that it has to hang
  - nested by two
    - [x] done
    - [ ] to do
1. Second

   ```rust
   fn main() { println!("a line of code that is not wrapped"); }

       // indented
   ```
   After the code.
-

> Quoted
>
> - and listed

---
<details>
  <summary>Raw</summary>

Underlined
===

    indented code
```
never closed"#;

const TABLE: &str = "Sizes:
| Name | Lines | Purpose |
|---|--:|:-:|
| `wrap` | 120 | Fits styled text to a width, by words |
| a \\| b | 7 | 日本語 |
Done.";

fn theme() -> Theme {
    Theme::new(Shade::Auto)
}

#[test]
fn every_kind_of_block() {
    assert_snapshot!(styled(&Markdown::render(theme(), 40, DOCUMENT)));
}

#[test]
fn a_table_shrinks_and_then_becomes_records() {
    let draw = |width| plain(&Markdown::render(theme(), width, TABLE)).join("\n");
    assert_snapshot!([80, 36, 20].map(draw).join("\n\n"));
}

#[test]
fn without_colour_the_marks_stay() {
    let plain_theme = Theme::new(Shade::Plain);
    assert_eq!(styled(&Markdown::render(plain_theme, 40, "`a` ~~b~~")), "`a` ~~b~~");
    let lines = Markdown::render(plain_theme, 40, DOCUMENT);
    let mut styles = lines.iter().flat_map(|line| &line.spans).map(|span| span.style);
    assert!(styles.all(|style| style.fg.is_none() && style.bg.is_none()));
}

#[test]
fn lines_become_final_early() {
    let mut markdown = Markdown::new(theme(), 40);
    assert_eq!(plain(&markdown.push("- one\n- two\n")), ["• one"]);
    assert_eq!(plain(&markdown.pending()), ["• two"]);
    assert_eq!(plain(&markdown.push("```\na\nb")), ["• two", "", "a"]);
    assert_eq!(plain(&markdown.pending()), ["b"]);
    assert_eq!(plain(&markdown.push("\n``")), ["b"]);
    assert!(markdown.pending().is_empty());
    markdown.push("`\nsome more");
    markdown.set_width(5);
    assert_eq!(plain(&markdown.finish()), ["", "some", "more"]);
}

#[test]
fn an_endless_block_is_forced_out_whole() {
    for (start, piece) in [("", "word "), ("", "word\n"), ("", "wé"), ("a|b\n-|-\n", "word|word\n")]
    {
        let text = format!("{start}{}", piece.repeat(5000));
        let mut markdown = Markdown::new(theme(), 80);
        let mut lines = markdown.push(start);
        lines.extend((0..5000).flat_map(|_| markdown.push(piece)));
        assert!(markdown.pending().len() < lines.len(), "{piece:?}");
        lines.extend(markdown.finish());
        assert_eq!(plain(&lines).concat().matches('w').count(), text.matches('w').count());
        assert_eq!(lines, Markdown::render(theme(), 80, &text));
    }
}

#[test]
fn chunking_changes_nothing() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..300 {
        let text = mix(&mut rng, &[TEXT, MARKUP, &["\n```\n", "\n  ```\n"]], 50);
        let mut markdown = Markdown::new(theme(), 30);
        let mut lines = Vec::new();
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (chunk, after) = rest.split_at(rest.ceil_char_boundary(rng.usize(..20)));
            lines.extend(markdown.push(chunk));
            assert_fit(&markdown.pending(), usize::MAX, &text);
            rest = after;
        }
        lines.extend(markdown.finish());
        assert_fit(&lines, usize::MAX, &text);
        assert_eq!(lines, Markdown::render(theme(), 30, &text), "{text:?}");
    }
}

#[test]
fn all_but_code_fits() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..3000 {
        let text = mix(&mut rng, &[TEXT, MARKUP], 40);
        let width = rng.usize(1..40);
        if !["```", "~~~", "\t", "    "].iter().any(|code| text.contains(code)) {
            assert_fit(&Markdown::render(theme(), width, &text), width, &text);
        }
    }
}
