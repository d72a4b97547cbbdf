//! `gremio export`

use gremio_catalog::Dialect;
use gremio_catalog::writing::{Item, ItemKind, State};
use gremio_export::{Action, Change, Options, Target};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "HARNESS", required = true, value_delimiter = ',')]
    #[arg(help = format!("{}; may be several", Dialect::choices()))]
    to: Vec<Dialect>,
    /// Add a skill that points at each doc, and say what they cost
    #[arg(long)]
    docs: bool,
    /// Export agents and apps even where a limit of theirs would be lost
    #[arg(long)]
    allow_wider: bool,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Write nothing, and exit with 1 if anything would change
    #[arg(long)]
    check: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let Arguments { to, docs, allow_wider, dry_run, check, json } = arguments;
    let places = setup::places()?;
    let options = Options { docs: *docs, allow_wider: *allow_wider, dry_run: *dry_run || *check };
    let report = gremio_export::export(&places, to, options).map_err(|problem| {
        Failure::usage(format!("{} {}", places.show(&problem.path), problem.message))
    })?;
    let has_drift = !report.changes.is_empty();
    if *json {
        screen::json(&json!({
            "targets": report.targets,
            "changes": report.changes,
            "problems": report.problems,
            "drift": has_drift,
            "dry_run": options.dry_run,
        }));
    } else {
        report.targets.iter().for_each(print_target);
        report.changes.iter().for_each(|change| print_change(change, options.dry_run));
        match (has_drift, check) {
            (false, _) => screen::line("Up to date."),
            (true, true) => screen::line("Out of date; run this again without --check."),
            (true, false) => {}
        }
    }
    for problem in &report.problems {
        screen::note(&screen::problem(problem, &places));
    }
    let is_blocked = report.changes.iter().any(|change| change.action == Action::Blocked);
    Ok(if is_blocked || (*check && has_drift) { Exit::Fail } else { Exit::Done })
}

fn print_target(Target { harness, items, docs_tokens }: &Target) {
    let count = |state| items.iter().filter(|item| item.state == state).count();
    screen::line(&format!(
        "{}: {} exported, {} read in place, {} left out",
        harness.title(),
        count(State::Exported),
        count(State::InPlace),
        count(State::LeftOut)
    ));
    for Item { kind, name, source, state, losses, wider, notes, .. } in items {
        let lost = if *state == State::LeftOut { "left out" } else { "lost" };
        let labelled = [(lost, losses), ("wider access", wider), ("note", notes)];
        let lines = labelled.iter().flat_map(|(label, all)| {
            all.iter().map(move |remark| format!("    {label}: {remark}\n"))
        });
        let lines: String = lines.collect();
        if !lines.is_empty() {
            screen::print(&format!("  {kind} {name} ({})\n{lines}", source.display()));
        }
    }
    let pointers = items
        .iter()
        .filter(|item| item.kind == ItemKind::Doc && item.state == State::Exported)
        .count();
    if pointers > 0 {
        screen::line(&format!(
            "  Pointers to {} add about {} tokens to its catalog, in every request.",
            screen::count(pointers, "doc"),
            screen::thousands(*docs_tokens)
        ));
    }
}

fn print_change(Change { action, path, key, reason }: &Change, is_dry: bool) {
    let verb = match (action, is_dry) {
        (Action::Create, false) => "created",
        (Action::Update, false) => "updated",
        (Action::Remove, false) => "removed",
        (Action::Create, true) => "would create",
        (Action::Update, true) => "would update",
        (Action::Remove, true) => "would remove",
        (Action::Blocked, _) => "left alone",
    };
    let entry = if key.is_empty() { String::new() } else { format!("{} in ", key.join(".")) };
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    screen::line(&format!("{verb} {entry}{}{reason}", path.display()));
}
