//! What a tool's process may do, and the actions that must be allowed for it.

use gremio_catalog::permission::{Action, CREDENTIAL, NETWORK, OUTSIDE, Verdict};
use gremio_catalog::text_file;
use gremio_catalog::{Places, ToolFile, Variables};
use gremio_sandbox::{Backend, Policy};

use super::caller::Caller;
use crate::connections::AllButDenied;
use crate::runner::Runner;
use crate::secrets::Withheld;
use crate::shell;

#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub writes: bool,
    pub network: bool,
}

pub(super) struct Access {
    /// `None` where there is no sandbox.
    pub policy: Option<Policy>,
    pub variables: Variables,
    pub actions: Vec<Action>,
}

impl Access {
    /// It asks for the withheld variables that the code of `file` names.
    pub fn new(runner: &Runner, caller: Caller, needs: Needs, file: Option<&ToolFile>) -> Self {
        let rules = caller.policy();
        let places = caller.places();
        let verdict = |key| rules.judge(&Action::whole(key)).verdict;
        let edits = needs.writes && verdict("edit") != Verdict::Deny;
        let mut actions = Vec::new();
        actions.extend(edits.then(|| Action::whole("edit")));
        actions.extend(needs.network.then(|| Action::whole(NETWORK)));
        let mut withheld = Withheld::under(&rules, places, runner.variables());
        for name in file.map(|file| variables_named_by(file, &withheld)).unwrap_or_default() {
            let action = Action::text(CREDENTIAL, &name);
            if rules.judge(&action).verdict != Verdict::Deny {
                actions.push(action);
                withheld.open(&name, Some(&rules));
            }
        }
        let variables = withheld.environment(runner.variables());
        let (denied, rules) = runner.confinement.denied(&rules, places, edits);
        if runner.sandbox.backend() == Backend::None {
            actions.extend(denied.to_run_unconfined(&rules, true));
            return Self { policy: None, variables, actions };
        }
        let network = needs.network || verdict(NETWORK) == Verdict::Allow;
        let mut policy = runner.confinement.policy(places, denied, edits, network);
        withheld.hide_in(&mut policy);
        policy.gatekeeper = AllButDenied::under(&rules);
        Self { policy: Some(policy), variables, actions }
    }

    pub fn edits(&self) -> bool {
        self.policy.as_ref().is_none_or(|policy| policy.edits)
    }

    pub fn is_online(&self) -> bool {
        self.policy.as_ref().is_none_or(|policy| policy.network)
    }

    /// Whether the sandbox's lack of a network is the likely cause of `failure`.
    pub fn lacked_network(&self, failure: &str) -> bool {
        !self.is_online() && crate::confinement::lacked_network(failure)
    }
}

fn variables_named_by(file: &ToolFile, withheld: &Withheld) -> Vec<String> {
    if withheld.variables().is_empty() {
        return Vec::new();
    }
    let sources = file.sources.iter().chain([&file.origin.path]);
    let code: Vec<String> = sources.filter_map(|source| text_file::read(source).ok()).collect();
    withheld.variables_named_in(&code.join("\n"))
}

/// What a tool means by `context.ask({permission, patterns})`.
pub(super) fn asked(permission: &str, patterns: &[String], places: &Places) -> Vec<Action> {
    let actions = |pattern: &String| {
        let path = || places.absolute(pattern, &places.root);
        match permission {
            _ if pattern == "*" => vec![Action::whole(permission)],
            "read" => vec![Action::path("read", &path())],
            "edit" | "write" => vec![Action::path("edit", &path())],
            OUTSIDE => vec![Action::text(OUTSIDE, &path().to_string_lossy())],
            "bash" => shell::analyse(pattern, places).actions,
            _ => vec![Action::text(permission, pattern)],
        }
    };
    let all: Vec<Action> = patterns.iter().flat_map(actions).collect();
    if all.is_empty() { vec![Action::whole(permission)] } else { all }
}
