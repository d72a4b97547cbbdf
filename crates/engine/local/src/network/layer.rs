//! One layer of the transformer. Activations are flat lists, token after token.

use candle_core::bail;

use super::attention::KvCache;
use super::math::{add, gate, rms_norm};
use super::matrix::Matrix;
use super::{Dimensions, Weights};
use crate::LocalError;

/// What all layers share about the positions in one pass.
pub(super) struct Span<'a> {
    dimensions: &'a Dimensions,
    start: usize,
    length: usize,
    /// The sine and cosine for each position, and for each rotated pair of a head.
    rotations: Vec<(f32, f32)>,
}

impl<'a> Span<'a> {
    pub fn new(dimensions: &'a Dimensions, start: usize, length: usize) -> Self {
        let mut rotations = Vec::new();
        for position in start..start + length {
            let angles = dimensions.frequencies.iter().map(|speed| position as f32 * speed);
            rotations.extend(angles.map(f32::sin_cos));
        }
        Self { dimensions, start, length, rotations }
    }

    /// Normalises each head if the model does so, and turns it by its position.
    fn rotate(&self, mut heads: Vec<f32>, norm: Option<&[f32]>) -> Vec<f32> {
        let &Dimensions { head_size, norm_epsilon, pairs_are_adjacent, .. } = self.dimensions;
        if let Some(norm) = norm {
            heads = rms_norm(&heads, norm, norm_epsilon);
        }
        let half = head_size / 2;
        let width = heads.len() / self.length;
        for (token, rotations) in heads.chunks_mut(width).zip(self.rotations.chunks(half)) {
            for head in token.chunks_exact_mut(head_size) {
                for (pair, (sin, cos)) in rotations.iter().enumerate() {
                    let first = if pairs_are_adjacent { 2 * pair } else { pair };
                    let second = first + if pairs_are_adjacent { 1 } else { half };
                    let turned = head[first] * cos - head[second] * sin;
                    head[second] = head[first] * sin + head[second] * cos;
                    head[first] = turned;
                }
            }
        }
        heads
    }
}

pub(super) struct Layer {
    attention_norm: Vec<f32>,
    query: Matrix,
    query_norm: Option<Vec<f32>>,
    key: Matrix,
    key_norm: Option<Vec<f32>>,
    value: Matrix,
    output: Matrix,
    feed_norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
    cache: KvCache,
}

impl Layer {
    pub fn load(weights: &Weights, index: usize) -> Result<Self, LocalError> {
        let vector = |part: &str| weights.vector(&format!("blk.{index}.{part}"));
        let matrix = |part: &str| weights.matrix(&format!("blk.{index}.{part}"));
        let head_norm =
            |part| weights.dimensions().has_head_norms.then(|| vector(part)).transpose();
        Ok(Self {
            attention_norm: vector("attn_norm")?,
            query: matrix("attn_q")?,
            query_norm: head_norm("attn_q_norm")?,
            key: matrix("attn_k")?,
            key_norm: head_norm("attn_k_norm")?,
            value: matrix("attn_v")?,
            output: matrix("attn_output")?,
            feed_norm: vector("ffn_norm")?,
            gate: matrix("ffn_gate")?,
            up: matrix("ffn_up")?,
            down: matrix("ffn_down")?,
            cache: KvCache::new(weights.dimensions()),
        })
    }

    pub fn apply(&mut self, state: &mut [f32], span: &Span) -> candle_core::Result<()> {
        let epsilon = span.dimensions.norm_epsilon;
        let attended = self.attend(&rms_norm(state, &self.attention_norm, epsilon), span)?;
        add(state, &attended);
        let input = rms_norm(state, &self.feed_norm, epsilon);
        let mut hidden = self.up.apply(&input, span.length)?;
        gate(&mut hidden, &self.gate.apply(&input, span.length)?);
        add(state, &self.down.apply(&hidden, span.length)?);
        Ok(())
    }

    fn attend(&mut self, input: &[f32], span: &Span) -> candle_core::Result<Vec<f32>> {
        let &Dimensions { heads, kv_heads, head_size, .. } = span.dimensions;
        let tokens = span.length;
        let queries = span.rotate(self.query.apply(input, tokens)?, self.query_norm.as_deref());
        let keys = span.rotate(self.key.apply(input, tokens)?, self.key_norm.as_deref());
        let values = self.value.apply(input, tokens)?;
        let expected = [heads, kv_heads, kv_heads].map(|count| tokens * count * head_size);
        if [queries.len(), keys.len(), values.len()] != expected {
            bail!("its matrices do not fit its number of heads");
        }
        self.cache.write(span.start, &keys, &values);
        self.output.apply(&self.cache.attend(span.start, &queries), tokens)
    }
}
