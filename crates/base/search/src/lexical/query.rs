//! The terms of a request.

use std::collections::HashMap;

use crate::text::{Analyzer, Shape, Term};

/// People say what they want before or after what they paste, so a long request loses its middle.
const END_BYTES: usize = 8192;
const END_TERMS: usize = 128;
/// What a part of a compound word counts for, since the `Git` of `GitHub` may mean nothing.
const PART_WEIGHT: f32 = 0.5;

/// Lists each term of `request` once, however often it is said.
pub(super) fn terms(request: &str) -> Vec<Term> {
    let (start, rest) = request.split_at(request.floor_char_boundary(END_BYTES));
    let end = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(END_BYTES))..];
    let mut terms = Vec::<Term>::new();
    let mut places = HashMap::new();
    Analyzer::default().terms(&[start, end].concat(), |mut term, shape| {
        term.specificity *= if shape == Shape::Part { PART_WEIGHT } else { 1.0 };
        let place = *places.entry(term.id).or_insert(terms.len());
        match terms.get_mut(place) {
            Some(known) => known.specificity = known.specificity.max(term.specificity),
            None => terms.push(term),
        }
    });
    if terms.len() > 2 * END_TERMS {
        terms.drain(END_TERMS..terms.len() - END_TERMS);
    }
    terms
}
