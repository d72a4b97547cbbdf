//! Sound in memory: WAV files, resampling, and telling speech from the rest. It does no I/O.
//!
//! Samples are mono, at [`RATE`], from -1 to 1.

mod detector;
mod passages;
pub mod wav;

pub use detector::SpeechDetector;
pub use passages::{passages, speech};

/// The samples in one second, as Whisper takes them.
pub const RATE: usize = 16_000;
/// The length of the longest recording.
pub const MAX_SECONDS: usize = 300;

/// How long this many samples last.
pub fn seconds(samples: usize) -> f64 {
    samples as f64 / RATE as f64
}

/// The mean square of the samples.
fn power(samples: &[f32]) -> f32 {
    samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len().max(1) as f32
}
