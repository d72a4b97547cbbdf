//! One layer's KV cache, and attention over it. Keys and values are kept as `bf16`, the type that
//! these models were trained in, which halves both their memory and the time to read them.

use std::array::from_fn;

use half::bf16;
use rayon::prelude::*;

use super::Dimensions;
use super::math::{LANES, softmax, vectorised};

/// The cache grows by this many positions, so a short thread never pays for the whole window.
const PAGE: usize = 64;

/// This many queries share each key and value that is loaded.
const QUERIES: usize = 4;

type Lanes = [bf16; LANES];

/// The keys and values of [`PAGE`] positions, laid out so that both products of attention are the
/// same loop.
struct Page {
    /// For each `LANES` positions, one entry for each feature.
    keys: Vec<Lanes>,
    /// For each `LANES` features, one entry for each position.
    values: Vec<Lanes>,
}

pub(super) struct KvCache {
    /// The pages of each key head.
    heads: Vec<Vec<Page>>,
    head_size: usize,
    queries_per_head: usize,
}

struct Query<'a> {
    features: &'a [f32],
    /// How many positions it may see.
    reach: usize,
    result: &'a mut [f32],
}

impl KvCache {
    pub fn new(dimensions: &Dimensions) -> Self {
        Self {
            heads: (0..dimensions.kv_heads).map(|_| Vec::new()).collect(),
            head_size: dimensions.head_size,
            queries_per_head: dimensions.heads / dimensions.kv_heads,
        }
    }

    /// Overwrites the positions from `start`. Both lists are `tokens × key heads × head size`.
    pub fn write(&mut self, start: usize, keys: &[f32], values: &[f32]) {
        let size = self.head_size;
        let head_count = self.heads.len();
        let rows = keys.chunks_exact(size).zip(values.chunks_exact(size));
        for (index, (key, value)) in rows.enumerate() {
            let position = start + index / head_count;
            let pages = &mut self.heads[index % head_count];
            if pages.len() == position / PAGE {
                pages.push(Page {
                    keys: vec![[bf16::ZERO; LANES]; PAGE / LANES * size],
                    values: vec![[bf16::ZERO; LANES]; size.div_ceil(LANES) * PAGE],
                });
            }
            let page = &mut pages[position / PAGE];
            let slot = position % PAGE;
            for feature in 0..size {
                page.keys[slot / LANES * size + feature][slot % LANES] =
                    bf16::from_f32(key[feature]);
                page.values[feature / LANES * PAGE + slot][feature % LANES] =
                    bf16::from_f32(value[feature]);
            }
        }
    }

    /// Attends from the positions that begin at `start`, which have been written. `queries` and the
    /// result are `tokens × heads × head size`.
    pub fn attend(&self, start: usize, queries: &[f32]) -> Vec<f32> {
        let query_heads = self.heads.len() * self.queries_per_head;
        let mut results = vec![0.0; queries.len()];
        let mut by_head: Vec<Vec<Query>> = self.heads.iter().map(|_| Vec::new()).collect();
        let rows = queries.chunks_exact(self.head_size).zip(results.chunks_mut(self.head_size));
        for (index, (features, result)) in rows.enumerate() {
            let reach = start + index / query_heads + 1;
            let head = index % query_heads / self.queries_per_head;
            by_head[head].push(Query { features, reach, result });
        }
        by_head.into_par_iter().zip(&self.heads).for_each(|(mut queries, pages)| {
            queries.par_chunks_mut(QUERIES).for_each(|queries| {
                vectorised(
                    #[inline(always)]
                    || attend(queries, pages),
                );
            });
        });
        results
    }
}

/// Takes up to `QUERIES` queries of one key head, in the order of their positions.
#[inline(always)]
fn attend(queries: &mut [Query], pages: &[Page]) {
    let last = queries.len() - 1;
    let size = queries[last].features.len();
    let pages = &pages[..queries[last].reach.div_ceil(PAGE)];
    let features = from_fn(|row| queries[row.min(last)].features);
    let scale = (size as f32).sqrt().recip();

    let mut scores: [Vec<f32>; QUERIES] = from_fn(|_| Vec::with_capacity(pages.len() * PAGE));
    for page in pages {
        for keys in page.keys.chunks_exact(size) {
            let sums = accumulate([[0.0; LANES]; QUERIES], features, keys);
            for (scores, sums) in scores.iter_mut().zip(&sums) {
                scores.extend(sums.iter().map(|sum| sum * scale));
            }
        }
    }
    for (query, scores) in queries.iter().zip(&mut scores) {
        let (seen, later) = scores.split_at_mut(query.reach);
        softmax(seen);
        later.fill(0.0);
    }

    let mut sums = vec![[[0.0; LANES]; QUERIES]; size.div_ceil(LANES)];
    for (index, page) in pages.iter().enumerate() {
        let weights = from_fn(|row| &scores[row.min(last)][index * PAGE..]);
        for (sums, values) in sums.iter_mut().zip(page.values.chunks_exact(PAGE)) {
            *sums = accumulate(*sums, weights, values);
        }
    }
    for (row, query) in queries.iter_mut().enumerate() {
        for (result, sums) in query.result.chunks_mut(LANES).zip(&sums) {
            result.copy_from_slice(&sums[row][..result.len()]);
        }
    }
}

/// Adds to each row of `sums` all the entries, each multiplied by that row's factor for it. The
/// rows are spelt out, as the compiler keeps them in registers only then.
#[inline(always)]
fn accumulate(
    sums: [[f32; LANES]; QUERIES],
    factors: [&[f32]; QUERIES],
    entries: &[Lanes],
) -> [[f32; LANES]; QUERIES] {
    let [mut first, mut second, mut third, mut fourth] = sums;
    let factors: [&[f32]; QUERIES] = from_fn(|row| &factors[row][..entries.len()]);
    for (index, entry) in entries.iter().enumerate() {
        add_scaled(&mut first, factors[0][index], entry);
        add_scaled(&mut second, factors[1][index], entry);
        add_scaled(&mut third, factors[2][index], entry);
        add_scaled(&mut fourth, factors[3][index], entry);
    }
    [first, second, third, fourth]
}

#[inline(always)]
fn add_scaled(sums: &mut [f32; LANES], factor: f32, entry: &Lanes) {
    for lane in 0..LANES {
        // A `bf16` is the upper half of an `f32`.
        sums[lane] += factor * f32::from_bits(u32::from(entry[lane].to_bits()) << 16);
    }
}
