//! The transformer, and a KV cache that follows whichever sequence it is shown.

use candle_core::{DType, Device, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::{rope, rope_i};

use super::matrix::Matrix;
use super::{Dimensions, Weights};
use crate::LocalError;

/// Tokens in one pass. Attention scores take `heads × CHUNK × position` floats.
const CHUNK: usize = 128;

/// The KV cache grows by this many positions, so a short thread never pays for the whole window.
const GROWTH: usize = 512;

pub(crate) struct Decoder {
    dimensions: Dimensions,
    embedding: Matrix,
    layers: Vec<Layer>,
    norm: Tensor,
    /// Absent when the embedding table doubles as the output layer.
    output: Option<Matrix>,
    /// The tokens whose keys and values every layer holds.
    seen: Vec<u32>,
}

impl Decoder {
    pub fn load(weights: &Weights) -> Result<Self, LocalError> {
        let mut dimensions = weights.dimensions().clone();
        // GGUF stores Llama 3's rope scaling as a divisor for each frequency.
        if weights.rows("rope_freqs").is_some() {
            let divisors = weights.vector("rope_freqs")?.to_vec1::<f32>()?;
            dimensions.frequencies.iter_mut().zip(divisors).for_each(|(it, by)| *it /= by);
        }
        let layers = (0..dimensions.layers).map(|index| Layer::load(weights, index));
        Ok(Self {
            embedding: weights.matrix("token_embd")?,
            layers: layers.collect::<Result<_, _>>()?,
            norm: weights.vector("output_norm")?,
            output: weights.rows("output").map(|_| weights.matrix("output")).transpose()?,
            seen: Vec::new(),
            dimensions,
        })
    }

    /// How many of `tokens` need no pass. The last always does, as its logits are not kept.
    pub fn reusable(&self, tokens: &[u32]) -> usize {
        let shared = self.seen.iter().zip(tokens).take_while(|(seen, new)| seen == new).count();
        shared.min(tokens.len().saturating_sub(1))
    }

    /// The logits of the token that follows `tokens`. Asks `is_cancelled` before each layer; the
    /// chunks that were finished by then stay in the cache.
    pub fn predict(
        &mut self,
        tokens: &[u32],
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Vec<f32>, LocalError> {
        self.seen.truncate(self.reusable(tokens));
        let mut last = None;
        for chunk in tokens[self.seen.len()..].chunks(CHUNK) {
            let span = Span::new(&self.dimensions, self.seen.len(), chunk.len())?;
            let mut state = self.embedding.select(chunk)?;
            for layer in &mut self.layers {
                if is_cancelled() {
                    return Err(LocalError::Cancelled);
                }
                state = layer.apply(&state, &span)?;
            }
            self.seen.extend(chunk);
            last = Some(state.narrow(0, chunk.len() - 1, 1)?);
        }
        let last = last.ok_or_else(|| LocalError::inference("the prompt is empty"))?;
        let last = rms_norm(&last, &self.norm, self.dimensions.norm_epsilon)?;
        let output = self.output.as_ref().unwrap_or(&self.embedding);
        Ok(output.apply(&last)?.flatten_all()?.to_vec1()?)
    }
}

/// What all layers share about the positions in one pass.
struct Span<'a> {
    dimensions: &'a Dimensions,
    start: usize,
    length: usize,
    cos: Tensor,
    sin: Tensor,
    /// Hides from each query the later positions of this pass; a single token has none.
    mask: Option<Tensor>,
}

impl<'a> Span<'a> {
    fn new(dimensions: &'a Dimensions, start: usize, length: usize) -> candle_core::Result<Self> {
        let (end, frequencies) = (start + length, &dimensions.frequencies);
        let angles = (start..end).flat_map(|at| frequencies.iter().map(move |it| at as f32 * it));
        let angles = Tensor::from_iter(angles, &Device::Cpu)?.reshape((length, ()))?;
        let mask = (length > 1).then(|| {
            let row =
                |at| (0..length).map(move |key| if key > at { f32::NEG_INFINITY } else { 0.0 });
            let rows = (0..dimensions.heads / dimensions.kv_heads).flat_map(|_| 0..length);
            Tensor::from_iter(rows.flat_map(row), &Device::Cpu)?.reshape(((), length))
        });
        let (cos, sin, mask) = (angles.cos()?, angles.sin()?, mask.transpose()?);
        Ok(Self { dimensions, start, length, cos, sin, mask })
    }

    /// Takes `(tokens, heads × size)` to `(heads, tokens, size)`.
    fn split_heads(&self, flat: &Tensor) -> candle_core::Result<Tensor> {
        flat.reshape((self.length, (), self.dimensions.head_size))?.transpose(0, 1)?.contiguous()
    }

    fn rotate(&self, flat: &Tensor, norm: Option<&Tensor>) -> candle_core::Result<Tensor> {
        let mut heads = self.split_heads(flat)?;
        if let Some(norm) = norm {
            heads = rms_norm(&heads, norm, self.dimensions.norm_epsilon)?;
        }
        let rotation = if self.dimensions.pairs_are_adjacent { rope_i } else { rope };
        rotation(&heads.unsqueeze(0)?, &self.cos, &self.sin)?.squeeze(0)
    }
}

struct Layer {
    attention_norm: Tensor,
    query: Matrix,
    query_norm: Option<Tensor>,
    key: Matrix,
    key_norm: Option<Tensor>,
    value: Matrix,
    output: Matrix,
    feed_norm: Tensor,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
    keys: Cache,
    values: Cache,
}

impl Layer {
    fn load(weights: &Weights, index: usize) -> Result<Self, LocalError> {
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
            keys: Cache(None),
            values: Cache(None),
        })
    }

    fn apply(&mut self, state: &Tensor, span: &Span) -> candle_core::Result<Tensor> {
        let epsilon = span.dimensions.norm_epsilon;
        let state =
            (state + self.attend(&rms_norm(state, &self.attention_norm, epsilon)?, span)?)?;
        let input = rms_norm(&state, &self.feed_norm, epsilon)?;
        let hidden = (self.gate.apply(&input)?.silu()? * self.up.apply(&input)?)?;
        state + self.down.apply(&hidden)?
    }

    fn attend(&mut self, input: &Tensor, span: &Span) -> candle_core::Result<Tensor> {
        let &Dimensions { heads, kv_heads, head_size, .. } = span.dimensions;
        let queries = span.rotate(&self.query.apply(input)?, self.query_norm.as_ref())?;
        let keys = span.rotate(&self.key.apply(input)?, self.key_norm.as_ref())?;
        let keys = self.keys.write(span.start, &keys)?;
        let values =
            self.values.write(span.start, &span.split_heads(&self.value.apply(input)?)?)?;

        // Queries that share a key head are stacked as rows, so the cache is read in place.
        let queries = (queries / (head_size as f64).sqrt())?.reshape((kv_heads, (), head_size))?;
        let scores = queries.matmul(&keys.t()?)?;
        if let Some(mask) = &span.mask {
            let own = scores.narrow(2, span.start, span.length)?.broadcast_add(mask)?;
            scores.slice_set(&own, 2, span.start)?;
        }
        let mixed = softmax_last_dim(&scores)?.matmul(&values)?;
        let mixed = mixed.reshape((heads, span.length, head_size))?.transpose(0, 1)?;
        self.output.apply(&mixed.reshape((span.length, heads * head_size))?)
    }
}

/// One layer's keys or values, as `(heads, capacity, size)`.
struct Cache(Option<Tensor>);

impl Cache {
    /// Overwrites the positions from `start`, and returns all positions up to the last written.
    fn write(&mut self, start: usize, new: &Tensor) -> candle_core::Result<Tensor> {
        let (heads, length, size) = new.dims3()?;
        let end = start + length;
        let store = match &self.0 {
            Some(store) if store.dim(1)? >= end => store.clone(),
            outgrown => {
                let shape = (heads, end.next_multiple_of(GROWTH), size);
                let store = Tensor::zeros(shape, DType::F32, &Device::Cpu)?;
                if let Some(old) = outgrown {
                    store.slice_set(old, 1, 0)?;
                }
                store
            }
        };
        store.slice_set(new, 1, start)?;
        self.0.insert(store).narrow(1, 0, end)
    }
}
