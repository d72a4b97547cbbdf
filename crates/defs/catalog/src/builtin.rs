//! The agents that need no file.

use std::path::PathBuf;

use serde_json::json;

use crate::agent::Draft;
use crate::fields::Fields;
use crate::{Dialect, Origin, Scope};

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
                project. Study it, then answer with a concrete plan: the files to change, how, and \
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
    let draft = |(name, fields): (&String, _)| {
        let path = PathBuf::from(format!("builtin:{name}"));
        let origin =
            Origin { path, scope: Scope::Builtin, dialect: Dialect::Standard, layer: usize::MAX };
        Draft::from_config(name, origin, Fields::of(fields))
    };
    Fields::of(&all).0.iter().map(draft).collect()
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
