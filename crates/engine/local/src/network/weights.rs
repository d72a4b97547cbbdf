//! Reads tensors out of either file format, under their GGUF names.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{Device, bail};

use super::Dimensions;
use super::matrix::Matrix;
use super::quantised::QuantisedCache;
use crate::LocalError;

/// Where a model's weights are, and in which format.
#[derive(Clone, Debug)]
pub(crate) enum Location {
    Gguf(PathBuf),
    Safetensors { folder: PathBuf, shards: Vec<PathBuf> },
}

impl Location {
    pub fn path(&self) -> &Path {
        match self {
            Self::Gguf(path) | Self::Safetensors { folder: path, .. } => path,
        }
    }

    pub fn weight_files(&self) -> &[PathBuf] {
        match self {
            Self::Gguf(path) => std::slice::from_ref(path),
            Self::Safetensors { shards, .. } => shards,
        }
    }
}

/// A model's open files.
pub(crate) struct Weights {
    location: Location,
    dimensions: Dimensions,
    store: Store,
    quantised: Option<QuantisedCache>,
}

enum Store {
    Gguf { header: Content, file: File },
    Safetensors(Vec<MmapedSafetensors>),
}

impl Weights {
    /// Reads the headers, and checks that the files are as long as those say.
    pub fn open(location: &Location) -> Result<Self, LocalError> {
        let mut location = location.clone();
        let (dimensions, store) = match &mut location {
            Location::Gguf(path) => {
                let file =
                    File::open(&*path).map_err(|error| LocalError::unreadable(path, error))?;
                let header = read_header(path, &file)?;
                (Dimensions::from_gguf(path, &header)?, Store::Gguf { header, file })
            }
            Location::Safetensors { folder, shards } => {
                let dimensions = Dimensions::from_config(&folder.join("config.json"))?;
                let mapped = shards.iter().map(|shard| map(shard)).collect::<Result<_, _>>()?;
                // They are opened again later, when another download may be renewing the links.
                for shard in shards {
                    *shard = shard.canonicalize().unwrap_or_else(|_| shard.clone());
                }
                (dimensions, Store::Safetensors(mapped))
            }
        };
        Ok(Self { location, dimensions, store, quantised: None })
    }

    /// Keeps the matrices that have to be quantised under `folder`, and reads them from there.
    pub fn keep_quantised_in(&mut self, folder: &Path) {
        self.quantised = QuantisedCache::new(folder, &self.location);
    }

    pub fn dimensions(&self) -> &Dimensions {
        &self.dimensions
    }

    pub fn gguf_header(&mut self) -> Option<&mut Content> {
        match &mut self.store {
            Store::Gguf { header, .. } => Some(header),
            Store::Safetensors(_) => None,
        }
    }

    pub fn parameters(&self) -> u64 {
        let count: usize = match &self.store {
            Store::Gguf { header, .. } => {
                header.tensor_infos.values().map(|info| info.shape.elem_count()).sum()
            }
            Store::Safetensors(shards) => {
                let tensors = shards.iter().flat_map(MmapedSafetensors::tensors);
                tensors.map(|(_, view)| view.shape().iter().product::<usize>()).sum()
            }
        };
        count as u64
    }

    /// The length of a tensor's first dimension, if the model has that tensor.
    pub fn rows(&self, name: &str) -> Option<usize> {
        match &self.store {
            Store::Gguf { header, .. } => {
                header.tensor_infos.get(&format!("{name}.weight"))?.shape.dims().first().copied()
            }
            Store::Safetensors(shards) => {
                let name = safetensors_name(name);
                shards.iter().find_map(|shard| shard.get(&name).ok()?.shape().first().copied())
            }
        }
    }

    pub(super) fn vector(&self, name: &str) -> Result<Vec<f32>, LocalError> {
        let read = || {
            let values = self.tensor(name)?.dequantize(&Device::Cpu)?.to_vec1()?;
            if values.is_empty() {
                bail!("its tensor {name} is empty");
            }
            Ok(values)
        };
        read().map_err(|error| LocalError::unreadable(self.location.path(), error))
    }

    pub(super) fn matrix(&self, name: &str) -> Result<Matrix, LocalError> {
        let kept = self.quantised.as_ref().and_then(|cache| cache.read(name));
        let tensor = kept.map_or_else(|| self.tensor(name), Ok);
        let matrix = tensor.and_then(Matrix::new);
        matrix.map_err(|error| LocalError::unreadable(self.location.path(), error))
    }

    /// Reads one tensor. A matrix of floats comes back as Q8_0, which is half the size of 16 bits
    /// and twice as quick to run. The exception is a GGUF of 32-bit floats, which someone made for
    /// its exactness.
    fn tensor(&self, name: &str) -> candle_core::Result<QTensor> {
        let floats = match &self.store {
            Store::Gguf { header, file } => {
                let tensor = header.tensor(&mut &*file, &format!("{name}.weight"), &Device::Cpu)?;
                if !matches!(tensor.dtype(), GgmlDType::F16 | GgmlDType::BF16) {
                    return Ok(tensor);
                }
                tensor.dequantize(&Device::Cpu)?
            }
            Store::Safetensors(shards) => {
                let name = safetensors_name(name);
                let Some(index) = shards.iter().position(|shard| shard.get(&name).is_ok()) else {
                    bail!("it has no tensor {name}")
                };
                // The pages that are read count as this process's memory until they are unmapped.
                let shard = map(&self.location.weight_files()[index]);
                shard.map_err(candle_core::Error::msg)?.load(&name, &Device::Cpu)?
            }
        };
        let block = GgmlDType::Q8_0.block_size();
        if !matches!(floats.dims(), [_, columns] if columns.is_multiple_of(block)) {
            return QTensor::quantize(&floats, GgmlDType::F32);
        }
        let tensor = QTensor::quantize(&floats, GgmlDType::Q8_0)?;
        if let Some(cache) = &self.quantised {
            // Without the copy, the next start only takes longer.
            let _ = cache.write(name, &tensor);
        }
        Ok(tensor)
    }
}

fn read_header(path: &Path, file: &File) -> Result<Content, LocalError> {
    let header = Content::read(&mut BufReader::new(file)).map_err(|error| {
        LocalError::unreadable(path, format!("its GGUF header is damaged or unsupported: {error}"))
    })?;
    let ends = header.tensor_infos.values().map(|info| {
        let blocks = info.shape.elem_count() / info.ggml_dtype.block_size();
        info.offset.saturating_add(blocks.saturating_mul(info.ggml_dtype.type_size()) as u64)
    });
    let expected = header.tensor_data_offset.saturating_add(ends.max().unwrap_or(0));
    let actual = file.metadata().map_err(|error| LocalError::unreadable(path, error))?.len();
    if actual < expected {
        let cause = format!("it is cut short, at {actual} of {expected} bytes");
        return Err(LocalError::unreadable(path, cause));
    }
    Ok(header)
}

pub(crate) fn map(path: &Path) -> Result<MmapedSafetensors, LocalError> {
    // SAFETY: the file must not change while it is mapped. The cache replaces files by renaming.
    let mapped = unsafe { MmapedSafetensors::new(path) };
    mapped.map_err(|error| {
        let cause = match error {
            candle_core::Error::WithPath { inner, .. } => *inner,
            other => other,
        };
        LocalError::unreadable(path, format!("it is damaged or cut short: {cause}"))
    })
}

fn safetensors_name(gguf_name: &str) -> String {
    let in_layer = gguf_name.strip_prefix("blk.").and_then(|rest| rest.split_once('.'));
    let part = match in_layer.map_or(gguf_name, |(_, part)| part) {
        "token_embd" => "model.embed_tokens",
        "output_norm" => "model.norm",
        "output" => "lm_head",
        "attn_norm" => "input_layernorm",
        "attn_q" => "self_attn.q_proj",
        "attn_k" => "self_attn.k_proj",
        "attn_v" => "self_attn.v_proj",
        "attn_q_norm" => "self_attn.q_norm",
        "attn_k_norm" => "self_attn.k_norm",
        "attn_output" => "self_attn.o_proj",
        "ffn_norm" => "post_attention_layernorm",
        "ffn_gate" => "mlp.gate_proj",
        "ffn_up" => "mlp.up_proj",
        "ffn_down" => "mlp.down_proj",
        other => other,
    };
    match in_layer {
        Some((layer, _)) => format!("model.layers.{layer}.{part}.weight"),
        None => format!("{part}.weight"),
    }
}

pub(crate) fn gguf_text<'a>(header: &'a Content, key: &str) -> Option<&'a str> {
    header.metadata.get(key)?.to_string().ok().map(String::as_str)
}

/// Reads a number of any type, since writers differ in which one they give a key.
pub(crate) fn gguf_number(header: &Content, key: &str) -> Option<f64> {
    match header.metadata.get(key)? {
        Value::F32(value) => Some(f64::from(*value)),
        Value::F64(value) => Some(*value),
        Value::I32(value) => Some(f64::from(*value)),
        Value::I64(value) => Some(*value as f64),
        other => other.to_u64().ok().map(|value| value as f64),
    }
}
