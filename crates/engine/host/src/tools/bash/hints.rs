//! Tells the model when the way that commands are run is the likely cause of what it sees.

use gremio_agent::ToolContext;
use gremio_catalog::guarded;

use super::Call;
use crate::confinement;
use crate::runner::Runner;

const REFUSALS: &str =
    "read-only file system|permission denied|operation not permitted|resource busy";
/// What programs say when they have no credential, or a server will not serve them without one.
const NOT_SIGNED_IN: &str = "publickey|host key verification|authenticat|unauthorized|credential|\
    could not read username|not logged in|auth login|e401|e403|e404|forbidden|no secret key";
const MAX_NAMES: usize = 30;

fn has_any(signs: &str, lowercase_output: &str) -> bool {
    signs.split('|').any(|sign| lowercase_output.contains(sign))
}

pub(super) fn about_the_sandbox(
    runner: &Runner,
    call: &Call,
    output: &str,
    failed: bool,
    context: &ToolContext,
) -> Option<&'static str> {
    if call.starts_jobs || output.contains(": no such job") {
        return Some(
            "[what a command starts with & ends with it; set background for a job, then send \
             `wait %1` or `kill %1` alone]",
        );
    }
    let policy = call.access.policy.as_ref()?;
    let output = if failed { output.to_lowercase() } else { String::new() };
    let mut refusals = output.lines().filter(|line| has_any(REFUSALS, line)).peekable();
    let is_refusal = refusals.peek().is_some();
    if !policy.network && confinement::lacked_network(&output) {
        Some("[the sandbox has no network; to ask for it, set access to \"network\"]")
    } else if !policy.edits {
        if call.may_write && call.substitution.is_none() && runner.sandbox.discards_writes() {
            Some("[you may not change the project: any change to its files was discarded]")
        } else {
            is_refusal.then_some("[you may not change the project]")
        }
    } else if !is_refusal {
        None
    } else if runner.confinement.closes_home(context.places()) {
        Some("[commands cannot change the home folder; to ask to, set access to \"full\"]")
    } else if refusals.any(|line| guarded::names().any(|name| line.contains(name))) {
        Some("[that file holds settings, so a change needs the user's approval; use edit or write]")
    } else if context.policy().denies_some("read") {
        Some("[the sandbox may have refused this; denied files cannot be read, changed or moved]")
    } else {
        Some("[the sandbox may have refused this; to ask to leave it, set access to \"full\"]")
    }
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

pub(super) fn about_credentials(
    runner: &Runner,
    call: &Call,
    output: &str,
    failed: bool,
    context: &ToolContext,
) -> Option<String> {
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
        "[withheld from commands: {}{more}. If one is needed, add its name to access, as \
         in \"network {example}\"]",
        names[..names.len().min(MAX_NAMES)].join(", ")
    ))
}
