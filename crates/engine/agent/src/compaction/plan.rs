//! Chooses what leaves a conversation that is too long. Sizes are uncorrected estimates, and `room`
//! is the window in the same measure.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use gremio_catalog::tokens;

use crate::history::{Body, History, Item};
use crate::skills::MATCHES;
use crate::{Compaction, SegmentKind};

/// A result of fewer tokens is not worth the note that would stand for it.
const LEAST_DROPPED: u64 = 60;

/// Drops old results, cuts the newest if they alone are too long, and sets surplus skills aside.
pub(super) fn lighten(history: &History, room: u64) -> Compaction {
    let is_result = |item: &&Item| item.kind == SegmentKind::ToolResult && !item.is_dropped;
    // The model has yet to see what follows its last reply.
    let (seen, unseen) = history.items.split_at(history.last_reply().unwrap_or(0));
    let unseen: Vec<&Item> = unseen.iter().filter(is_result).collect();
    let unseen_tokens: u64 = unseen.iter().map(|item| item.tokens).sum();
    let mut cut = Vec::new();
    if unseen_tokens > room / 3 {
        let share = room / 3 / unseen.len() as u64;
        for item in unseen.iter().filter(|item| item.tokens > share) {
            cut.push((item.seq, tokens::prefix(item.text(), share).len()));
        }
    }

    let checklist = latest_checklist(history).map(|item| item.seq);
    let mut dropped = Vec::new();
    let mut newer_tokens = unseen_tokens;
    for item in seen.iter().rev().filter(is_result) {
        newer_tokens += item.tokens;
        if newer_tokens > room / 8 && item.tokens >= LEAST_DROPPED && Some(item.seq) != checklist {
            dropped.push(item.seq);
        }
    }
    dropped.sort_unstable();

    // The allowance for an unknown tokenizer is no reason to lose a skill.
    let skills_room = if history.measured.is_some() { room } else { room * 5 / 4 };
    let pointers = surplus_skills(history, skills_room);
    Compaction { dropped, cut, pointers, ..Compaction::default() }
}

/// The result of the last `todo` call that worked.
fn latest_checklist(history: &History) -> Option<&Item> {
    history.items.iter().rfind(|item| match &item.body {
        Body::Result(result) => result.name == "todo" && !result.is_error,
        _ => false,
    })
}

/// The skills that were least recently used, past a quarter of the room. The latest may take half.
fn surplus_skills(history: &History, room: u64) -> Vec<String> {
    let mut skills: Vec<_> = history.skills.iter().filter(|(_, skill)| !skill.is_pointer).collect();
    skills.sort_by_key(|(_, skill)| Reverse(skill.used));
    let mut total = 0;
    let mut surplus = Vec::new();
    for (name, _) in skills {
        let limit = if total == 0 { room / 2 } else { room / 4 };
        let size = history.latest(SegmentKind::Skill, name).map_or(0, |item| item.tokens);
        if total + size > limit {
            surplus.push(name.clone());
        }
        // One that is too large by itself takes no others with it.
        if size <= room / 2 {
            total += size;
        }
    }
    surplus
}

/// Where a summary ends, and the items before that which stay.
pub(super) struct Division {
    pub keep_from: u64,
    pub kept: Vec<u64>,
    /// The size of what the summary stands for.
    pub tokens: u64,
}

/// The newest whole steps stay, up to `tail` tokens, and so does all that must survive.
pub(super) fn divide(history: &History, room: u64, tail: u64) -> Division {
    let (head, tail) = history.items.split_at(tail_start(&history.items, room, tail));
    let mut surviving = requests_to_keep(history, room);
    surviving.extend(head.iter().filter(|item| must_survive(item, history)).map(|item| item.seq));
    let (stay, go): (Vec<&Item>, Vec<&Item>) =
        head.iter().partition(|item| surviving.contains(&item.seq));
    Division {
        keep_from: tail.first().map_or(history.last_seq + 1, |item| item.seq),
        kept: stay.iter().map(|item| item.seq).collect(),
        tokens: go.iter().map(|item| item.tokens).sum(),
    }
}

/// The index of the first item of the newest whole steps that fit in `tail` tokens.
fn tail_start(items: &[Item], room: u64, tail: u64) -> usize {
    let mut start = items.len();
    let mut total = 0;
    for (index, item) in items.iter().enumerate().rev() {
        total += item.tokens;
        // The model has not seen the last message's attachments, or the last step's results, so
        // those may take more.
        let is_unseen = start == items.len() && tail > 0;
        let limit = if is_unseen { tail.max(room * 2 / 5) } else { tail };
        if total > limit || item.kind == SegmentKind::Summary {
            break;
        }
        if item.is_reply() || item.is_input() {
            start = index;
        }
    }
    start
}

/// Rules of behaviour survive in their latest version, and so does this turn's hint.
fn must_survive(item: &Item, history: &History) -> bool {
    let is_latest =
        || history.latest(item.kind, &item.name).is_some_and(|latest| latest.seq == item.seq);
    match item.kind {
        SegmentKind::System | SegmentKind::Instructions | SegmentKind::Catalog => is_latest(),
        SegmentKind::Skill => !item.is_dropped && is_latest(),
        SegmentKind::Message => item.name == MATCHES && item.seq > history.turn_started,
        _ => false,
    }
}

/// The messages that stay word for word: this turn's whatever their size, then the thread's first
/// and the latest others while they fit. A finished `/command` is not among them, or its arguments
/// would be carried out again.
fn requests_to_keep(history: &History, room: u64) -> BTreeSet<u64> {
    let mut kept = BTreeSet::new();
    let mut earlier = Vec::new();
    for item in &history.items {
        let Body::Input { is_invocation, .. } = item.body else { continue };
        if item.seq > history.turn_started {
            kept.insert(item.seq);
        } else if !is_invocation {
            earlier.push(item);
        }
    }
    let Some((first, others)) = earlier.split_first() else { return kept };
    let mut total = 0;
    if first.tokens <= room / 4 {
        kept.insert(first.seq);
        total += first.tokens;
    }
    for item in others.iter().rev() {
        total += item.tokens;
        if total > room / 10 {
            break;
        }
        kept.insert(item.seq);
    }
    kept
}
