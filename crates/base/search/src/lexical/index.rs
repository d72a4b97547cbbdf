//! Scores every item against a request's terms.

use super::cache::{IndexCache, PlacedSegment, keys};
use super::query;
use super::segment::{Posting, Record};
use crate::text::{EVERYDAY, Term};
use crate::{Evidence, Item, Match, fusion};

/// BM25's `k1`, for a name and description and for a body.
const HEAD_SATURATION: f32 = 1.2;
const BODY_SATURATION: f32 = 2.0;
/// BM25's `b`.
const LENGTH_EFFECT: f32 = 0.6;
/// A term in the name counts as this many in the description.
const NAME_WEIGHT: f32 = 3.0;
/// Rarity is reckoned as if the catalog had this many more items, all about something else.
/// Otherwise a word that two skills out of three share would count for nothing.
const UNSEEN_ITEMS: f32 = 20.0;

/// A snapshot of one list of items. Every method must be given that same list.
pub struct Index {
    cache: IndexCache,
    segments: Vec<PlacedSegment>,
    /// The record of each item, in the order of the list.
    records: Vec<Record>,
    /// How many items' bodies have not been read.
    unread: usize,
    /// The mean lengths of descriptions and of bodies, in terms.
    mean_head: f32,
    mean_body: f32,
}

impl Index {
    /// Makes an index without reading any body. Items that `cache` lacks match by name and
    /// description.
    pub fn new(cache: IndexCache, items: &[impl Item]) -> Self {
        let placement = cache.place(&keys(items));
        let unread = placement.missing.len();
        let mut segments = placement.segments;
        segments.extend(cache.heads(items, &placement.missing));
        segments.retain(|placed| placed.used_records() > 0);
        let mut records = vec![Record::default(); items.len()];
        for placed in &segments {
            for (record, item) in placed.segment.records.iter().zip(&placed.items) {
                if let Some(item) = item {
                    records[*item as usize] = *record;
                }
            }
        }
        let mean_head = mean_length(records.iter().map(|record| record.head_length));
        let mean_body = mean_length(records.iter().map(|record| record.body_length));
        tracing::debug!(items = items.len(), unread, segments = segments.len(), "opened an index");
        Self { cache, segments, records, unread, mean_head, mean_body }
    }

    /// Makes an index after reading whichever bodies `cache` lacks.
    pub fn complete(mut cache: IndexCache, items: &[impl Item]) -> Self {
        cache.update(items);
        Self::new(cache, items)
    }

    /// The cache that the next index can start from.
    pub fn cache(&self) -> IndexCache {
        self.cache.clone()
    }

    /// Whether every body is indexed. It turns false if a search meets damage in the cache.
    pub fn is_complete(&self) -> bool {
        self.unread == 0 && !self.is_damaged()
    }

    /// The best `limit` matches, best first. `similarities` is from
    /// [`crate::ItemVectors::compare`].
    pub fn search(
        &self,
        items: &[impl Item],
        request: &str,
        similarities: Option<&[Option<f32>]>,
        limit: usize,
    ) -> Vec<Match> {
        let terms = query::terms(request);
        let (evidence, weight) = self.gather(&terms);
        if self.is_damaged() {
            // The new index leaves the damaged segment out and reads no other file, so this ends.
            let repaired = Self::new(self.cache().in_memory(), items);
            return repaired.search(items, request, similarities, limit);
        }
        fusion::best(items, evidence, weight, similarities, limit)
    }

    fn is_damaged(&self) -> bool {
        self.segments.iter().any(|placed| placed.segment.is_damaged())
    }

    /// Each item's evidence, and the specificity of all the terms together.
    fn gather(&self, terms: &[Term]) -> (Vec<Evidence>, f32) {
        let mut all = vec![Evidence::default(); self.records.len()];
        let size = self.records.len() as f32 + UNSEEN_ITEMS;
        // Rarity runs from 1, for a term that one item has, down to nearly 0.
        let rarity = |holders: usize| (size / holders.max(1) as f32).ln() / size.ln();
        let mut postings: Vec<(usize, Posting)> = Vec::new();
        for term in terms {
            postings.clear();
            for PlacedSegment { segment, items } in &self.segments {
                segment.postings(term.id, |posting| {
                    let item = items.get(usize::from(posting.record)).copied().flatten();
                    postings.extend(item.map(|item| (item as usize, posting)));
                });
            }
            let heads = postings
                .iter()
                .filter(|(_, posting)| posting.in_name || posting.in_description > 0);
            let head_weight = term.specificity * rarity(heads.count());
            let body_weight = term.specificity * rarity(postings.len());
            for &(item, posting) in &postings {
                let record = &self.records[item];
                let evidence = &mut all[item];
                let described = density(posting.in_description, record.head_length, self.mean_head);
                let head = described + if posting.in_name { NAME_WEIGHT } else { 0.0 };
                let body = density(posting.in_body, record.body_length, self.mean_body);
                evidence.head += head_weight * head / (head + HEAD_SATURATION);
                evidence.body += body_weight * body / (body + BODY_SATURATION);
                if posting.in_name {
                    let name = f32::from(record.name_weight.max(1)) / 100.0;
                    evidence.name = (evidence.name + term.specificity / name).min(1.0);
                }
                if head > 0.0 && term.specificity > EVERYDAY {
                    evidence.covered += term.specificity;
                }
            }
        }
        (all, terms.iter().map(|term| term.specificity).sum())
    }
}

/// A count, as it would be in a text of the usual length.
fn density(count: u8, length: u16, mean: f32) -> f32 {
    f32::from(count) / (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * f32::from(length) / mean)
}

/// The mean of the lengths that are not 0, or 1 if all are.
fn mean_length(lengths: impl Iterator<Item = u16>) -> f32 {
    let mut sum = 0.0;
    let mut count = 0.0;
    for length in lengths.filter(|length| *length > 0) {
        sum += f32::from(length);
        count += 1.0;
    }
    if count > 0.0 { sum / count } else { 1.0 }
}
