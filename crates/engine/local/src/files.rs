//! A model on disk: which files make it up, and what their headers say.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::LocalError;
use crate::network::{Location, Weights};
use crate::provider::LocalProvider;

/// A full KV cache of this length takes up to 1.6 GB, and a CPU reads more too slowly to be useful.
const DEFAULT_WINDOW: u64 = 8192;

const SHARD_INDEX: &str = "model.safetensors.index.json";

/// A chat model that is on disk, and the limits with which it will run.
#[derive(Clone, Debug)]
pub struct ModelFiles {
    /// What follows `local/` in a reply's `model`.
    pub name: String,
    /// Its number of parameters.
    pub parameters: u64,
    /// The size of the weights on disk.
    pub bytes: u64,
    /// The most tokens of prompt and reply together. The caller may change it, up to
    /// `trained_window`.
    pub window: u64,
    /// The window that the model was trained for.
    pub trained_window: u64,
    /// The most tokens that one reply takes. The caller may change it.
    pub output_limit: u64,
    pub(crate) location: Location,
    /// Where matrices that have to be quantised are kept for the next start.
    pub(crate) quantised_folder: Option<PathBuf>,
}

impl ModelFiles {
    /// Completes the sentence "It is too small for …".
    pub fn too_small_for(&self) -> &'static str {
        match self.parameters {
            ..500_000_000 => "choosing tools, writing code or judging it",
            500_000_000..1_000_000_000 => "editing code or work of more than a step or two",
            1_000_000_000..3_000_000_000 => "changes that span several files",
            _ => "long tasks in a large codebase",
        }
    }

    /// Makes a provider. The weights load on its first request, and stay until it is dropped.
    pub fn into_provider(self) -> Arc<dyn gremio_llm::Provider> {
        Arc::new(LocalProvider::new(self))
    }

    /// Checks the headers of a folder or GGUF file, and reads no weights.
    pub(crate) fn inspect(name: &str, path: &Path) -> Result<Self, LocalError> {
        let location = locate(path)?;
        let weights = Weights::open(&location)?;
        let parameters = weights.parameters();
        let trained_window = weights.dimensions().trained_window as u64;
        let sizes = location.weight_files().iter().flat_map(fs::metadata).map(|file| file.len());
        Ok(Self {
            name: name.into(),
            parameters,
            bytes: sizes.sum(),
            window: trained_window.min(DEFAULT_WINDOW),
            trained_window,
            // The smaller the model, the sooner a long reply turns into rambling.
            output_limit: match parameters {
                ..500_000_000 => 384,
                500_000_000..1_000_000_000 => 1024,
                1_000_000_000..3_000_000_000 => 2048,
                _ => 4096,
            },
            location,
            quantised_folder: None,
        })
    }
}

fn locate(path: &Path) -> Result<Location, LocalError> {
    if path.is_file() {
        return Ok(Location::Gguf(path.into()));
    }
    let entries = fs::read_dir(path).map_err(|error| LocalError::unreadable(path, error))?;
    let names: Vec<String> =
        entries.flatten().flat_map(|entry| entry.file_name().into_string()).collect();
    if let Some(gguf) = best_gguf(&names) {
        return Ok(Location::Gguf(path.join(gguf)));
    }
    let shards = match read_json_if_present(&path.join(SHARD_INDEX))?["weight_map"].as_object() {
        Some(map) => map.values().filter_map(Value::as_str).map(|shard| path.join(shard)).collect(),
        None => BTreeSet::from([path.join("model.safetensors")]),
    };
    let shards: Vec<PathBuf> = shards.into_iter().collect();
    let required = [path.join("config.json"), path.join("tokenizer.json")];
    match required.iter().chain(&shards).find(|file| !file.exists()) {
        Some(file) => Err(LocalError::Missing { path: file.clone() }),
        None => Ok(Location::Safetensors { folder: path.into(), shards }),
    }
}

/// The files worth downloading out of `names`. Weights come last, so that a folder that has them
/// also has whichever optional files exist.
pub(crate) fn needed(names: &[String]) -> Option<Vec<String>> {
    let present = |wanted: &[&str]| -> Vec<String> {
        wanted.iter().map(|name| name.to_string()).filter(|name| names.contains(name)).collect()
    };
    if let Some(gguf) = best_gguf(names) {
        return Some(present(&["tokenizer.json", gguf]));
    }
    let is_shard = |name: &&String| name.starts_with("model") && name.ends_with(".safetensors");
    let shards: Vec<String> = names.iter().filter(is_shard).cloned().collect();
    let descriptions = present(&[
        "config.json",
        "generation_config.json",
        "tokenizer_config.json",
        "chat_template.jinja",
        "tokenizer.json",
        SHARD_INDEX,
    ]);
    (!shards.is_empty()).then(|| [descriptions, shards].concat())
}

/// Prefers the quantizations that candle has fast kernels for, and passes over vision encoders and
/// split files.
fn best_gguf(names: &[String]) -> Option<&str> {
    let is_model = |name: &&String| {
        name.ends_with(".gguf") && !name.contains("mmproj") && !name.contains("-of-0")
    };
    let rank = |name: &str| {
        let kinds = ["q4_k_m", "q4_k", "q8_0", "q6_k", "q5_k", "q4_0"];
        kinds.iter().position(|kind| name.to_lowercase().contains(kind)).unwrap_or(kinds.len())
    };
    names.iter().filter(is_model).map(String::as_str).min_by_key(|&name| (rank(name), name))
}

/// Reads a JSON file. One that is absent reads as `null`.
pub(crate) fn read_json_if_present(path: &Path) -> Result<Value, LocalError> {
    if !path.exists() {
        return Ok(Value::Null);
    }
    let text = fs::read_to_string(path).map_err(|error| LocalError::unreadable(path, error))?;
    serde_json::from_str(&text).map_err(|error| LocalError::unreadable(path, error))
}
