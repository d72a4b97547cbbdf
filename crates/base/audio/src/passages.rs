//! Cuts a recording down to its speech, and that into pieces that a model can take.

use crate::detector::FRAME;
use crate::{RATE, SpeechDetector, power};

/// This much is kept on each side of speech, for the soft starts and ends of words.
const MARGIN: usize = RATE * 3 / 4;
/// The length of the longest passage. Whisper takes 30 seconds, and is more apt to skip a sentence
/// when they are full.
const LONGEST: usize = 24 * RATE;
/// A cut is made in a quiet stretch of this length, which is longer than the stop inside a word.
const GAP: usize = RATE / 5;

/// The recording without its long silences. It is empty if nobody speaks.
pub fn speech(samples: &[f32]) -> Vec<f32> {
    let mut detector = SpeechDetector::default();
    let mut kept = Vec::new();
    let mut copied = 0;
    for (index, frame) in samples.chunks_exact(FRAME).enumerate() {
        detector.hear(frame);
        if detector.pause() == Some(0) {
            let at = index * FRAME;
            let from = copied;
            copied = samples.len().min(at + MARGIN);
            kept.extend(&samples[at.saturating_sub(MARGIN).max(from)..copied]);
        }
    }
    kept
}

/// All of `samples`, cut where they are quietest.
pub fn passages(mut samples: &[f32]) -> Vec<&[f32]> {
    let mut all = Vec::new();
    while samples.len() > LONGEST {
        // The last piece is never a scrap, in which a model would hear anything.
        let starts = (LONGEST / 2..(LONGEST - GAP).min(samples.len() - 4 * RATE)).step_by(FRAME);
        let gaps = starts.map(|at| (power(&samples[at..at + GAP]), at + GAP / 2));
        let cut = gaps
            .rev()
            .min_by(|(one, _), (other, _)| one.total_cmp(other))
            .map_or(LONGEST, |(_, at)| at);
        all.push(&samples[..cut]);
        samples = &samples[cut..];
    }
    if !samples.is_empty() {
        all.push(samples);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_voice_is_cut_in_its_pauses_and_loses_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        let is_pause = |at: usize| at % (7 * RATE) < RATE / 2;
        let sound = |at| if is_pause(at) { 0.0 } else { random.f32() - 0.5 };
        let samples: Vec<f32> = (0..100 * RATE).map(sound).collect();
        let pieces = passages(&samples);
        assert_eq!(pieces.concat(), samples);
        assert!(
            pieces
                .iter()
                .all(|piece| (3 * RATE..=LONGEST).contains(&piece.len()) && piece[0] == 0.0)
        );
    }
}
