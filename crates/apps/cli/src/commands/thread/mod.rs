//! `gremio thread`

mod changes;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use gremio_catalog::Places;
use gremio_host::{Direction, Pruned, Rewind, Sqlite, ThreadSummary};
use gremio_session::transcript;
use gremio_sys::text;
use serde_json::json;

use self::changes::Changes;
use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Subcommand)]
pub enum Command {
    /// This project's threads, the latest first
    List {
        /// Those of every project
        #[arg(long)]
        all: bool,
        /// Those that hold the calls of `gremio mcp` instead
        #[arg(long)]
        mcp: bool,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// A thread's transcript with tool results shortened, and its subagents' ids and cost
    Show(Target),
    /// Copy a thread, to go on from it in another direction
    Fork {
        #[command(flatten)]
        target: Target,
        /// Copy only up to this event's `seq`
        #[arg(long, value_name = "SEQ")]
        at: Option<u64>,
    },
    /// A thread whole, as Markdown or with --json as its events
    Export {
        #[command(flatten)]
        target: Target,
        /// Write to this file
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Delete threads, with their subagents' threads and saved output
    Rm {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Put back the files that the last turn changed
    Undo {
        #[command(flatten)]
        target: Target,
        /// Overwrite later edits too
        #[arg(long)]
        force: bool,
    },
    /// Bring back what the last undo overwrote or removed
    Redo {
        #[command(flatten)]
        target: Target,
        /// Overwrite later edits too
        #[arg(long)]
        force: bool,
    },
    /// Take the talk and the files back to before an earlier turn
    Rewind {
        #[command(flatten)]
        target: Target,
        /// How many turns to take back
        #[arg(long, value_name = "N", default_value = "1")]
        turns: NonZeroUsize,
        /// Leave the files as they are
        #[arg(long, conflicts_with_all = ["files_only", "force"])]
        talk_only: bool,
        /// Leave the talk as it is
        #[arg(long)]
        files_only: bool,
        /// Overwrite later edits too
        #[arg(long)]
        force: bool,
    },
    /// What a thread changed, without your own edits, as a patch
    Diff {
        #[command(flatten)]
        target: Target,
        /// Only this turn, counted from the end: 1 is the last
        #[arg(long, value_name = "N")]
        turn: Option<NonZeroUsize>,
    },
    /// Free disk space by deleting the saved output of every project's threads
    Prune {
        /// Also delete the threads that have not been used for this many days, with their undo
        /// records
        #[arg(long, value_name = "DAYS")]
        older_than: Option<u32>,
        /// Say what would be deleted, and delete nothing
        #[arg(long)]
        dry_run: bool,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
pub struct Target {
    /// A thread's id or the start of it [default: this project's latest]
    id: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(command: &Command) -> Result {
    let places = setup::places()?;
    let store = Sqlite::new(&places);
    let find = |target: &Target| store.find(target.id.as_deref(), &places.root);
    let changes = |target: &Target| -> Result<Changes> {
        Ok(Changes {
            store: &store,
            places: &places,
            thread: find(target)?.id,
            as_json: target.json,
        })
    };
    match command {
        Command::List { all, mcp, json } => {
            let root = Some(&*places.root).filter(|_| !all);
            let threads =
                if *mcp { gremio_mcp_server::threads(&store, root) } else { store.list(root) };
            list(&threads?, *all, *json, &places)
        }
        Command::Show(target) => {
            screen::print(&render(&store, &find(target)?, target.json, false)?)
        }
        Command::Export { target, output } => {
            let text = render(&store, &find(target)?, target.json, true)?;
            match output {
                Some(path) => std::fs::write(path, text).map_err(Failure::writing(path))?,
                None => screen::print(&text),
            }
        }
        Command::Fork { target, at } => {
            let from = find(target)?.id;
            let thread = store.fork(&from, *at)?;
            if target.json {
                screen::json(&json!({"thread": thread, "from": from}))
            } else {
                screen::line(&thread.0)
            }
        }
        Command::Rm { ids, json } => {
            let found =
                ids.iter().map(|id| store.find(Some(id), &places.root).map(|thread| thread.id));
            let ids = found.collect::<std::result::Result<Vec<_>, _>>()?;
            ids.iter().try_for_each(|id| store.remove(id))?;
            if *json {
                screen::json(&json!({"removed": ids}))
            } else {
                screen::line(&format!("Removed {}.", screen::count(ids.len(), "thread")))
            }
        }
        Command::Undo { target, force } => {
            return changes(target)?.undo(Direction::Undo, *force);
        }
        Command::Redo { target, force } => {
            return changes(target)?.undo(Direction::Redo, *force);
        }
        Command::Rewind { target, turns, talk_only, files_only, force } => {
            let rewind =
                Rewind { turns: turns.get(), talk: !files_only, files: !talk_only, force: *force };
            return changes(target)?.rewind(rewind);
        }
        Command::Diff { target, turn } => {
            return changes(target)?.diff(turn.map(NonZeroUsize::get));
        }
        Command::Prune { older_than, dry_run, json } => {
            report_pruned(&store.prune(*older_than, *dry_run)?, *dry_run, *json)
        }
    }
    Ok(Exit::Done)
}

fn list(threads: &[ThreadSummary], all: bool, as_json: bool, places: &Places) {
    if as_json {
        return screen::json(&json!({"threads": threads}));
    }
    if threads.is_empty() {
        return screen::note("No threads yet; `gremio run` starts one.");
    }
    let zone = jiff::tz::TimeZone::system();
    let row = |thread: &ThreadSummary| {
        let updated = thread.updated.to_zoned_datetime(zone.clone()).strftime("%F %R").to_string();
        let cost = thread.usage.cost.map(|cost| format!("${cost:.4}")).unwrap_or_default();
        let whose = if all { places.show(&thread.root) } else { thread.agent.clone() };
        vec![
            thread.id.0.clone(),
            updated,
            whose,
            (thread.usage.input + thread.usage.output).to_string(),
            cost,
            thread.title.clone(),
        ]
    };
    let header =
        ["ID", "UPDATED", if all { "PROJECT" } else { "AGENT" }, "TOKENS", "COST", "TITLE"];
    screen::table(&header, threads.iter().map(row).collect());
}

fn render(store: &Sqlite, thread: &ThreadSummary, as_json: bool, whole: bool) -> Result<String> {
    let events = store.events(&thread.id)?;
    let subagents = store.descendants(&thread.id)?;
    Ok(if as_json {
        screen::json_line(&json!({"thread": thread, "events": events, "subagents": subagents}))
    } else {
        transcript::markdown(thread, &events, whole)
    })
}

fn report_pruned(pruned: &Pruned, is_dry_run: bool, as_json: bool) {
    if as_json {
        return screen::json(&json!(pruned));
    }
    for thread in &pruned.busy {
        screen::note(&format!("Thread {thread} is in use, and was left as it is."));
    }
    let verb = if is_dry_run { "Would remove" } else { "Removed" };
    let threads = screen::count(pruned.threads.len(), "thread");
    screen::line(&format!("{verb} {threads} and {} of saved files.", text::size(pruned.bytes)));
}
