//! Shapes of files that the tests write, and of a few from other writers in `tests/fixtures`.
#![allow(clippy::unwrap_used)]

mod databases;
mod documents;
mod limits;
mod notebooks;
mod pdfs;
mod sources;
mod tables;
mod workbooks;

use std::fs;
use std::path::{Path, PathBuf};

fn shape_at(path: &Path) -> String {
    let shape = gremio_shape::shape(path, &|_| true).unwrap();
    assert!(gremio_catalog::tokens::estimate(&shape) <= 340, "{shape}");
    shape
}

fn shape(name: &str, content: impl AsRef<[u8]>) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    shape_at(&folder.path().join(name))
}

/// A shape without the line about the file, and the one about how it is written.
fn body(shape: &str) -> String {
    shape
        .lines()
        .skip(1)
        .filter(|line| !line.starts_with("As written"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
