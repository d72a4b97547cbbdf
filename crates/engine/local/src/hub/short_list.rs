//! The models that gremio picks its default from.

use gremio_llm::ModelSize;

/// A model that gremio offers by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listed {
    pub name: &'static str,
    pub repository: &'static str,
    pub parameters: u64,
    pub download_bytes: u64,
    /// The memory for its weights as they are held for running, and for a full KV cache.
    pub memory_bytes: u64,
    /// The files of the repository that are downloaded.
    pub files: &'static [&'static str],
}

impl Listed {
    /// Whether it is large enough to edit code. A model that is not is used only by name, as most
    /// tasks would fail with it.
    pub fn can_change_files(&self) -> bool {
        ModelSize::of(self.parameters) != ModelSize::Tiny
    }
}

/// Away from x86, candle multiplies Q8_0 weights, and may keep a rearranged copy of them.
const Q8_0_COPIES: u64 = if cfg!(target_arch = "x86_64") { 1 } else { 2 };

const SAFETENSORS: &[&str] =
    &["config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"];

/// The chat models that gremio offers, best first.
pub const SHORT_LIST: &[Listed] = &[
    Listed {
        name: "Qwen3-4B",
        repository: "Qwen/Qwen3-4B-GGUF",
        parameters: 4_022_000_000,
        download_bytes: 2_497_280_256,
        memory_bytes: 7_400_000_000,
        files: &["Qwen3-4B-Q4_K_M.gguf"],
    },
    Listed {
        name: "Qwen3-1.7B",
        repository: "Qwen/Qwen3-1.7B-GGUF",
        parameters: 1_721_000_000,
        download_bytes: 1_834_426_016,
        memory_bytes: 1_900_000_000 * Q8_0_COPIES + 1_300_000_000,
        files: &["Qwen3-1.7B-Q8_0.gguf"],
    },
    Listed {
        name: "SmolLM2-1.7B-Instruct",
        repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        parameters: 1_711_376_384,
        download_bytes: 3_424_887_180,
        memory_bytes: 1_900_000_000 * Q8_0_COPIES + 1_800_000_000,
        files: SAFETENSORS,
    },
    Listed {
        name: "Qwen3-0.6B",
        repository: "Qwen/Qwen3-0.6B-GGUF",
        parameters: 596_000_000,
        download_bytes: 639_446_688,
        memory_bytes: 700_000_000 * Q8_0_COPIES + 1_200_000_000,
        files: &["Qwen3-0.6B-Q8_0.gguf"],
    },
    Listed {
        name: "SmolLM2-135M-Instruct",
        repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
        parameters: 134_515_008,
        download_bytes: 271_169_733,
        memory_bytes: 200_000_000 * Q8_0_COPIES + 300_000_000,
        files: SAFETENSORS,
    },
];
