//! The verbs that look back or go back: `/undo`, `/redo`, `/rewind` and `/diff`.

use std::collections::HashSet;
use std::path::PathBuf;

use gremio_agent::ledger::Ledger;
use gremio_agent::{Event, Host, unrewound};
use gremio_catalog::Places;
use gremio_host::{Diff, Direction, PastTurn, Rewind, Undone, changed_files, past_turns};
use gremio_sys::text::{count, one_line};

use crate::{Choice, Result, Session, VerbResult};

/// What to tell a person whose rewind left files, and so left the talk too.
pub const TALK_STAYS: &str = "The talk was not rewound, since some files were kept.";

/// Drops the events that a rewind took back.
pub(crate) fn without_rewound(mut events: Vec<Event>) -> Vec<Event> {
    let standing: HashSet<u64> = unrewound(&events).iter().map(|event| event.seq).collect();
    events.retain(|event| standing.contains(&event.seq));
    events
}

/// A sentence for each thing that a diff does not show.
pub fn left_out(diff: &Diff, places: &Places) -> Vec<String> {
    let sentence =
        |(file, why): (&PathBuf, _)| format!("{} is not shown: {why}.", places.show(file));
    let mut sentences: Vec<String> = diff.left_out.iter().map(sentence).collect();
    if diff.has_unfinished_turn {
        sentences.push("A turn that is still running, or was killed, is not shown.".into());
    }
    sentences
}

impl Session {
    pub(crate) async fn undo(&mut self, direction: Direction, force: bool) -> Result<String> {
        let store = self.sqlite()?.clone();
        self.close().await;
        let undone = gremio_host::undo(&store, self.places(), &self.id, direction, force).await?;
        self.read_log_again()?;
        let name = direction.name();
        let lines = self.describe_undone(&undone.unwrap_or_default(), &format!("/{name} force"));
        if lines.is_empty() {
            return Ok(format!("There are no changes to {name}."));
        }
        Ok(lines.join("\n"))
    }

    pub(crate) async fn rewind(&mut self, rewind: Rewind) -> Result<VerbResult> {
        let store = self.sqlite()?.clone();
        self.close().await;
        let rewound = gremio_host::rewind(&store, self.places(), &self.id, rewind).await;
        // One that failed may have undone some turns first.
        let events = self.read_log_again()?;
        let rewound = rewound?;
        let what = if rewind.talk { "both" } else { "files" };
        let forced = format!("/rewind {} {what} force", rewind.turns);
        let mut lines = self.describe_undone(&rewound.files, &forced);
        let Some(last_seq) = rewound.talk_until else {
            if rewind.talk {
                lines.push(TALK_STAYS.into());
            } else if lines.is_empty() {
                lines.push("There are no changes to undo.".into());
            }
            return Ok(VerbResult::Said(lines.join("\n")));
        };
        lines.push(format!(
            "Rewound {}. `gremio thread fork {} --at {last_seq}` has the talk as it was.",
            count(rewind.turns, "turn"),
            self.id
        ));
        let events = without_rewound(events);
        self.narrow_catalog(&events);
        Ok(VerbResult::Rewound { notice: lines.join("\n"), events, message: rewound.turn.message })
    }

    pub(crate) fn turn_choices(&self) -> Result<VerbResult> {
        let events = self.events()?;
        let changed = changed_files(&events);
        let zone = jiff::tz::TimeZone::system();
        let mut choices = Vec::new();
        for (back, turn) in (1_usize..).zip(past_turns(&events)) {
            let message = one_line(&turn.message, 60);
            let mut about = turn.at.to_zoned_datetime(zone.clone()).strftime("%F %R").to_string();
            let files = changed.iter().filter(|(seq, _)| *seq == turn.seq).count();
            if files > 0 {
                about += &format!(", {} changed", count(files, "file"));
            }
            choices.push(Choice::new(&message, &about, "rewind", &back.to_string()));
        }
        Ok(VerbResult::choose("Rewind to before", choices, "There is no turn to go back to."))
    }

    /// Offers what can be taken back of the last `turns` turns.
    pub(crate) fn rewind_choices(&self, turns: usize) -> Result<VerbResult> {
        let events = self.events()?;
        let turn = PastTurn::find(&events, turns)?;
        let changed = changed_files(&events);
        let since = changed.iter().filter(|(seq, _)| *seq >= turn.seq);
        let files = since.map(|(_, file)| file).collect::<HashSet<_>>().len();
        let choice = |label: &str, about: &str, what: &str| {
            Choice::new(label, about, "rewind", &format!("{turns} {what}"))
        };
        let forgets = format!("the model forgets {}", count(turns, "turn"));
        let restores = format!("undo puts back {}", count(files, "file"));
        let choices = if files == 0 {
            vec![choice("Talk", &format!("{forgets}, and no files are known to differ"), "both")]
        } else {
            vec![
                choice("Talk and files", &format!("{forgets}, and {restores}"), "both"),
                choice("Talk only", &format!("{forgets}, and the files stay"), "talk"),
                choice("Files only", &format!("{restores}, and the talk stays"), "files"),
            ]
        };
        let title = format!("Rewind to before “{}”", one_line(&turn.message, 50));
        Ok(VerbResult::Choose { title, choices })
    }

    pub(crate) fn diff(&self, back: Option<usize>) -> Result<VerbResult> {
        let diff = gremio_host::diff(self.places(), &self.events()?, back)?;
        if diff.files.is_empty() && diff.is_whole() {
            let whose = if back.is_some() { "That turn" } else { "This thread" };
            return Ok(VerbResult::Said(format!("{whose} has no changes.")));
        }
        Ok(VerbResult::Diff(diff))
    }

    /// All the events of the thread's own log.
    pub(crate) fn events(&self) -> Result<Vec<Event>> {
        Ok(self.sqlite()?.events(&self.id)?)
    }

    /// Catches up with what was added to the log while the thread was closed.
    fn read_log_again(&mut self) -> Result<Vec<Event>> {
        let events = self.events()?;
        let earlier = std::mem::replace(&mut self.ledger, Ledger::of(&events));
        for device in earlier.devices().keys() {
            if !self.ledger.devices().contains_key(device)
                && let Some(sources) = self.machine.live_sources()
            {
                sources.release(device);
            }
        }
        Ok(events)
    }

    /// `forced` is the verb that would overwrite the files that were kept.
    fn describe_undone(&self, undone: &Undone, forced: &str) -> Vec<String> {
        let edited = format!(" (edited since; `{forced}` overwrites)");
        let groups: [(&str, &[PathBuf], &str); 4] = [
            ("Restored", &undone.restored, ""),
            ("Removed", &undone.removed, ""),
            ("Kept", &undone.kept, &edited),
            ("Not restored", &undone.unsaved, " (no copy was kept)"),
        ];
        let mut lines = Vec::new();
        if undone.skipped_last_turn {
            lines.push(gremio_host::EARLIER_TURN.to_string());
        }
        for (verb, files, why) in groups {
            if !files.is_empty() {
                let names: Vec<_> = files.iter().map(|file| self.places().show(file)).collect();
                lines.push(format!("{verb} {}{why}.", one_line(&names.join(", "), 1000)));
            }
        }
        lines
    }
}
