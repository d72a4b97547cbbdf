//! Compares a request with the vectors of one list of items.

use std::sync::Arc;

use super::vectors::Vector;
use super::{Embedder, VectorError};

/// Sentence encoders are trained on about this much text, and blur or cut what is longer.
const PASSAGE_BYTES: usize = 400;
/// How many passages are taken from each end of a long request.
const END_PASSAGES: usize = 2;

/// The vectors of one list of items.
pub struct ItemVectors {
    embedder: Arc<dyn Embedder>,
    /// An item that has not been encoded yet has `None`.
    vectors: Vec<Option<ItemVector>>,
}

struct ItemVector {
    values: Vector,
    norm: f32,
}

impl ItemVector {
    fn new(values: Vector) -> Self {
        let squares: i32 = values.iter().map(|&value| i32::from(value).pow(2)).sum();
        Self { values, norm: (squares.max(1) as f32).sqrt() }
    }
}

impl ItemVectors {
    pub(super) fn new(
        embedder: Arc<dyn Embedder>,
        vectors: impl Iterator<Item = Option<Vector>>,
    ) -> Self {
        Self { embedder, vectors: vectors.map(|vector| vector.map(ItemVector::new)).collect() }
    }

    /// Whether every item has a vector.
    pub fn is_complete(&self) -> bool {
        self.vectors.iter().all(Option::is_some)
    }

    /// The request's cosine with each item that has a vector. For a long request, that is halfway
    /// between the cosines of its nearest passage and of the whole.
    pub fn compare(&self, request: &str) -> Result<Vec<Option<f32>>, VectorError> {
        let mut passages = embed(&*self.embedder, &passages(request))?;
        for vector in &mut passages {
            normalize(vector);
        }
        let sum = |at: usize| passages.iter().map(|vector| vector[at]).sum::<f32>();
        let whole = (0..self.embedder.dimensions()).map(|at| sum(at).powi(2)).sum::<f32>().sqrt();
        let compare = |item: &ItemVector| {
            let mut sum = 0.0;
            let mut nearest = -1.0;
            for passage in &passages {
                let cosine = dot(passage, &item.values) / item.norm;
                sum += cosine;
                nearest = cosine.max(nearest);
            }
            (sum / whole.max(f32::EPSILON) + nearest) / 2.0
        };
        Ok(self.vectors.iter().map(|vector| vector.as_ref().map(compare)).collect())
    }
}

/// Encodes `texts`, and checks that the embedder gave what its trait promises.
pub(super) fn embed(embedder: &dyn Embedder, texts: &[&str]) -> Result<Vec<Vec<f32>>, VectorError> {
    let vectors = embedder.embed(texts).map_err(VectorError::Model)?;
    let is_sound = |vector: &Vec<f32>| {
        vector.len() == embedder.dimensions() && vector.iter().all(|value| value.is_finite())
    };
    if vectors.len() != texts.len() || !vectors.iter().all(is_sound) {
        return Err(VectorError::Malformed { model: embedder.id().into() });
    }
    Ok(vectors)
}

/// Cuts a request into passages: between paragraphs where it can, then between sentences, then
/// between words.
fn passages(request: &str) -> Vec<&str> {
    let mut rest = request.trim();
    let mut passages = Vec::new();
    while rest.len() > PASSAGE_BYTES {
        let most = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
        let cut = |mark: &str| most.rfind(mark).filter(|at| *at > PASSAGE_BYTES / 4);
        let end = ["\n\n", ". ", "\n", " "].into_iter().find_map(cut);
        let (passage, after) = rest.split_at(end.map_or(most.len(), |at| at + 1));
        passages.push(passage);
        rest = after.trim_start();
    }
    if !rest.is_empty() {
        passages.push(rest);
    }
    if passages.len() > 2 * END_PASSAGES {
        passages.drain(END_PASSAGES..passages.len() - END_PASSAGES);
    }
    passages
}

fn normalize(vector: &mut [f32]) {
    let norm = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    for value in vector.iter_mut() {
        *value /= norm;
    }
}

/// The dot product. It keeps separate sums, since the compiler may not reorder additions to
/// vectorise a single one.
fn dot(passage: &[f32], vector: &[i8]) -> f32 {
    let mut sums = [0.0; 16];
    for (left, right) in passage.chunks(16).zip(vector.chunks(16)) {
        for ((sum, left), right) in sums.iter_mut().zip(left).zip(right) {
            *sum += left * f32::from(*right);
        }
    }
    sums.iter().sum()
}
