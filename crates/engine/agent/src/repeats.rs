//! Notices a model that goes round in circles.

use std::collections::VecDeque;

/// Circles of up to this many steps are noticed.
const LONGEST_CIRCLE: usize = 3;
/// After this many rounds of one circle, the model is warned.
const SUSPECT_ROUNDS: usize = 3;
/// After this many rounds of one circle, the turn fails.
const STUCK_ROUNDS: usize = 5;

#[derive(Debug, PartialEq)]
pub(crate) enum Repetition {
    None,
    Suspect,
    Stuck,
}

#[derive(Default)]
pub(crate) struct Repeats {
    /// The fingerprints of the last steps, the latest first.
    steps: VecDeque<u64>,
}

impl Repeats {
    /// Takes in a step. Its `fingerprint` covers its calls and their results, so polling that makes
    /// progress is no repetition.
    pub fn see(&mut self, fingerprint: u64) -> Repetition {
        self.steps.push_front(fingerprint);
        self.steps.truncate(LONGEST_CIRCLE * STUCK_ROUNDS);
        let mut repetition = Repetition::None;
        for length in 1..=LONGEST_CIRCLE {
            let steps = self.steps_in_circle(length);
            if steps >= length * STUCK_ROUNDS {
                return Repetition::Stuck;
            }
            if steps == length * SUSPECT_ROUNDS {
                repetition = Repetition::Suspect;
            }
        }
        repetition
    }

    /// How many of the latest steps go round a circle of this length.
    fn steps_in_circle(&self, length: usize) -> usize {
        let fits = |index: &usize| self.steps[*index] == self.steps[index % length];
        (0..self.steps.len()).take_while(fits).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_circle_of_two_steps_is_suspect_once_and_then_stuck() {
        let mut repeats = Repeats::default();
        for step in 1..=10 {
            let expected = match step {
                6 => Repetition::Suspect,
                10 => Repetition::Stuck,
                _ => Repetition::None,
            };
            assert_eq!(repeats.see(step % 2), expected, "step {step}");
        }
    }
}
