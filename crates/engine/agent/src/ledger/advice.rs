//! Finds the skills whose work would have been cheaper in a subagent.
//!
//! A skill's job is all that follows its loading in that turn, up to the next skill. A subagent
//! would have done the same steps without the talk that came before them, and kept them out of
//! every later request, at the price of one more request in the parent.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::history::History;
use crate::{Event, EventKind};

/// A smaller job saves too little to be worth a word.
const LEAST_STEPS: u64 = 3;
const LEAST_TOKENS: u64 = 2000;

/// What running one skill as a subagent would have saved.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Advice {
    pub skill: String,
    pub steps: u64,
    /// The tokens that its body, calls and results left in the thread.
    pub left: u64,
    /// The input tokens that a subagent would have saved, up to the next request.
    pub saving: u64,
}

impl fmt::Display for Advice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { skill, steps, left, saving } = self;
        write!(
            formatter,
            "`{skill}` took {steps} steps and left {left} tokens in the thread. As a subagent it \
             would have saved about {saving} input tokens; add `context: fork` to its frontmatter."
        )
    }
}

/// The jobs of a thread's skills, oldest first.
#[derive(Default)]
pub(super) struct Jobs {
    all: Vec<Job>,
}

#[derive(Default)]
struct Job {
    skill: String,
    /// The tokens of the whole request when the skill was loaded.
    request: u64,
    /// The tokens of that request's conversation.
    talk: u64,
    steps: u64,
    /// The tokens by which the job made the request grow.
    left: u64,
    is_open: bool,
    is_compacted: bool,
    /// How many requests have carried what it left, since it ended.
    later_requests: u64,
}

impl Jobs {
    /// Takes in an event, which `history` already has.
    pub fn see(&mut self, event: &Event, history: &History) {
        match &event.kind {
            EventKind::SkillLoaded { name, folder, .. } => {
                self.close_last();
                // A doc or a rule has no folder, and is nothing that a subagent could run.
                if folder.is_some() {
                    let skill = name.clone();
                    let request = history.tokens();
                    let talk = request - history.prefix_tokens;
                    self.all.push(Job { skill, request, talk, is_open: true, ..Job::default() });
                }
            }
            EventKind::ToolFinished { .. } => {
                if let Some(job) = self.all.last_mut().filter(|job| job.is_open) {
                    job.left = job.left.max(history.tokens().saturating_sub(job.request));
                }
            }
            EventKind::TurnEnded(_) => self.close_last(),
            EventKind::Compacted(_) | EventKind::Rewound { .. } => {
                for job in &mut self.all {
                    job.is_open = false;
                    job.is_compacted = true;
                }
            }
            EventKind::Reply(_) => {
                for job in self.all.iter_mut().filter(|job| !job.is_compacted) {
                    if job.is_open {
                        job.steps += 1;
                    } else {
                        job.later_requests += 1;
                    }
                }
            }
            _ => {}
        }
    }

    fn close_last(&mut self) {
        if let Some(job) = self.all.last_mut() {
            job.is_open = false;
        }
    }

    /// The advice for each skill, with the largest saving first.
    pub fn advice(&self) -> Vec<Advice> {
        let mut by_skill: BTreeMap<&str, Advice> = BTreeMap::new();
        for job in &self.all {
            let saving = job.saving();
            if job.steps < LEAST_STEPS || job.left < LEAST_TOKENS || saving < LEAST_TOKENS {
                continue;
            }
            let advice = by_skill.entry(&job.skill).or_default();
            advice.skill.clone_from(&job.skill);
            advice.steps += job.steps;
            advice.left += job.left;
            advice.saving += saving;
        }
        let mut all: Vec<Advice> = by_skill.into_values().collect();
        all.sort_by_key(|advice| Reverse(advice.saving));
        all
    }
}

impl Job {
    fn saving(&self) -> u64 {
        // Until it is compacted, what the job left is in the next request too.
        let carried = self.later_requests + u64::from(!self.is_compacted);
        (self.left * carried + self.talk * self.steps).saturating_sub(self.request)
    }
}
