//! Finishes a bound answer without the model, once the model has used up its tokens.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use llguidance::Matcher;
use llguidance::derivre::Regex;
use llguidance::toktrie::TokTrie;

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

/// llguidance cannot give the shortest way to the end of a schema, so this walks there, closing
/// whatever may be closed. States cannot be compared; the tokens that one allows stand in for it.
pub(super) fn of_json(mut matcher: Matcher, trie: &TokTrie) -> Option<Vec<u8>> {
    let alphabet = every_byte(b"\"}],0");
    let alphabet: Vec<_> = alphabet.filter_map(|it| Some((it, trie.token_id(&[it])?))).collect();
    let mut bytes = Vec::new();
    let mut visits = HashMap::<u64, usize>::new();
    while !matcher.is_accepting().ok()? {
        if bytes.len() == MOST_BYTES {
            return None;
        }
        let allowed = matcher.compute_mask().ok()?;
        let here = fingerprint(allowed.as_slice());
        *visits.entry(here).or_default() += 1;
        let mut best: Option<((bool, usize), u8, Matcher)> = None;
        for &(byte, token) in alphabet.iter().filter(|(_, token)| allowed.is_allowed(*token)) {
            let mut next = matcher.clone();
            next.consume_token(token).ok()?;
            if next.is_accepting().ok()? {
                bytes.push(byte);
                return Some(bytes);
            }
            if best.as_ref().is_some_and(|(cost, ..)| *cost == (false, 0)) {
                continue;
            }
            let there = fingerprint(next.compute_mask().ok()?.as_slice());
            let cost = (there == here, visits.get(&there).map_or(0, |it| it / FREE_VISITS));
            if best.as_ref().is_none_or(|(least, ..)| cost < *least) {
                best = Some((cost, byte, next));
            }
        }
        let (_, byte, next) = best?;
        bytes.push(byte);
        matcher = next;
    }
    Some(bytes)
}

fn fingerprint(mask: &[u32]) -> u64 {
    let mut hasher = DefaultHasher::new();
    mask.hash(&mut hasher);
    hasher.finish()
}

/// `preferred`, then printable bytes, then the rest.
fn every_byte(preferred: &[u8]) -> impl Iterator<Item = u8> {
    let others = (b' '..=u8::MAX).chain(0..b' ').filter(|byte| !preferred.contains(byte));
    preferred.iter().copied().chain(others)
}
