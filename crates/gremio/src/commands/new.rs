//! `gremio new`: writes a working definition to start from.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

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

#[derive(clap::Args)]
pub struct Arguments {
    kind: Kind,
    name: String,
    /// A tool's language
    #[arg(long, visible_alias = "lang", default_value = "ts")]
    language: Language,
    /// Create it for this user, in every project
    #[arg(long)]
    user: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// A custom tool, in `.agents/tools/`
    Tool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "python")]
    Py,
    #[value(alias = "shell")]
    Sh,
}

pub fn run(arguments: &Arguments) -> Result {
    match arguments.kind {
        Kind::Tool => tool(arguments),
    }
}

fn tool(Arguments { name, language, user, json, .. }: &Arguments) -> Result {
    let is_valid = name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if !is_valid {
        return Err(Failure::usage(format!(
            "`{name}` cannot name a tool; use up to 64 letters, digits, `_` and `-`, from a letter on"
        )));
    }
    let (extension, text, mode) = match language {
        Language::Ts => ("ts", TYPESCRIPT, 0o666),
        Language::Js => ("js", TYPESCRIPT, 0o666),
        Language::Py => ("py", PYTHON, 0o777),
        Language::Sh => ("sh", SHELL, 0o777),
    };
    let places = setup::places()?;
    let folder = if *user { &places.home } else { &places.root }.join(".agents/tools");
    let mut present = fs::read_dir(&folder).into_iter().flatten().flatten().map(|it| it.path());
    if let Some(taken) = present.find(|path| path.file_stem().is_some_and(|it| it == &**name)) {
        let taken = places.show(&taken);
        return Err(Failure::usage(format!("{taken} exists already; choose another name")));
    }
    let path = folder.join(format!("{name}.{extension}"));
    fs::create_dir_all(&folder)
        .and_then(|()| OpenOptions::new().write(true).create_new(true).mode(mode).open(&path))
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(Failure::writing(&path))?;
    match json {
        true => screen::json(&json!({"kind": "tool", "name": name, "path": path})),
        false => screen::line(&places.show(&path)),
    }
    screen::note(&format!(r#"Try it: gremio tool call {name} --args '{{"name": "Ada"}}'"#));
    if !user {
        screen::note("Agents get it after `gremio trust`.");
    }
    Ok(Exit::Done)
}
