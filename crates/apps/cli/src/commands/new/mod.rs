//! `gremio new`: writes a working definition to start from.

pub mod scaffold;
mod tool;

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use gremio_catalog::{Places, Scope, find};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    kind: Kind,
    name: String,
    /// What a skill or agent does, and when to use it
    #[arg(long, short, value_name = "TEXT")]
    description: Option<String>,
    /// A tool's language
    #[arg(long, visible_alias = "lang", default_value = "ts")]
    language: tool::Language,
    /// Create it for this user, in every project
    #[arg(long)]
    user: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Kind {
    /// Rules that stay in the thread, in `.agents/skills/`
    Skill,
    /// A job that is done apart, in `.agents/agents/`
    Agent,
    /// A custom tool, in `.agents/tools/`
    Tool,
}

pub fn run(arguments: &Arguments) -> Result {
    let places = setup::places()?;
    let name = &arguments.name;
    let base = if arguments.user { &places.home } else { &places.root }.join(".agents");
    let description =
        arguments.description.as_deref().filter(|description| !description.trim().is_empty());
    let (path, text, mode) = match arguments.kind {
        Kind::Tool => tool::file(name, arguments.language, &base, &places)?,
        Kind::Skill => (
            base.join("skills").join(name).join("SKILL.md"),
            scaffold::skill(name, description),
            0o666,
        ),
        Kind::Agent => (
            base.join("agents").join(name).join("AGENT.md"),
            scaffold::agent(name, description),
            0o666,
        ),
    };
    let clash = if arguments.kind == Kind::Tool { None } else { check_name(arguments, &places)? };
    create(&path, &text, mode)?;
    let kind = format!("{:?}", arguments.kind).to_lowercase();
    if arguments.json {
        screen::json(&json!({"kind": kind, "name": name, "path": path}))
    } else {
        screen::line(&places.show(&path))
    }
    if let Some(clash) = &clash {
        screen::note(&format!("warning: {clash}"));
    }
    if arguments.kind != Kind::Tool {
        review(&path, &places);
    }
    screen::note(&match arguments.kind {
        Kind::Tool if arguments.user => {
            format!(r#"Try it: gremio tool call {name} --args '{{"name": "Ada"}}'"#)
        }
        Kind::Tool => format!(
            "Try it: gremio tool call {name} --args '{{\"name\": \"Ada\"}}'\nAgents get it \
             after `gremio trust`."
        ),
        _ => format!(
            "Write it, then run `gremio check` and `gremio why {name} --prompt \"a request\"`."
        ),
    });
    Ok(Exit::Done)
}

/// Says now what `gremio check` would say of a file that was just written.
pub fn review(path: &Path, places: &Places) {
    let report =
        gremio_check::check(places, &[path.into()], &Default::default()).unwrap_or_default();
    for finding in
        report.problems.iter().filter(|problem| problem.path == path && problem.code != "shadowed")
    {
        screen::note(finding.brief(places).trim_end());
    }
}

/// Creates a file, and fails if one is there already.
pub fn create(path: &Path, text: &str, mode: u32) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| OpenOptions::new().write(true).create_new(true).mode(mode).open(path))
        .and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()))
        .map_err(Failure::writing(path))
}

/// Checks the new name, and returns what to warn of. A project's definition may shadow the user's
/// on purpose, but not another of its own.
fn check_name(
    Arguments { kind, name, user, .. }: &Arguments,
    places: &Places,
) -> Result<Option<String>> {
    let slug = scaffold::slug(name);
    if slug != *name || slug.is_empty() {
        let hint = if slug.is_empty() { String::new() } else { format!(", as in `{slug}`") };
        return Err(Failure::usage(format!(
            "`{name}` would not load everywhere; use up to 64 lower-case letters, digits \
             and single hyphens{hint}"
        )));
    }
    let catalog = setup::catalog(places.clone(), false);
    let taken = match kind {
        Kind::Agent => find(&catalog.agents, name).map(|agent| &agent.origin),
        _ => find(&catalog.skills, name).map(|skill| &skill.origin),
    };
    let Some(taken) = taken else { return Ok(None) };
    let scope = if *user { Scope::User } else { Scope::Project };
    let other = places.show(&taken.path);
    Ok(Some(match taken.scope {
        same if same == scope => {
            return Err(Failure::usage(format!("{other} exists already; choose another name")));
        }
        Scope::Builtin => {
            format!("it takes the place of the built-in agent `{name}`; rename it to keep both")
        }
        wider if wider < scope => format!("it shadows {other}; rename it to use both"),
        _ => format!("in this project it is shadowed by {other}; rename it to use both"),
    }))
}
