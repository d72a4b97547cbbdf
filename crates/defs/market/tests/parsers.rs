//! Seeded property tests of what reads sources and lock files.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use fastrand::Rng;
use gremio_catalog::{Places, Scope};
use gremio_market::{Library, Source, Via};

fn places(root: &Path) -> Places {
    Places::new(Default::default(), &root.join("home"), root)
}

fn parse(written: &str) -> gremio_market::Result<Source> {
    let nowhere = Path::new("/dev/null");
    Source::parse(written, nowhere, &places(nowhere))
}

#[test]
fn each_way_to_write_a_source_has_its_meaning() {
    for (written, via, meant) in [
        ("o/r", Via::Git, "https://github.com/o/r.git"),
        (" o/r/a/b#v1@x ", Via::Git, "https://github.com/o/r.git#v1:a/b"),
        ("github.com/o/r/", Via::Git, "https://github.com/o/r.git"),
        ("gitlab:g/sub/r", Via::Git, "https://gitlab.com/g/sub/r.git"),
        (
            "https://git.example/g/r/-/tree/dev/my%20skills",
            Via::Git,
            "https://git.example/g/r.git#dev:my skills",
        ),
        ("https://github.com/o/tree/tree/main/a", Via::Git, "https://github.com/o/tree.git#main:a"),
        ("https://u:p@git.example/r.git//a", Via::Git, "https://git.example/r.git#:a"),
        (
            "ssh://git@git.example:2222/r.git/a#dev",
            Via::Git,
            "ssh://git@git.example:2222/r.git#dev:a",
        ),
        ("git@git.example:r.git", Via::Git, "git@git.example:r.git"),
        (
            "https://github.com/o/r/archive/v1.ZIP",
            Via::Archive,
            "https://github.com/o/r/archive/v1.ZIP",
        ),
        ("https://user@site.example", Via::Web, "https://site.example"),
        (
            "site.example/.well-known/skills",
            Via::WellKnown,
            "https://site.example/.well-known/skills",
        ),
    ] {
        let source = parse(written).unwrap();
        assert_eq!((source.via, source.to_string()), (via, meant.into()), "{written}");
    }
}

#[test]
fn whatever_parses_is_safe_to_hand_to_git_and_means_the_same_when_shown() {
    let starts = [
        "",
        "o/r",
        "https://h.example/",
        "https://u:hunter2@h.example/r",
        "git@h:",
        "ssh://",
        "git+",
        "ext::",
        "github:",
        "file://",
    ];
    let parts = [
        "/", "/", "a", "b", ".git", "#", ":", "@", "-", "--x=", "..", "//", "%2e", "é", " ", "\n",
        "/tree/", "\\", "+",
    ];
    let mut rng = Rng::with_seed(9);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut written = rng.choice(starts).unwrap().to_string();
        for _ in 0..rng.usize(..7) {
            written += rng.choice(parts).unwrap();
        }
        let Ok(source) = parse(&written) else { continue };
        accepted += 1;
        let address = source.address();
        let reference = source.reference.clone().unwrap_or_default();
        assert!(
            !address.starts_with('-')
                && !address.starts_with("ext::")
                && !address.contains("hunter2"),
            "{written:?}"
        );
        assert!(
            !reference.starts_with(['-', '+']) && !reference.contains([':', ' ']),
            "{written:?}"
        );
        assert!(
            !source.folder.starts_with('/') && source.folder.split('/').all(|part| part != ".."),
            "{written:?}"
        );
        if source.via == Via::Git && written.starts_with("o/r") && !written.contains(['@', ' ']) {
            assert_eq!(parse(&source.to_string()).unwrap(), source, "{written:?}");
        }
    }
    assert!(accepted > 2000);
}

#[test]
fn a_damaged_lock_file_is_an_error_or_names_only_folders_of_its_own() {
    let own = r#"{"version": 1, "skills": {"alpha":
        {"source": "o/r", "type": "git", "hash": "sha256:0", "needs": ["b"]}}}"#;
    let theirs = r#"{"version": 1, "skills": {"Beta":
        {"source": "o/r", "sourceType": "github", "computedHash": "0"}}}"#;
    let folder = tempfile::tempdir().unwrap();
    let mut rng = Rng::with_seed(9);
    fs::create_dir(folder.path().join(".agents")).unwrap();
    let library = Library::open(&places(folder.path()), Scope::Project).unwrap();
    let write = |own: &str, theirs: &str| {
        fs::write(folder.path().join(".agents/gremio-lock.json"), own).unwrap();
        fs::write(folder.path().join("skills-lock.json"), theirs).unwrap();
        library.lock()
    };
    let clean = write(own, theirs).unwrap();
    assert_eq!(clean.entries.len(), 2);
    let saved = |text: &str| format!("\u{feff}{}\r\n", text.replace(", ", ",\r\n"));
    assert_eq!(write(&saved(own), &saved(theirs)).unwrap(), clean);
    for _ in 0..1500 {
        let mut texts = [own, theirs].map(String::from);
        let text = &mut texts[rng.usize(..2)];
        let at = rng.usize(..text.len() - 3);
        text.replace_range(
            at..at + rng.usize(..3),
            rng.choice(["", "/", "../", "\"", "\\u0000", "{", "null", "9", "."]).unwrap(),
        );
        match write(&texts[0], &texts[1]) {
            Ok(lock) => assert!(
                lock.entries
                    .keys()
                    .all(|key| !key.name.contains(['/', '\0']) && !key.name.starts_with('.')),
                "{texts:?}"
            ),
            Err(error) => assert!(error.to_string().contains("-lock.json"), "{error}"),
        }
    }
}
