//! Keeps a thread inside its model's window. The log loses nothing: a `Compacted` event says what
//! later requests leave out.

mod plan;
mod summary;

use std::sync::Arc;

use plan::Division;
use summary::Summariser;

use crate::error::Halt;
use crate::history::{History, Measured};
use crate::hooks::{Hooks, SessionSource};
use crate::journal::{Batch, Journal};
use crate::requests::UsageMeter;
use crate::scope::TurnScope;
use crate::{
    Actor, Compaction, EventKind, Host, Segment, SegmentKind, Summary, ToolContext, Trigger,
};

/// A thread is compacted when it fills this share of the window. The rest is for the reply and for
/// the estimate's error.
const FULL_PERCENT: u64 = 80;
/// Dropping results is enough if it gets the thread this low. Any higher, and the provider's cache
/// would be lost again within a few steps.
const LIGHT_PERCENT: u64 = 55;
/// Up to this share of the window, a summary can be asked for at the end of the thread itself.
const SUMMARY_FITS_PERCENT: u64 = 90;
/// A refusal of a smaller request says nothing about the window.
const LEAST_WINDOW: u64 = 4000;

pub(crate) struct Compactor {
    pub host: Arc<dyn Host>,
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    pub context: Arc<ToolContext>,
    pub hooks: Arc<Hooks>,
    pub usage: Arc<UsageMeter>,
}

/// A thread's size in tokens, before and after a compaction.
pub(crate) struct Sizes {
    pub before: u64,
    pub after: u64,
}

/// A compaction that has been worked out, and not yet stored.
struct Draft {
    compaction: Compaction,
    /// The history as it is now.
    whole: History,
    /// The history as `compaction` would leave it.
    lighter: History,
    /// The window, in the provider's tokens.
    window: u64,
    /// The window, in gremio's estimated tokens.
    room: u64,
}

impl Compactor {
    /// Compacts if the next request needs it, and returns the size of that request.
    pub async fn make_room(&self) -> Result<u64, Halt> {
        let size = request_size(&self.journal.history());
        let is_full = size * 100 > self.window() * FULL_PERCENT;
        if is_full && self.scope.catalog().settings.auto_compact {
            self.compact(Trigger::Auto, "").await?;
        }
        Ok(request_size(&self.journal.history()))
    }

    /// Drops old results and, if that is not enough, summarises the talk, keeping what `focus`
    /// names. Gives `None` if there was nothing worth taking out.
    pub async fn compact(&self, trigger: Trigger, focus: &str) -> Result<Option<Sizes>, Halt> {
        let whole = self.journal.history().clone();
        let mut draft = Draft::new(whole, trigger, self.window());
        let division = draft.division_to_summarise();
        if division.is_none() && !draft.gains_enough() {
            tracing::debug!(?trigger, "nothing is worth compacting");
            return Ok(None);
        }
        self.hooks.before_compaction(trigger, focus).await;

        let mut notes = Vec::from_iter(self.save_results(&draft).await);
        if let Some(division) = division {
            self.summarise(&mut draft, division, focus).await?;
            notes.extend(self.hooks.session_start(SessionSource::Compact).await);
        }
        notes.extend(self.still_running());
        notes.retain(|note| draft.lighter.attached(note) != Some(&note.text));
        let compaction = draft.finish();
        let sizes = Sizes { before: compaction.before, after: compaction.after };
        tracing::debug!(
            ?trigger,
            before = sizes.before,
            after = sizes.after,
            dropped = compaction.dropped.len(),
            has_summary = compaction.summary.is_some(),
            "compacted"
        );
        let mut batch = Batch::by(&Actor::Gremio, [EventKind::Compacted(compaction)]);
        batch.attach(notes);
        self.journal.record_all(batch).await?;
        Ok(Some(sizes))
    }

    /// The model's window, or less if its provider has refused a smaller request.
    fn window(&self) -> u64 {
        self.scope.model.window.min(self.journal.history().refused_at.unwrap_or(u64::MAX))
    }

    async fn summarise(
        &self,
        draft: &mut Draft,
        division: Division,
        focus: &str,
    ) -> Result<(), Halt> {
        let compaction = &mut draft.compaction;
        let summariser = Summariser {
            scope: &self.scope,
            journal: &self.journal,
            history: &draft.whole,
            history_fits: compaction.trigger != Trigger::Overflow
                && compaction.before * 100 <= draft.window * SUMMARY_FITS_PERCENT,
            room: draft.room,
            focus,
        };
        let written = summariser.write(&mut compaction.usage).await;
        // Failed attempts are paid for too.
        self.usage.add(compaction.usage);
        let keeps_task = division.kept.iter().any(|seq| *seq > draft.whole.turn_started);
        let text = summary::framed(&written?, &draft.lighter, keeps_task, draft.room);
        let summary = Some(Summary { text, keep_from: division.keep_from, kept: division.kept });
        draft.lighter.compact(&Compaction { summary: summary.clone(), ..Compaction::default() });
        compaction.summary = summary;
        Ok(())
    }

    /// Names the jobs and subagents that are at work, since the results that did may be gone.
    fn still_running(&self) -> Option<Segment> {
        let mut lines = self.host.running_jobs(&self.context);
        let history = self.journal.history();
        lines.extend(history.children.working().map(|child| format!("the agent {child}")));
        if lines.is_empty() {
            return None;
        }
        Some(Segment::message("running", &format!("Still running:\n{}", lines.join("\n"))))
    }

    /// Puts the results that are about to go where the model can read them, and says where that is.
    async fn save_results(&self, draft: &Draft) -> Option<Segment> {
        let compaction = &draft.compaction;
        let mut files = Vec::new();
        for item in draft.whole.items.iter().filter(|item| item.kind == SegmentKind::ToolResult) {
            if compaction.drops(item.seq) || compaction.cut_length(item.seq).is_some() {
                files.push((item.saved_name(), item.text().to_string()));
            }
        }
        if files.is_empty() {
            return None;
        }
        let subject = "Results that were dropped or cut to make room";
        let note = match self.host.save(&self.journal.thread, files).await {
            Ok(folder) => format!("{subject} are in {}", folder.display()),
            Err(error) => format!("{subject} could not be saved: {error}"),
        };
        Some(Segment::message("dropped", &note))
    }
}

impl Draft {
    /// Starts with all that can go without a summary.
    fn new(whole: History, trigger: Trigger, window: u64) -> Self {
        let before = request_size(&whole).max(1);
        let window = if trigger == Trigger::Overflow { window.min(before) } else { window };
        let room = window * whole.tokens().max(1) / before;
        let compaction = Compaction { trigger, before, ..plan::lighten(&whole, room) };
        let mut lighter = whole.clone();
        lighter.compact(&compaction);
        Self { compaction, whole, lighter, window, room }
    }

    /// Where a summary would end, if one is called for.
    fn division_to_summarise(&self) -> Option<Division> {
        let trigger = self.compaction.trigger;
        // A person who asks wants the thread small, not merely inside the window.
        let tail = if trigger == Trigger::Manual { 0 } else { self.room / 6 };
        let division = plan::divide(&self.lighter, self.room, tail);
        let is_still_heavy = self.lighter.tokens() * 100 > self.room * LIGHT_PERCENT;
        let is_called_for = match trigger {
            Trigger::Manual => self.lighter.last_reply().is_some(),
            Trigger::Overflow => is_still_heavy && division.tokens > 0,
            Trigger::Auto => is_still_heavy && division.tokens > self.room / 8,
        };
        is_called_for.then_some(division)
    }

    /// A thread that still fits is not worth the provider's cache for a small gain.
    fn gains_enough(&self) -> bool {
        let gain = self.whole.tokens().saturating_sub(self.lighter.tokens());
        let can_wait =
            self.compaction.trigger == Trigger::Auto && self.compaction.before <= self.window;
        let least_gain = if can_wait { self.room / 20 } else { 0 };
        gain > least_gain
    }

    fn finish(self) -> Compaction {
        let Self { mut compaction, whole, lighter, .. } = self;
        let before = compaction.before;
        compaction.after = lighter.tokens() * before / whole.tokens().max(1);
        let shows_window = before >= LEAST_WINDOW.max(2 * whole.prefix_tokens);
        if compaction.trigger == Trigger::Overflow && shows_window {
            compaction.refused_at = Some(before);
        }
        compaction
    }
}

/// The size of the next request in the provider's tokens. It is never under gremio's estimate,
/// since a server that cuts a prompt short reports too few.
fn request_size(history: &History) -> u64 {
    let tokens = history.tokens();
    let Some(Measured { reported, estimated, is_prefix }) = history.measured else {
        // Other tokenizers and chat templates take up to a quarter more than o200k.
        return tokens * 5 / 4;
    };
    // Some of the difference is a fixed cost, such as the provider's own preamble for tools.
    let scaled = |tokens: u64| tokens * reported.clamp(estimated, estimated * 3 / 2) / estimated;
    if is_prefix {
        tokens.max(reported + scaled(tokens.saturating_sub(estimated)))
    } else {
        scaled(tokens)
    }
}
