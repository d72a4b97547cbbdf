//! What Whisper sees of a sound: its log power in mel bands, every 10 ms for 30 seconds.

use std::f64::consts::TAU;

use candle_core::{Device, Result, Tensor};

pub(super) const RATE: usize = 16_000;
pub(super) const FRAMES: usize = 3000;
const WINDOW: usize = 400;
const HOP: usize = 160;
const BINS: usize = WINDOW / 2 + 1;

pub(super) struct Spectrogram {
    /// `(WINDOW, 2 * BINS)`: the cosines and sines of a Fourier transform, under a Hann window. At
    /// this size, one product of matrices is as quick as an FFT for each frame.
    waves: Tensor,
    /// `(2 * BINS, bands)`, so that it also adds each cosine's square to its sine's.
    filters: Tensor,
}

impl Spectrogram {
    pub fn new(bands: usize) -> Result<Self> {
        let wave = |time: usize, column: usize| {
            let turn = TAU * time as f64 / WINDOW as f64;
            let (sine, cosine) = (turn * (column % BINS) as f64).sin_cos();
            (1.0 - turn.cos()) / 2.0 * if column < BINS { cosine } else { sine }
        };
        // The filters are triangles of equal area, evenly spaced in mels up to half the rate.
        let edge =
            |index: usize| hertz(mels(RATE as f64 / 2.0) * index as f64 / (bands + 1) as f64);
        let filter = |row: usize, band: usize| {
            let at = ((row % BINS) * RATE) as f64 / WINDOW as f64;
            let [low, peak, high] = [band, band + 1, band + 2].map(edge);
            let height = ((at - low) / (peak - low)).min((high - at) / (high - peak));
            height.max(0.0) * 2.0 / (high - low)
        };
        Ok(Self { waves: table(WINDOW, 2 * BINS, wave)?, filters: table(2 * BINS, bands, filter)? })
    }

    /// The `(FRAMES, bands)` spectrogram of `samples`. A shorter sound is followed by silence.
    pub fn of(&self, samples: &[f32]) -> Result<Tensor> {
        // Frames are centred on their times, and the sound is mirrored at its start.
        let sample = |frame: usize, time: usize| {
            samples
                .get((frame * HOP + time).abs_diff(WINDOW / 2))
                .map_or(0.0, |sample| f64::from(*sample))
        };
        let power = table(FRAMES, WINDOW, sample)?.matmul(&self.waves)?.sqr()?;
        let logs = (power.matmul(&self.filters)?.maximum(1e-10)?.log()? / std::f64::consts::LN_10)?;
        let loudest: f32 = logs.max_all()?.to_scalar()?;
        logs.maximum(loudest - 8.0)?.affine(0.25, 1.0)
    }
}

fn table(rows: usize, columns: usize, cell: impl Fn(usize, usize) -> f64) -> Result<Tensor> {
    let cells = (0..rows * columns).map(|at| cell(at / columns, at % columns) as f32);
    Tensor::from_vec(cells.collect::<Vec<_>>(), (rows, columns), &Device::Cpu)
}

/// Slaney's scale: linear up to 1 kHz, which is 15 mels, and then 27 more for each factor of 6.4.
fn mels(hertz: f64) -> f64 {
    if hertz < 1000.0 { hertz * 0.015 } else { 15.0 + 27.0 * (hertz / 1000.0).log(6.4) }
}

fn hertz(mels: f64) -> f64 {
    if mels < 15.0 { mels / 0.015 } else { 1000.0 * 6.4f64.powf((mels - 15.0) / 27.0) }
}
