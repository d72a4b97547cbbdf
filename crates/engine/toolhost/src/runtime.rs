//! Finds the program that runs a module.

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;
use gremio_sys::programs::{self, is_program};

/// What a file that only Bun can run is likely to hold.
const SIGNS_OF_BUN: [&str; 7] = ["Bun.", "\"bun\"", "'bun'", "\"bun:", "'bun:", ".ts\"", ".ts'"];

/// The `bun` setting names something that cannot be run.
#[derive(Debug, thiserror::Error)]
#[error("the setting `bun` names {named}, which is no program; correct it")]
pub struct BunNotFound {
    named: String,
}

/// A program that runs JavaScript, with its path.
#[derive(Clone, Debug, PartialEq)]
pub enum Runtime {
    Bun(PathBuf),
    Node(PathBuf),
}

impl Runtime {
    /// The Bun that the `bun` setting names, else the one on PATH, else one fetched earlier.
    pub fn bun(setting: Option<&str>, places: &Places) -> Result<Option<Self>, BunNotFound> {
        let Some(named) = setting else {
            let fetched =
                || Some(crate::bun::program(&places.cache)).filter(|path| is_program(path));
            return Ok(find_program("bun", places).or_else(fetched).map(Self::Bun));
        };
        let program = if named.contains('/') {
            Some(places.absolute(named, &places.root)).filter(|path| is_program(path))
        } else {
            find_program(named, places)
        };
        let program = program.ok_or_else(|| BunNotFound { named: named.into() })?;
        Ok(Some(Self::Bun(program)))
    }

    /// Node, if there is one and `module` is plain JavaScript.
    pub fn node_for(module: &Path, places: &Places) -> Option<Self> {
        if !matches!(module.extension()?.to_str()?, "js" | "mjs" | "cjs") {
            return None;
        }
        let source = fs::read_to_string(module).ok()?;
        let is_plain = !SIGNS_OF_BUN.iter().any(|sign| source.contains(sign));
        find_program("node", places).filter(|_| is_plain).map(Self::Node)
    }

    pub fn program(&self) -> &Path {
        let (Self::Bun(program) | Self::Node(program)) = self;
        program
    }
}

/// The first program called `name` on the user's `PATH`.
pub fn find_program(name: &str, places: &Places) -> Option<PathBuf> {
    programs::find(name, places.variable("PATH"))
}
