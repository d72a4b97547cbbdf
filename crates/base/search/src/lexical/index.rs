//! Scores every item against a request's terms.

use std::sync::Arc;

use super::bodies::{Bodies, keys};
use super::query;
use super::segment::{Posting, Record, Segment};
use crate::text::{EVERYDAY, Term};
use crate::{Evidence, Item, Match, fusion};

/// BM25's `k1`, for a name and description and for a body.
const HEAD_SATURATION: f32 = 1.2;
const BODY_SATURATION: f32 = 2.0;
/// BM25's `b`.
const LENGTH_EFFECT: f32 = 0.6;
/// A term in the name counts as this many in the description.
const NAME: f32 = 3.0;
/// Rarity is reckoned as if the catalog had this many more items, all about something else.
/// Otherwise a word that two skills out of three share would count for nothing.
const UNSEEN_ITEMS: f32 = 20.0;

/// A snapshot of one list of items. Every method must be given that same list.
pub struct Index {
    bodies: Bodies,
    /// Each segment, with the item that each of its records stands for.
    parts: Vec<(Arc<Segment>, Vec<Option<u32>>)>,
    records: Vec<Record>,
    unread: usize,
    mean_head: f32,
    mean_body: f32,
}

impl Index {
    /// Reads no body: items that `bodies` lacks match by name and description.
    pub fn new(bodies: Bodies, items: &[impl Item]) -> Self {
        let placement = bodies.place(&keys(items));
        let mut parts: Vec<_> = bodies.segments.iter().cloned().zip(placement.items).collect();
        parts.extend(bodies.heads(items, &placement.missing));
        parts.retain(|(_, items)| items.iter().any(Option::is_some));
        let blank = Record { key: 0, name_weight: 0, head_length: 0, body_length: 0 };
        let mut records = vec![blank; items.len()];
        for (record, item) in parts.iter().flat_map(|(part, items)| part.records.iter().zip(items))
        {
            if let Some(item) = item {
                records[*item as usize] = *record;
            }
        }
        let mean = |length: fn(&Record) -> u16| {
            let lengths = records.iter().map(length).filter(|length| *length > 0);
            let (sum, count) = lengths.fold((0.0, 0.0), |it, n| (it.0 + f32::from(n), it.1 + 1.0));
            if count > 0.0 { sum / count } else { 1.0 }
        };
        let mean_head = mean(|it| it.head_length);
        let mean_body = mean(|it| it.body_length);
        Self { bodies, parts, records, unread: placement.missing.len(), mean_head, mean_body }
    }

    /// Reads whichever bodies `bodies` lacks.
    pub fn complete(mut bodies: Bodies, items: &[impl Item]) -> Self {
        bodies.update(items);
        Self::new(bodies, items)
    }

    /// What the next index can start from.
    pub fn bodies(&self) -> Bodies {
        self.bodies.clone()
    }

    /// Turns false if a search meets damage in the cache.
    pub fn is_complete(&self) -> bool {
        self.unread == 0 && !self.is_damaged()
    }

    /// The best `limit` matches, best first. `similarities` is from [`crate::Meanings::compare`].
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
            return Self::new(self.bodies().in_memory(), items).search(
                items,
                request,
                similarities,
                limit,
            );
        }
        fusion::best(items, evidence, weight, similarities, limit)
    }

    fn is_damaged(&self) -> bool {
        self.parts.iter().any(|(segment, _)| segment.is_damaged())
    }

    /// Each item's evidence, and the specificity of all the terms together.
    fn gather(&self, terms: &[Term]) -> (Vec<Evidence>, f32) {
        let mut all = vec![Evidence::default(); self.records.len()];
        let size = self.records.len() as f32 + UNSEEN_ITEMS;
        // From 1, for a term that one item has, down to nearly 0.
        let rarity = |holders: usize| (size / holders.max(1) as f32).ln() / size.ln();
        let mut postings: Vec<(usize, Posting)> = Vec::new();
        for term in terms {
            postings.clear();
            for (segment, items) in &self.parts {
                segment.postings(term.id, |posting| {
                    let item = items.get(usize::from(posting.record)).copied().flatten();
                    postings.extend(item.map(|item| (item as usize, posting)));
                });
            }
            let heads = postings.iter().filter(|(_, it)| it.in_name || it.in_description > 0);
            let head_weight = term.specificity * rarity(heads.count());
            let body_weight = term.specificity * rarity(postings.len());
            for &(item, posting) in &postings {
                let record = &self.records[item];
                let evidence = &mut all[item];
                let described = density(posting.in_description, record.head_length, self.mean_head);
                let head = described + if posting.in_name { NAME } else { 0.0 };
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
