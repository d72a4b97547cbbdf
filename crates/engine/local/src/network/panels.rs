//! Q8_0 weights, rearranged to be multiplied with AVX2's integer instructions. candle's own AVX2
//! kernel takes one token at a time, and so is several times slower over a prompt.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

use half::f16;
use rayon::prelude::*;

/// Q8_0 gives one scale to this many weights of a row.
const COLUMNS: usize = 32;
const BLOCK_BYTES: usize = 2 + COLUMNS;
const PAIRS: usize = COLUMNS / 2;

/// A panel has this many rows, which fill two registers.
const ROWS: usize = 16;

/// This many tokens share each weight that is loaded. More would not fit in the registers.
const TOKENS: usize = 4;

/// One block from each row of a panel.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Tile {
    scales: [f16; ROWS],
    pairs: [[[i8; 2]; ROWS]; PAIRS],
}

/// One block of a token's activations. They get 16 bits, as a few are far larger than the rest.
struct Input {
    scale: f32,
    pairs: [[i16; 2]; PAIRS],
}

/// A matrix, cut into panels of [`ROWS`] rows.
pub(super) struct Panels {
    /// The tiles of the first panel, then those of the next, and so on.
    tiles: Vec<Tile>,
    tiles_per_panel: usize,
}

impl Panels {
    /// Returns `None` unless the processor has AVX2 and the rows make whole panels.
    pub fn from_q8_0(bytes: &[u8], rows: usize, columns: usize) -> Option<Self> {
        let has_instructions = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        if !has_instructions || !rows.is_multiple_of(ROWS) {
            return None;
        }
        let blocks = bytes.as_chunks::<BLOCK_BYTES>().0;
        let tiles_per_panel = columns / COLUMNS;
        let tile = |index: usize| {
            let first = index / tiles_per_panel * ROWS * tiles_per_panel + index % tiles_per_panel;
            Tile::new(from_fn(|row| &blocks[first + row * tiles_per_panel]))
        };
        let tiles = (0..blocks.len() / ROWS).into_par_iter().map(tile).collect();
        Some(Self { tiles, tiles_per_panel })
    }

    /// Takes `tokens × columns` values to `tokens × rows`. A token's result does not depend on the
    /// tokens that come with it.
    pub fn apply(&self, input: &[f32]) -> Vec<f32> {
        let blocks = input.as_chunks::<COLUMNS>().0;
        let inputs: Vec<Input> = blocks.par_iter().with_min_len(1024).map(Input::new).collect();
        let tokens: Vec<&[Input]> = inputs.chunks_exact(self.tiles_per_panel).collect();
        let panels = self.tiles.par_chunks_exact(self.tiles_per_panel);
        let mut products = vec![[0.0; ROWS]; panels.len() * tokens.len()];
        panels.zip(products.par_chunks_exact_mut(tokens.len())).for_each(|(panel, products)| {
            for (tokens, products) in tokens.chunks(TOKENS).zip(products.chunks_mut(TOKENS)) {
                // SAFETY: there are panels only if the processor has these instructions.
                unsafe {
                    match tokens.len() {
                        1 => multiply::<1>(panel, tokens, products),
                        2 => multiply::<2>(panel, tokens, products),
                        3 => multiply::<3>(panel, tokens, products),
                        _ => multiply::<TOKENS>(panel, tokens, products),
                    }
                }
            }
        });
        let mut by_token = Vec::with_capacity(products.len());
        for token in 0..tokens.len() {
            by_token.extend(products[token..].iter().step_by(tokens.len()).copied());
        }
        by_token.into_flattened()
    }

    pub fn row(&self, row: usize) -> Option<impl Iterator<Item = f32>> {
        let panel = self.tiles.chunks_exact(self.tiles_per_panel).nth(row / ROWS)?;
        Some(panel.iter().flat_map(move |tile| {
            let scale = tile.scales[row % ROWS].to_f32();
            let weights = tile.pairs.iter().flat_map(move |pairs| pairs[row % ROWS]);
            weights.map(move |weight| f32::from(weight) * scale)
        }))
    }
}

impl Tile {
    fn new(blocks: [&[u8; BLOCK_BYTES]; ROWS]) -> Self {
        let mut tile = Self { scales: [f16::ZERO; ROWS], pairs: [[[0; 2]; ROWS]; PAIRS] };
        for (row, block) in blocks.into_iter().enumerate() {
            tile.scales[row] = f16::from_le_bytes([block[0], block[1]]);
            for (pair, weights) in block[2..].as_chunks::<2>().0.iter().enumerate() {
                tile.pairs[pair][row] = weights.map(u8::cast_signed);
            }
        }
        tile
    }
}

impl Input {
    fn new(values: &[f32; COLUMNS]) -> Self {
        let largest = values.iter().fold(1e-20, |largest, value| value.abs().max(largest));
        let steps = f32::from(i16::MAX) / largest;
        let round = |value: f32| (value * steps + 0.5f32.copysign(value)) as i16;
        let pairs = from_fn(|pair| [round(values[2 * pair]), round(values[2 * pair + 1])]);
        Self { scale: steps.recip(), pairs }
    }
}

/// The products of one panel with `N` tokens.
#[target_feature(enable = "avx2,fma,f16c")]
fn multiply<const N: usize>(panel: &[Tile], tokens: &[&[Input]], products: &mut [[f32; ROWS]]) {
    let mut totals = [[_mm256_setzero_ps(); 2]; N];
    for (index, tile) in panel.iter().enumerate() {
        let inputs: [&Input; N] = from_fn(|token| &tokens[token][index]);
        let mut sums = [[_mm256_setzero_si256(); 2]; N];
        for (pair, weights) in tile.pairs.iter().enumerate() {
            // SAFETY: both types are plain numbers, as in each `transmute` below.
            let [low, high] = unsafe { transmute::<[[i8; 2]; ROWS], [__m128i; 2]>(*weights) };
            let weights = [_mm256_cvtepi8_epi16(low), _mm256_cvtepi8_epi16(high)];
            for (sums, input) in sums.iter_mut().zip(inputs) {
                let both = unsafe { transmute::<[i16; 2], i32>(input.pairs[pair]) };
                let both = _mm256_set1_epi32(both);
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(weights, both));
                }
            }
        }
        let scales = unsafe { transmute::<[f16; ROWS], [__m128i; 2]>(tile.scales) };
        for (half, scales) in scales.into_iter().enumerate() {
            let scales = _mm256_cvtph_ps(scales);
            for token in 0..N {
                let scales = _mm256_mul_ps(scales, _mm256_set1_ps(inputs[token].scale));
                let sum = _mm256_cvtepi32_ps(sums[token][half]);
                totals[token][half] = _mm256_fmadd_ps(sum, scales, totals[token][half]);
            }
        }
    }
    for (product, total) in products.iter_mut().zip(totals) {
        *product = unsafe { transmute::<[__m256; 2], [f32; ROWS]>(total) };
    }
}
