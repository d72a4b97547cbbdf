//! A dense layer, with its bias and activation in one pass that the compiler can vectorise.

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Tensor, bail};

pub(crate) struct Linear {
    /// The weights have the shape `(inputs, outputs)`.
    weight: Tensor,
    bias: Vec<f32>,
    has_gelu: bool,
}

impl Linear {
    pub fn new(weight: &Tensor, bias: &Tensor) -> Result<Self> {
        let (outputs, _) = weight.dims2()?;
        if outputs == 0 || bias.dims1()? != outputs {
            bail!("a bias does not fit its matrix")
        }
        Ok(Self { weight: weight.t()?, bias: bias.to_vec1()?, has_gelu: false })
    }

    pub fn with_gelu(self) -> Self {
        Self { has_gelu: true, ..self }
    }

    pub fn bias(&self) -> &[f32] {
        &self.bias
    }

    pub fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let output = input.matmul(&self.weight)?;
        output.inplace_op1(self)?;
        Ok(output)
    }
}

impl InplaceOp1 for Linear {
    fn name(&self) -> &'static str {
        "bias"
    }

    /// Adds the bias and applies the activation. It is only given a fresh product, which fills its
    /// storage row by row.
    fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> Result<()> {
        let CpuStorage::F32(values) = storage else { bail!("activations must be f32") };
        for row in values.chunks_exact_mut(self.bias.len()) {
            row.iter_mut().zip(&self.bias).for_each(|(value, bias)| *value += bias);
            if self.has_gelu {
                for value in row {
                    *value = gelu(*value);
                }
            }
        }
        Ok(())
    }
}

/// GELU, with Abramowitz and Stegun's formula 7.1.28 for `erf`, which needs no exponential.
fn gelu(value: f32) -> f32 {
    const TERMS: [f32; 7] =
        [4.30638e-5, 2.765672e-4, 1.520143e-4, 9.270527e-3, 4.228201e-2, 7.052308e-2, 1.0];
    let x = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let sum = TERMS.iter().fold(0.0, |sum, term| sum * x + term);
    let erf = 1.0 - 1.0 / (0..4).fold(sum, |power, _| power * power);
    0.5 * (value + value.abs() * erf)
}
