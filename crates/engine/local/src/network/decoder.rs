//! The transformer, with a KV cache that follows whichever sequence it is shown.

use std::time::Instant;

use gremio_llm::Progress;

use super::layer::{Layer, Span};
use super::math::rms_norm;
use super::matrix::Matrix;
use super::{Dimensions, Weights, guess};
use crate::LocalError;

/// A prompt is read in passes of this many tokens.
const CHUNK: usize = 64;

/// Follows the model's progress, and can stop it.
pub(crate) trait Watcher {
    fn report(&self, progress: Progress);
    /// Whether nobody waits for the result any more.
    fn is_cancelled(&self) -> bool;
}

pub(crate) struct Decoder {
    dimensions: Dimensions,
    embedding: Matrix,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    /// The output layer, which is absent when the embedding table doubles as it.
    output: Option<Matrix>,
    /// The tokens whose keys and values every layer holds.
    seen: Vec<u32>,
    /// The logits that follow each of the last few tokens in `seen`.
    last_logits: Vec<Vec<f32>>,
}

impl Decoder {
    pub fn load(weights: &Weights, watcher: &dyn Watcher) -> Result<Self, LocalError> {
        let started = Instant::now();
        let mut dimensions = weights.dimensions().clone();
        // GGUF stores Llama 3's rope scaling as a divisor for each frequency.
        if weights.rows("rope_freqs").is_some() {
            let divisors = weights.vector("rope_freqs")?;
            for (frequency, divisor) in dimensions.frequencies.iter_mut().zip(divisors) {
                *frequency /= divisor;
            }
        }
        // The largest matrices come first, so that their temporary copies add nothing to the peak.
        let embedding = weights.matrix("token_embd")?;
        let output = weights.rows("output").map(|_| weights.matrix("output")).transpose()?;
        let mut layers = Vec::new();
        for index in 0..dimensions.layers {
            if watcher.is_cancelled() {
                return Err(LocalError::Cancelled);
            }
            watcher.report(Progress::Loading { done: index, total: dimensions.layers });
            layers.push(Layer::load(weights, index)?);
        }
        tracing::debug!(layers = layers.len(), elapsed = ?started.elapsed(), "loaded the weights");
        Ok(Self {
            embedding,
            layers,
            norm: weights.vector("output_norm")?,
            output,
            seen: Vec::new(),
            last_logits: Vec::new(),
            dimensions,
        })
    }

    /// How many of `tokens` need no pass. The last is not counted, as its logits may be gone.
    pub fn reusable(&self, tokens: &[u32]) -> usize {
        let shared = self.seen.iter().zip(tokens).take_while(|(seen, new)| seen == new).count();
        shared.min(tokens.len().saturating_sub(1))
    }

    /// Fills the cache for all of a prompt but its last token, and reports how far it is. If that
    /// is cancelled, what was read by then stays in the cache.
    pub fn read(&mut self, prompt: &[u32], watcher: &dyn Watcher) -> Result<(), LocalError> {
        self.rewind(prompt);
        let start = self.seen.len();
        let unread = &prompt[start..prompt.len().saturating_sub(1)];
        for chunk in unread.chunks(CHUNK) {
            let done = self.seen.len() - start;
            watcher.report(Progress::Reading { done, total: unread.len() });
            self.pass(chunk, watcher)?;
        }
        Ok(())
    }

    /// The logits of the token that follows `tokens`, of which only the last few should be new.
    pub fn predict(
        &mut self,
        tokens: &[u32],
        watcher: &dyn Watcher,
    ) -> Result<Vec<f32>, LocalError> {
        if tokens.is_empty() {
            return Err(LocalError::inference("the prompt is empty"));
        }
        if self.seen.starts_with(tokens)
            && let Some(logits) = self.last_logits.iter().nth_back(self.seen.len() - tokens.len())
        {
            return Ok(logits.clone());
        }
        self.rewind(tokens);
        let guessed = guess::continuation(tokens);
        let new = [&tokens[self.seen.len()..], guessed].concat();
        let state = self.pass(&new, watcher)?;
        let wanted = 1 + guessed.len();
        let last = &state[state.len() / new.len() * (new.len() - wanted)..];
        let last = rms_norm(last, &self.norm, self.dimensions.norm_epsilon);
        let logits = self.output.as_ref().unwrap_or(&self.embedding).apply(&last, wanted)?;
        self.last_logits = logits.chunks(logits.len() / wanted).map(Vec::from).collect();
        Ok(self.last_logits[0].clone())
    }

    /// Forgets whatever is no use for `tokens`.
    fn rewind(&mut self, tokens: &[u32]) {
        self.seen.truncate(self.reusable(tokens));
        self.last_logits.clear();
    }

    /// Runs the tokens that follow those seen through every layer.
    fn pass(&mut self, tokens: &[u32], watcher: &dyn Watcher) -> Result<Vec<f32>, LocalError> {
        let span = Span::new(&self.dimensions, self.seen.len(), tokens.len());
        let mut state = self.embedding.select(tokens)?;
        for layer in &mut self.layers {
            if watcher.is_cancelled() {
                return Err(LocalError::Cancelled);
            }
            layer.apply(&mut state, &span)?;
        }
        self.seen.extend(tokens);
        Ok(state)
    }
}
