//! Chooses what leaves a conversation that is too long. Sizes are uncorrected estimates, and `room`
//! is the window in the same measure.

use std::collections::BTreeSet;

use gremio_catalog::tokens;

use crate::history::{Body, History, Item};
use crate::{Compaction, SegmentKind, hints};

/// A result this small is not worth the note that would stand for it.
const LEAST_DROPPED: u64 = 60;

/// Drops old results, cuts the newest if they alone are too long, and sets surplus skills aside.
pub(super) fn lighten(history: &History, room: u64) -> Compaction {
    let is_result = |item: &&Item| item.kind == SegmentKind::ToolResult && !item.is_dropped;
    // The model has yet to see what follows its last reply.
    let (seen, unseen) = history.items.split_at(history.last_reply().unwrap_or(0));
    let unseen: Vec<&Item> = unseen.iter().filter(is_result).collect();
    let mut recent: u64 = unseen.iter().map(|item| item.tokens).sum();
    let share = room / 3 / unseen.len().max(1) as u64;
    let too_long = unseen.iter().filter(|item| recent > room / 3 && item.tokens > share);
    let cut = too_long.map(|item| (item.seq, tokens::prefix(item.text(), share).len())).collect();

    let checklist = history.items.iter().rfind(|item| is_checklist(item)).map(|item| item.seq);
    let mut dropped = Vec::new();
    for item in seen.iter().rev().filter(is_result) {
        recent += item.tokens;
        if recent > room / 8 && item.tokens >= LEAST_DROPPED && Some(item.seq) != checklist {
            dropped.push(item.seq);
        }
    }
    dropped.sort_unstable();
    // The allowance for an unknown tokenizer is no reason to lose a skill.
    let pointers =
        surplus_skills(history, if history.measured.is_some() { room } else { room * 5 / 4 });
    Compaction { dropped, cut, pointers, ..Compaction::default() }
}

pub(super) fn is_checklist(item: &Item) -> bool {
    matches!(&item.body, Body::Result(result) if result.name == "todo" && !result.is_error)
}

/// The least recently used, past a quarter of the room. The latest may take half.
fn surplus_skills(history: &History, room: u64) -> Vec<String> {
    let mut skills: Vec<_> = history.skills.iter().filter(|(_, it)| !it.is_pointer).collect();
    skills.sort_by_key(|(_, skill)| std::cmp::Reverse(skill.used));
    let size = |name| history.latest(SegmentKind::Skill, name).map_or(0, |item| item.tokens);
    let mut total = 0;
    let mut surplus = Vec::new();
    for (name, _) in skills {
        let limit = if total == 0 { room / 2 } else { room / 4 };
        let size = size(name);
        if total + size > limit {
            surplus.push(name.clone());
        }
        // One that is too large by itself takes no others with it.
        total += if size > room / 2 { 0 } else { size };
    }
    surplus
}

/// Where a summary ends, and the items before that which stay.
pub(super) struct Division {
    pub keep_from: u64,
    pub kept: Vec<u64>,
    /// Of what the summary stands for.
    pub tokens: u64,
}

/// The newest whole steps stay, up to `tail` tokens, and so does all that must survive.
pub(super) fn divide(history: &History, room: u64, tail: u64) -> Division {
    let items = &history.items;
    let mut at = items.len();
    let mut total = 0;
    for (index, item) in items.iter().enumerate().rev() {
        total += item.tokens;
        // A message with its attachments, or results, that the model has not seen may take more.
        let is_unseen = at == items.len() && tail > 0;
        if total > if is_unseen { tail.max(room * 2 / 5) } else { tail }
            || item.kind == SegmentKind::Summary
        {
            break;
        }
        if matches!(item.body, Body::Reply(_) | Body::Input { .. }) {
            at = index;
        }
    }
    let mut kept = requests(history, room);
    for item in &items[..at] {
        let is_latest =
            || history.latest(item.kind, &item.name).is_some_and(|it| it.seq == item.seq);
        let survives = match item.kind {
            SegmentKind::System | SegmentKind::Instructions | SegmentKind::Catalog => is_latest(),
            SegmentKind::Skill => !item.is_dropped && is_latest(),
            SegmentKind::Message => item.name == hints::MATCHES && item.seq > history.turn_started,
            _ => false,
        };
        kept.extend(survives.then_some(item.seq));
    }
    let (stay, go): (Vec<&Item>, Vec<&Item>) =
        items[..at].iter().partition(|it| kept.contains(&it.seq));
    Division {
        keep_from: items.get(at).map_or(history.last_seq + 1, |item| item.seq),
        kept: stay.iter().map(|item| item.seq).collect(),
        tokens: go.iter().map(|item| item.tokens).sum(),
    }
}

/// The messages that stay word for word: this turn's whatever their size, then the thread's first
/// and the latest others while they fit. A finished `/command` is not among them, or its arguments
/// would be carried out again.
fn requests(history: &History, room: u64) -> BTreeSet<u64> {
    let is_input = |item: &&Item| matches!(item.body, Body::Input { .. });
    let (current, earlier): (Vec<&Item>, Vec<&Item>) =
        history.items.iter().filter(is_input).partition(|item| item.seq > history.turn_started);
    let is_plain = |item: &&&Item| matches!(item.body, Body::Input { has_arguments: false, .. });
    let mut earlier = earlier.iter().filter(is_plain);
    let first = earlier.next().filter(|item| item.tokens <= room / 4);
    let mut total = first.map_or(0, |item| item.tokens);
    let latest = earlier.rev().take_while(|item| {
        total += item.tokens;
        total <= room / 10
    });
    current.iter().chain(first).chain(latest).map(|item| item.seq).collect()
}
