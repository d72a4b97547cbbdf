//! Decides what a command's git may see and print, and what it must ask for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gremio_agent::ToolError;
use gremio_catalog::Places;
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_checkout::Git;

use super::git::GitLine;
use crate::confinement::{Denied, DeniedLines, GitSettings};
use crate::runner::Runner;
use crate::shell::Analysis;

#[derive(Default)]
pub(super) struct GitAccess {
    /// What the line's git commands do that the rules must judge.
    pub actions: Vec<Action>,
    /// The hidden paths that the line may see, since only git can read them there.
    pub shown: Vec<PathBuf>,
    pub settings: GitSettings,
    /// The denied files that git tracks.
    pub tracked: Vec<PathBuf>,
    pub lines: Option<DeniedLines>,
}

/// A script may run git too, so any command that could gets the settings. Fails with advice for
/// the model.
pub(super) fn decide(
    runner: &Runner,
    rules: &Policy,
    places: &Places,
    analysis: &Analysis,
    denied: &Denied,
    may_edit: bool,
) -> Result<GitAccess, ToolError> {
    // A search may meet a build's copy of a denied file.
    let may_search = analysis.others_may_read && rules.denies_some("read");
    let may_run_git = (analysis.may_write || may_search) && places.root.join(".git").exists();
    if !analysis.runs_git && !may_run_git {
        return Ok(GitAccess::default());
    }
    let git = Git::new(runner.variables());
    let repositories = &runner.confinement.repositories;
    let hidden = denied.hidden_in(&places.root);
    let committed = repositories.denied_in_history(&git, rules, places);
    let is_covered = |file: &&PathBuf| hidden.iter().any(|path| file.starts_with(path));
    let gone = committed.iter().filter(|file| !is_covered(file));
    let private: Vec<PathBuf> = hidden.iter().chain(gone).cloned().collect();
    let settings = repositories.settings(&git, rules, places, &private).map_err(|error| {
        let folder = runner.scratch().display();
        format!("cannot write git's list of private files in {folder}: {error}")
    })?;
    let mut variables = runner.variables().clone();
    variables.extend(settings.variables(runner.variables()));
    let line = GitLine::new(Git::new(&variables), analysis, places);
    // Where no commit has held a denied file, a script is spared the run of git.
    let may_track = analysis.runs_git || !committed.is_empty();
    let mut tracked = if may_track { line.tracked(&hidden) } else { Vec::new() };
    tracked.retain(|file| rules.judge_real_path("read", file).verdict == Verdict::Deny);
    // What a command can read anyway, such as a build's folder, is left out.
    let old = committed.iter().filter(|file| is_covered(file) || !file.exists());
    let present =
        denied.unreadable().filter(|path| path.starts_with(&places.root) && path.is_file());
    let files = BTreeSet::from_iter(old.chain(&tracked).chain(present).cloned());
    let files = files.into_iter().collect();
    // A script's `git log -p` prints old versions too, where the repository's attributes let it.
    let with_history =
        analysis.runs_git || (!committed.is_empty() && !line.still_diffed(&committed).is_empty());
    let lines = repositories.lines_of(git, places, files, with_history);
    if !analysis.runs_git {
        return Ok(GitAccess { settings, tracked, lines, ..GitAccess::default() });
    }

    let mut actions = reads(&line, rules, denied, committed)?;
    let shown = line.needs_to_see(&hidden);
    if let Some(path) = shown.first().filter(|_| analysis.others_may_read) {
        return Err(format!(
            "git tracks {}, which is hidden from other programs; send the git commands in a call \
             of their own",
            places.show(path)
        )
        .into());
    }
    if may_edit {
        actions.extend(changes(&line, rules, denied)?);
    }
    Ok(GitAccess { actions, shown, settings, tracked, lines })
}

/// The private files that the line would print. `committed` are the denied files of any commit.
fn reads(
    line: &GitLine,
    rules: &Policy,
    denied: &Denied,
    committed: Vec<PathBuf>,
) -> Result<Vec<Action>, ToolError> {
    if let Some(file) = committed.first().filter(|_| line.copies_the_tree()) {
        return Err(refusal("would copy", file, "ask the user to run it", line.places));
    }
    let mut files = line.named_reads(rules);
    let unnamed = line.unnamed_read(|| {
        let env_files: Vec<PathBuf> = denied.private_env_files(rules).cloned().collect();
        [committed, line.tracked(&env_files)].concat()
    });
    if let Some(file) = unnamed {
        if rules.judge_real_path("read", &file).verdict == Verdict::Deny {
            let advice = "its options or a `diff` attribute allow that, so name the files that \
                          you want after `--`";
            return Err(refusal("could print", &file, advice, line.places));
        }
        files.push(file);
    }
    Ok(files.iter().map(|file| Action::path("read", file)).collect())
}

/// The protected files that the line would change.
fn changes(line: &GitLine, rules: &Policy, denied: &Denied) -> Result<Vec<Action>, ToolError> {
    let closed = denied.closed_in(&line.places.root);
    let mut actions = Vec::new();
    for path in line.protected_changes(rules, &closed) {
        // Git would go on without this file, and the next commit would record the stale one.
        if closed.iter().any(|top| path.starts_with(top)) {
            return Err(refusal("would change", &path, "ask the user to run it", line.places));
        }
        actions.push(Action::path("edit", &path));
    }
    Ok(actions)
}

fn refusal(deed: &str, file: &Path, advice: &str, places: &Places) -> ToolError {
    format!("that git command {deed} {}, which the rules deny; {advice}", places.show(file)).into()
}
