//! The network's element-wise steps, written so that the compiler can vectorise them.

use std::f32::consts::{LN_2, LOG2_E};

/// How many numbers are worked on side by side.
pub(super) const LANES: usize = 16;

/// Runs `work` with AVX2 where the processor has it, so that no build flag is needed. Only code
/// that is inlined into `work` gains from it.
#[inline(always)]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has AVX2, as checked just above.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// `e` to the power `x`, within one part in 100,000 between -60 and 60, and flat beyond them. The
/// standard library's takes one number at a time.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this rounds a number to a whole one, which then stands in the lowest bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let x = x.clamp(-60.0, 60.0);
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// Combines lane by lane first, since the compiler may not reorder one long sum.
#[inline(always)]
fn reduce(values: &[f32], start: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for group in groups {
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], group[lane]);
        }
    }
    lanes.iter().chain(rest).fold(start, |all, &value| combine(all, value))
}

#[inline(always)]
pub(super) fn softmax(scores: &mut [f32]) {
    let highest = reduce(scores, f32::MIN, |a, b| if b > a { b } else { a });
    for score in scores.iter_mut() {
        *score = exp(*score - highest);
    }
    let share = 1.0 / reduce(scores, 0.0, |a, b| a + b);
    for score in scores {
        *score *= share;
    }
}

/// Normalises each run of `weights.len()` values by its root mean square.
pub(super) fn rms_norm(values: &[f32], weights: &[f32], epsilon: f32) -> Vec<f32> {
    let mut normal = Vec::with_capacity(values.len());
    for row in values.chunks_exact(weights.len()) {
        let squares: f32 = row.iter().map(|value| value * value).sum();
        let scale = (squares / row.len() as f32 + epsilon).sqrt().recip();
        normal.extend(row.iter().zip(weights).map(|(value, weight)| value * scale * weight));
    }
    normal
}

/// Multiplies each value by the SiLU of its gate.
pub(super) fn gate(values: &mut [f32], gates: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            for (value, gate) in values.iter_mut().zip(gates) {
                *value *= gate / (1.0 + exp(-gate));
            }
        },
    );
}

pub(super) fn add(values: &mut [f32], more: &[f32]) {
    for (value, more) in values.iter_mut().zip(more) {
        *value += more;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_agrees_with_the_standard_library() {
        for step in -6000..=6000 {
            let x = step as f32 / 100.0;
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
        assert!(super::exp(-1e30) < 1e-25);
    }
}
