//! The editor's keys, pastes and view.

use crossterm::event::KeyCode::{self, *};
use crossterm::event::{KeyEvent, KeyModifiers};
use fastrand::Rng;
use gremio_widgets::{Editor, Shade, Theme};
use unicode_segmentation::UnicodeSegmentation;

use crate::notation::{assert_fit, plain, styled};
use crate::samples::{TEXT, mix};

const NONE: KeyModifiers = KeyModifiers::NONE;
const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const ALT: KeyModifiers = KeyModifiers::ALT;

fn holding(text: &str) -> Editor {
    let mut editor = Editor::default();
    editor.set(text);
    editor
}

fn press(editor: &mut Editor, modifiers: KeyModifiers, code: KeyCode) -> bool {
    editor.key(KeyEvent::new(code, modifiers), 10)
}

#[test]
fn keys_edit_as_in_readline() {
    let mut editor = holding("one src/two 👨‍👩‍👧");
    let steps = [
        (NONE, Backspace, "one src/two ^"),
        (ALT, Backspace, "one src/^"),
        (CONTROL, Char('w'), "one ^"),
        (CONTROL, Char('a'), "^one "),
        (CONTROL, Char('y'), "src/two ^one "),
        (ALT, Char('b'), "src/^two one "),
        (ALT, Char('d'), "src/^ one "),
        (CONTROL, Right, "src/ one^ "),
        (CONTROL | ALT, Char('@'), "src/ one@^ "),
        (KeyModifiers::SHIFT, Enter, "src/ one@\n^ "),
        (CONTROL, Char('k'), "src/ one@\n^"),
        (CONTROL, Char('u'), "src/ one@^"),
        (CONTROL, Char('7'), "src/ one@\n^"),
    ];
    for (modifiers, code, expected) in steps {
        assert!(press(&mut editor, modifiers, code));
        let (before, after) = editor.text().split_at(editor.cursor());
        assert_eq!(format!("{before}^{after}"), expected);
    }
}

#[test]
fn other_keys_are_left_to_the_caller() {
    let mut editor = holding("a");
    assert!(![Enter, Tab, Esc, Up, Down].iter().any(|&code| press(&mut editor, NONE, code)));
    assert!(!"cdglopnrtz".chars().any(|c| press(&mut editor, CONTROL, Char(c))));
    assert_eq!(editor.text(), "a");
}

#[test]
fn typing_is_undone_by_words() {
    let mut editor = Editor::default();
    assert!("one two".chars().all(|c| press(&mut editor, NONE, Char(c))));
    press(&mut editor, CONTROL, Char('_'));
    assert_eq!(editor.text(), "one ");
}

#[test]
fn up_keeps_the_column_across_a_short_row() {
    let mut editor = holding("abcdef 日本語\nx\nabcd");
    for expected in [(2, 1), (1, 4), (0, 4)] {
        assert!(press(&mut editor, NONE, Up));
        assert_eq!(editor.view(Theme::new(Shade::Auto), 10, 9).1, expected);
    }
    assert!(!press(&mut editor, NONE, Up));
}

#[test]
fn a_large_paste_is_one_piece() {
    let label = "[Pasted #1: 11 lines]";
    let content = "a\n".repeat(11);
    let mut editor = holding("/see @a ");
    editor.paste(&"a\r".repeat(11));
    let (lines, _) = editor.view(Theme::new(Shade::Auto), 40, 1);
    assert_eq!(styled(&lines), format!("‹cyan:/see› ‹cyan:@a› ‹cyan:{label}›"));
    assert_eq!(editor.expanded(), format!("/see @a {content}"));
    press(&mut editor, NONE, Backspace);
    assert_eq!(editor.parts(), ("/see @a ".into(), vec![]));
    press(&mut editor, CONTROL, Char('7'));
    assert_eq!(editor.parts().1, [(label.into(), content)]);
    press(&mut editor, NONE, Left);
    assert_eq!(editor.cursor(), 8);
}

#[test]
fn the_view_scrolls_only_when_it_must() {
    let mut editor = holding("1\n2\n3\n4");
    for (rows, row) in [(["3", "4"], 1), (["3", "4"], 0), (["2", "3"], 0)] {
        let (lines, cursor) = editor.view(Theme::new(Shade::Auto), 10, 2);
        assert_eq!((plain(&lines), cursor), (rows.map(String::from).to_vec(), (row, 1)));
        press(&mut editor, NONE, Up);
    }
}

#[test]
fn every_row_of_a_very_long_line_is_reached() {
    let mut editor = holding(&"é".repeat(8192));
    for code in [Up, Down] {
        let mut moves = 0;
        while editor.key(KeyEvent::new(code, NONE), 1024) {
            moves += 1;
        }
        assert_eq!(moves, 8);
    }
}

#[test]
fn random_keys_keep_the_cursor_sound() {
    let mut rng = Rng::with_seed(5);
    let mut codes = vec![Left, Right, Up, Down, Up, Down, Home, End, Backspace, Delete, Enter];
    codes.extend("abdefhjkuwy7 \u{301}🇪".chars().map(Char));
    for _ in 0..150 {
        let mut editor = Editor::default();
        let width = rng.usize(1..25);
        for _ in 0..60 {
            match rng.u8(..20) {
                0..3 => editor.paste(&mix(&mut rng, &[TEXT], 8)),
                3 => editor.paste(&"x".repeat(1001)),
                4 => editor.replace(rng.usize(..40)..rng.usize(..40), &mix(&mut rng, &[TEXT], 2)),
                _ => {
                    let modifiers = [NONE, NONE, CONTROL, ALT][rng.usize(..4)];
                    editor.key(KeyEvent::new(codes[rng.usize(..codes.len())], modifiers), width);
                }
            }
            let text = editor.text();
            let cursor = editor.cursor();
            let mut starts = text.grapheme_indices(true).map(|(start, _)| start);
            assert!(
                cursor == text.len() || starts.any(|start| start == cursor),
                "{cursor} in {text:?}"
            );
            let (lines, (row, column)) = editor.view(Theme::new(Shade::Auto), width, 4);
            assert!(
                row < lines.len() && lines.len() <= 4 && column < width,
                "{cursor} in {text:?}"
            );
            assert_fit(&lines, width, text);
        }
        while press(&mut editor, CONTROL, Char('7')) {}
        assert!(editor.is_empty());
    }
}
