//! Generates a two-layer model whose tokens are single bytes and a few tags.

use std::collections::HashMap;
use std::fs;
use std::io::Cursor;
use std::path::Path;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device, Tensor};
use gremio_local::ModelFiles;
use serde_json::json;

use crate::asking::open;

const TAGS: [&str; 5] = ["<|im_start|>", "<|im_end|>", "<tool_call>", "</tool_call>", "<think>"];
pub const START: u32 = 256;
pub const END: u32 = 257;
pub const CALL: u32 = 258;
pub const THINK: u32 = 260;

/// Padded past the last token, as real models are.
const VOCABULARY: usize = 272;
const WIDTH: usize = 256;
const HEADS: usize = 4;
const KV_HEADS: usize = 2;
const LAYERS: usize = 2;
const WINDOW: usize = 2048;

/// Like Qwen3's, it writes calls itself, and puts a tag before the new reply that it leaves out of
/// earlier ones.
const TEMPLATE: &str = "\
{% for tool in tools or [] %}{{ tool.function | tojson }}{% endfor %}\
{% for turn in messages[::-1] | reverse %}<|im_start|>{{ turn.content.lstrip('\\n') }}\
{% for call in turn.tool_calls %}<tool_call>{{ call.function | tojson }}</tool_call>{% endfor %}\
<|im_end|>{% endfor %}\
<|im_start|>{% if enable_thinking is false %}<think>{% endif %}";

pub struct Tiny {
    pub architecture: &'static str,
    pub template: &'static str,
    pub kind: GgmlDType,
    /// The model takes the first of these that it is allowed. With none, its choices are arbitrary
    /// and depend on the whole prompt.
    pub favourites: Vec<u32>,
}

impl Default for Tiny {
    fn default() -> Self {
        Self {
            architecture: "qwen3",
            template: TEMPLATE,
            kind: GgmlDType::Q8_0,
            favourites: vec![],
        }
    }
}

impl Tiny {
    pub fn liking(tags: &[u32], bytes: &[u8]) -> Self {
        let favourites = tags.iter().copied().chain(bytes.iter().map(|&byte| byte.into()));
        Self { favourites: favourites.collect(), ..Self::default() }
    }

    /// Writes a GGUF alone into `folder`, and opens the folder.
    pub fn files(&self, folder: &Path) -> ModelFiles {
        fs::write(folder.join("tiny.gguf"), self.gguf()).expect("a writable folder");
        open(folder).expect("a usable model")
    }

    pub fn gguf(&self) -> Vec<u8> {
        let text = |text: &str| Value::String(text.into());
        let mut tokens: Vec<Value> = spellings().map(|spelling| text(&spelling)).collect();
        tokens.extend(TAGS.map(text));
        let kinds = (0..tokens.len()).map(|id| Value::I32(if id < 256 { 1 } else { 3 }));
        let mut metadata = vec![
            ("general.architecture".to_string(), text(self.architecture)),
            ("tokenizer.chat_template".into(), text(self.template)),
            ("tokenizer.ggml.model".into(), text("gpt2")),
            ("tokenizer.ggml.pre".into(), text(if self.is_qwen3() { "qwen2" } else { "smollm" })),
            ("tokenizer.ggml.token_type".into(), Value::Array(kinds.collect())),
            ("tokenizer.ggml.tokens".into(), Value::Array(tokens)),
            ("tokenizer.ggml.merges".into(), Value::Array(vec![])),
            ("tokenizer.ggml.eos_token_id".into(), Value::U32(END)),
        ];
        let count = |count: usize| Value::U32(count as u32);
        let own = [
            ("block_count", count(LAYERS)),
            ("context_length", count(WINDOW)),
            ("embedding_length", count(WIDTH)),
            ("attention.head_count", count(HEADS)),
            ("attention.head_count_kv", count(KV_HEADS)),
            ("attention.key_length", count(self.head_size())),
            ("attention.layer_norm_rms_epsilon", Value::F32(1e-6)),
            ("rope.dimension_count", count(self.head_size())),
            ("rope.freq_base", Value::F32(1e6)),
        ];
        metadata.extend(own.map(|(key, value)| (format!("{}.{key}", self.architecture), value)));
        let tensors = self.tensors().into_iter().map(|(name, _, tensor)| {
            let kind = if tensor.rank() == 1 { GgmlDType::F32 } else { self.kind };
            (name, QTensor::quantize(&tensor, kind).expect("whole blocks"))
        });
        let tensors: Vec<_> = tensors.collect();
        let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
        let tensors: Vec<_> =
            tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        let mut file = Cursor::new(Vec::new());
        gguf_file::write(&mut file, &metadata, &tensors).expect("memory to write to");
        file.into_inner()
    }

    /// The same model as transformers would save it, in `bf16` and two shards.
    pub fn save_safetensors(&self, folder: &Path) {
        let write = |name: &str, text: String| fs::write(folder.join(name), text).expect("a file");
        let mut shards = HashMap::<_, HashMap<_, _>>::new();
        let mut index = serde_json::Map::new();
        for (position, (_, name, tensor)) in self.tensors().into_iter().enumerate() {
            let shard = format!("model-0000{}-of-00002.safetensors", position % 2 + 1);
            index.insert(name.clone(), shard.clone().into());
            shards
                .entry(shard)
                .or_default()
                .insert(name, tensor.to_dtype(DType::BF16).expect("bf16"));
        }
        for (shard, tensors) in shards {
            candle_core::safetensors::save(&tensors, folder.join(shard)).expect("a file");
        }
        write("model.safetensors.index.json", json!({"weight_map": index}).to_string());
        let config = json!({
            "model_type": self.architecture, "num_hidden_layers": LAYERS, "hidden_size": WIDTH,
            "num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS, "rope_theta": 1e6,
            "head_dim": self.head_size(), "max_position_embeddings": WINDOW, "eos_token_id": [END],
        });
        write("config.json", config.to_string());
        write("chat_template.jinja", self.template.into());
        let header = gguf_file::Content::read(&mut Cursor::new(self.gguf())).expect("a header");
        let tokenizer = tokenizers::Tokenizer::from_gguf(&header).expect("a tokenizer");
        write("tokenizer.json", tokenizer.to_string(false).expect("JSON"));
    }

    fn is_qwen3(&self) -> bool {
        self.architecture == "qwen3"
    }

    /// Qwen3's heads together are wider than the model.
    fn head_size(&self) -> usize {
        if self.is_qwen3() { 2 * WIDTH / HEADS } else { WIDTH / HEADS }
    }

    /// Each tensor, after its GGUF name and its safetensors name. Every value is exact in `bf16`.
    fn tensors(&self) -> Vec<(String, String, Tensor)> {
        let mut random = fastrand::Rng::with_seed(7);
        let mut noise = |count: usize, scale: f32| -> Vec<f32> {
            (0..count).map(|_| f32::from(random.i8(..)) / 128.0 * scale).collect()
        };
        let mut embedding = noise(VOCABULARY * WIDTH, 1.0);
        let mut output = noise(VOCABULARY * WIDTH, 0.125);
        // One large feature that every token has, and that the favourites are read from.
        for (rank, &token) in self.favourites.iter().rev().enumerate() {
            embedding.iter_mut().step_by(WIDTH).for_each(|value| *value = 64.0);
            output[token as usize * WIDTH] = 2f32.powi(rank as i32 + 1);
        }
        let mut tensors = Vec::new();
        let mut add = |gguf: &str, safetensors: &str, shape: &[usize], values: Vec<f32>| {
            let tensor = Tensor::from_vec(values, shape, &Device::Cpu).expect("a fitting shape");
            tensors.push((format!("{gguf}.weight"), format!("{safetensors}.weight"), tensor));
        };
        add("token_embd", "model.embed_tokens", &[VOCABULARY, WIDTH], embedding);
        add("output", "lm_head", &[VOCABULARY, WIDTH], output);
        add("output_norm", "model.norm", &[WIDTH], vec![1.0; WIDTH]);
        let head = self.head_size();
        let all = HEADS * self.head_size();
        let kv = KV_HEADS * self.head_size();
        let parts: [(&str, &str, &[usize]); 11] = [
            ("attn_norm", "input_layernorm", &[WIDTH]),
            ("attn_q", "self_attn.q_proj", &[all, WIDTH]),
            ("attn_k", "self_attn.k_proj", &[kv, WIDTH]),
            ("attn_v", "self_attn.v_proj", &[kv, WIDTH]),
            ("attn_output", "self_attn.o_proj", &[WIDTH, all]),
            ("ffn_norm", "post_attention_layernorm", &[WIDTH]),
            ("ffn_gate", "mlp.gate_proj", &[WIDTH, WIDTH]),
            ("ffn_up", "mlp.up_proj", &[WIDTH, WIDTH]),
            ("ffn_down", "mlp.down_proj", &[WIDTH, WIDTH]),
            ("attn_q_norm", "self_attn.q_norm", &[head]),
            ("attn_k_norm", "self_attn.k_norm", &[head]),
        ];
        for layer in 0..LAYERS {
            for (gguf, safetensors, shape) in &parts[..if self.is_qwen3() { 11 } else { 9 }] {
                let values =
                    noise(shape.iter().product(), if shape.len() == 1 { 4.0 } else { 0.0625 });
                let gguf = format!("blk.{layer}.{gguf}");
                let safetensors = format!("model.layers.{layer}.{safetensors}");
                add(&gguf, &safetensors, shape, values);
            }
        }
        tensors
    }
}

/// Byte-level BPE spells printable bytes as themselves, and the others from U+0100 upwards.
fn spellings() -> impl Iterator<Item = String> {
    let mut stand_ins = '\u{100}'..;
    (0..=u8::MAX).filter_map(move |byte| match byte {
        b'!'..=b'~' | 0xA1..=0xAC | 0xAE.. => Some(char::from(byte).to_string()),
        _ => stand_ins.next().map(String::from),
    })
}
