//! Finds the program that runs a module.

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;
use gremio_sys::programs::{self, is_program};

/// What a file that only Bun can run is likely to hold.
const SIGNS_OF_BUN: [&str; 7] = ["Bun.", "\"bun\"", "'bun'", "\"bun:", "'bun:", ".ts\"", ".ts'"];

#[derive(Clone, Debug, PartialEq)]
pub enum Runtime {
    Bun(PathBuf),
    Node(PathBuf),
}

impl Runtime {
    /// The Bun that the `bun` setting names, else the one on PATH, else one fetched earlier.
    pub fn bun(setting: Option<&str>, places: &Places) -> Result<Option<Self>, String> {
        let Some(named) = setting else {
            let fetched = || Some(crate::bun::program(&places.cache)).filter(|it| is_program(it));
            return Ok(find_program("bun", places).or_else(fetched).map(Self::Bun));
        };
        let program = if named.contains('/') {
            Some(places.absolute(named, &places.root)).filter(|it| is_program(it))
        } else {
            find_program(named, places)
        };
        let missing =
            || format!("the setting `bun` names {named}, which is no program; correct it");
        program.map(|it| Some(Self::Bun(it))).ok_or_else(missing)
    }

    /// Node, if there is one and `module` is plain JavaScript.
    pub fn node_for(module: &Path, places: &Places) -> Option<Self> {
        module.extension().filter(|end| ["js", "mjs", "cjs"].iter().any(|it| end == it))?;
        let source = fs::read_to_string(module).ok()?;
        let is_plain = !SIGNS_OF_BUN.iter().any(|sign| source.contains(sign));
        find_program("node", places).filter(|_| is_plain).map(Self::Node)
    }

    pub fn program(&self) -> &Path {
        let (Self::Bun(program) | Self::Node(program)) = self;
        program
    }
}

pub fn find_program(name: &str, places: &Places) -> Option<PathBuf> {
    programs::find(name, places.variable("PATH"))
}
