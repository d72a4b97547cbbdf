//! Decides how a command is confined, and what must be allowed for anything looser.

use gremio_agent::{Arguments, Turn};
use gremio_catalog::permission::{Action, NETWORK, Verdict};
use gremio_sandbox::{Backend, Policy};

use crate::confinement::Denied;
use crate::runner::Runner;
use crate::shell::Analysis;

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Sandbox,
    Network,
    Full,
}

/// Adds to the analysis's actions. `None` is outside the sandbox.
pub(super) fn confine(
    runner: &Runner,
    arguments: &Arguments,
    analysis: &mut Analysis,
    turn: &Turn,
) -> Result<Option<Policy>, String> {
    let (access, rules, root) = (access(arguments)?, turn.policy(), &turn.places().root);
    let [edit, network] = ["edit", NETWORK].map(|key| rules.judge(&Action::whole(key)).verdict);
    // Where edits ask first, so does any command that might make one.
    let asks_to_edit = edit == Verdict::Ask && analysis.may_write;
    analysis.actions.extend(asks_to_edit.then(|| Action::whole("edit")));
    let edits = edit == Verdict::Allow || asks_to_edit;
    let mut denied = Denied::find(&rules, root, edits);
    if access == Access::Full || runner.sandbox.backend() == Backend::None {
        analysis.actions.extend(denied.to_run_unconfined(&rules, analysis.may_write));
        return Ok(None);
    }
    if analysis.runs_git {
        denied.show_to_git(root);
    } else if analysis.sweeps {
        denied.hide_secrets(&rules, root, &analysis.actions);
    }
    // A background job's server is on the sandbox's own loopback.
    let has_jobs = runner.jobs.running() > 0 || analysis.starts_jobs;
    let is_online = analysis.network.iter().any(|only_loopback| !(*only_loopback && has_jobs));
    let wanted = access == Access::Network || is_online;
    // A rule that allows `git fetch` by name would be idle if the network then asked.
    let mut commands = analysis.actions.iter().filter(|action| action.key == "bash");
    let by_name =
        is_online && network != Verdict::Deny && commands.all(|it| rules.judge(it).by_name);
    analysis.actions.extend((wanted && !by_name).then(|| Action::whole(NETWORK)));
    Ok(Some(runner.confinement.policy(
        turn.places(),
        denied,
        edits,
        wanted || network == Verdict::Allow,
    )))
}

fn access(arguments: &Arguments) -> Result<Access, String> {
    match arguments.optional_text(&["access", "sandbox_permissions"])?.as_deref() {
        Some("full" | "require_escalated") => Ok(Access::Full),
        _ if arguments.flag(&["dangerouslyDisableSandbox"])? => Ok(Access::Full),
        Some("network") => Ok(Access::Network),
        _ if arguments.flag(&["network"])? => Ok(Access::Network),
        None | Some("" | "sandbox" | "default" | "use_default") => Ok(Access::Sandbox),
        Some(_) => Err("`access` must be \"network\" or \"full\"".into()),
    }
}
