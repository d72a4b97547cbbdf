//! Whisper's network: an encoder that takes in a sound once, and a decoder that goes token by
//! token.

use std::fs;
use std::path::Path;

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::LayerNorm;
use candle_nn::ops::softmax_last_dim;
use serde::Deserialize;

use super::spectrogram::FRAMES;
use crate::LocalError;
use crate::embedding::Linear;

/// Attention takes this many queries at a time, so that their weights stay in the CPU's cache.
const QUERIES: usize = 125;
/// The English-only models have fewer tokens, and another prompt.
const MULTILINGUAL_TOKENS: usize = 51_865;

#[derive(Deserialize)]
pub(super) struct Config {
    d_model: usize,
    encoder_layers: usize,
    decoder_layers: usize,
    encoder_attention_heads: usize,
    decoder_attention_heads: usize,
    pub num_mel_bins: usize,
    pub max_target_positions: usize,
    pub vocab_size: usize,
    #[serde(default)]
    pub suppress_tokens: Vec<u32>,
    #[serde(default)]
    pub begin_suppress_tokens: Vec<u32>,
}

impl Config {
    /// Reads the `config.json` in `folder`.
    pub fn read(folder: &Path) -> std::result::Result<Self, LocalError> {
        let path = folder.join("config.json");
        let json = fs::read(&path).map_err(|error| LocalError::unreadable(&path, error))?;
        let wrong = |cause: &str| LocalError::NoWhisper {
            name: folder.display().to_string(),
            cause: format!("its config.json is not a multilingual Whisper's ({cause})"),
            fix: "set voice_model to tiny, base or small",
        };
        let config: Self =
            serde_json::from_slice(&json).map_err(|error| wrong(&error.to_string()))?;
        let heads = config.encoder_attention_heads;
        let fits = config.d_model.checked_rem(heads) == Some(0)
            && heads == config.decoder_attention_heads
            && config.max_target_positions >= 8
            && (1..=256).contains(&config.num_mel_bins);
        if !fits {
            return Err(wrong("its sizes do not fit together"));
        }
        if config.vocab_size < MULTILINGUAL_TOKENS {
            return Err(wrong("it is for English alone"));
        }
        Ok(config)
    }
}

pub(super) struct Network {
    convolutions: [Linear; 2],
    encoder: Stack,
    decoder: Stack,
    /// The `(vocabulary, width)` table that both embeds tokens and scores them.
    words: Tensor,
}

/// The encoder or the decoder.
struct Stack {
    positions: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

struct Layer {
    self_attention: Attention,
    /// A decoder layer's attention to the sound.
    cross_attention: Option<Attention>,
    norm: LayerNorm,
    up: Linear,
    down: Linear,
}

struct Attention {
    norm: LayerNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    heads: usize,
}

/// What attention looks at. Both tensors are `(heads, positions, size)`.
struct KeysAndValues {
    keys: Tensor,
    values: Tensor,
}

/// What one layer of the decoder keeps between tokens.
struct LayerCache {
    sound: Option<KeysAndValues>,
    text: Option<KeysAndValues>,
}

/// The writing of one sound's text.
pub(super) struct Transcription<'a> {
    network: &'a Network,
    caches: Vec<LayerCache>,
    position: usize,
}

impl Network {
    pub fn load(path: &Path, config: &Config) -> std::result::Result<Self, LocalError> {
        let file = crate::network::map(path)?;
        Self::read(&file, config).map_err(|error| LocalError::unreadable(path, error))
    }

    fn read(file: &MmapedSafetensors, config: &Config) -> Result<Self> {
        let tensor =
            |name: &str| file.load(&format!("model.{name}"), &Device::Cpu)?.to_dtype(DType::F32);
        let weight = |name: &str| tensor(&format!("{name}.weight"));
        let bias = |name: &str| {
            if name.ends_with("k_proj") {
                Tensor::zeros(config.d_model, DType::F32, &Device::Cpu)
            } else {
                tensor(&format!("{name}.bias"))
            }
        };
        let linear = |name: String| Linear::new(&weight(&name)?, &bias(&name)?);
        let norm = |name: String| {
            weight(&name).and_then(|scale| Ok(LayerNorm::new(scale, bias(&name)?, 1e-5)))
        };
        let attention = |name: String| -> Result<_> {
            Ok(Attention {
                norm: norm(format!("{name}_layer_norm"))?,
                query: linear(format!("{name}.q_proj"))?,
                key: linear(format!("{name}.k_proj"))?,
                value: linear(format!("{name}.v_proj"))?,
                output: linear(format!("{name}.out_proj"))?,
                heads: config.encoder_attention_heads,
            })
        };
        let stack = |side: &str, count: usize| -> Result<_> {
            let layer = |index: usize| {
                let name = |part: &str| format!("{side}.layers.{index}.{part}");
                Ok(Layer {
                    self_attention: attention(name("self_attn"))?,
                    cross_attention: (side == "decoder")
                        .then(|| attention(name("encoder_attn")))
                        .transpose()?,
                    norm: norm(name("final_layer_norm"))?,
                    up: linear(name("fc1"))?.with_gelu(),
                    down: linear(name("fc2"))?,
                })
            };
            Ok(Stack {
                positions: weight(&format!("{side}.embed_positions"))?,
                layers: (0..count).map(layer).collect::<Result<_>>()?,
                norm: norm(format!("{side}.layer_norm"))?,
            })
        };
        // A convolution is run as a dense layer over three neighbouring frames.
        let convolution = |name: &str| {
            Linear::new(&weight(name)?.transpose(1, 2)?.flatten_from(1)?, &bias(name)?)
                .map(Linear::with_gelu)
        };
        Ok(Self {
            convolutions: [convolution("encoder.conv1")?, convolution("encoder.conv2")?],
            encoder: stack("encoder", config.encoder_layers)?,
            decoder: stack("decoder", config.decoder_layers)?,
            words: weight("decoder.embed_tokens")?.reshape((config.vocab_size, config.d_model))?,
        })
    }

    /// Runs the encoder on a spectrogram, calling `check` between layers.
    pub fn encode(
        &self,
        frames: &Tensor,
        check: &dyn Fn() -> std::result::Result<(), LocalError>,
    ) -> std::result::Result<Transcription<'_>, LocalError> {
        let state = self.convolutions[0].apply(&neighbours(frames, 1)?)?;
        let state = self.convolutions[1].apply(&neighbours(&state, 2)?)?;
        let mut state = (state + &self.encoder.positions)?;
        for layer in &self.encoder.layers {
            check()?;
            state = layer.apply(state, &mut None, None)?;
        }
        let sound = self.encoder.norm.forward(&state)?;
        let mut caches = Vec::new();
        for layer in &self.decoder.layers {
            let sound = layer
                .cross_attention
                .as_ref()
                .map(|attention| attention.keys_and_values(&sound))
                .transpose()?;
            caches.push(LayerCache { sound, text: None });
        }
        Ok(Transcription { network: self, caches, position: 0 })
    }
}

/// Every `stride`th frame, between the one before it and the one after.
fn neighbours(frames: &Tensor, stride: usize) -> Result<Tensor> {
    let padded = frames.pad_with_zeros(0, 1, 1)?;
    let width = frames.dim(1)?;
    let shifted = |by: usize| {
        padded
            .narrow(0, by, FRAMES)?
            .reshape((FRAMES / stride, stride * width))?
            .narrow(1, 0, width)
    };
    Tensor::cat(&[shifted(0)?, shifted(1)?, shifted(2)?], 1)?.contiguous()
}

impl Transcription<'_> {
    /// Adds a token, and gives the logits of the next.
    pub fn step(&mut self, token: u32) -> Result<Vec<f32>> {
        let Network { decoder, words, .. } = self.network;
        let place = decoder.positions.narrow(0, self.position, 1)?;
        let mut state = (words.narrow(0, token as usize, 1)? + place)?;
        for (layer, cache) in decoder.layers.iter().zip(&mut self.caches) {
            state = layer.apply(state, &mut cache.text, cache.sound.as_ref())?;
        }
        self.position += 1;
        decoder.norm.forward(&state)?.matmul(&words.t()?)?.flatten_all()?.to_vec1()
    }
}

impl Layer {
    /// Each row of `state` sees all the others and the `past`, which they then join.
    fn apply(
        &self,
        state: Tensor,
        past: &mut Option<KeysAndValues>,
        sound: Option<&KeysAndValues>,
    ) -> Result<Tensor> {
        let normed = self.self_attention.norm.forward(&state)?;
        let new = self.self_attention.keys_and_values(&normed)?;
        let all = match past.take() {
            Some(old) => KeysAndValues {
                keys: Tensor::cat(&[old.keys, new.keys], 1)?,
                values: Tensor::cat(&[old.values, new.values], 1)?,
            },
            None => new,
        };
        let mut state = (state + self.self_attention.attend(&normed, past.insert(all))?)?;
        if let Some((cross_attention, sound)) = self.cross_attention.as_ref().zip(sound) {
            state =
                (cross_attention.attend(&cross_attention.norm.forward(&state)?, sound)? + state)?;
        }
        self.down.apply(&self.up.apply(&self.norm.forward(&state)?)?)? + state
    }
}

impl Attention {
    fn by_head(&self, rows: &Tensor) -> Result<Tensor> {
        rows.reshape((rows.dim(0)?, self.heads, ()))?.transpose(0, 1)?.contiguous()
    }

    fn keys_and_values(&self, state: &Tensor) -> Result<KeysAndValues> {
        Ok(KeysAndValues {
            keys: self.by_head(&self.key.apply(state)?)?,
            values: self.by_head(&self.value.apply(state)?)?,
        })
    }

    fn attend(&self, state: &Tensor, seen: &KeysAndValues) -> Result<Tensor> {
        let KeysAndValues { keys, values } = seen;
        let (rows, width) = state.dims2()?;
        let queries = (self.query.apply(state)? / ((width / self.heads) as f64).sqrt())?;
        let block = |start: usize| {
            let length = QUERIES.min(rows - start);
            let scores = self.by_head(&queries.narrow(0, start, length)?)?.matmul(&keys.t()?)?;
            softmax_last_dim(&scores)?.matmul(values)?.transpose(0, 1)?.reshape((length, width))
        };
        let blocks = (0..rows).step_by(QUERIES).map(block).collect::<Result<Vec<_>>>()?;
        self.output.apply(&Tensor::cat(&blocks, 0)?)
    }
}
