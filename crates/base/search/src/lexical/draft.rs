//! A segment in the making, from items' text or from other segments.

use std::collections::HashMap;

use super::segment::{Posting, Record, Segment};
use crate::Item;
use crate::text::{Analyzer, Shape};

/// A text says what it is about long before these.
const DESCRIPTION_BYTES: usize = 2048;
const BODY_BYTES: usize = 32 * 1024;

/// Holds at most `MOST_ITEMS` items.
#[derive(Default)]
pub(super) struct Draft {
    records: Vec<Record>,
    terms: HashMap<u64, Vec<[u8; 4]>>,
}

impl Draft {
    pub fn add(&mut self, analyzer: &mut Analyzer, key: u64, item: &impl Item, body: &str) {
        let mut record = Record { key, name_weight: 0, head_length: 0, body_length: 0 };
        analyzer.terms(start(item.name(), 256), |term, shape| {
            let posting = self.count(term.id, |it| it.in_name = true);
            if shape != Shape::Compound && !posting.in_name {
                record.name_weight += (100.0 * term.specificity) as u16;
            }
        });
        analyzer.terms(start(&item.description(), DESCRIPTION_BYTES), |term, _| {
            self.count(term.id, |it| it.in_description = (it.in_description + 1).min(127));
            record.head_length += 1;
        });
        analyzer.terms(start(body, BODY_BYTES), |term, _| {
            self.count(term.id, |it| it.in_body = it.in_body.saturating_add(1));
            record.body_length += 1;
        });
        self.records.push(record);
    }

    /// Changes the term's posting for the item being added, and returns it as it was.
    fn count(&mut self, term: u64, change: impl Fn(&mut Posting)) -> Posting {
        let record = self.records.len() as u16;
        let postings = self.terms.entry(term).or_default();
        let last = postings.pop_if(|last| Posting::from_bytes(last).record == record);
        let before =
            last.map_or(Posting { record, ..Posting::default() }, |it| Posting::from_bytes(&it));
        let mut after = before;
        change(&mut after);
        postings.push(after.to_bytes());
        before
    }

    /// Takes over those of the segment's records that have an item in `items`.
    pub fn copy(&mut self, segment: &Segment, items: &[Option<u32>]) {
        let mut keep = |record: &Record| {
            self.records.push(*record);
            (self.records.len() - 1) as u16
        };
        let records = segment.records.iter().zip(items);
        let moved: Vec<_> = records.map(|(record, item)| item.map(|_| keep(record))).collect();
        segment.each_term(|term, postings| {
            let kept = postings.iter().map(Posting::from_bytes).filter_map(|posting| {
                let record = (*moved.get(usize::from(posting.record))?)?;
                Some(Posting { record, ..posting }.to_bytes())
            });
            self.terms.entry(term).or_default().extend(kept);
        });
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn finish(self) -> Segment {
        let mut terms: Vec<_> = self.terms.into_iter().filter(|term| !term.1.is_empty()).collect();
        terms.sort_unstable_by_key(|(id, _)| *id);
        Segment::new(self.records, &terms)
    }
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
