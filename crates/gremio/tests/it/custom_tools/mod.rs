//! Custom tools, with real Bun, Node and Python. They need `npm ci --prefix tests/tools`.

mod commands;
mod examples;
mod failures;
mod modules;
mod packages;
mod permissions;
mod scripts;

use std::path::{Path, PathBuf};

use crate::world::*;

const TRUST: &[&str] = &["--trust"];
const YES: &[&str] = &["--trust", "--yes"];

fn repository(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    path.canonicalize().unwrap_or_else(|_| panic!("no {path:?}; run `npm ci --prefix tests/tools`"))
}

fn with_bun(files: &[(&str, &str)]) -> World {
    let mut world = World::with(files);
    world.link("../bin/bun", repository("tests/tools/node_modules/.bin/bun"));
    world.set("PATH", &format!("{}:{}", world.text_path("../bin"), std::env::var("PATH").unwrap()));
    world
}

/// Makes a world with Node and no Bun on `PATH`, even if this machine has Bun.
fn with_node_alone(files: &[(&str, &str)]) -> World {
    let mut world = World::with(files);
    for name in ["node", "npm", "git", "bwrap"] {
        let folders = std::env::var("PATH").unwrap();
        let found = folders
            .split(':')
            .map(|folder| Path::new(folder).join(name))
            .find(|path| path.is_file());
        if let Some(program) = found {
            world.link(&format!("../bin/{name}"), program);
        }
    }
    world.set("PATH", &world.text_path("../bin"));
    world
}

/// A module whose one tool takes no arguments, with `body` on its third line.
fn module(body: &str) -> String {
    format!(
        "import {{ tool }} from '@opencode-ai/plugin'; import * as fs from 'node:fs'\n\
         export default tool({{ description: 'A tool', args: {{}}, \
         async execute(args, context) {{\n{body}\n}} }})\n"
    )
}

fn use_tool(name: &str) -> Response {
    call(name, json!({}))
}

fn schema<'a>(run: &'a Run, name: &str) -> &'a Value {
    let mut tools = run.requests[0]["tools"].as_array().unwrap().iter();
    let tool = tools.find(|tool| tool["function"]["name"] == name);
    &tool.unwrap_or_else(|| panic!("no tool {name}: {}", run.err))["function"]["parameters"]
}
