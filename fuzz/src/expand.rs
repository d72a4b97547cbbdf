//! Filling in a skill's or a command's body.

use gremio_catalog::expand::{Piece, Shell, Syntax, expand, guidance, parts};
use gremio_catalog::fields::Fields;
use gremio_catalog::{Dialect, Kind};
use serde_json::json;

/// One syntax for each way in which the dialects differ.
pub fn syntaxes() -> [Syntax; 5] {
    let named = Fields::of(&json!({"arguments": ["file", "año"]}));
    [
        Syntax::new(Kind::Command, Dialect::Gemini, &Fields::default()),
        Syntax::new(Kind::Command, Dialect::OpenCode, &Fields::default()),
        Syntax::new(Kind::Command, Dialect::Codex, &Fields::default()),
        Syntax::new(Kind::Skill, Dialect::Claude, &named),
        Syntax::new(Kind::Skill, Dialect::Standard, &Fields::default()),
    ]
}

fn shells(pieces: &[Piece]) -> impl Iterator<Item = &Shell> {
    pieces
        .iter()
        .filter_map(|piece| if let Piece::Shell(shell) = piece { Some(shell) } else { None })
}

/// The first line is what was typed, and the rest is the body.
pub fn check(input: &str) {
    let (typed, body) = crate::head(input);
    let variables = [("DIR", "/a folder; with $(syntax)".to_string())];
    for syntax in &syntaxes() {
        let bare = expand(body, syntax, "", &variables);
        let filled = expand(body, syntax, typed, &variables);
        let commands = |pieces: &[Piece]| -> Vec<String> {
            shells(pieces).map(|shell| shell.written.clone()).collect()
        };
        assert_eq!(commands(&bare), commands(&filled), "arguments changed which commands run");
        for Shell { written, command, variables } in shells(&filled) {
            assert!(body.contains(written));
            for mark in ";&|<>()`\\\n*?~#!".chars() {
                let count = |text: &str| text.matches(mark).count();
                assert!(count(command) <= count(written), "{mark:?} reached {command:?}");
            }
            assert!(variables.iter().all(|(name, _)| command.contains(name)));
        }
        let files = |pieces: &[Piece]| {
            pieces.iter().filter(|piece| matches!(piece, Piece::File { .. })).count()
        };
        assert_eq!(files(&bare), files(&filled), "arguments added a file");
        for (one, other) in bare.iter().zip(&filled) {
            if let Piece::File { from_arguments: false, .. } = one {
                assert_eq!(one, other, "arguments changed a file that the author chose");
            }
        }
        let guidance = guidance(body, syntax, &variables);
        if !body.contains(['$', '{', '!', '@']) {
            assert_eq!(guidance, body);
            assert_eq!(bare, [Piece::Text(body.into())]);
        }
        parts(body, syntax, &variables);
        assert!(syntax.undeclared_position(body).is_none_or(|found| found.starts_with('$')));
    }
}
