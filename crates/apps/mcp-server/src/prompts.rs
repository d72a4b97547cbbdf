//! The commands and skills that a person may invoke, as prompts.

use std::hash::{DefaultHasher, Hash, Hasher};

use gremio_agent::Options;
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::{Kind, Skill};
use gremio_sys::text;
use serde_json::{Value, json};

const PAGE: usize = 200;
const MAX_DESCRIPTION: usize = 200;
pub const ARGUMENT: &str = "arguments";

/// The skills and commands that may be invoked, by name, as `/name` would choose among them.
fn all(Options { catalog, agent, .. }: &Options) -> Vec<&Skill> {
    let mut names: Vec<&str> =
        catalog.commands.iter().chain(&catalog.skills).map(|skill| &*skill.name).collect();
    names.sort();
    names.dedup();
    let policy = Policy::new(catalog, agent);
    let is_open = !policy.restricts("skill");
    let is_allowed = |skill: &Skill| {
        is_open
            || skill.kind == Kind::Command
            || policy.judge(&Action::text("skill", &skill.name)).verdict != Verdict::Deny
    };
    let skills = names.into_iter().filter_map(|name| catalog.invocable_exactly(name));
    skills.filter(|skill| skill.user_invocable && is_allowed(skill)).collect()
}

/// A cursor is the last name of the page before, so it outlives changes on disk.
pub fn page(options: &Options, cursor: Option<&str>) -> Value {
    let all = all(options);
    let rest = &all[all.partition_point(|skill| Some(&*skill.name) <= cursor)..];
    let describe = |skill: &&Skill| {
        let hint = skill.argument_hint.as_deref().unwrap_or("What it should work on");
        json!({
            "name": skill.name,
            "description": text::one_line(&skill.description, MAX_DESCRIPTION),
            "arguments": [{"name": ARGUMENT, "description": hint, "required": false}],
        })
    };
    let mut page = json!({"prompts": rest.iter().take(PAGE).map(describe).collect::<Vec<_>>()});
    if rest.len() > PAGE {
        page["nextCursor"] = json!(rest[PAGE - 1].name);
    }
    page
}

/// A number that changes when any page would.
pub fn fingerprint(options: &Options) -> u64 {
    let mut hasher = DefaultHasher::new();
    for skill in all(options) {
        (&skill.name, &skill.description, &skill.argument_hint).hash(&mut hasher);
    }
    hasher.finish()
}
