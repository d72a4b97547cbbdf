//! Finishes a bound answer without the model, once the model has used up its tokens.
//!
//! llguidance cannot give the shortest way to the end of a grammar, so this walks there byte by
//! byte. Its states cannot be compared either; the set of tokens that one allows stands in for it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use llguidance::Matcher;
use llguidance::toktrie::TokTrie;

const MOST_BYTES: usize = 1024;

/// Bytes that tend to end a string, a list or a line are tried before all others.
const PREFERRED: &[u8] = b"\"}]\n,. 0";

/// A state is taken to be part of a cycle after this many visits. Fields of one type look alike.
const FREE_VISITS: usize = 4;

pub(super) fn find(mut matcher: Matcher, trie: &TokTrie) -> Option<Vec<u8>> {
    let others = (b' '..=u8::MAX).chain(0..b' ').filter(|byte| !PREFERRED.contains(byte));
    let alphabet = PREFERRED.iter().copied().chain(others);
    let alphabet: Vec<_> = alphabet.filter_map(|it| Some((it, trie.token_id(&[it])?))).collect();
    let (mut bytes, mut visits) = (Vec::new(), HashMap::<u64, usize>::new());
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
