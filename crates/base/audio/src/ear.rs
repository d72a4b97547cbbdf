//! Follows sound as it arrives: how loud it is, and when it last held speech.

use earshot::Detector;

use crate::{RATE, power};

/// What the detector takes at a time: 16 ms.
pub(crate) const FRAME: usize = 256;
/// The detector's scores. Speech starts with sure frames; a rumble gets likely ones too.
const SURE: f32 = 0.85;
const LIKELY: f32 = 0.6;
/// For this long after sure speech, likely speech counts, as a voice trails off.
const TRAIL: usize = 2 * RATE;
/// Of the last 16 frames, so that a click is not a word.
const VOICED_FRAMES: u32 = 7;
/// In decibels under full scale.
const FLOOR: f32 = -60.0;

#[derive(Default)]
pub struct Ear {
    detector: Box<Detector>,
    /// Less than a frame.
    waiting: Vec<f32>,
    /// A bit for each of the last frames.
    sure: u16,
    likely: u16,
    heard: usize,
    last_sure: Option<usize>,
    last_speech: Option<usize>,
    level: f32,
}

impl Ear {
    pub fn hear(&mut self, samples: &[f32]) {
        for sample in samples {
            self.waiting.push(if sample.is_nan() { 0.0 } else { sample.clamp(-1.0, 1.0) });
            if self.waiting.len() == FRAME {
                self.judge();
                self.waiting.clear();
            }
        }
    }

    fn judge(&mut self) {
        let level = (1.0 - 10.0 * power(&self.waiting).log10() / FLOOR).clamp(0.0, 1.0);
        let score = self.detector.predict_f32(&self.waiting);
        // It falls slowly, as a meter's needle does.
        self.level = level.max(self.level - 0.04);
        self.heard += FRAME;
        let goes_on = |frames: &mut u16, least: f32| {
            *frames = *frames << 1 | u16::from(score >= least && level > 0.0);
            *frames & 1 == 1 && frames.count_ones() >= VOICED_FRAMES
        };
        if goes_on(&mut self.sure, SURE) {
            self.last_sure = Some(self.heard);
        }
        if goes_on(&mut self.likely, LIKELY)
            && self.last_sure.is_some_and(|at| self.heard - at < TRAIL)
        {
            self.last_speech = Some(self.heard);
        }
    }

    /// From 0 to 1.
    pub fn level(&self) -> f32 {
        self.level
    }

    /// The samples since the last speech, once there has been some.
    pub fn pause(&self) -> Option<usize> {
        self.last_speech.map(|at| self.heard - at)
    }
}
