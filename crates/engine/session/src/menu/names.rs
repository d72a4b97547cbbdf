//! Ranks names against what has been typed so far, fast enough to do so at every key among 100,000.

use std::collections::BinaryHeap;

use gremio_catalog::search::fold;

/// A list of names without case or accents, kept in one allocation.
#[derive(Default)]
pub struct Names {
    text: String,
    all: Vec<Name>,
}

struct Name {
    start: u32,
    /// Where its last part starts, as a file's name does in its path.
    base: u32,
    end: u32,
    letters: u64,
}

/// How a name matches, and then how well. A lower rank is a better one.
pub type Rank = (u8, u32);

/// The worst way to match: the typed letters come in order, with others between them.
const SCATTERED: u8 = 4;

/// A bit for each kind of byte, so that most names are passed over without being read.
fn letters(text: &str) -> u64 {
    text.bytes().fold(0, |bits, byte| {
        bits | 1 << (if byte.is_ascii_lowercase() { byte - b'a' } else { 26 + byte % 38 })
    })
}

impl Names {
    /// Adds a name, whose index is the number of names before it.
    pub fn push(&mut self, name: &str) {
        let start = self.text.len();
        let name = if name.is_ascii() { name.to_ascii_lowercase() } else { fold(name) };
        let base = name.trim_end_matches('/').rfind(['/', ':']).map_or(0, |at| at + 1);
        let [start, base, end] = [0, base, name.len()].map(|offset| (start + offset) as u32);
        self.all.push(Name { start, base, end, letters: letters(&name) });
        self.text += &name;
    }

    /// The indexes of the best matches, best first. Of equals, the earlier wins.
    pub fn best(&self, typed: &str, limit: usize) -> Vec<(Rank, usize)> {
        let typed = fold(typed);
        let needed = letters(&typed);
        let mut best = BinaryHeap::<(Rank, usize)>::new();
        for (index, name) in
            self.all.iter().enumerate().filter(|(_, name)| name.letters & needed == needed)
        {
            let worst = best.peek().filter(|_| best.len() >= limit).map(|(rank, _)| *rank);
            if let Some(rank) = self.rank(name, &typed, worst.unwrap_or((u8::MAX, u32::MAX))) {
                best.push((rank, index));
                if best.len() > limit {
                    best.pop();
                }
            }
        }
        best.into_sorted_vec()
    }

    /// The name's rank, if that is better than `worst`.
    fn rank(&self, name: &Name, typed: &str, worst: Rank) -> Option<Rank> {
        let [whole, base] =
            [name.start, name.base].map(|from| &self.text[from as usize..name.end as usize]);
        let length = if typed.is_empty() { 0 } else { whole.len() as u32 };
        let tests: [&dyn Fn() -> bool; 4] = [
            &|| whole == typed || base == typed,
            &|| whole.starts_with(typed) || base.starts_with(typed),
            &|| base.contains(typed),
            &|| whole.contains(typed),
        ];
        for (way, test) in (0..).zip(tests) {
            if (way, length) >= worst {
                return None;
            }
            if test() {
                return Some((way, length));
            }
        }
        if (SCATTERED, length) >= worst {
            return None;
        }
        let rank = (SCATTERED, 4 * spread(whole.as_bytes(), typed.as_bytes())? + length);
        (rank < worst).then_some(rank)
    }
}

/// The length of the last stretch of `name` that holds `typed`'s letters in order.
fn spread(name: &[u8], typed: &[u8]) -> Option<u32> {
    let mut at = name.len();
    let mut end = None;
    for letter in typed.iter().rev() {
        at = name[..at].iter().rposition(|byte| byte == letter)?;
        end.get_or_insert(at);
    }
    Some((end? - at) as u32)
}

#[cfg(test)]
mod tests {
    use super::Names;

    /// The limit lets most names be passed over, which must not change who wins.
    #[test]
    fn the_best_few_are_the_first_of_all_that_hold_the_letters_in_order() {
        let mut random = fastrand::Rng::with_seed(6);
        let mut word = |longest| -> String {
            (0..random.usize(..longest))
                .filter_map(|_| random.choice(['a', 'b', 'C', 'é', '/', '1']))
                .collect()
        };
        let all: Vec<String> = (0..300).map(|_| word(12)).collect();
        let mut names = Names::default();
        for name in &all {
            names.push(name);
        }
        for typed in (0..200).map(|_| word(5)) {
            let holds = |name: &&String| {
                let name = super::fold(name);
                let mut letters = name.chars();
                super::fold(&typed).chars().all(|wanted| letters.any(|letter| letter == wanted))
            };
            let every = names.best(&typed, usize::MAX);
            assert_eq!(every.len(), all.iter().filter(holds).count(), "{typed}");
            assert_eq!(names.best(&typed, 7), every[..every.len().min(7)], "{typed}");
        }
    }
}
