//! The agents that need no file.

use std::path::PathBuf;

use serde_json::json;

use crate::agent::Draft;
use crate::contract::Contract;
use crate::fields::Fields;
use crate::permission::RuleSet;
use crate::{Agent, Dialect, Mode, Origin, Places, Scope};

pub(crate) fn agents() -> Vec<Draft> {
    let all = json!({
        "build": {
            "mode": "primary",
            "description": "Does the work: reads, edits and runs commands.",
        },
        "plan": {
            "mode": "primary",
            "description": "Studies the project and proposes a plan, changing nothing.",
            "permission": {"edit": "deny"},
            "prompt": "You are in plan mode: nothing that you or your subagents do can change the \
                project. Study it, then present a concrete plan: the files to change, how, and \
                how to check the result.",
        },
        "explore": {
            "mode": "subagent",
            "description": "Read-only. Searches many files and returns the conclusion.",
            "permission": {"edit": "deny"},
            "tools": ["read", "grep", "glob", "bash", "webfetch", "websearch"],
            "prompt": "Find what you are asked for, changing nothing. Answer briefly, with paths \
                and line numbers.",
        },
        "general": {
            "mode": "subagent",
            "description": "Does a self-contained task of many steps.",
        },
    });
    let draft =
        |(name, fields): (&String, _)| Draft::from_config(name, origin(name), Fields::of(fields));
    Fields::of(&all).0.iter().map(draft).collect()
}

fn origin(name: &str) -> Origin {
    let path = PathBuf::from(format!("builtin:{name}"));
    Origin { path, scope: Scope::Builtin, dialect: Dialect::Standard, layer: usize::MAX }
}

/// The agent of `/review`. It is in no catalog, so no model is told of it and no file can let it
/// edit.
pub fn reviewer(places: &Places) -> Agent {
    let origin = origin("review");
    let fields = Fields::of(&json!({"permission": {"edit": "deny"}}));
    Agent {
        name: "review".into(),
        background: false,
        description: "Reviews changes, and changes nothing.".into(),
        prompt:
            "You review changes to code, and change nothing. Read the diff, then enough of the \
            code around it to be sure of each finding. Look for wrong behaviour, lost data, \
            security holes, broken callers, missing tests and breaches of the project's \
            instructions. Leave out matters of taste, and faults that the change did not bring. \
            Give the findings worst first, each with its path and line, the case in which it goes \
            wrong, and the fix. If you find nothing, or there are no changes, say so."
                .into(),
        rules: vec![RuleSet::from_map(&origin, &fields, places, &mut Vec::new())],
        tools: Some(["read", "grep", "glob", "bash"].map(String::from).into()),
        mode: Mode::Subagent,
        hidden: true,
        model_invocable: false,
        aliases: Vec::new(),
        models: Vec::new(),
        models_origin: None,
        temperature: None,
        steps: None,
        skills: Vec::new(),
        worktree: false,
        contract: Contract::default(),
        own_skills: Vec::new(),
        own_tools: Vec::new(),
        apps: Vec::new(),
        hooks: Vec::new(),
        profile: None,
        origin,
        fields,
    }
}

/// Whether gremio has an agent of this name. A file of that name overrides it, key by key.
pub fn is_builtin_agent(name: &str) -> bool {
    agents().iter().any(|draft| draft.name == name)
}

/// Gremio's name for another harness's built-in agent, or else `name` itself.
pub(crate) fn agent_name(name: &str) -> &str {
    match name {
        "general-purpose" | "worker" | "default" => "general",
        "Explore" | "explorer" => "explore",
        "Plan" | "ask" => "plan",
        _ => name,
    }
}
