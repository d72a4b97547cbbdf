//! Vectors and their cache, with an embedder that knows three subjects.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use gremio_search::{EmbedError, Embedder, Index, IndexCache, Strength, VectorCache};

const ITEMS: [(&str, &str); 3] = [("a", "Dogs"), ("b", "Cats"), ("c", "Birds")];

struct Animals(&'static str);

impl Embedder for Animals {
    fn id(&self) -> &str {
        self.0
    }

    fn dimensions(&self) -> usize {
        3
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let subjects = [["Dog", "perro"], ["Cat", "gato"], ["Bird", "ave"]];
        let has = |text: &str, words: [&str; 2]| words.iter().any(|word| text.contains(word));
        Ok(texts
            .iter()
            .map(|text| subjects.map(|subject| f32::from(has(text, subject))).into())
            .collect())
    }
}

fn open(folder: &Path) -> VectorCache {
    VectorCache::open(Arc::new(Animals("one")), Some(folder))
}

fn best(vectors: &mut VectorCache, items: &[(&str, &str)], request: &str) -> (usize, Strength) {
    let similarities = vectors.item_vectors(items).compare(request).unwrap();
    let index = Index::new(IndexCache::default(), items);
    let found = index.search(items, request, Some(&similarities), 1)[0];
    (found.item, found.strength)
}

#[test]
fn meaning_finds_what_words_cannot() {
    let mut vectors = VectorCache::open(Arc::new(Animals("one")), None);
    vectors.update(&ITEMS, |_, _| {}).unwrap();
    let (item, strength) = best(&mut vectors, &ITEMS, "pasea al perro");
    assert!(item == 0 && strength >= Strength::Strong);
    assert_eq!(best(&mut vectors, &ITEMS, &("ñam ".repeat(5000) + "el gato")).0, 1);
}

#[test]
fn each_text_is_encoded_once_for_each_model() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(open(folder.path()).update(&ITEMS, |_, _| {}).unwrap(), 3);
    let edited = [ITEMS[2], ("b", "Cats and kittens"), ITEMS[0]];
    assert_eq!(open(folder.path()).update(&edited, |_, _| {}).unwrap(), 1);
    let mut other = VectorCache::open(Arc::new(Animals("two")), Some(folder.path()));
    assert_eq!(other.update(&ITEMS, |_, _| {}).unwrap(), 3);
}

#[test]
fn an_item_with_no_vector_yet_still_matches_by_its_words() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path()).update(&ITEMS, |_, _| {}).unwrap();
    let items = [ITEMS[0], ("aquarium", "Aquarium filters")];
    let (item, strength) = best(&mut open(folder.path()), &items, "an aquarium filter");
    assert!(item == 1 && strength >= Strength::Strong);
}

#[test]
fn damage_costs_only_the_records_that_it_touches() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path()).update(&ITEMS, |_, _| {}).unwrap();
    let file = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&file).unwrap();
    bytes[17] ^= 0x40;
    fs::write(&file, &bytes[..bytes.len() - 5]).unwrap();
    assert_eq!(open(folder.path()).update(&ITEMS, |_, _| {}).unwrap(), 2);
    assert_eq!(open(folder.path()).update(&ITEMS, |_, _| {}).unwrap(), 0);
    assert_eq!(best(&mut open(folder.path()), &ITEMS, "el ave").0, 2);
}

#[test]
fn vectors_that_cannot_be_saved_still_serve() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut vectors = open(&file.path().join("below"));
    vectors.update(&ITEMS, |_, _| {}).unwrap();
    assert!(vectors.take_unsaved().unwrap().to_string().contains("XDG_CACHE_HOME"));
    assert_eq!(best(&mut vectors, &ITEMS, "el gato").0, 1);
}
