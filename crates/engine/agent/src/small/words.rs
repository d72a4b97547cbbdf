//! The words in requests and in files' names, and how a name is spelt.

use gremio_search::{Analyzer, Shape};

/// Spanish names for kinds of file, where the stemmers do not lead to the English ones.
const KINDS: [(&str, &str); 10] = [
    ("comando", "command"),
    ("entidad", "entity"),
    ("esquema", "schema"),
    ("excepcion", "exception"),
    ("pagina", "page"),
    ("plantilla", "template"),
    ("prueba", "test"),
    ("ruta", "route"),
    ("tarea", "task"),
    ("vista", "view"),
];

/// A word that says something. Two are the same word if their stems are.
#[derive(Clone, Debug)]
pub(super) struct Word {
    /// The word in lower case and without accents.
    pub text: String,
    stem: u64,
    /// Whether it turns up in requests whatever their subject, as `file` and `new` do.
    pub is_everyday: bool,
}

impl PartialEq for Word {
    fn eq(&self, other: &Self) -> bool {
        self.stem == other.stem
    }
}

#[derive(Default)]
pub(super) struct Splitter {
    analyzer: Analyzer,
}

impl Splitter {
    /// `OrderItem`, `order_item` and `the order item` all give two words.
    pub fn words(&mut self, text: &str) -> Vec<Word> {
        let mut words = Vec::new();
        for (text, shape) in gremio_search::words(text) {
            if shape == Shape::Compound {
                continue;
            }
            let is_kind = |kind: &str| matches!(text.strip_prefix(kind), Some("" | "s" | "es"));
            let english = KINDS.iter().find(|(spanish, _)| is_kind(spanish));
            self.analyzer.terms(english.map_or(&text, |(_, english)| english), |term, _| {
                let is_everyday = term.specificity < 1.0;
                words.push(Word { text: text.clone(), stem: term.id, is_everyday });
            });
        }
        words
    }
}

/// Spells `words` as `model` is spelt: `OrderItem`, `orderItem`, `order_item` or `order-item`. A
/// model of one lower-case word shows no separator, so it gets `separator`.
pub(super) fn spell_like(words: &[Word], model: &str, separator: &str) -> String {
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    if !model.contains(char::is_uppercase) {
        let used = ["_", "-"].into_iter().find(|mark| model.contains(mark));
        return texts.join(used.unwrap_or(separator));
    }
    let mut name = String::new();
    for text in texts {
        let mut letters = text.chars();
        if !name.is_empty() || model.starts_with(char::is_uppercase) {
            name.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        }
        name.extend(letters);
    }
    name
}
