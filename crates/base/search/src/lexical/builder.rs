//! A segment in the making, from items' text or from other segments.

use std::collections::HashMap;

use super::segment::{Posting, Record, Segment};
use crate::Item;
use crate::text::{Analyzer, Shape};

// Only the start of each text is indexed, since it says what it is about long before these limits.
const NAME_BYTES: usize = 256;
const DESCRIPTION_BYTES: usize = 2048;
const BODY_BYTES: usize = 32 * 1024;

/// Builds a segment of at most `MOST_ITEMS` items.
#[derive(Default)]
pub(super) struct SegmentBuilder {
    records: Vec<Record>,
    /// Each term's postings, as [`Posting::to_bytes`] gives them.
    terms: HashMap<u64, Vec<[u8; 4]>>,
}

impl SegmentBuilder {
    pub fn add(&mut self, analyzer: &mut Analyzer, key: u64, item: &impl Item, body: &str) {
        let mut record = Record { key, ..Record::default() };
        analyzer.terms(start(item.name(), NAME_BYTES), |term, shape| {
            let posting = self.count(term.id, |posting| posting.in_name = true);
            if shape != Shape::Compound && !posting.in_name {
                record.name_weight += (100.0 * term.specificity) as u16;
            }
        });
        analyzer.terms(start(&item.description(), DESCRIPTION_BYTES), |term, _| {
            self.count(term.id, |posting| {
                posting.in_description = (posting.in_description + 1).min(127)
            });
            record.head_length += 1;
        });
        analyzer.terms(start(body, BODY_BYTES), |term, _| {
            self.count(term.id, |posting| posting.in_body = posting.in_body.saturating_add(1));
            record.body_length += 1;
        });
        self.records.push(record);
    }

    /// Changes the term's posting for the item being added, and returns it as it was.
    fn count(&mut self, term: u64, change: impl Fn(&mut Posting)) -> Posting {
        let record = self.records.len() as u16;
        let postings = self.terms.entry(term).or_default();
        let last = postings.pop_if(|last| Posting::from_bytes(last).record == record);
        let before = last
            .map_or(Posting { record, ..Posting::default() }, |bytes| Posting::from_bytes(&bytes));
        let mut after = before;
        change(&mut after);
        postings.push(after.to_bytes());
        before
    }

    /// Takes over those of the segment's records that have an item in `items`.
    pub fn copy(&mut self, segment: &Segment, items: &[Option<u32>]) {
        // This holds the new number of each of the segment's records that is kept.
        let mut moved = Vec::new();
        for (record, item) in segment.records.iter().zip(items) {
            if item.is_some() {
                moved.push(Some(self.records.len() as u16));
                self.records.push(*record);
            } else {
                moved.push(None);
            }
        }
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
        let mut terms: Vec<_> =
            self.terms.into_iter().filter(|(_, postings)| !postings.is_empty()).collect();
        terms.sort_unstable_by_key(|(id, _)| *id);
        Segment::new(self.records, &terms)
    }
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
