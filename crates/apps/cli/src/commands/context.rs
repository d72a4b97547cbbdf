//! `gremio context`

use gremio_agent::ThreadId;
use gremio_agent::ledger::{Ledger, Report, Row};
use serde_json::json;

use crate::dry_run::dry_run;
use crate::failure::{Exit, Failure, Result};
use crate::flags::{self, Flags};
use crate::screen::{self, thousands};
use crate::setup;

const BAR_WIDTH: u64 = 32;
const ROWS_SHOWN: usize = 25;

#[derive(clap::Args)]
pub struct Arguments {
    /// Count this message too, with all that it would bring. Nothing is sent or stored
    prompt: Vec<String>,
    #[command(flatten)]
    flags: Flags,
    /// Print exactly what would be sent
    #[arg(long, conflicts_with = "all")]
    request: bool,
    /// List every part, and not only the largest
    #[arg(long)]
    all: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let prompt = arguments.prompt.join(" ");
    let mut loaded = flags::load(arguments.flags.builder(setup::places()?), &prompt)?;
    let store = loaded.sqlite().clone();
    let thread = loaded.continued_thread().cloned();
    let is_changed = arguments.flags.agent.is_some() || arguments.flags.model.is_some();
    let events = if thread.is_none() || !prompt.is_empty() || arguments.request || is_changed {
        let (turn, stands_in) = dry_run(loaded, &prompt)?;
        if stands_in {
            screen::note(
                "No model is set or downloaded, so this is what a hosted model would get.",
            );
        }
        if arguments.request {
            screen::exactly(&turn.model.provider.show(&turn.request).map_err(Failure::unfinished)?);
            return Ok(Exit::Done);
        }
        turn.events
    } else {
        loaded.take_history()
    };
    let report = Ledger::of(&events).report(|child| store.events(child).unwrap_or_default());
    if arguments.json {
        let mut whole = json!(report);
        whole["thread"] = json!(thread);
        screen::json(&whole);
    } else {
        print(&report, thread.as_ref(), arguments.all);
    }
    Ok(Exit::Done)
}

fn print(report: &Report, thread: Option<&ThreadId>, all: bool) {
    let Report { agent, model, total, window, .. } = report;
    let whose = thread.map_or("A new thread".into(), |id| format!("Thread {id}"));
    let percent = 100.0 * *total as f64 / (*window).max(1) as f64;
    screen::line(&format!("{whose}: {agent} on {model}"));
    screen::line(&format!(
        "~{} of {} tokens ({percent:.1}%)\n",
        thousands(*total),
        thousands(*window)
    ));

    let has_spent = report.requests > 0;
    let has_cost = report.usage.cost.is_some_and(|cost| cost > 0.0);
    let columns = 1 + 2 * usize::from(has_spent) + usize::from(has_cost);
    let figures = |row: &Row| {
        let cost = row.cost.map(|cost| format!("${cost:.4}")).unwrap_or_default();
        let all = [thousands(row.tokens), thousands(row.spent), thousands(row.cached), cost];
        all.into_iter().take(columns).map(|figure| format!("{figure:>10}")).collect::<String>()
    };
    let titles: String = ["TOKENS", "SPENT", "CACHED", "COST"][..columns]
        .iter()
        .map(|title| format!("{title:>10}"))
        .collect();
    let kinds = report.by_kind();
    let most = kinds.iter().map(|row| row.tokens).max().unwrap_or(0).max(1);
    screen::line(&format!("{:12}{titles}", "KIND"));
    for row in &kinds {
        screen::line(
            format!("{:12}{}  {}", row.name, figures(row), bar(row.tokens, most)).trim_end(),
        );
    }

    let mut rows: Vec<&Row> = report.segments.iter().chain(&report.past).collect();
    rows.sort_by_key(|row| std::cmp::Reverse((row.tokens, row.spent)));
    let shown = if all { rows.len() } else { ROWS_SHOWN.min(rows.len()) };
    screen::line(&format!("\n{:12}{titles}  NAME", "KIND"));
    for row in &rows[..shown] {
        let name = gremio_sys::text::one_line(&row.name, 60);
        screen::line(&format!("{:12}{}  {name}", row.kind.label(), figures(row)));
    }
    if shown < rows.len() {
        screen::line(&format!("and {} smaller, which --all lists", rows.len() - shown));
    }

    if !report.subagents.is_empty() {
        screen::line("");
    }
    let row = |subagent: &gremio_agent::ledger::Subagent| {
        let figures = [subagent.kept_out, subagent.saved].map(thousands);
        [
            &[subagent.agent.clone(), subagent.thread.0.clone()],
            &figures[..],
            &[subagent.usage.to_string()],
        ]
        .concat()
    };
    let header = ["SUBAGENT", "THREAD", "KEPT OUT", "SAVED SINCE", "USED"];
    screen::table(&header, report.subagents.iter().map(row).collect());
    for advice in &report.advice {
        screen::line(&format!("\n{advice}"));
    }
    screen::line(&format!("\n{}", report.caveat()));
    if has_spent {
        let requests = screen::count(report.requests as usize, "request");
        screen::line(&format!("SPENT adds up {requests}: {}.", report.usage));
    }
}

/// A bar whose length is exact to an eighth of a cell.
fn bar(tokens: u64, most: u64) -> String {
    let eighths = (tokens * BAR_WIDTH * 8).div_ceil(most) as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
