//! Follows sound as it arrives: how loud it is, and when it last held speech.

use earshot::Detector;

use crate::{RATE, power};

/// The samples that the detector takes at a time, which last 16 ms.
pub(crate) const FRAME: usize = 256;
/// A frame with this score is surely speech. Only such frames can start speech.
const SURE: f32 = 0.85;
/// A frame with this score is likely to be speech, but a rumble scores this too.
const LIKELY: f32 = 0.6;
/// For this long after sure speech, likely speech counts, as a voice trails off.
const TRAIL: usize = 2 * RATE;
/// Speech needs this many of the last 16 frames, so that a click is not a word.
const VOICED_FRAMES: u32 = 7;
/// The loudness that counts as silence, in decibels under full scale.
const FLOOR: f32 = -60.0;

/// Detects speech in sound that arrives piece by piece.
#[derive(Default)]
pub struct SpeechDetector {
    detector: Box<Detector>,
    /// The samples that do not fill a frame yet.
    waiting: Vec<f32>,
    /// One bit for each of the last 16 frames, set if it was surely speech.
    sure: u16,
    /// The same bits, set if the frame was likely to be speech.
    likely: u16,
    /// How many samples have been judged. The next two fields are positions on this count.
    heard: usize,
    last_sure: Option<usize>,
    last_speech: Option<usize>,
    level: f32,
}

impl SpeechDetector {
    /// Takes the next samples.
    pub fn hear(&mut self, samples: &[f32]) {
        for sample in samples {
            self.waiting.push(if sample.is_nan() { 0.0 } else { sample.clamp(-1.0, 1.0) });
            if self.waiting.len() == FRAME {
                self.judge_frame();
                self.waiting.clear();
            }
        }
    }

    fn judge_frame(&mut self) {
        let level = (1.0 - 10.0 * power(&self.waiting).log10() / FLOOR).clamp(0.0, 1.0);
        let score = self.detector.predict_f32(&self.waiting);
        // The level falls slowly, as a meter's needle does.
        self.level = level.max(self.level - 0.04);
        self.heard += FRAME;
        let add_frame = |frames: &mut u16, least: f32| {
            *frames = *frames << 1 | u16::from(score >= least && level > 0.0);
            *frames & 1 == 1 && frames.count_ones() >= VOICED_FRAMES
        };
        if add_frame(&mut self.sure, SURE) {
            self.last_sure = Some(self.heard);
        }
        if add_frame(&mut self.likely, LIKELY)
            && self.last_sure.is_some_and(|at| self.heard - at < TRAIL)
        {
            self.last_speech = Some(self.heard);
        }
    }

    /// The loudness of the latest sound, from 0 to 1.
    pub fn level(&self) -> f32 {
        self.level
    }

    /// The samples since the last speech, once there has been some.
    pub fn pause(&self) -> Option<usize> {
        self.last_speech.map(|at| self.heard - at)
    }
}
