//! Picks each token, and notices when a model goes round in circles.

use llguidance::toktrie::SimpleVob;

/// A token that was written lately has its logit lowered by this factor.
const PENALTY: f32 = 1.1;
/// The penalty applies to this many of the last tokens.
const PENALTY_REACH: usize = 64;

/// With a temperature, tokens this much less likely than the best are never drawn.
const LEAST_ODDS: f32 = 0.05;

/// A repeated run of more tokens than this is not noticed.
const LONGEST_CYCLE: usize = 96;

pub(crate) struct Sampler {
    /// Without a temperature, the likeliest token is taken and replies repeat exactly.
    temperature: Option<f32>,
}

impl Sampler {
    pub fn new(temperature: Option<f64>) -> Self {
        Self { temperature: temperature.map(|value| value as f32).filter(|&value| value > 0.0) }
    }

    /// Picks one of the `allowed` tokens. The last tokens of `discouraged` are made a little less
    /// likely. `None` means that no allowed token has a usable logit.
    pub fn pick(
        &self,
        mut logits: Vec<f32>,
        allowed: &SimpleVob,
        discouraged: &[u32],
    ) -> Option<u32> {
        let mut recent = discouraged[discouraged.len().saturating_sub(PENALTY_REACH)..].to_vec();
        recent.sort_unstable();
        recent.dedup();
        for token in recent {
            let logit = logits.get_mut(token as usize)?;
            *logit = (*logit / PENALTY).min(*logit * PENALTY);
        }
        let candidates = (0..)
            .zip(logits)
            .filter(|(token, logit)| logit.is_finite() && allowed.is_allowed(*token));
        let candidates: Vec<(u32, f32)> = candidates.collect();
        let &(best, top) = candidates.iter().max_by(|(_, one), (_, other)| one.total_cmp(other))?;
        let Some(temperature) = self.temperature else { return Some(best) };
        let odds =
            candidates.iter().map(|&(token, logit)| (token, ((logit - top) / temperature).exp()));
        let odds: Vec<(u32, f32)> = odds.filter(|&(_, odds)| odds >= LEAST_ODDS).collect();
        let mut left = fastrand::f32() * odds.iter().map(|(_, odds)| odds).sum::<f32>();
        for (token, odds) in odds {
            left -= odds;
            if left < 0.0 {
                return Some(token);
            }
        }
        Some(best)
    }
}

/// Whether `tokens` ends in one cycle, run at least three times and over at least `span` tokens.
pub(crate) fn is_looping(tokens: &[u32], span: usize) -> bool {
    (1..=LONGEST_CYCLE).any(|cycle| {
        let start = tokens.len().checked_sub(span.max(3 * cycle));
        start.is_some_and(|start| tokens[start + cycle..] == tokens[start..tokens.len() - cycle])
    })
}
