//! One stem for a word that may be Spanish or English.
//!
//! A word's language is unknown, and requests mix both. So both stemmers run, one after the other,
//! which also brings many cognates together: `migraciones` and `migration` are both `migr`.

use rust_stemmers::{Algorithm, Stemmer};

/// Endings that only one of the stemmers takes off, in the order in which they come off.
const LEFTOVERS: [&str; 3] = ["at", "iz", "i"];
const SHORTEST: usize = 4;

/// The stem of a `word` that is in lower case and has no accents.
pub(super) fn stem(word: &str) -> String {
    if word.len() < SHORTEST || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return word.into();
    }
    // The Spanish stemmer knows `ación` only with its accent, and the English one knows `ation`.
    let root = word.strip_suffix("cion").or(word.strip_suffix("ciones"));
    let root = root.filter(|root| root.ends_with(['a', 'u', 'c']));
    let word = root.map_or_else(|| word.into(), |root| format!("{root}tion"));
    // The English stemmer would take the `s` for a plural.
    let is_spanish_verb = ["amos", "emos", "imos"].iter().any(|ending| word.ends_with(ending));
    let english = if is_spanish_verb {
        word.as_str().into()
    } else {
        Stemmer::create(Algorithm::English).stem(&word)
    };
    let mut spanish = Stemmer::create(Algorithm::Spanish).stem(&english);
    // `valid` and `upload` are not plural imperatives.
    if matches!(english.strip_prefix(&*spanish), Some("ad" | "ed" | "id")) {
        spanish = english.clone();
    }
    let mut stem = &*spanish;
    for ending in LEFTOVERS {
        if let Some(shorter) = stem.strip_suffix(ending)
            && shorter.len() >= SHORTEST
        {
            stem = shorter;
        }
    }
    stem.into()
}
