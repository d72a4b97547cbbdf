//! A matrix of weights, multiplied by `f32` activations.

use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Device, Module, Result, Tensor, bail};

#[cfg(target_arch = "x86_64")]
use super::panels::Panels;

pub(super) struct Matrix {
    columns: usize,
    kernel: Kernel,
}

enum Kernel {
    Candle(QMatMul),
    #[cfg(target_arch = "x86_64")]
    Panels(Panels),
}

impl Matrix {
    pub fn new(tensor: QTensor) -> Result<Self> {
        let (rows, columns) = tensor.shape().dims2()?;
        if rows == 0 || columns == 0 {
            bail!("one of its matrices is empty");
        }
        #[cfg(target_arch = "x86_64")]
        if tensor.dtype() == candle_core::quantized::GgmlDType::Q8_0
            && let Some(panels) = Panels::from_q8_0(&tensor.data()?, rows, columns)
        {
            return Ok(Self { columns, kernel: Kernel::Panels(panels) });
        }
        Ok(Self { columns, kernel: Kernel::Candle(QMatMul::from_qtensor(tensor)?) })
    }

    /// Takes `tokens × columns` values to `tokens × rows`.
    pub fn apply(&self, input: &[f32], tokens: usize) -> Result<Vec<f32>> {
        if input.len() != tokens * self.columns {
            bail!("the sizes of its matrices do not fit each other");
        }
        match &self.kernel {
            Kernel::Candle(matrix) => {
                let input = Tensor::from_slice(input, (tokens, self.columns), &Device::Cpu)?;
                matrix.forward(&input)?.flatten_all()?.to_vec1()
            }
            #[cfg(target_arch = "x86_64")]
            Kernel::Panels(panels) => Ok(panels.apply(input)),
        }
    }

    /// The rows at `tokens`, as an embedding table gives them.
    pub fn select(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        match &self.kernel {
            Kernel::Candle(matrix) => {
                matrix.embedding(&Tensor::new(tokens, &Device::Cpu)?)?.flatten_all()?.to_vec1()
            }
            #[cfg(target_arch = "x86_64")]
            Kernel::Panels(panels) => {
                let mut rows = Vec::with_capacity(tokens.len() * self.columns);
                for &token in tokens {
                    let Some(row) = panels.row(token as usize) else {
                        bail!("token {token} has no embedding")
                    };
                    rows.extend(row);
                }
                Ok(rows)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::GgmlDType;

    use super::*;

    #[test]
    fn quantised_weights_give_what_their_floats_would() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(3);
        let mut numbers = |rows: usize| {
            let values = std::iter::repeat_with(|| random.f32() - 0.5).take(rows * 96);
            Tensor::from_iter(values, &Device::Cpu)?.reshape((rows, 96))
        };
        // The second does not make whole panels.
        for rows in [80, 70] {
            let stored = QTensor::quantize(&numbers(rows)?, GgmlDType::Q8_0)?;
            let floats = stored.dequantize(&Device::Cpu)?;
            let matrix = Matrix::new(stored)?;
            for tokens in [1, 2, 3, 4, 9] {
                let input = numbers(tokens)?;
                let expected = input.matmul(&floats.t()?)?.flatten_all()?.to_vec1::<f32>()?;
                let actual = matrix.apply(&input.flatten_all()?.to_vec1()?, tokens)?;
                assert_eq!(actual.len(), expected.len());
                let is_close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.02);
                assert!(is_close, "{rows} rows, {tokens} tokens");
            }
            let floats = floats.to_vec2::<f32>()?;
            assert_eq!(matrix.select(&[69, 0])?, [&floats[69][..], &floats[0][..]].concat());
            assert!(matrix.select(&[80]).is_err());
            assert!(matrix.apply(&[0.0; 64], 1).is_err());
        }
        Ok(())
    }
}
