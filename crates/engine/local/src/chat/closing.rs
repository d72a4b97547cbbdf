//! Finishes a bound answer without the model, once the model has used up its tokens.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use llguidance::Matcher;
use llguidance::derivre::Regex;
use llguidance::toktrie::TokTrie;

/// No longer ending is looked for.
const MOST_BYTES: usize = 1024;
const MOST_STATES: usize = 20_000;

/// A state is taken to be part of a cycle after this many visits. Fields of one type look alike.
const FREE_VISITS: usize = 4;

/// The shortest ending that makes `written` match `pattern`.
pub(super) fn of_pattern(pattern: &str, written: &[u8]) -> Option<Vec<u8>> {
    let mut regex = Regex::new(pattern).ok()?;
    let initial = regex.initial_state();
    let start = regex.transition_bytes(initial, written);
    let mut queue = VecDeque::from([(start, Vec::new())]);
    let mut seen = HashSet::new();
    while let Some((state, bytes)) = queue.pop_front().filter(|_| seen.len() < MOST_STATES) {
        if regex.is_accepting(state) {
            return Some(bytes);
        }
        for byte in every_byte(b".1") {
            let next = regex.transition(state, byte);
            if !next.is_dead() && seen.insert(next.as_u32()) {
                queue.push_back((next, [&bytes[..], &[byte]].concat()));
            }
        }
    }
    None
}

/// How unlikely a step is to lead to the end. The least is the best.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Cost {
    stays_in_place: bool,
    /// How many times the walk has gone round a cycle through the state that it leads to.
    laps: usize,
}

/// One byte that may be written next, and the state after it.
struct Step {
    cost: Cost,
    byte: u8,
    matcher: Matcher,
}

/// An ending that makes the JSON so far fit its schema.
///
/// llguidance cannot give the shortest way to the end of a schema, so this walks there, closing
/// whatever may be closed. States cannot be compared; the tokens that one allows stand in for it.
pub(super) fn of_json(mut matcher: Matcher, trie: &TokTrie) -> Option<Vec<u8>> {
    let with_token = |byte: u8| Some((byte, trie.token_id(&[byte])?));
    let alphabet: Vec<(u8, u32)> = every_byte(b"\"}],0").filter_map(with_token).collect();
    let mut bytes = Vec::new();
    let mut visits = HashMap::<u64, usize>::new();
    while !matcher.is_accepting().ok()? {
        if bytes.len() == MOST_BYTES {
            return None;
        }
        let allowed = matcher.compute_mask().ok()?;
        let here = fingerprint(allowed.as_slice());
        *visits.entry(here).or_default() += 1;
        let mut best: Option<Step> = None;
        for &(byte, token) in alphabet.iter().filter(|(_, token)| allowed.is_allowed(*token)) {
            let mut next = matcher.clone();
            next.consume_token(token).ok()?;
            if next.is_accepting().ok()? {
                bytes.push(byte);
                return Some(bytes);
            }
            if best.as_ref().is_some_and(|best| best.cost == Cost::default()) {
                continue;
            }
            let there = fingerprint(next.compute_mask().ok()?.as_slice());
            let laps = visits.get(&there).map_or(0, |visits| visits / FREE_VISITS);
            let cost = Cost { stays_in_place: there == here, laps };
            if best.as_ref().is_none_or(|best| cost < best.cost) {
                best = Some(Step { cost, byte, matcher: next });
            }
        }
        let step = best?;
        bytes.push(step.byte);
        matcher = step.matcher;
    }
    Some(bytes)
}

fn fingerprint(mask: &[u32]) -> u64 {
    let mut hasher = DefaultHasher::new();
    mask.hash(&mut hasher);
    hasher.finish()
}

/// All bytes: first the `preferred` ones, then printable ones, then the rest.
fn every_byte(preferred: &[u8]) -> impl Iterator<Item = u8> {
    let others = (b' '..=u8::MAX).chain(0..b' ').filter(|byte| !preferred.contains(byte));
    preferred.iter().copied().chain(others)
}
