//! Tells the model when the way that commands are run is the likely cause of what it sees.

use std::fs;
use std::path::Path;

use super::refusals::{REFUSALS, has_any};
use super::run::Call;

/// What programs say when they have no credential, or a server will not serve them without one.
const NOT_SIGNED_IN: &str = "publickey|host key verification|authenticat|unauthorized|credential|\
    could not read username|not logged in|auth login|e401|e403|e404|no secret key";
const MAX_NAMES: usize = 30;

pub(super) fn about_the_shell(call: &Call, output: &str, failed: bool) -> Option<String> {
    let Call { runner, access, .. } = call;
    let seeks_processes = call.seeks_processes || output.contains("No such process");
    if output.contains(": no such job") || (seeks_processes && runner.jobs.running() > 0) {
        let note = "a command sees only its own processes; for jobs, send `jobs`, `wait %1` or \
                    `kill %1` alone";
        return Some(note.into());
    }
    match &access.policy {
        Some(policy) if !policy.edits && call.may_write && call.substitution.is_none() => {
            let note = "you may not change the project: any change to its files was discarded";
            runner.sandbox.discards_writes().then(|| note.into())
        }
        None if failed
            && call.written.contains("/tmp/")
            && runner.scratch().join("tmp").exists() =>
        {
            Some(format!("outside the sandbox, its /tmp is {}/tmp", runner.scratch().display()))
        }
        _ => None,
    }
}

/// A worktree in the private `/tmp` holds work, so it is kept when gremio exits, and people are
/// told where it is.
pub(super) async fn about_new_worktrees(call: &Call<'_>) -> Vec<String> {
    let Call { runner, context, .. } = call;
    let mut notes = Vec::new();
    if !call.may_write {
        return notes;
    }
    let records = fs::read_dir(context.places().project().join(".git/worktrees"));
    for record in records.into_iter().flatten().flatten() {
        let pointer = fs::read_to_string(record.path().join("gitdir")).unwrap_or_default();
        let Some(inside) = Path::new(pointer.trim_end()).parent() else { continue };
        let Some(real) = runner.sandbox.scratch_path(inside) else { continue };
        if real.is_dir() && runner.is_new(&format!("worktree {}", real.display())) {
            runner.keep_worktree(&real, record.path().join("gitdir"));
            let note = format!(
                "the worktree {} is in the sandbox's own /tmp; for the user, its path is {}",
                inside.display(),
                real.display()
            );
            context.notice(&note).await;
            notes.push(note);
        }
    }
    notes
}

pub(super) fn about_hidden_tracked_files(call: &Call, output: &str) -> Option<String> {
    let hides_some = call.access.denied_lines.is_some() && call.access.policy.is_some();
    let note = "git tracks a denied file, which is hidden from scripts, so their git cannot add or \
                compare it; send the git commands in a call of their own";
    (hides_some && has_any("unsupported file type|can only add regular files", output))
        .then(|| note.into())
}

/// Git stops partway when it cannot replace a protected file. That is asked about beforehand,
/// except for what the same command fetches.
pub(super) fn about_stale_files(output: &str) -> Option<String> {
    let failures =
        output.lines().filter(|line| line.starts_with("error: ") || line.starts_with("warning: "));
    let stale = failures.filter_map(|line| {
        let (_, rest) = line.split_once("unable to unlink ")?;
        rest.split('\'').nth(1)
    });
    let stale: Vec<&str> = stale.collect();
    if stale.is_empty() {
        return None;
    }
    let files = stale.join(" ");
    Some(format!(
        "git stopped partway, as it could not replace {files}, which is protected. The files that \
         it did update show as changed: put those back and repeat the command, which will now ask \
         or say which rule denies it"
    ))
}

pub(super) fn about_credentials(call: &Call, output: &str, failed: bool) -> Option<String> {
    let Call { runner, context, .. } = call;
    let withheld = &call.access.withheld;
    let places = context.places();
    // Under hard limits no answer opens one, and a skill's text is no place for a note.
    if places.hard_limits.is_some() || call.substitution.is_some() {
        return None;
    }
    let lowercase = output.to_lowercase();
    let is_not_signed_in = failed && has_any(NOT_SIGNED_IN, &lowercase);
    let mut names: Vec<&str> = Vec::new();
    if call.access.policy.is_some() {
        let lacked_file = has_any(REFUSALS, &lowercase) || lowercase.contains("no such file");
        for file in withheld.files() {
            let shown = file.path.strip_prefix(&places.home).unwrap_or(&file.path);
            if lacked_file && output.contains(&*shown.to_string_lossy()) {
                names.push(file.store);
            }
        }
        if names.is_empty() && is_not_signed_in {
            names.extend(withheld.stores());
        }
    }
    names.dedup();
    // A program that lacks a variable seldom says which, so the first failure names them all.
    let names_variables = call.lists_variables
        || is_not_signed_in
        || (failed && !withheld.variables_named_in(output).is_empty())
        || (failed && runner.is_new(&format!("variables {}", context.thread())));
    if names_variables {
        names.extend(withheld.variables().iter().map(String::as_str));
    }
    let example = names.first()?;
    let more = if names.len() > MAX_NAMES { ", …" } else { "" };
    Some(format!(
        "withheld from commands: {}{more}. If one is needed, set access to its name, as in \
         \"{example}\"",
        names[..names.len().min(MAX_NAMES)].join(", ")
    ))
}
