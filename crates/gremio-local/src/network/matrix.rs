//! A matrix of weights, multiplied by `f32` activations.

use candle_core::quantized::QMatMul;
use candle_core::{Device, Module, Result, Tensor, bail};
use rayon::prelude::*;

pub(super) enum Matrix {
    /// Quantized, or `f32`.
    Candle(QMatMul),
    /// candle cannot multiply `bf16` on a CPU. Widening all weights at load would double both their
    /// memory and the time of a token, which is bound by reading each weight once.
    Bf16 { bits: Vec<u16>, columns: usize },
}

impl Matrix {
    pub fn bf16(bytes: &[u8], columns: usize) -> Self {
        let bits = bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect();
        Self::Bf16 { bits, columns: columns.max(1) }
    }

    /// Takes `(tokens, columns)` to `(tokens, rows)`.
    pub fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let (bits, columns) = match self {
            Self::Candle(matrix) => return matrix.forward(input),
            Self::Bf16 { bits, columns } => (bits, *columns),
        };
        let rows = bits.len() / columns;
        if input.dims2()? != (1, columns) {
            let wide: Vec<f32> = bits.iter().copied().map(widen).collect();
            return input.matmul(&Tensor::from_vec(wide, (rows, columns), &Device::Cpu)?.t()?);
        }
        let input = input.flatten_all()?.to_vec1()?;
        let products = bits.par_chunks_exact(columns).with_min_len(64).map(|row| dot(row, &input));
        Tensor::from_vec(products.collect::<Vec<f32>>(), (1, rows), &Device::Cpu)
    }

    /// The rows at `tokens`, as an embedding table gives them.
    pub fn select(&self, tokens: &[u32]) -> Result<Tensor> {
        match self {
            Self::Candle(matrix) => matrix.embedding(&Tensor::new(tokens, &Device::Cpu)?),
            Self::Bf16 { bits, columns } => {
                let mut values = Vec::with_capacity(tokens.len() * columns);
                for &token in tokens {
                    let Some(row) = bits.chunks_exact(*columns).nth(token as usize) else {
                        bail!("token {token} has no embedding")
                    };
                    values.extend(row.iter().copied().map(widen));
                }
                Tensor::from_vec(values, (tokens.len(), *columns), &Device::Cpu)
            }
        }
    }
}

/// A `bf16` is the upper half of an `f32`.
fn widen(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

fn dot(row: &[u16], input: &[f32]) -> f32 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(row: &[u16], input: &[f32]) -> f32 {
            dot_in_lanes(row, input)
        }
        // SAFETY: the processor has AVX2, as checked just above.
        return unsafe { with_avx2(row, input) };
    }
    dot_in_lanes(row, input)
}

/// Keeps separate sums, since the compiler may not reorder additions to vectorise a single one.
#[inline(always)]
fn dot_in_lanes(row: &[u16], input: &[f32]) -> f32 {
    let ((row, row_rest), (input, input_rest)) = (row.as_chunks::<32>(), input.as_chunks::<32>());
    let mut sums = [0.0; 32];
    for (weights, values) in row.iter().zip(input) {
        for lane in 0..32 {
            sums[lane] += widen(weights[lane]) * values[lane];
        }
    }
    let folded: [f32; 8] =
        std::array::from_fn(|at| (sums[at] + sums[at + 8]) + (sums[at + 16] + sums[at + 24]));
    let rest = row_rest.iter().zip(input_rest).map(|(&weight, value)| widen(weight) * value);
    folded.iter().sum::<f32>() + rest.sum::<f32>()
}
