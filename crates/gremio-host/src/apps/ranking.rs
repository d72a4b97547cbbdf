//! Ranks tools against a query by the words of their names and descriptions.

use gremio_catalog::search::fold;

/// A word this long also matches the words that it starts, which stands in for stemming.
const SHORTEST_STEM: usize = 4;
const NAME_WEIGHT: f64 = 3.0;
/// A tool must score this share of the best one's score.
const CUTOFF: f64 = 0.4;
const STOP_WORDS: [&str; 12] =
    ["a", "an", "and", "de", "el", "for", "in", "la", "of", "the", "to", "with"];

/// The indexes of the `(name, description)` pairs that match, best first. Rare words count most.
pub(super) fn rank(tools: &[(&str, &str)], query: &str) -> Vec<usize> {
    let tools: Vec<_> = tools.iter().map(|(name, text)| (words(name), words(text))).collect();
    let mut scores = vec![0.0; tools.len()];
    for wanted in words(query) {
        let has = |words: &[String]| f64::from(words.iter().any(|word| alike(word, &wanted)));
        let weights: Vec<f64> =
            tools.iter().map(|(name, text)| NAME_WEIGHT * has(name) + has(text)).collect();
        let holders = weights.iter().filter(|weight| **weight > 0.0).count().max(1);
        let rarity = (1.0 + tools.len() as f64 / holders as f64).ln();
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
    }
    let least = CUTOFF * scores.iter().copied().fold(0.0, f64::max);
    let mut found: Vec<usize> = (0..tools.len()).filter(|index| scores[*index] > least).collect();
    found.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    found
}

fn alike(a: &str, b: &str) -> bool {
    a == b || (a.len().min(b.len()) >= SHORTEST_STEM && (a.starts_with(b) || b.starts_with(a)))
}

/// `camelCase` is two words.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in text.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let folded = fold(&spaced);
    let all = folded.split(|c: char| !c.is_alphanumeric());
    all.filter(|word| !word.is_empty() && !STOP_WORDS.contains(word)).map(String::from).collect()
}
