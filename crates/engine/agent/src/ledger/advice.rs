//! Finds the skills whose work would have been cheaper in a subagent.
//!
//! A skill's job is all that follows its loading in that turn, up to the next skill. A subagent
//! would have done the same steps without the talk that came before them, and kept them out of every
//! later request, at the price of one more request in the parent.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::history::History;
use crate::{Event, EventKind};

/// A smaller job saves too little to be worth a word.
const LEAST_STEPS: u64 = 3;
const LEAST_TOKENS: u64 = 2000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Advice {
    pub skill: String,
    pub steps: u64,
    /// What its body, calls and results left in the thread.
    pub left: u64,
    /// The input tokens that a subagent would have saved, up to the next request.
    pub saving: u64,
}

#[derive(Default)]
pub(super) struct Jobs(Vec<Job>);

#[derive(Default)]
struct Job {
    skill: String,
    /// The whole request, and the talk in it, when the skill was loaded.
    request: u64,
    talk: u64,
    steps: u64,
    left: u64,
    is_open: bool,
    is_compacted: bool,
    later_requests: u64,
}

impl Jobs {
    /// `history` has the event.
    pub fn see(&mut self, event: &Event, history: &History) {
        let open = self.0.last_mut().filter(|job| job.is_open);
        match (&event.kind, open) {
            (EventKind::SkillLoaded { name, folder, .. }, open) => {
                open.into_iter().for_each(|job| job.is_open = false);
                // A doc or a rule has no folder, and is nothing that a subagent could run.
                if folder.is_some() {
                    let request = history.tokens();
                    let skill = name.clone();
                    let talk = request - history.prefix_tokens;
                    self.0.push(Job { skill, request, talk, is_open: true, ..Job::default() });
                }
            }
            (EventKind::ToolFinished { .. }, Some(job)) => {
                job.left = job.left.max(history.tokens().saturating_sub(job.request));
            }
            (EventKind::TurnEnded(_), Some(job)) => job.is_open = false,
            (EventKind::Compacted(_), _) => {
                self.0.iter_mut().for_each(|job| (job.is_open, job.is_compacted) = (false, true))
            }
            (EventKind::Reply(_), _) => {
                for job in self.0.iter_mut().filter(|job| !job.is_compacted) {
                    *if job.is_open { &mut job.steps } else { &mut job.later_requests } += 1;
                }
            }
            _ => {}
        }
    }

    /// The largest saving first.
    pub fn advice(&self) -> Vec<Advice> {
        let mut all = BTreeMap::<&str, Advice>::new();
        for job in self.0.iter().filter(|it| it.steps >= LEAST_STEPS && it.left >= LEAST_TOKENS) {
            let later = job.later_requests + u64::from(!job.is_compacted);
            let saved = job.left * later + job.talk * job.steps;
            if let Some(saving @ LEAST_TOKENS..) = saved.checked_sub(job.request) {
                let advice = all.entry(&job.skill).or_default();
                advice.skill.clone_from(&job.skill);
                advice.steps += job.steps;
                advice.left += job.left;
                advice.saving += saving;
            }
        }
        let mut all: Vec<Advice> = all.into_values().collect();
        all.sort_by_key(|advice| std::cmp::Reverse(advice.saving));
        all
    }
}
