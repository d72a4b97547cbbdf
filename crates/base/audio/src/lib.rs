//! Sound in memory: WAV files, resampling, and telling speech from the rest. It does no I/O.
//!
//! Samples are mono, at [`RATE`], from -1 to 1.

mod ear;
mod passages;
pub mod wav;

pub use ear::Ear;
pub use passages::{passages, speech};

/// Samples a second, as Whisper takes them.
pub const RATE: usize = 16_000;
/// Of one recording.
pub const MAX_SECONDS: usize = 300;

pub fn seconds(samples: usize) -> f64 {
    samples as f64 / RATE as f64
}

/// The mean square.
fn power(samples: &[f32]) -> f32 {
    samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len().max(1) as f32
}
