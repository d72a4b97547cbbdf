//! A thread's events, already folded, which a store may keep between turns.

use gremio_llm::{Content, ToolResult};

use super::{Body, History};
use crate::Event;

#[derive(Default)]
pub struct HistorySnapshot(pub(crate) History);

impl HistorySnapshot {
    pub fn of(events: &[Event]) -> Self {
        let mut history = History::default();
        events.iter().for_each(|event| history.apply(event));
        Self(history)
    }

    pub fn last_seq(&self) -> u64 {
        self.0.last_seq
    }

    /// Takes the stored events from its own last one on. Gives `None` if that one is not the first of
    /// them, as when the store has lost or replaced it.
    pub fn caught_up(mut self, events: &[Event]) -> Option<Self> {
        let (first, later) = events.split_first()?;
        ((first.seq, Some(first.at)) == (self.0.last_seq, self.0.last_at)).then_some(())?;
        later.iter().for_each(|event| self.0.apply(event));
        Some(self)
    }

    /// Roughly what it takes in memory.
    pub fn bytes(&self) -> usize {
        let contents = self.0.items.iter().flat_map(|item| match &item.body {
            Body::Attached(content) | Body::Result(ToolResult { content, .. }) => &content[..],
            _ => &[],
        });
        let images = contents.map(|content| match content {
            Content::Image { data, .. } => data.len(),
            Content::Text { .. } => 0,
        });
        4 * self.0.tokens() as usize + 256 * self.0.items.len() + images.sum::<usize>()
    }
}
