//! Shows a plan, gets consent for it, applies it and reports.

use std::io::{self, IsTerminal};

use gremio_catalog::Scope;
use gremio_market::{CapabilityKind, Market, Outcome, Plan, Refusal};
use serde_json::json;

use super::options::Consent;
use super::preview;
use crate::failure::{Exit, Failure, Result};
use crate::screen;

pub fn can_ask(consent: &Consent) -> bool {
    !consent.json && io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn declined() -> Failure {
    Failure { exit: Exit::Fail, message: "nothing was changed".into() }
}

pub fn answer<T>(asked: dialoguer::Result<T>) -> Result<T> {
    asked.map_err(|_| {
        let _ = dialoguer::console::Term::stderr().show_cursor();
        Failure { exit: Exit::Interrupted, ..declined() }
    })
}

pub fn confirm(question: &str) -> Result<()> {
    let asked = dialoguer::Confirm::new()
        .with_prompt(question)
        .default(false)
        .wait_for_newline(true)
        .interact();
    if answer(asked)? { Ok(()) } else { Err(declined()) }
}

/// Prints the refusals, and returns the exit status that they lead to.
pub fn report_refusals(refused: &[Refusal]) -> Exit {
    for refusal in refused {
        screen::note(&format!("error: `{}`: {}", preview::flat(&refusal.name), refusal.reason));
    }
    match refused {
        [] => Exit::Done,
        _ if refused.iter().all(|refusal| refusal.is_transient) => Exit::Unfinished,
        _ => Exit::Fail,
    }
}

/// Shows a plan, asks `question`, and applies the plan. A plan that brings in nothing new has no
/// question.
pub fn confirm_and_apply(
    market: &Market,
    plan: &Plan,
    consent: &Consent,
    question: Option<&str>,
) -> Result {
    if !consent.json {
        screen::print(&preview::of_plan(plan));
    }
    for warning in &plan.warnings {
        screen::note(&format!("warning: {}", preview::flat(warning)));
    }
    let exit = report_refusals(&plan.refused);
    let has_news = plan.writes() || plan.widens_access();
    let question = question.filter(|_| has_news && !consent.yes && !consent.dry_run);
    let is_unasked = question.is_some() && !can_ask(consent);
    let applies = !consent.dry_run && !is_unasked;
    if applies {
        if let Some(question) = question {
            confirm(question)?;
        }
        market.apply(plan)?;
    }
    if consent.json {
        let mut report = json!(plan);
        report["applied"] = applies.into();
        screen::json(&report);
    } else if !is_unasked {
        summarise(plan, applies);
    }
    if is_unasked {
        Err(Failure::usage(
            "nothing was changed, as there is no terminal to ask in; pass --yes to go ahead",
        ))
    } else {
        Ok(exit)
    }
}

fn summarise(plan: &Plan, is_applied: bool) {
    for change in &plan.changes {
        let old = change.previous.as_ref().and_then(|entry| entry.version.as_deref());
        let new = change.entry.as_ref().and_then(|entry| entry.version.as_deref());
        let (done, to_do) = match change.outcome {
            Outcome::Unchanged if change.previous.is_none() => ("Locked", "lock"),
            Outcome::Unchanged if !change.new_access.is_empty() => {
                ("Pinned the access of", "pin the access of")
            }
            Outcome::Unchanged if old == new => continue,
            Outcome::Added => ("Added", "add"),
            Outcome::Updated | Outcome::Merged | Outcome::Unchanged => ("Updated", "update"),
            Outcome::Restored => ("Restored", "restore"),
            Outcome::Forked => ("Forked", "fork"),
            Outcome::Removed => ("Removed", "remove"),
        };
        let verb = if is_applied { done.into() } else { format!("Would {to_do}") };
        let version = new.map(|version| format!(" {version}")).unwrap_or_default();
        let edits = if change.outcome == Outcome::Merged { ", with your edits merged" } else { "" };
        screen::line(&format!(
            "{verb} the {} `{}`{version}: {}{edits}",
            change.kind, change.name, change.path
        ));
    }
    if !plan.writes() && !plan.widens_access() && plan.refused.is_empty() {
        screen::line(&match &plan.changes[..] {
            [] => "Nothing has been added here.".into(),
            [only] => format!("`{}` is up to date.", only.name),
            all => format!("All {} are up to date.", all.len()),
        });
    }
    if !is_applied {
        return;
    }
    for (agent, skill) in &plan.equips {
        screen::line(&format!("`{agent}` now loads `{skill}` each time it runs."));
    }
    let mut powers = plan.changes.iter().flat_map(|change| match (&change.review, &change.diff) {
        (Some(review), None) => &review.powers,
        _ => &change.new_powers,
    });
    if plan.scope == Scope::Project && powers.any(|power| power.kind != CapabilityKind::Script) {
        screen::note("Tools, hooks, substitutions, apps and permissions wait for `gremio trust`.");
    }
}
