//! Notices a model that goes round in circles.

use std::collections::VecDeque;

/// Circles of up to this many steps are noticed.
const LONGEST_CIRCLE: usize = 3;
const SUSPECT: usize = 3;
const STUCK: usize = 5;

#[derive(Debug, PartialEq)]
pub(crate) enum Repetition {
    None,
    Suspect,
    Stuck,
}

#[derive(Default)]
pub(crate) struct Repeats {
    /// The latest first.
    steps: VecDeque<u64>,
}

impl Repeats {
    /// `fingerprint` covers a step's calls and their results, so polling that makes progress is fine.
    pub fn see(&mut self, fingerprint: u64) -> Repetition {
        self.steps.push_front(fingerprint);
        self.steps.truncate(LONGEST_CIRCLE * STUCK);
        let in_circle = |length: usize| {
            self.steps
                .iter()
                .enumerate()
                .take_while(|(at, step)| **step == self.steps[at % length])
                .count()
        };
        let lengths = || 1..=LONGEST_CIRCLE;
        if lengths().any(|length| in_circle(length) >= length * STUCK) {
            Repetition::Stuck
        } else if lengths().any(|length| in_circle(length) == length * SUSPECT) {
            Repetition::Suspect
        } else {
            Repetition::None
        }
    }
}
