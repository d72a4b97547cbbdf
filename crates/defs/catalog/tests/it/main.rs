//! Tests of the parsers, the settings and the permission engine. Many are seeded property tests.
#![allow(clippy::unwrap_used)]

mod parsers;
mod permissions;
mod restrictions;
mod settings;

use std::fs;

use fastrand::Rng;
use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places};

/// Paths start with `org/`, `home/` or `project/`. The files are gone when the folder is dropped.
fn load(files: &[(String, String)], trust: fn() -> Trust) -> (tempfile::TempDir, Catalog) {
    let top = tempfile::tempdir().unwrap();
    fs::create_dir_all(top.path().join("project/.git")).unwrap();
    for (path, text) in files {
        fs::create_dir_all(top.path().join(path).parent().unwrap()).unwrap();
        fs::write(top.path().join(path), text).unwrap();
    }
    let variables = [("GREMIO_ORG_DIR".into(), top.path().join("org").display().to_string())];
    let places =
        Places::new(variables.into(), &top.path().join("home"), &top.path().join("project"));
    (top, Catalog::load(places, trust()))
}

fn pick<'a>(random: &mut Rng, options: &[&'a str]) -> &'a str {
    options[random.usize(..options.len())]
}

fn soup(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pick(random, pieces)).collect()
}
