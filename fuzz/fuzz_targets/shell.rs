//! The input is a shell line. It is analysed and never run.
#![no_main]

// This module is compiled from its source, since the rest of `gremio-host` is a long build. It must
// therefore import nothing else from that crate.
#[allow(dead_code, unused_imports)]
#[path = "../../crates/engine/host/src/shell/mod.rs"]
mod shell;

use std::path::Path;

use gremio_catalog::permission::Subject;
use gremio_catalog::{Catalog, Places};

fn assert_judged(before: &str, places: &Places) {
    let line = format!("{before}\ntouch marker");
    let analysis = shell::analyse(&line, places);
    let is_judged = analysis.actions.iter().any(|action| match &action.subject {
        Subject::Command { line, spellings } => {
            spellings.iter().chain([line]).any(|spelling| spelling == "touch marker")
        }
        subject => matches!(subject, Subject::Unknown(_)),
    });
    assert!(is_judged && analysis.may_write, "the last command of {line:?} is missed");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    // A pattern from the filesystem's root would list this machine's folders.
    if text.contains('\0') || (text.contains('/') && text.contains(['*', '?'])) {
        return;
    }
    let nowhere = Path::new(Catalog::NO_HOME);
    let places = Places::new(Default::default(), nowhere, nowhere);
    assert_eq!(shell::rewrite(&text, &places, &[], &mut |_| None), text);
    shell::rewrite(&text, &places, &[], &mut |command| {
        let moved = (command.words.len() > 1).then(|| (1, "script".into()));
        Some(shell::Edit { prefix: "python".into(), dropped: command.words.len().min(1), moved })
    });

    // Whatever a line holds, bash runs the next one or refuses both.
    if !text.contains("<<") {
        assert_judged(&format!("{text}\n"), &places);
    }
    let first = text.lines().next().unwrap_or_default();
    assert_judged(&format!("true # {first}"), &places);
    assert_judged(&format!("echo {}", gremio_runtimes::quote(&text)), &places);
    let escaped: String = first.chars().flat_map(|c| ['\\', c]).collect();
    assert_judged(&format!("echo {escaped}"), &places);
    let body: Vec<&str> = text.split('\n').filter(|line| *line != "END").collect();
    assert_judged(&format!("cat <<'END'\n{}\nEND", body.join("\n")), &places);
});
