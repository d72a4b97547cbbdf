//! The BERT network.
//!
//! Texts go through it end to end as one row of tokens, and are parted only for attention. So no
//! work is spent on padding, and a text's vector does not depend on its neighbours.

use std::fs;
use std::path::Path;

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Module, Result, Tensor, bail};
use candle_nn::LayerNorm;
use candle_nn::ops::softmax_last_dim;
use serde::Deserialize;

use super::linear::Linear;
use crate::{LocalError, network};

const WORDS: &str = "embeddings.word_embeddings.weight";

#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_act: String,
    hidden_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f64,
    pub max_position_embeddings: usize,
}

impl Config {
    /// Reads the `config.json` in `folder`.
    pub fn read(folder: &Path) -> std::result::Result<Self, LocalError> {
        let path = folder.join("config.json");
        let json = fs::read(&path).map_err(|error| LocalError::unreadable(&path, error))?;
        let wrong = |cause: &str| LocalError::NoEncoder {
            name: folder.display().to_string(),
            cause: format!("its config.json is not a BERT model's ({cause})"),
            fix: "choose `multilingual` or `english`",
        };
        let config: Self =
            serde_json::from_slice(&json).map_err(|error| wrong(&error.to_string()))?;
        if config.model_type != "bert" || config.hidden_act != "gelu" {
            return Err(wrong(&format!("{} with {}", config.model_type, config.hidden_act)));
        }
        let divides = config.hidden_size.checked_rem(config.num_attention_heads) == Some(0);
        if !divides || config.hidden_size == 0 || config.max_position_embeddings < 8 {
            return Err(wrong("its sizes do not fit together"));
        }
        Ok(config)
    }
}

pub(super) struct Bert {
    /// The file stays mapped for the word table, which is most of a multilingual model and is read
    /// a row at a time.
    file: MmapedSafetensors,
    /// The embedding of each position, with that of the first token type added.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
    width: usize,
    heads: usize,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    output_norm: LayerNorm,
    up: Linear,
    down: Linear,
    down_norm: LayerNorm,
}

impl Bert {
    pub fn load(path: &Path, config: &Config) -> std::result::Result<Self, LocalError> {
        Self::read(network::map(path)?, config).map_err(|error| LocalError::unreadable(path, error))
    }

    fn read(file: MmapedSafetensors, config: &Config) -> Result<Self> {
        let tensor = |name: &str| file.load(name, &Device::Cpu)?.to_dtype(DType::F32);
        let pair = |name: &str| -> Result<_> {
            Ok((tensor(&format!("{name}.weight"))?, tensor(&format!("{name}.bias"))?))
        };
        let norm = |name: &str| {
            pair(name).map(|(weight, bias)| LayerNorm::new(weight, bias, config.layer_norm_eps))
        };
        let layer = |index: usize| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let linear =
                |part| pair(&name(part)).and_then(|(weight, bias)| Linear::new(&weight, &bias));
            Ok(Layer {
                query: linear("attention.self.query")?,
                key: linear("attention.self.key")?,
                value: linear("attention.self.value")?,
                output: linear("attention.output.dense")?,
                output_norm: norm(&name("attention.output.LayerNorm"))?,
                up: linear("intermediate.dense")?.with_gelu(),
                down: linear("output.dense")?,
                down_norm: norm(&name("output.LayerNorm"))?,
            })
        };
        let first_type = tensor("embeddings.token_type_embeddings.weight")?.get(0)?;
        let positions = tensor("embeddings.position_embeddings.weight")?;
        Ok(Self {
            positions: positions.broadcast_add(&first_type)?,
            norm: norm("embeddings.LayerNorm")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            width: config.hidden_size,
            heads: config.num_attention_heads,
            file,
        })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Tells models apart by their weights, wherever they are kept.
    pub fn fingerprint(&self) -> u64 {
        let biases = self.layers.iter().flat_map(|layer| layer.down.bias());
        biases
            .fold(0, |hash, bias| (hash ^ u64::from(bias.to_bits())).wrapping_mul(0x100_0000_01b3))
    }

    /// Each text's mean state.
    pub fn pooled(&self, texts: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        // Each span is a text's start and length in the row of all tokens.
        let mut spans = Vec::new();
        let mut start = 0;
        for text in texts {
            spans.push((start, text.len()));
            start += text.len();
        }
        let positions = spans.iter().map(|(_, length)| self.positions.narrow(0, 0, *length));
        let positions = Tensor::cat(&positions.collect::<Result<Vec<_>>>()?, 0)?;
        let mut state = self.norm.forward(&(self.words(&texts.concat())? + positions)?)?;
        for layer in &self.layers {
            let mixed = layer.output.apply(&self.attend(layer, &state, &spans)?)?;
            state = layer.output_norm.forward(&(mixed + state)?)?;
            let changed = layer.down.apply(&layer.up.apply(&state)?)?;
            state = layer.down_norm.forward(&(changed + state)?)?;
        }
        spans
            .iter()
            .map(|&(start, length)| state.narrow(0, start, length)?.mean(0)?.to_vec1())
            .collect()
    }

    fn words(&self, tokens: &[u32]) -> Result<Tensor> {
        let table = self.file.get(WORDS)?;
        let kind = DType::try_from(table.dtype())?;
        let size = self.width * kind.size_in_bytes();
        let mut rows = Vec::with_capacity(tokens.len() * size);
        for &token in tokens {
            let Some(row) = table.data().chunks_exact(size).nth(token as usize) else {
                bail!("token {token} has no embedding")
            };
            rows.extend_from_slice(row);
        }
        let shape = [tokens.len(), self.width];
        Tensor::from_raw_buffer(&rows, kind, &shape, &Device::Cpu)?.to_dtype(DType::F32)
    }

    fn attend(&self, layer: &Layer, state: &Tensor, spans: &[(usize, usize)]) -> Result<Tensor> {
        let size = self.width / self.heads;
        let queries = (layer.query.apply(state)? / (size as f64).sqrt())?;
        let keys = layer.key.apply(state)?;
        let values = layer.value.apply(state)?;
        let one = |&(start, length): &(usize, usize)| {
            let by_head = |all: &Tensor| {
                let own = all.narrow(0, start, length)?.reshape((length, self.heads, size))?;
                own.transpose(0, 1)?.contiguous()
            };
            let weights = softmax_last_dim(&by_head(&queries)?.matmul(&by_head(&keys)?.t()?)?)?;
            weights.matmul(&by_head(&values)?)?.transpose(0, 1)?.reshape((length, self.width))
        };
        Tensor::cat(&spans.iter().map(one).collect::<Result<Vec<_>>>()?, 0)
    }
}
