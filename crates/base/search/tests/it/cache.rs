//! Whatever happens to the folder, the answers are those of an index built in memory.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use gremio_search::{Index, IndexCache};

use crate::note::{Note, reads};

fn words(random: &mut Rng, most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| format!("w{} ", random.usize(..60))).collect()
}

fn note(random: &mut Rng) -> Note {
    let mut note = Note::new(&words(random, 2), &words(random, 8), &words(random, 30));
    note.stamp = random.u64(..);
    note
}

fn notes(random: &mut Rng, count: usize) -> Vec<Note> {
    (0..count).map(|_| note(random)).collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[track_caller]
fn assert_as_in_memory(index: &Index, notes: &[Note], random: &mut Rng) {
    let fresh = Index::complete(IndexCache::default(), notes);
    let query = words(random, 12);
    assert_eq!(index.search(notes, &query, None, 50), fresh.search(notes, &query, None, 50));
    reads(notes);
}

#[test]
fn after_random_edits_only_changed_bodies_are_read_and_nothing_differs() {
    for seed in 0..12 {
        let folder = tempfile::tempdir().unwrap();
        let random = &mut Rng::with_seed(seed);
        let mut notes = notes(random, [3, 40, 1200][seed as usize % 3]);
        IndexCache::open(folder.path()).update(&notes);
        assert_eq!(reads(&notes), notes.len());
        for _ in 0..16 {
            let at = random.usize(..notes.len());
            let edit = random.usize(..4);
            match edit {
                0 => notes.insert(at, note(random)),
                1 => notes[at] = note(random),
                2 => notes.truncate(notes.len() - at / 4),
                _ => random.shuffle(&mut notes),
            }
            IndexCache::open(folder.path()).update(&notes);
            let index = Index::new(IndexCache::open(folder.path()), &notes);
            assert!(index.is_complete() && files(folder.path()).len() <= 8, "seed {seed}");
            assert_eq!(reads(&notes), usize::from(edit < 2), "seed {seed}");
            assert_as_in_memory(&index, &notes, random);
        }
    }
}

#[test]
fn a_damaged_cache_is_noticed_and_made_again() {
    let every_word: String = (0..60).map(|number| format!("w{number} ")).collect();
    for seed in 0..150 {
        let folder = tempfile::tempdir().unwrap();
        let random = &mut Rng::with_seed(seed);
        let notes = notes(random, 30);
        IndexCache::open(folder.path()).update(&notes);
        let file = random.choice(files(folder.path())).unwrap();
        let mut bytes = fs::read(&file).unwrap();
        let at = random.usize(..if seed % 4 == 0 { 16 } else { bytes.len() });
        match seed % 3 {
            0 => bytes.truncate(at),
            1 => bytes[at..].fill(0),
            _ => bytes[at] ^= 1 << random.u8(..8),
        }
        fs::write(&file, bytes).unwrap();
        let index = Index::new(IndexCache::open(folder.path()), &notes);
        assert_eq!(index.search(&notes, &every_word, None, 50).len(), 30, "seed {seed}");
        assert_as_in_memory(&Index::complete(index.cache(), &notes), &notes, random);
        assert!(Index::new(IndexCache::open(folder.path()), &notes).is_complete(), "seed {seed}");
    }
}

#[test]
fn a_cold_index_reads_no_body_and_matches_descriptions() {
    let notes = [Note::new("billing", "Invoices", "Rounding"), Note::new("mail", "Letters", "")];
    let index = Index::new(IndexCache::default(), &notes);
    assert_eq!((index.is_complete(), reads(&notes)), (false, 0));
    assert_eq!(index.search(&notes, "an invoice", None, 5)[0].item, 0);
    assert_eq!(index.search(&notes, "rounding", None, 5), []);
    let index = Index::complete(index.cache(), &notes);
    assert_eq!(index.search(&notes, "rounding", None, 5)[0].item, 0);
}

#[test]
fn work_that_is_cut_short_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let random = &mut Rng::with_seed(1);
    let mut notes = notes(random, 600);
    notes[500].is_fatal = true;
    assert!(std::panic::catch_unwind(|| IndexCache::open(folder.path()).update(&notes)).is_err());
    notes[500].is_fatal = false;
    reads(&notes);
    let index = Index::complete(IndexCache::open(folder.path()), &notes);
    assert!(reads(&notes) <= 100 + 128);
    assert_as_in_memory(&index, &notes, random);
}

#[test]
fn writers_at_once_each_end_with_a_whole_index() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for seed in [1, 1, 1, 2] {
            let folder = folder.path();
            scope.spawn(move || {
                let random = &mut Rng::with_seed(seed);
                let notes = notes(random, 1500);
                let index = Index::complete(IndexCache::open(folder), &notes);
                assert!(index.is_complete());
                assert_as_in_memory(&index, &notes, random);
            });
        }
    });
}

#[test]
fn a_folder_that_cannot_be_written_is_only_slower() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let random = &mut Rng::with_seed(1);
    let notes = notes(random, 900);
    let index = Index::complete(IndexCache::open(&file.path().join("below")), &notes);
    assert!(index.is_complete());
    assert_as_in_memory(&index, &notes, random);
}

#[test]
fn identical_items_are_each_found() {
    let items = [("twin", "Same"), ("twin", "Same")];
    assert_eq!(
        Index::complete(IndexCache::default(), &items).search(&items, "twin", None, 5).len(),
        2
    );
}
