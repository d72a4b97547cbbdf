//! Finds a model's tokenizer, chat template and end tokens, in either file format.

use std::fs;
use std::path::Path;

use candle_core::quantized::gguf_file::{self, Content};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use serde_json::Value;
use tokenizers::Tokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;

use crate::LocalError;
use crate::files::read_json_if_present;
use crate::network::{gguf_number, gguf_text};

/// The parts of a model that deal with text rather than weights.
pub(crate) struct TextFiles {
    pub tokenizer: Tokenizer,
    pub template: String,
    pub bos_token: String,
    pub eos_token: String,
    /// Any of these ends a reply.
    pub ends: Vec<u32>,
}

impl TextFiles {
    pub fn from_folder(folder: &Path) -> Result<Self, LocalError> {
        let tokenizer = read_tokenizer(&folder.join("tokenizer.json"))?;
        let settings = read_json_if_present(&folder.join("tokenizer_config.json"))?;
        let token = |key: &str| {
            let text = settings[key].as_str().or(settings[key]["content"].as_str());
            text.unwrap_or_default().to_string()
        };
        let eos_token = token("eos_token");
        let mut ends = Vec::from_iter(tokenizer.token_to_id(&eos_token));
        for file in ["config.json", "generation_config.json"] {
            let ids = &read_json_if_present(&folder.join(file))?["eos_token_id"];
            let ids = ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice);
            ends.extend(ids.iter().filter_map(Value::as_u64).map(|id| id as u32));
        }
        let inline = match &settings["chat_template"] {
            Value::Array(named) => named
                .iter()
                .find(|template| template["name"] == "default")
                .and_then(|template| template["template"].as_str()),
            single => single.as_str(),
        };
        let template = fs::read_to_string(folder.join("chat_template.jinja")).ok();
        let template = template.or(inline.map(String::from)).ok_or_else(|| no_template(folder))?;
        Ok(Self { tokenizer, template, bos_token: token("bos_token"), eos_token, ends })
    }

    pub fn from_gguf(path: &Path, header: &mut Content) -> Result<Self, LocalError> {
        let beside = path.with_file_name("tokenizer.json");
        let tokenizer = match gguf_text(header, "tokenizer.ggml.model") {
            Some("gpt2") => {
                embedded_tokenizer(header).map_err(|error| LocalError::unreadable(path, error))?
            }
            _ if beside.exists() => read_tokenizer(&beside)?,
            _ => {
                let cause =
                    "its tokenizer is not byte-level BPE and has no tokenizer.json beside it";
                return Err(LocalError::unsupported(path, cause));
            }
        };
        let id = |kind: &str| {
            gguf_number(header, &format!("tokenizer.ggml.{kind}_token_id")).map(|id| id as u32)
        };
        let token = |kind| id(kind).and_then(|id| tokenizer.id_to_token(id)).unwrap_or_default();
        let template = gguf_text(header, "tokenizer.chat_template");
        // A GGUF names one end token, where the original's generation_config.json lists several.
        let usual = ["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|end_of_text|>"];
        let usual = usual.into_iter().filter_map(|text| tokenizer.token_to_id(text));
        Ok(Self {
            template: template.ok_or_else(|| no_template(path))?.into(),
            bos_token: token("bos"),
            eos_token: token("eos"),
            ends: ["eos", "eot"].into_iter().filter_map(id).chain(usual).collect(),
            tokenizer,
        })
    }
}

fn no_template(path: &Path) -> LocalError {
    LocalError::unsupported(path, "it has no chat template")
}

fn read_tokenizer(path: &Path) -> Result<Tokenizer, LocalError> {
    let text = fs::read_to_string(path).map_err(|error| LocalError::unreadable(path, error))?;
    let mut tokenizer: Tokenizer =
        text.parse().map_err(|error| LocalError::unreadable(path, error))?;
    tokenizer.with_padding(None);
    tokenizer.with_truncation(None).map_err(|error| LocalError::unreadable(path, error))?;
    Ok(tokenizer)
}

/// Builds the tokenizer that a GGUF describes. candle knows few of llama.cpp's pre-tokenizer names,
/// and for the rest puts a space before the text, which chat models do not expect.
fn embedded_tokenizer(header: &mut Content) -> candle_core::Result<Tokenizer> {
    const KEY: &str = "tokenizer.ggml.pre";
    let kind = gguf_text(header, KEY).unwrap_or_default().to_string();
    if kind == "llama-bpe" {
        header.metadata.insert(KEY.into(), gguf_file::Value::String("llama3".into()));
        header.metadata.insert("tokenizer.ggml.ignore_merges".into(), gguf_file::Value::Bool(true));
    }
    let mut tokenizer = Tokenizer::from_gguf(header)?;
    let bytes = ByteLevel::default().add_prefix_space(false);
    match kind.as_str() {
        "qwen2" | "llama3" | "llama-bpe" | "smaug-bpe" => {}
        "smollm" => {
            let steps = Sequence::new(vec![Digits::new(true).into(), bytes.into()]);
            tokenizer.with_pre_tokenizer(Some(steps));
        }
        _ => {
            tokenizer.with_pre_tokenizer(Some(bytes));
        }
    }
    Ok(tokenizer)
}
