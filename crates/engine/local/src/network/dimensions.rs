//! A network's hyperparameters, from `config.json` or a GGUF header.

use std::f32::consts::TAU;
use std::path::Path;

use candle_core::quantized::gguf_file::Content;
use serde_json::Value;

use super::{gguf_number, gguf_text};
use crate::LocalError;
use crate::files::read_json_if_present;

#[derive(Clone, Debug)]
pub(crate) struct Dimensions {
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub trained_window: usize,
    pub norm_epsilon: f32,
    /// Qwen3 normalises each head's queries and keys, and is otherwise Llama.
    pub has_head_norms: bool,
    /// The radians by which each rotated pair of a head turns for each position.
    pub frequencies: Vec<f32>,
    /// Conversion to GGUF reorders Llama's rows so that each rotated pair is adjacent.
    pub pairs_are_adjacent: bool,
}

impl Dimensions {
    pub fn from_config(path: &Path) -> Result<Self, LocalError> {
        let config = read_json_if_present(path)?;
        let has_head_norms = is_qwen3(path, config["model_type"].as_str())?;
        if let Some(key) = ["attention_bias", "mlp_bias"].iter().find(|&&key| config[key] == true) {
            return Err(LocalError::unsupported(path, format!("it uses `{key}`")));
        }
        if !config["quantization_config"].is_null() {
            return Err(LocalError::unsupported(path, "its safetensors are quantized"));
        }
        let count = |key: &str| count(path, key, config[key].as_f64());
        let heads = count("num_attention_heads")?;
        let head_size =
            count("head_dim").or_else(|_| count("hidden_size").map(|width| width / heads))?;
        // transformers 5 merged `rope_theta` and `rope_scaling` into `rope_parameters`.
        let rope = config.get("rope_parameters").unwrap_or(&config["rope_scaling"]);
        let base = config["rope_theta"].as_f64().or(rope["rope_theta"].as_f64());
        let dimensions = Self {
            layers: count("num_hidden_layers")?,
            heads,
            kv_heads: count("num_key_value_heads").unwrap_or(heads),
            head_size,
            trained_window: count("max_position_embeddings")?,
            norm_epsilon: config["rms_norm_eps"].as_f64().unwrap_or(1e-6) as f32,
            has_head_norms,
            frequencies: scaled(path, frequencies(path, head_size, base)?, rope)?,
            pairs_are_adjacent: false,
        };
        dimensions.checked(path)
    }

    pub fn from_gguf(path: &Path, header: &Content) -> Result<Self, LocalError> {
        let architecture = gguf_text(header, "general.architecture");
        let has_head_norms = is_qwen3(path, architecture)?;
        let full = |key: &str| format!("{}.{key}", architecture.unwrap_or_default());
        if let Some(kind) =
            gguf_text(header, &full("rope.scaling.type")).filter(|&kind| kind != "none")
        {
            return Err(LocalError::unsupported(path, format!("it uses `{kind}` rope scaling")));
        }
        if header.tensor_infos.keys().any(|name| name.ends_with(".bias") || name.contains("_exps"))
        {
            return Err(LocalError::unsupported(path, "its layers have biases or experts"));
        }
        let number = |key: &str| gguf_number(header, &full(key));
        let count = |key: &str| count(path, key, number(key));
        let heads = count("attention.head_count")?;
        let head_size = count("attention.key_length")
            .or_else(|_| count("embedding_length").map(|size| size / heads))?;
        let dimensions = Self {
            layers: count("block_count")?,
            heads,
            kv_heads: count("attention.head_count_kv").unwrap_or(heads),
            head_size,
            trained_window: count("context_length")?,
            norm_epsilon: number("attention.layer_norm_rms_epsilon").unwrap_or(1e-6) as f32,
            has_head_norms,
            frequencies: frequencies(path, head_size, number("rope.freq_base"))?,
            pairs_are_adjacent: !has_head_norms,
        };
        dimensions.checked(path)
    }

    fn checked(self, path: &Path) -> Result<Self, LocalError> {
        if self.heads.is_multiple_of(self.kv_heads) {
            Ok(self)
        } else {
            Err(LocalError::unreadable(path, "its query heads do not divide among its key heads"))
        }
    }
}

fn is_qwen3(path: &Path, architecture: Option<&str>) -> Result<bool, LocalError> {
    match architecture {
        Some("qwen3") => Ok(true),
        Some("llama") => Ok(false),
        Some(other) => Err(LocalError::unsupported(path, format!("its architecture is `{other}`"))),
        None => Err(LocalError::unreadable(path, "it names no architecture")),
    }
}

fn count(path: &Path, key: &str, value: Option<f64>) -> Result<usize, LocalError> {
    let count = value.filter(|&value| value >= 1.0).map(|value| value as usize);
    count.ok_or_else(|| LocalError::unreadable(path, format!("`{key}` is not a positive number")))
}

fn frequencies(path: &Path, head_size: usize, base: Option<f64>) -> Result<Vec<f32>, LocalError> {
    if !(2..=4096).contains(&head_size) || !head_size.is_multiple_of(2) {
        return Err(LocalError::unreadable(path, format!("it gives a head size of {head_size}")));
    }
    let frequency = |pair| base.unwrap_or(1e4).powf(-2.0 * pair as f64 / head_size as f64) as f32;
    Ok((0..head_size / 2).map(frequency).collect())
}

/// Applies the rope scaling that a config names.
fn scaled(path: &Path, frequencies: Vec<f32>, rope: &Value) -> Result<Vec<f32>, LocalError> {
    let number = |key: &str, default: f32| rope[key].as_f64().map_or(default, |value| value as f32);
    let factor = number("factor", 1.0);
    match rope["rope_type"].as_str().or(rope["type"].as_str()) {
        None | Some("default") => Ok(frequencies),
        Some("linear") => Ok(frequencies.iter().map(|frequency| frequency / factor).collect()),
        // Slow rotations are slowed by `factor`, fast ones are kept, and those between are blended.
        Some("llama3") => {
            let low = number("low_freq_factor", 1.0);
            let high = number("high_freq_factor", 4.0);
            let window = number("original_max_position_embeddings", 8192.0);
            let blend = |frequency: &f32| {
                let kept = ((window * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
                frequency * (kept + (1.0 - kept) / factor)
            };
            Ok(frequencies.iter().map(blend).collect())
        }
        Some(kind) => Err(LocalError::unsupported(path, format!("it uses `{kind}` rope scaling"))),
    }
}
