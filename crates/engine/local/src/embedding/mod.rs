//! Sentence vectors: the mean of a BERT network's last layer, as sentence-transformers takes it.

mod bert;
mod linear;

use std::path::Path;
use std::time::Instant;

use bert::{Bert, Config};
use gremio_search::{EmbedError, Embedder};
pub(crate) use linear::Linear;
use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use crate::LocalError;

/// Texts are cut to the length that these models were tuned on.
const MOST_TOKENS: usize = 128;
/// This many texts go through in one pass: enough to pay for reading the weights, and few enough to
/// stay in the CPU's cache.
const BATCH: usize = 8;

/// A sentence encoder that runs in this process.
pub struct Encoder {
    id: String,
    tokenizer: Tokenizer,
    bert: Bert,
}

impl Encoder {
    /// Loads the model in `folder`, which holds `config.json`, `tokenizer.json` and
    /// `model.safetensors`.
    pub fn load(folder: &Path) -> Result<Self, LocalError> {
        let started = Instant::now();
        let config = Config::read(folder)?;
        let weights = folder.join("model.safetensors");
        let (tokenizer, bert) = rayon::join(
            || tokenizer(&folder.join("tokenizer.json"), config.max_position_embeddings),
            || Bert::load(&weights, &config),
        );
        let tokenizer = tokenizer?;
        let bert = bert?;
        tracing::debug!(elapsed = ?started.elapsed(), "loaded the embedding model");
        Ok(Self { id: format!("bert-{:016x}", bert.fingerprint()), tokenizer, bert })
    }

    fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, LocalError> {
        let tokens = |text: &&str| self.tokenizer.encode_fast(*text, true);
        let encodings: Result<Vec<_>, _> = texts.iter().map(tokens).collect();
        let encodings = encodings.map_err(LocalError::inference)?;
        let tokens: Vec<&[u32]> = encodings.iter().map(|encoding| encoding.get_ids()).collect();
        Ok(self.bert.pooled(&tokens)?)
    }
}

impl Embedder for Encoder {
    fn id(&self) -> &str {
        &self.id
    }

    fn dimensions(&self) -> usize {
        self.bert.width()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let batches: Result<Vec<_>, _> =
            texts.par_chunks(BATCH).map(|batch| self.encode(batch)).collect();
        Ok(batches?.concat())
    }
}

fn tokenizer(path: &Path, positions: usize) -> Result<Tokenizer, LocalError> {
    let unreadable = |error| LocalError::unreadable(path, error);
    let mut tokenizer = Tokenizer::from_file(path).map_err(unreadable)?;
    let cut = TruncationParams { max_length: MOST_TOKENS.min(positions), ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(cut)).map_err(unreadable)?;
    Ok(tokenizer)
}
