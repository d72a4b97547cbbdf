//! WAV files, to and from samples.

use std::io::{Cursor, Read};

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use resampler::{Attenuation, Latency, ResamplerFir};

use crate::{MAX_SECONDS, RATE};

/// The size of the largest file. It has room for the longest recording in 16-bit stereo at 48 kHz.
pub const MAX_BYTES: usize = 64 << 20;

/// Why a recording cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum WavError {
    #[error("the recording is over {} MiB; shorten it, or use 16 kHz mono", MAX_BYTES >> 20)]
    Large,
    #[error("the recording is over {} minutes long; send it in parts", MAX_SECONDS / 60)]
    Long,
    #[error("the recording has {0} samples a second; use from 8,000 to 192,000")]
    Rate(u32),
    #[error("the recording has {0} channels; use mono or stereo")]
    Channels(u16),
    #[error("the recording cannot be read as WAV ({0}); use a WAV file of PCM or float samples")]
    Format(#[from] hound::Error),
    #[error("the recording cannot be resampled: {0}")]
    Resample(#[from] resampler::ResampleError),
}

/// Reads a WAV file as mono samples at [`RATE`]. A file may hold less than its header says, as one
/// that was written to a pipe does.
pub fn decode(bytes: &[u8]) -> Result<Vec<f32>, WavError> {
    if bytes.len() > MAX_BYTES {
        return Err(WavError::Large);
    }
    let (head, rest) = bytes.split_at(bytes.len().min(4096));
    let mut head = head.to_vec();
    // A length of all ones means "unknown". Hound refuses it for not being a whole number of
    // samples, so it is replaced by a large length that every sample size divides.
    if let Some(at) = head.windows(8).position(|window| window == b"data\xff\xff\xff\xff") {
        head[at + 4..at + 8].copy_from_slice(&(24u32 << 24).to_le_bytes());
    }
    let mut reader = WavReader::new(head.as_slice().chain(rest))?;
    let WavSpec { channels, sample_rate, bits_per_sample, sample_format } = reader.spec();
    if !(1..=2).contains(&channels) {
        return Err(WavError::Channels(channels));
    }
    if !(8000..=192_000).contains(&sample_rate) {
        return Err(WavError::Rate(sample_rate));
    }
    let scale = 0.5f32.powi(i32::from(bits_per_sample) - 1);
    let values: Box<dyn Iterator<Item = hound::Result<f32>>> = match sample_format {
        SampleFormat::Float => Box::new(reader.samples()),
        SampleFormat::Int => {
            Box::new(reader.samples::<i32>().map(|sample| Ok(sample? as f32 * scale)))
        }
    };
    let channels = usize::from(channels);
    let rate = sample_rate as usize;
    let mut mono = Vec::new();
    let mut sum = 0.0;
    for (index, value) in values.enumerate() {
        sum += match value {
            Ok(value) if value.is_nan() => 0.0,
            Ok(value) => value.clamp(-1.0, 1.0),
            Err(hound::Error::IoError(_)) => break,
            Err(error) => return Err(error.into()),
        };
        if (index + 1) % channels == 0 {
            mono.push(std::mem::take(&mut sum) / channels as f32);
        }
        if mono.len() > MAX_SECONDS * rate {
            return Err(WavError::Long);
        }
    }
    if rate == RATE || mono.is_empty() { Ok(mono) } else { resample(&mono, rate) }
}

fn resample(samples: &[f32], rate: usize) -> Result<Vec<f32>, WavError> {
    let mut resampler = ResamplerFir::new_from_hz(
        1,
        rate as u32,
        RATE as u32,
        Latency::Sample64,
        Attenuation::Db90,
    );
    // The filter looks to both sides of a sample, so it gets silence at both ends.
    let silence = vec![0.0; resampler.delay()];
    let padded = [&silence, samples, &silence].concat();
    let mut rest = padded.as_slice();
    let mut block = vec![0.0; resampler.buffer_size_output()];
    let mut output = Vec::new();
    while !rest.is_empty() {
        let (consumed, produced) = resampler.resample(rest, &mut block)?;
        rest = &rest[consumed..];
        output.extend(&block[..produced]);
    }
    output.resize((samples.len() * RATE).div_ceil(rate), 0.0);
    Ok(output)
}

/// Writes samples as a 16-bit WAV file.
pub fn encode(samples: &[f32]) -> Result<Vec<u8>, WavError> {
    let sample_rate = RATE as u32;
    let sample_format = SampleFormat::Int;
    let spec = WavSpec { channels: 1, sample_rate, bits_per_sample: 16, sample_format };
    let mut bytes = Cursor::new(Vec::new());
    let mut writer = WavWriter::new(&mut bytes, spec)?;
    for sample in samples {
        writer.write_sample((sample * 32768.0) as i16)?;
    }
    writer.finalize()?;
    Ok(bytes.into_inner())
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;
    use crate::power;

    /// One second of a tone, at half of full scale.
    fn tone(hertz: f64, sample_rate: u32, channels: u16, bits_per_sample: u16) -> Vec<u8> {
        let is_float = bits_per_sample == 32;
        let sample_format = if is_float { SampleFormat::Float } else { SampleFormat::Int };
        let mut bytes = Cursor::new(Vec::new());
        let spec = WavSpec { channels, sample_rate, bits_per_sample, sample_format };
        let mut writer = WavWriter::new(&mut bytes, spec).unwrap();
        for at in 0..sample_rate * u32::from(channels) {
            let time = f64::from(at / u32::from(channels)) / f64::from(sample_rate);
            let value = (time * hertz * std::f64::consts::TAU).sin() / 2.0;
            if is_float {
                writer.write_sample(value as f32).unwrap();
            } else {
                let full_scale = f64::from(1 << (bits_per_sample - 1));
                writer.write_sample((value * full_scale) as i32).unwrap();
            }
        }
        writer.finalize().unwrap();
        bytes.into_inner()
    }

    #[test]
    fn a_voice_keeps_its_pitch_and_loudness_in_every_usual_form() {
        let forms = [(8000, 1, 8), (16000, 2, 16), (22050, 1, 16), (44100, 2, 24), (96000, 2, 32)];
        for (rate, channels, bits) in forms {
            let samples = decode(&tone(440.0, rate, channels, bits)).unwrap();
            let waves =
                samples[800..15200].windows(2).filter(|window| window[0] < 0.0 && window[1] >= 0.0);
            assert!(
                samples.len().abs_diff(RATE) <= 1 && waves.count().abs_diff(396) <= 1,
                "{rate}"
            );
            assert!((power(&samples) - 0.125).abs() < 0.005, "{rate}");
        }
        // What 16 kHz cannot hold is removed, and not folded into the range of a voice.
        assert!(power(&decode(&tone(12_000.0, 48000, 1, 16)).unwrap()) < 1e-4);
    }

    #[test]
    fn a_resampled_sound_stays_in_its_place() {
        for rate in [8000, 11_025, 44_100, 48_000, 192_000] {
            let mut click = vec![0.0; rate];
            click[rate / 5] = 1.0;
            let samples = resample(&click, rate).unwrap();
            let loudest = (0..samples.len()).max_by(|&a, &b| samples[a].total_cmp(&samples[b]));
            assert!(loudest.unwrap().abs_diff(RATE / 5) <= 2, "{rate}: {loudest:?}");
            assert_eq!(resample(&[0.5], rate).unwrap().len(), RATE.div_ceil(rate));
        }
    }

    #[test]
    fn a_voice_from_a_pipe_has_no_stated_length() {
        let mut bytes = tone(440.0, 16000, 1, 16);
        let whole = decode(&bytes).unwrap();
        assert_eq!(encode(&whole).unwrap(), bytes);
        bytes[40..44].fill(0xff);
        assert_eq!(decode(&bytes).unwrap(), whole);
    }

    #[test]
    fn what_cannot_be_a_voice_message_is_refused() {
        assert!(matches!(decode(&tone(440.0, 4000, 1, 16)), Err(WavError::Rate(4000))));
        assert!(matches!(decode(&tone(440.0, 8000, 6, 16)), Err(WavError::Channels(6))));
        assert!(matches!(decode(&vec![0; MAX_BYTES + 1]), Err(WavError::Large)));
        let long = encode(&vec![0.0; MAX_SECONDS * RATE + 1]).unwrap();
        assert!(matches!(decode(&long), Err(WavError::Long)));
        assert!(matches!(decode(b"OggS and so on"), Err(WavError::Format(_))));
    }

    #[test]
    fn a_voice_with_a_damaged_header_is_read_or_refused() {
        let mut random = fastrand::Rng::with_seed(7);
        let files = [tone(440.0, 16000, 1, 16), tone(440.0, 16000, 2, 24)];
        for round in 0..20_000 {
            let mut bytes = files[round % 2][..random.usize(..200)].to_vec();
            for _ in 0..2 {
                let value = [0, 0xff, random.u8(..)][random.usize(..3)];
                bytes.get_mut(random.usize(..68)).into_iter().for_each(|byte| *byte = value);
            }
            assert!(decode(&bytes).unwrap_or_default().iter().all(|sample| sample.abs() < 2.0));
        }
    }
}
