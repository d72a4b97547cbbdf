//! Decides how a command is confined, and what must be allowed for anything looser.
//!
//! Whatever a command gets beyond the default sandbox is an [`Action`] of its call, which names
//! it. So rules, hooks, skills' grants and a person's "always" all apply to it, and one question
//! covers all that one command needs.

use std::path::PathBuf;

use gremio_agent::{Arguments, ToolContext, ToolError};
use gremio_catalog::permission::{self, Action, CREDENTIAL, NETWORK, Subject, Verdict};
use gremio_catalog::{Places, credentials, is_env_file, resolve};
use gremio_sandbox::{Backend, Policy};
use serde_json::Value;

use super::git_access;
use crate::runner::Runner;
use crate::secrets::Withheld;
use crate::shell::Analysis;

/// What the model asks for in `access`.
#[derive(Default)]
struct Request {
    network: bool,
    full: bool,
    credentials: Vec<String>,
}

/// How a command runs once its actions are allowed.
pub(super) struct Access {
    /// `None` is outside the sandbox.
    pub policy: Option<Policy>,
    pub withheld: Withheld,
    /// What it gets besides the user's variables.
    pub variables: Vec<(String, String)>,
    /// The guarded files that it may change.
    pub approved: Vec<PathBuf>,
    /// The folders that are closed whole, as they hold too many denied paths.
    pub closed_folders: Vec<PathBuf>,
}

/// Adds to the analysis's actions.
pub(super) fn confine(
    runner: &Runner,
    arguments: &Arguments,
    analysis: &mut Analysis,
    context: &ToolContext,
) -> Result<Access, ToolError> {
    let rules = context.policy();
    let places = context.places();
    let mut withheld = Withheld::under(&rules, places, runner.variables());
    let request = request(arguments, places)?;
    let edit = rules.judge(&Action::whole("edit")).verdict;
    let network = rules.judge(&Action::whole(NETWORK)).verdict;
    // Where edits ask first, so does any command that might make one.
    let asks_to_edit = edit == Verdict::Ask && analysis.may_write;
    analysis.actions.extend(asks_to_edit.then(|| Action::whole("edit")));
    let edits = edit == Verdict::Allow || asks_to_edit;
    let (mut denied, rules) = runner.confinement.denied(&rules, places, edits);

    if analysis.sweeps {
        denied.hide_env_files(&rules, &analysis.actions);
    }
    let git = git_access::decide(runner, &rules, places, analysis, &denied, edits)?;
    analysis.actions.extend(git.actions);

    let mut approved = Vec::new();
    for action in &analysis.actions {
        let Subject::Path(path) = &action.subject else { continue };
        let real = resolve(path);
        // The ruling on the path has asked about the credential or the guarded file already.
        if rules.credential_at(&real).is_some() {
            withheld.show(&real);
        }
        if action.key == "edit" && rules.guards(&real) {
            approved.extend([path.clone(), real.clone()]);
        }
        if is_env_file(&real) {
            runner.mask.watch(&[real]);
        }
    }

    // A background job's server is on the sandbox's own loopback.
    let has_jobs = runner.jobs.running() > 0 || analysis.starts_jobs;
    let is_online = analysis.network.iter().any(|only_loopback| !(*only_loopback && has_jobs));
    let wants_network = request.network || is_online;
    let has_network = wants_network || network == Verdict::Allow;
    // A rule that allows `git fetch` by name would be idle if the network or the key then asked.
    let mut commands = analysis.actions.iter().filter(|action| action.key == "bash");
    let by_name = is_online
        && network != Verdict::Deny
        && commands.all(|command| rules.judge(command).by_name);

    let is_unconfined = request.full || runner.sandbox.backend() == Backend::None;
    let mut stores = Vec::new();
    if has_network || request.full {
        stores = analysis.stores_needed(withheld.has_private_npm_registry(), places);
        stores.retain(|store| withheld.has(store));
    }
    let mut guessed = withheld.variables_named_in(&analysis.expansions);
    if by_name {
        for store in stores.iter().filter(|store| !is_denied(&rules, store)) {
            withheld.open(store, Some(&rules));
        }
    } else {
        guessed.extend(stores.into_iter().map(String::from));
    }
    // A command may well work without what it only seems to need.
    guessed.retain(|name| !is_denied(&rules, name));
    for name in request.credentials.iter().chain(&guessed) {
        if withheld.has(name) {
            analysis.actions.push(Action::text(CREDENTIAL, name));
            withheld.open(name, Some(&rules));
        }
    }

    let variables = git.settings.variables(runner.variables());
    if is_unconfined {
        analysis.actions.extend(denied.to_run_unconfined(&rules, analysis.may_write));
        let closed_folders = Vec::new();
        return Ok(Access { policy: None, withheld, variables, approved, closed_folders });
    }
    denied.show(&git.shown);
    for path in &approved {
        denied.approve(path.clone());
    }
    let closed_folders = denied.fit(&places.root);
    analysis.actions.extend((wants_network && !by_name).then(|| Action::whole(NETWORK)));
    let mut policy = runner.confinement.policy(places, denied, edits, has_network);
    policy.read_only.extend(git.settings.files());
    policy.only_reads = !analysis.may_write;
    Ok(Access { policy: Some(policy), withheld, variables, approved, closed_folders })
}

fn is_denied(rules: &permission::Policy, credential: &str) -> bool {
    rules.judge(&Action::text(CREDENTIAL, credential)).verdict == Verdict::Deny
}

fn request(arguments: &Arguments, places: &Places) -> Result<Request, ToolError> {
    const NAMES: &[&str] = &["access", "sandbox_permissions"];
    let written = match arguments.get(NAMES) {
        Some(Value::Array(words)) => {
            words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
        }
        _ => arguments.optional_text(NAMES)?.unwrap_or_default(),
    };
    let mut request = Request {
        network: arguments.flag(&["network"])?,
        full: arguments.flag(&["dangerouslyDisableSandbox"])?,
        credentials: Vec::new(),
    };
    for word in written.split([' ', ',', '+']) {
        match word {
            "full" | "require_escalated" => request.full = true,
            "network" => request.network = true,
            "" | "sandbox" | "default" | "use_default" => {}
            name if credentials::is_store(name) || places.variable(name).is_some() => {
                request.credentials.push(name.into());
            }
            _ => {
                return Err(format!(
                    "`access` has `{word}`; it takes \"network\" or \"full\", and the names of \
                     withheld credentials"
                )
                .into());
            }
        }
    }
    Ok(request)
}
