//! Speech to text, with OpenAI's Whisper.
//!
//! candle-transformers has the network, but runs the decoder over the whole text again for each
//! token, and cannot be shared between threads. With `tiny` and the same memory, it takes 1.7 times
//! the CPU time for a 3-second clip and 4 times for a 30-second one. The tests hold this network to
//! its results.

mod network;
mod spectrogram;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use network::{Config, Network, Transcription};
use spectrogram::Spectrogram;
use tokenizers::Tokenizer;

use crate::LocalError;

/// The languages that detection chooses between.
const DETECTED: [&str; 2] = ["en", "es"];
/// Pairs of limits. A passage has no speech if Whisper's probability of silence is over the first,
/// and its words' mean log probability is under the second. The first pair is OpenAI's rule, which
/// alone lets a "you" through for a breath.
const SILENT: [(f32, f32); 2] = [(0.6, -1.0), (0.7, -0.5)];
/// A transcript is cut at this rate, which is well over that of the fastest speech.
const TOKENS_A_SECOND: usize = 12;

/// A Whisper model in memory. Threads can share it.
pub struct Whisper {
    tokenizer: Tokenizer,
    spectrogram: Spectrogram,
    network: Network,
    config: Config,
}

impl Whisper {
    /// Loads the model in `folder`, which holds `config.json`, `tokenizer.json` and
    /// `model.safetensors`.
    pub fn load(folder: &Path) -> Result<Self, LocalError> {
        let config = Config::read(folder)?;
        let words = folder.join("tokenizer.json");
        let weights = folder.join("model.safetensors");
        let (tokenizer, network) =
            rayon::join(|| Tokenizer::from_file(&words), || Network::load(&weights, &config));
        Ok(Self {
            tokenizer: tokenizer.map_err(|error| LocalError::unreadable(&words, error))?,
            spectrogram: Spectrogram::new(config.num_mel_bins)?,
            network: network?,
            config,
        })
    }

    /// The words in up to 30 seconds of mono sound at 16 kHz; none if it holds no speech. With no
    /// `language`, it is English or Spanish. It gives up soon after `stop` is set.
    pub fn transcribe(
        &self,
        samples: &[f32],
        language: Option<&str>,
        stop: &AtomicBool,
    ) -> Result<String, LocalError> {
        let started = Instant::now();
        let check =
            || if stop.load(Ordering::Relaxed) { Err(LocalError::Cancelled) } else { Ok(()) };
        let known = |code: &str| {
            self.special(code).map_err(|_| LocalError::UnknownLanguage { code: code.into() })
        };
        let candidates = language.map_or(DETECTED.to_vec(), |code| vec![code]);
        let candidates = candidates.into_iter().map(known).collect::<Result<Vec<u32>, _>>()?;
        let mut transcription = self.network.encode(&self.spectrogram.of(samples)?, &check)?;
        let first = transcription.step(self.special("startoftranscript")?)?;
        let silent = self.special("nospeech").or_else(|_| self.special("nocaptions"))?;
        let silence = log_probability(&first, silent).exp();
        let score = |token: &u32| first[*token as usize];
        let language = candidates.into_iter().max_by(|a, b| score(a).total_cmp(&score(b)));
        for token in language.into_iter().chain([self.special("transcribe")?]) {
            transcription.step(token)?;
        }
        let most = (samples.len() / spectrogram::RATE + 2) * TOKENS_A_SECOND;
        let (tokens, confidence) = self.write(&mut transcription, most, &check)?;
        let is_silent =
            SILENT.iter().any(|&(likely, doubtful)| silence > likely && confidence < doubtful);
        tracing::debug!(
            samples = samples.len(),
            tokens = tokens.len(),
            is_silent,
            elapsed = ?started.elapsed(),
            "transcribed a passage"
        );
        if is_silent {
            return Ok(String::new());
        }
        Ok(self.tokenizer.decode(&tokens, true).map_err(LocalError::inference)?.trim().into())
    }

    /// The likeliest token at each step, and the mean of their log probabilities.
    fn write(
        &self,
        transcription: &mut Transcription,
        most: usize,
        check: &dyn Fn() -> Result<(), LocalError>,
    ) -> Result<(Vec<u32>, f32), LocalError> {
        let mut last = self.special("notimestamps")?;
        let end = self.special("endoftext")?;
        let mut tokens = Vec::new();
        let mut total = 0.0;
        let mut steps = 0.0;
        for _ in 0..most.min(self.config.max_target_positions - 4) {
            check()?;
            let mut logits = transcription.step(last)?;
            // Past the end are timestamps and other marks.
            logits.truncate(end as usize + 1);
            let unfit = self.config.begin_suppress_tokens.iter().filter(|_| tokens.is_empty());
            for &token in self.config.suppress_tokens.iter().chain(unfit) {
                if let Some(logit) = logits.get_mut(token as usize) {
                    *logit = f32::NEG_INFINITY;
                }
            }
            let best = logits.iter().zip(0..).max_by(|(one, _), (other, _)| one.total_cmp(other));
            last = best.map_or(end, |(_, token)| token);
            total += log_probability(&logits, last);
            steps += 1.0;
            if last == end {
                break;
            }
            tokens.push(last);
            if let Some(length) = before_loop(&tokens) {
                tokens.truncate(length);
                break;
            }
        }
        Ok((tokens, total / steps))
    }

    /// The control token `<|name|>`.
    fn special(&self, name: &str) -> Result<u32, LocalError> {
        let token = self.tokenizer.token_to_id(&format!("<|{name}|>"));
        let token = token.filter(|token| (*token as usize) < self.config.vocab_size);
        token.ok_or_else(|| LocalError::inference(format!("its tokenizer lacks <|{name}|>")))
    }
}

fn log_probability(logits: &[f32], token: u32) -> f32 {
    let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    logits[token as usize] - top - logits.iter().map(|logit| (logit - top).exp()).sum::<f32>().ln()
}

/// If the text has got stuck on a phrase, its length up to the end of that phrase's first time.
fn before_loop(tokens: &[u32]) -> Option<usize> {
    (1..=tokens.len() / 4).find_map(|period| {
        let start = tokens.len().checked_sub(period * 24usize.div_ceil(period).max(4))?;
        (tokens[start + period..] == tokens[start..tokens.len() - period]).then_some(start + period)
    })
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use std::fs;
    use std::sync::Arc;

    use candle_core::{DType, Device, IndexOp, Tensor};
    use candle_transformers::models::whisper as reference;

    use super::*;

    #[test]
    fn a_voice_may_repeat_itself_but_a_loop_is_cut() {
        assert_eq!(before_loop(&[9, 1, 2, 1, 2, 1, 2, 1, 2]), None);
        assert_eq!(before_loop(&[vec![9], [1, 2, 3].repeat(8)].concat()), Some(4));
    }

    #[test]
    fn the_voice_network_agrees_with_candles() {
        let hub = crate::Hub::new(&|name| std::env::var(name).ok());
        let folder = hub.fetch_whisper("tiny", Arc::new(drop)).unwrap();
        let own = Whisper::load(&folder).unwrap();
        let chirp: Vec<f32> = (0..40_000).map(|at| (at as f32 / 400.0).powi(2).sin()).collect();
        let frames = own.spectrogram.of(&chirp).unwrap();
        let tokens = [50258, 50262, 50359, 50363];
        let mut transcription = own.network.encode(&frames, &|| Ok(())).unwrap();

        let config = serde_json::from_slice(&fs::read(folder.join("config.json")).unwrap());
        let weights = fs::read(folder.join("model.safetensors")).unwrap();
        let weights =
            candle_nn::VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu);
        let mut model =
            reference::model::Whisper::load(&weights.unwrap(), config.unwrap()).unwrap();
        let frames = frames.t().unwrap().unsqueeze(0).unwrap().contiguous().unwrap();
        let sound = model.encoder.forward(&frames, true).unwrap();
        let text = Tensor::new(&[tokens], &Device::Cpu).unwrap();
        let states = model.decoder.forward(&text, &sound, true).unwrap();
        let logits = model.decoder.final_linear(&states).unwrap();
        for (at, token) in tokens.into_iter().enumerate() {
            let wanted: Vec<f32> = logits.i((0, at)).unwrap().to_vec1().unwrap();
            let found = transcription.step(token).unwrap();
            let worst = found.iter().zip(&wanted).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            // candle approximates GELU with tanh.
            assert!(found.len() == wanted.len() && worst < 0.2, "{at}: {worst}");
        }
    }
}
