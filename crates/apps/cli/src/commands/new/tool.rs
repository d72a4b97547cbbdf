//! The text of new custom tools.

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;

use crate::failure::{Failure, Result};

const TYPESCRIPT: &str = r#"import { tool } from "@opencode-ai/plugin";

export default tool({
  description: "Greet someone by name",
  args: {
    name: tool.schema.string().optional().describe("Who to greet"),
  },
  async execute(args) {
    return `Hello, ${args.name ?? "world"}!`;
  },
});
"#;
const PYTHON: &str = r#"#!/usr/bin/env python3
# description: Greet someone by name
# argument: name (string, optional) Who to greet

import json
import sys

arguments = json.load(sys.stdin)
print(f"Hello, {arguments.get('name', 'world')}!")
"#;
const SHELL: &str = r#"#!/bin/sh
# description: Greet someone by name
# argument: name (string, optional) Who to greet

printf 'Hello, %s!\n' "${ARG_name:-world}"
"#;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "python")]
    Py,
    #[value(alias = "shell")]
    Sh,
}

/// The new tool's path under `base`, its text and its mode.
pub fn file(
    name: &str,
    language: Language,
    base: &Path,
    places: &Places,
) -> Result<(PathBuf, String, u32)> {
    let is_valid = name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if !is_valid {
        return Err(Failure::usage(format!(
            "`{name}` cannot name a tool; use up to 64 letters, digits, `_` and `-`, from a \
             letter on"
        )));
    }
    let (extension, text, mode) = match language {
        Language::Ts => ("ts", TYPESCRIPT, 0o666),
        Language::Js => ("js", TYPESCRIPT, 0o666),
        Language::Py => ("py", PYTHON, 0o777),
        Language::Sh => ("sh", SHELL, 0o777),
    };
    let folder = base.join("tools");
    let mut present =
        fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
    if let Some(taken) = present.find(|path| path.file_stem().is_some_and(|stem| stem == name)) {
        let taken = places.show(&taken);
        return Err(Failure::usage(format!("{taken} exists already; choose another name")));
    }
    Ok((folder.join(format!("{name}.{extension}")), text.into(), mode))
}
