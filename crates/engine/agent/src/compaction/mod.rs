//! Keeps a thread inside its model's window. The log loses nothing: a `Compacted` event says what
//! later requests leave out.

mod plan;
mod summary;

use gremio_catalog::HookEvent;
use serde_json::json;

use crate::history::{History, Measured};
use crate::journal::lock;
use crate::turn::Halt;
use crate::{Actor, Compaction, EventKind, Segment, SegmentKind, Summary, Trigger, Turn};

/// In hundredths of the window. The rest is for the reply and for the estimate's error.
const FULL: u64 = 80;
/// Dropping results is enough if it gets this low. Any higher, and the provider's cache would be
/// lost again within a few steps.
const LIGHT: u64 = 55;
/// A refusal of a smaller request says nothing about the window.
const LEAST_WINDOW: u64 = 4000;

impl History {
    /// The size of the next request, never under its estimate: a server that cuts a prompt short
    /// reports too few tokens.
    fn fullness(&self) -> u64 {
        let tokens = self.tokens();
        let Some(Measured { reported, estimated, is_prefix }) = self.measured else {
            // Other tokenizers and chat templates take up to a quarter more than o200k.
            return tokens * 5 / 4;
        };
        // Some of the difference is a fixed cost, such as the provider's own preamble for tools.
        let scaled =
            |tokens: u64| tokens * reported.clamp(estimated, estimated * 3 / 2) / estimated;
        if is_prefix {
            tokens.max(reported + scaled(tokens.saturating_sub(estimated)))
        } else {
            scaled(tokens)
        }
    }
}

impl Compaction {
    /// For people, starting with a verb in the past.
    pub fn describe(&self) -> String {
        let count = |number: usize, noun: &str, what: &str| {
            (number > 0).then(|| format!("{} {what}", gremio_sys::text::count(number, noun)))
        };
        let parts = [
            count(self.dropped.len() + self.cut.len(), "result", "moved to disk"),
            count(self.pointers.len(), "skill", "set aside"),
            self.summary.as_ref().map(|_| "talk summarised".into()),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        format!(
            "compacted from about {} tokens to {}: {}",
            self.before,
            self.after,
            parts.join(", ")
        )
    }
}

impl Turn {
    fn window(&self) -> u64 {
        self.model.window.min(self.journal.history().refused_at.unwrap_or(u64::MAX))
    }

    /// Compacts if the next request needs it. Returns its size if it is over the window even so.
    pub(crate) async fn make_room(&self) -> Result<Option<u64>, Halt> {
        let size = || self.journal.history().fullness();
        if size() * 100 > self.window() * FULL && self.catalog().settings.auto_compact {
            self.compact(Trigger::Auto, "").await?;
        }
        Ok(Some(size()).filter(|size| *size > self.model.window))
    }

    /// Returns the tokens before and after, or `None` if there was nothing worth taking out.
    pub(crate) async fn compact(
        &self,
        trigger: Trigger,
        focus: &str,
    ) -> Result<Option<(u64, u64)>, Halt> {
        let whole = self.journal.history().clone();
        let before = whole.fullness().max(1);
        let estimate = whole.tokens().max(1);
        let window =
            if trigger == Trigger::Overflow { self.window().min(before) } else { self.window() };
        let room = window * estimate / before;
        // A person who asks wants it small, not merely inside the window.
        let target = if trigger == Trigger::Manual { room.min(estimate) } else { room };
        let mut compaction = Compaction { trigger, before, ..plan::lighten(&whole, room) };
        let mut lighter = whole.clone();
        lighter.compact(&compaction);
        let division =
            plan::divide(&lighter, room, if trigger == Trigger::Manual { 0 } else { room / 6 });
        let summarises = match trigger {
            Trigger::Manual => lighter.last_reply().is_some(),
            Trigger::Overflow => lighter.tokens() * 100 > target * LIGHT && division.tokens > 0,
            Trigger::Auto => lighter.tokens() * 100 > target * LIGHT && division.tokens > room / 8,
        };
        let gain = whole.tokens().saturating_sub(lighter.tokens());
        if !summarises
            && gain <= if trigger == Trigger::Auto && before <= window { room / 20 } else { 0 }
        {
            return Ok(None);
        }
        let name = if trigger == Trigger::Manual { "manual" } else { "auto" };
        let fields = || json!({"trigger": name, "custom_instructions": focus});
        self.fire(HookEvent::PreCompact, Some(name), &[], fields).await;

        let mut notes = Vec::from_iter(self.save_results(&whole, &compaction).await);
        if summarises {
            let fits = trigger != Trigger::Overflow && before * 100 <= window * 90;
            let summary = self.summary(&whole, fits, room, focus, &mut compaction.usage).await;
            *lock(&self.usage) += compaction.usage;
            let is_above = |seq: &u64| *seq > whole.turn_started;
            let text = summary::framed(&summary?, &lighter, division.kept.iter().any(is_above));
            let summary = Summary { text, keep_from: division.keep_from, kept: division.kept };
            lighter
                .compact(&Compaction { summary: Some(summary.clone()), ..Compaction::default() });
            compaction.summary = Some(summary);
            let fields = || json!({"source": "compact", "model": self.model.id});
            notes.extend(
                self.fire(HookEvent::SessionStart, Some("compact"), &[], fields).await.segment(),
            );
        }
        notes.retain(|note| lighter.attached(note) != Some(&note.text));
        compaction.after = lighter.tokens() * before / estimate;
        let says_window =
            trigger == Trigger::Overflow && before >= LEAST_WINDOW.max(2 * whole.prefix_tokens);
        compaction.refused_at = says_window.then_some(before);
        let sizes = (before, compaction.after);
        let events = [EventKind::Compacted(compaction)]
            .into_iter()
            .chain(notes.into_iter().map(EventKind::Attached));
        self.journal.record_all(events.map(|kind| (Actor::Gremio, kind)).collect()).await?;
        Ok(Some(sizes))
    }

    /// Puts the results that are about to go where the model can read them, and says where that is.
    async fn save_results(&self, history: &History, compaction: &Compaction) -> Option<Segment> {
        let goes = |seq: u64| {
            compaction.dropped.binary_search(&seq).is_ok()
                || compaction.cut.iter().any(|it| it.0 == seq)
        };
        let going = history
            .items
            .iter()
            .filter(|item| item.kind == SegmentKind::ToolResult && goes(item.seq));
        let files: Vec<_> =
            going.map(|it| (format!("{}.txt", it.seq), it.text().to_string())).collect();
        if files.is_empty() {
            return None;
        }
        let note = match self.shared.host.save(self.thread(), files).await {
            Ok(folder) => {
                format!("Results that were dropped or cut to make room are in {}", folder.display())
            }
            Err(error) => {
                format!("Results that were dropped or cut to make room could not be saved: {error}")
            }
        };
        Some(Segment::message("dropped", &note))
    }
}
