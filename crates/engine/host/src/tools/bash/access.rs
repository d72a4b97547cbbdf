//! Decides how a command is confined, and what must be allowed for anything looser.
//!
//! Whatever a command gets beyond the default sandbox is an [`Action`] that names it. So rules,
//! hooks, skills' grants and a person's "always" all apply to it. One question covers all that can
//! be told beforehand, and each host is asked about when the command connects to it.

use std::path::PathBuf;
use std::sync::Arc;

use gremio_agent::{Arguments, ToolContext, ToolError};
use gremio_catalog::permission::{self, Action, CREDENTIAL, NETWORK, Subject, Verdict};
use gremio_catalog::resolve;
use gremio_sandbox::{Backend, Gatekeeper, GitChanges, Policy};

use super::git_access;
use super::opened::Opened;
use super::request::Request;
use crate::confinement::DeniedLines;
use crate::connections::{Connections, action_of};
use crate::runner::Runner;
use crate::secrets::{Withheld, holds_secrets};
use crate::shell::Analysis;

/// How a command runs once its actions are allowed.
#[derive(Default)]
pub(super) struct Access {
    /// `None` is outside the sandbox.
    pub policy: Option<Policy>,
    /// This is the policy's gatekeeper, if it has one.
    pub connections: Option<Arc<Connections>>,
    pub withheld: Withheld,
    pub denied_lines: Option<DeniedLines>,
    /// What it gets besides the user's variables.
    pub variables: Vec<(String, String)>,
    /// The guarded files, and git's own, that it may change.
    pub approved: Vec<PathBuf>,
    /// The folders that are closed whole, as they hold too many denied paths.
    pub closed_folders: Vec<PathBuf>,
    /// The folders outside the project to make first, since only what exists can be opened.
    pub new_folders: Vec<PathBuf>,
}

/// Adds to the analysis's actions.
pub(super) fn confine(
    runner: &Runner,
    command: &str,
    arguments: &Arguments,
    analysis: &mut Analysis,
    context: &ToolContext,
) -> Result<Access, ToolError> {
    let places = context.places();
    let request = Request::read(arguments, context)?;
    let edit = context.policy().judge(&Action::whole("edit")).verdict;
    // Where edits ask first, so does any command that might make one.
    let asks_to_edit = edit == Verdict::Ask && analysis.may_write;
    analysis.actions.extend(asks_to_edit.then(|| Action::whole("edit")));
    let edits = edit == Verdict::Allow || asks_to_edit;
    let (mut denied, rules) = runner.confinement.denied(&context.policy(), places, edits);

    if analysis.sweeps {
        denied.hide_env_files(&rules, &analysis.actions);
    }
    if analysis.others_may_read && !analysis.may_write && !analysis.runs_git {
        denied.hide_what_builds_need();
    }
    let git = git_access::decide(runner, &rules, places, analysis, &denied, edits)?;
    analysis.actions.extend(git.actions);
    let mut access = Access {
        withheld: Withheld::under(&rules, places, runner.variables()),
        variables: git.settings.variables(runner.variables()),
        denied_lines: git.lines,
        ..Access::default()
    };
    access.open_named_files(runner, &rules, analysis);

    // A rule that allows `git fetch` by name would be idle if the host or the key then asked.
    let network = rules.judge(&Action::whole(NETWORK)).verdict;
    let mut commands = analysis.actions.iter().filter(|action| action.key == "bash");
    let by_name = analysis.is_online
        && network != Verdict::Deny
        && commands.all(|command| rules.judge(command).by_name);
    access.open_credentials(&request, by_name, &rules, analysis, context);

    if request.full || runner.sandbox.backend() == Backend::None {
        analysis.actions.extend(denied.to_run_unconfined(&rules, analysis.may_write));
        return Ok(access);
    }
    denied.show(&git.shown);
    for path in &access.approved {
        denied.approve(path.clone());
    }
    access.closed_folders = denied.fit(&places.root);
    denied.mark_tracked_folders(&git.tracked);

    let has_proxy = runner.sandbox.has_proxy();
    // Under a list of allowed hosts, the command may well work with just those.
    let has_list = has_proxy && network == Verdict::Deny && rules.excepts_some(NETWORK);
    let wants_all = !has_list
        && (request.network || (!has_proxy && (analysis.is_online || !request.hosts.is_empty())));
    analysis.actions.extend((wants_all && !by_name).then(|| Action::whole(NETWORK)));
    analysis.actions.extend(request.hosts.iter().map(action_of));
    let has_all = wants_all || network == Verdict::Allow;
    let mut policy = runner.confinement.policy(places, denied, edits, has_all || has_proxy);
    if !has_all || rules.singles_out_hosts() {
        let named = request.hosts.clone();
        let connections =
            Arc::new(Connections::new(context.link(), command, has_all || by_name, named));
        policy.gatekeeper = Some(connections.clone() as Arc<dyn Gatekeeper>);
        access.connections = Some(connections);
    }

    let opened = Opened::for_command(&request, analysis, &access.withheld, &rules, context)?;
    opened.add_to(&mut policy, &rules);
    analysis.actions.extend(opened.actions);
    access.new_folders = opened.new_folders;
    policy.read_only.extend(git.settings.files());
    policy.only_reads = !analysis.may_write;
    policy.git_changes = git_changes(analysis);
    Ok(Access { policy: Some(policy), ..access })
}

impl Access {
    /// The ruling on each of these paths asks about the credential or the guarded file already.
    fn open_named_files(
        &mut self,
        runner: &Runner,
        rules: &permission::Policy,
        analysis: &Analysis,
    ) {
        for action in &analysis.actions {
            let Subject::Path(path) = &action.subject else { continue };
            let real = resolve(path);
            if rules.credential_at(&real).is_some() {
                self.withheld.show(&real);
            }
            if action.key == "edit"
                && (rules.guards(&real) || real.iter().any(|name| name == ".git"))
            {
                self.approved.extend([path.clone(), real.clone()]);
            }
            if holds_secrets(&real) {
                runner.mask.watch(&[real]);
            }
        }
    }

    fn open_credentials(
        &mut self,
        request: &Request,
        by_name: bool,
        rules: &permission::Policy,
        analysis: &mut Analysis,
        context: &ToolContext,
    ) {
        let withheld = &mut self.withheld;
        let is_denied =
            |name: &str| rules.judge(&Action::text(CREDENTIAL, name)).verdict == Verdict::Deny;
        let mut stores = Vec::new();
        if request.full || !rules.hides(NETWORK) {
            stores = analysis.stores_needed(withheld.has_private_npm_registry(), context.places());
        }
        // A command may well work without what it only seems to need.
        stores.retain(|store| withheld.has(store) && !is_denied(store));
        let mut guessed = withheld.variables_named_in(&analysis.expansions);
        guessed.retain(|name| !is_denied(name));
        if by_name {
            for store in stores {
                withheld.open(store, Some(rules));
            }
        } else {
            guessed.extend(stores.into_iter().map(String::from));
        }
        for name in request.credentials.iter().chain(&guessed) {
            if withheld.has(name) {
                analysis.actions.push(Action::text(CREDENTIAL, name));
                withheld.open(name, Some(rules));
            }
        }
    }
}

fn git_changes(analysis: &Analysis) -> GitChanges {
    let is_only_git = analysis.runs_git && !analysis.others_may_read;
    let changes_worktrees = |words: &Vec<String>| match &words[..] {
        [git, verb, how, ..] => {
            git == "git"
                && verb == "worktree"
                && ["remove", "move", "prune"].contains(&how.as_str())
        }
        _ => false,
    };
    if !analysis.may_write {
        GitChanges::None
    } else if !is_only_git {
        GitChanges::Proposed
    } else if analysis.programs.iter().any(changes_worktrees) {
        GitChanges::ProposedWithWorktrees
    } else {
        GitChanges::ProposedByGit
    }
}
