//! Decides what a command's git may see and print, and what it must ask for.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gremio_agent::ToolError;
use gremio_catalog::Places;
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_checkout::Git;

use super::git::GitLine;
use crate::confinement::{Denied, GitSettings};
use crate::runner::Runner;
use crate::shell::Analysis;

#[derive(Default)]
pub(super) struct GitAccess {
    /// What the line's git commands do that the rules must judge.
    pub actions: Vec<Action>,
    /// The hidden paths that the line may see, since only git can read them there.
    pub shown: Vec<PathBuf>,
    pub settings: GitSettings,
}

/// Any command gets the settings, since a script may run git too. Fails with advice for the model.
pub(super) fn decide(
    runner: &Runner,
    rules: &Policy,
    places: &Places,
    analysis: &Analysis,
    denied: &Denied,
    may_edit: bool,
) -> Result<GitAccess, ToolError> {
    if !analysis.runs_git && !places.root.join(".git").exists() {
        return Ok(GitAccess::default());
    }
    let git = Git::new(runner.variables());
    let repositories = &runner.confinement.repositories;
    let hidden = denied.hidden_in(&places.root);
    let mut committed = Vec::new();
    if analysis.runs_git {
        committed = repositories.denied_in_history(&git, rules, places);
    }
    let is_covered = |file: &&PathBuf| hidden.iter().any(|path| file.starts_with(path));
    let gone = committed.iter().filter(|file| !is_covered(file));
    let private: Vec<PathBuf> = hidden.iter().chain(gone).cloned().collect();
    let settings = match repositories.settings(&git, rules, places, &private) {
        Ok(settings) => settings,
        // A cache that is full or read-only stops no command that has nothing to keep from git.
        Err(_) if private.is_empty() || !analysis.runs_git => GitSettings::default(),
        Err(error) => {
            let cache = places.show(&places.cache);
            return Err(format!(
                "git cannot run beside denied files: cannot write {cache}: {error}"
            )
            .into());
        }
    };
    if !analysis.runs_git {
        return Ok(GitAccess { settings, ..GitAccess::default() });
    }

    let mut variables = runner.variables().clone();
    variables.extend(settings.variables(runner.variables()));
    let line = GitLine::new(Git::new(&variables), analysis, places);
    if let Some(file) = committed.first().filter(|_| line.copies_the_tree()) {
        let file = places.show(file);
        return Err(format!(
            "that git command would copy {file}, which the rules deny; ask the user to run it"
        )
        .into());
    }
    let mut reads = line.named_reads(rules);
    let unnamed = line.unnamed_read(|| {
        let env_files: Vec<PathBuf> = denied.private_env_files(rules).cloned().collect();
        [committed, line.tracked(&env_files)].concat()
    });
    if let Some(file) = unnamed {
        if rules.judge_real_path("read", &file).verdict == Verdict::Deny {
            return Err(format!(
                "that git command could print {}, which the rules deny, because of its options or \
                 of \
                 a `diff` attribute; name the files that you want after `--`",
                places.show(&file)
            )
            .into());
        }
        reads.push(file);
    }
    let shown = line.needs_to_see(&hidden);
    if let Some(path) = shown.first().filter(|_| analysis.others_may_read) {
        return Err(format!(
            "git tracks {}, which is hidden from other programs; send the git commands in a call \
             of their own",
            places.show(path)
        )
        .into());
    }
    let mut actions: Vec<Action> = reads.iter().map(|file| Action::path("read", file)).collect();
    let closed = denied.closed_in(&places.root);
    let changes = if may_edit { line.protected_changes(rules, &closed) } else { BTreeSet::new() };
    for path in changes {
        // Git would go on without this file, and the next commit would record the stale one.
        if closed.iter().any(|top| path.starts_with(top)) {
            let file = places.show(&path);
            return Err(format!(
                "that git command would change {file}, which the rules deny; ask the user to run it"
            )
            .into());
        }
        actions.push(Action::path("edit", &path));
    }
    Ok(GitAccess { actions, shown, settings })
}
