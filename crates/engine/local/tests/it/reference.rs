//! The decoder against candle-transformers' own, on generated weights.

use std::io::Cursor;

use candle_core::quantized::{GgmlDType, gguf_file};
use candle_core::{Device, Result, Tensor};
use candle_transformers::models::{quantized_llama, quantized_qwen3};
use gremio_local::ModelFiles;
use tempfile::tempdir;

use crate::asking::{ask, matching, open, question};
use crate::tiny::{END, START, THINK, Tiny};

/// Prefixes of one text, so that the cache is cut back, extended and outgrown.
fn prompts() -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let text: String = (0..600).map(|_| random.lowercase()).collect();
    [3, 40, 17, 125, 126, 300, 90, 600, 520, 61].map(|length| text[..length].into()).into()
}

async fn next_letters(files: ModelFiles) -> String {
    let model = files.into_provider();
    let mut letters = String::new();
    for prompt in prompts() {
        letters += &ask(&*model, &matching("[a-z]", question(&prompt))).await.text();
    }
    letters
}

fn expected_letters(tiny: &Tiny) -> Result<String> {
    let gguf = tiny.gguf();
    let mut letters = String::new();
    for prompt in prompts() {
        let text = prompt.bytes().map(u32::from);
        let tokens = [START].into_iter().chain(text).chain([END, START, THINK]);
        let tokens = Tensor::from_iter(tokens, &Device::Cpu)?.unsqueeze(0)?;
        let file = &mut Cursor::new(&gguf);
        let header = gguf_file::Content::read(file)?;
        let logits = match tiny.architecture {
            "qwen3" => quantized_qwen3::ModelWeights::from_gguf(header, file, &Device::Cpu)?
                .forward(&tokens, 0)?,
            _ => quantized_llama::ModelWeights::from_gguf(header, file, &Device::Cpu)?
                .forward(&tokens, 0)?,
        };
        let best = logits.flatten_all()?.narrow(0, b'a'.into(), 26)?.argmax(0)?;
        letters.push(char::from(b'a' + best.to_scalar::<u32>()? as u8));
    }
    Ok(letters)
}

#[tokio::test]
async fn gguf_models_agree_with_the_reference() {
    use GgmlDType::{F32, Q4K, Q8_0};
    for (architecture, kind) in [("qwen3", F32), ("qwen3", Q8_0), ("qwen3", Q4K), ("llama", F32)] {
        let tiny = Tiny { architecture, kind, ..Tiny::default() };
        let folder = tempdir().unwrap();
        let expected = expected_letters(&tiny).unwrap();
        let distinct: std::collections::HashSet<char> = expected.chars().collect();
        assert!(distinct.len() > 2, "the weights must tell prompts apart: {expected}");
        assert_eq!(
            next_letters(tiny.files(folder.path())).await,
            expected,
            "{architecture} {kind:?}"
        );
    }
}

#[tokio::test]
async fn sharded_qwen3_safetensors_agree_with_the_reference() {
    // Their matrices are quantised to Q8_0 as they load.
    let tiny = Tiny::default();
    let folder = tempdir().unwrap();
    tiny.save_safetensors(folder.path());
    assert_eq!(next_letters(open(folder.path()).unwrap()).await, expected_letters(&tiny).unwrap());
}
