//! Windows and list prices of well-known models, as of December 2026.

use std::sync::LazyLock;

use crate::Usage;

/// What gremio knows of a model without asking its service.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModelInfo {
    /// The name that the service takes.
    pub id: &'static str,
    /// The most tokens that a prompt may hold.
    pub window: u64,
    /// The most tokens that a reply may hold.
    pub max_output: u64,
    /// The list price.
    pub price: Option<Price>,
    /// A prompt above this many tokens puts the whole request at this price.
    pub long_price: Option<(u64, Price)>,
    /// Whether a request may set a temperature.
    pub takes_temperature: bool,
    /// Whether it can be asked to reason without being given a token budget.
    pub(crate) reasons: bool,
    /// Whether its vendor has withdrawn it, though gateways may still serve it.
    pub(crate) retired: bool,
}

/// A model's prices, in US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    /// The price of prompt tokens that the cache has no part in.
    pub input: f64,
    /// The price of generated tokens, including reasoning.
    pub output: f64,
    /// The price of prompt tokens that are read from the cache.
    pub cached: f64,
    /// The price of prompt tokens that are written to the cache.
    pub cache_written: f64,
}

impl ModelInfo {
    /// What one request cost, in US dollars.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let price = match self.long_price {
            Some((above, price)) if usage.input > above => price,
            _ => self.price?,
        };
        let fresh = usage.input.saturating_sub(usage.cached).saturating_sub(usage.cache_written);
        let millionths = fresh as f64 * price.input
            + usage.output as f64 * price.output
            + usage.cached as f64 * price.cached
            + usage.cache_written as f64 * price.cache_written;
        Some(millionths / 1e6)
    }

    /// Sets the price of a prompt that has more than `tokens`.
    const fn above(self, tokens: u64, dollars: [f64; 4]) -> Self {
        Self { long_price: Some((tokens, price(dollars))), ..self }
    }

    const fn with_temperature(self) -> Self {
        Self { takes_temperature: true, ..self }
    }

    /// Marks an older model, which takes a temperature and is not asked to reason.
    const fn without_reasoning(self) -> Self {
        Self { reasons: false, ..self.with_temperature() }
    }

    const fn retired(self) -> Self {
        Self { retired: true, ..self }
    }
}

const fn price([input, output, cached, cache_written]: [f64; 4]) -> Price {
    Price { input, output, cached, cache_written }
}

/// One row of a table. `dollars` are the prices of input, output, cache reads and cache writes.
const fn model(id: &'static str, window: u64, max_output: u64, dollars: [f64; 4]) -> ModelInfo {
    ModelInfo {
        id,
        window,
        max_output,
        price: Some(price(dollars)),
        long_price: None,
        takes_temperature: false,
        reasons: true,
        retired: false,
    }
}

/// A family's name, such as `opus`, stands for its first row. That is not always the newest: Opus
/// 5.6 is refused to organizations without 30-day data retention.
pub(crate) const ANTHROPIC: &[ModelInfo] = &[
    model("claude-sonnet-5-5", 1_000_000, 128_000, [2.0, 10.0, 0.1, 2.5]),
    model("claude-sonnet-5-6", 1_000_000, 128_000, [2.0, 10.0, 0.1, 2.5]),
    model("claude-sonnet-5", 1_000_000, 128_000, [2.0, 10.0, 0.2, 2.5]),
    model("claude-sonnet-4-6", 1_000_000, 128_000, [3.0, 15.0, 0.3, 3.75]).with_temperature(),
    model("claude-sonnet-4-5", 200_000, 64_000, [3.0, 15.0, 0.3, 3.75])
        .without_reasoning()
        .retired(),
    model("claude-opus-5-5", 1_000_000, 128_000, [4.0, 20.0, 0.2, 5.0]),
    model("claude-opus-5-6", 1_000_000, 128_000, [4.0, 20.0, 0.2, 5.0]),
    model("claude-opus-5", 1_000_000, 128_000, [5.0, 25.0, 0.5, 6.25]),
    model("claude-opus-4-8", 1_000_000, 128_000, [5.0, 25.0, 0.5, 6.25]),
    model("claude-opus-4-7", 1_000_000, 128_000, [5.0, 25.0, 0.5, 6.25]),
    model("claude-opus-4-6", 1_000_000, 128_000, [5.0, 25.0, 0.5, 6.25]).with_temperature(),
    model("claude-opus-4-5", 200_000, 64_000, [5.0, 25.0, 0.5, 6.25]).without_reasoning(),
    model("claude-haiku-5-5", 1_000_000, 128_000, [0.1, 0.5, 0.01, 0.125])
        .above(100_000, [0.5, 2.5, 0.05, 0.625]),
    model("claude-haiku-4-5", 200_000, 64_000, [1.0, 5.0, 0.1, 1.25]).without_reasoning(),
    model("claude-fable-5-2", 1_000_000, 128_000, [8.0, 40.0, 0.2, 10.0]),
    model("claude-fable-5-1", 1_000_000, 128_000, [10.0, 50.0, 0.25, 12.5]),
    model("claude-fable-5", 1_000_000, 128_000, [10.0, 50.0, 1.0, 12.5]),
];

pub(crate) const OPENAI: &[ModelInfo] = &[
    model("gpt-6.2-sol", 922_000, 128_000, [2.0, 10.0, 0.1, 2.5])
        .above(272_000, [4.0, 15.0, 0.2, 5.0]),
    model("gpt-6.3-astra", 922_000, 128_000, [8.0, 40.0, 0.4, 10.0])
        .above(272_000, [16.0, 60.0, 0.8, 20.0]),
    model("gpt-6.2-astra", 922_000, 128_000, [8.0, 40.0, 0.4, 10.0])
        .above(272_000, [16.0, 60.0, 0.8, 20.0]),
    model("gpt-6.1-terra", 922_000, 128_000, [1.0, 5.0, 0.05, 1.25])
        .above(272_000, [2.0, 7.5, 0.1, 2.5]),
    model("gpt-6-luna", 922_000, 128_000, [0.1, 0.5, 0.01, 0.125])
        .above(272_000, [0.2, 0.75, 0.02, 0.25]),
    model("gpt-5.5", 1_050_000, 128_000, [5.0, 30.0, 0.5, 5.0])
        .above(272_000, [10.0, 45.0, 1.0, 10.0]),
    model("gpt-5.4", 1_050_000, 128_000, [2.5, 15.0, 0.25, 2.5])
        .above(272_000, [5.0, 22.5, 0.5, 5.0]),
    model("gpt-5.4-mini", 272_000, 128_000, [0.75, 4.5, 0.075, 0.75]),
    model("gpt-5", 272_000, 128_000, [1.25, 10.0, 0.125, 1.25]).retired(),
    model("gpt-4.1", 1_047_576, 32_768, [2.0, 8.0, 0.5, 2.0]).without_reasoning(),
    model("gpt-4o", 128_000, 16_384, [2.5, 10.0, 1.25, 2.5]).without_reasoning(),
];

pub(crate) const GOOGLE: &[ModelInfo] = &[
    model("gemini-4-carbon", 1_048_576, 1_048_576, [4.0, 20.0, 0.2, 4.0]).with_temperature(),
    model("gemini-4-neon", 1_048_576, 1_048_576, [3.0, 15.0, 0.15, 3.0]).with_temperature(),
    model("gemini-4-hydrogen", 1_048_576, 1_048_576, [1.5, 7.5, 0.075, 1.5]).with_temperature(),
    model("gemini-3.8-flash", 1_048_576, 65_536, [0.75, 3.75, 0.075, 0.75]),
    model("gemini-3.5-flash-lite", 1_048_576, 65_536, [0.3, 2.5, 0.03, 0.3]),
    model("gemini-3.1-pro-preview", 1_048_576, 65_536, [2.0, 12.0, 0.2, 2.0])
        .above(200_000, [4.0, 18.0, 0.4, 4.0])
        .with_temperature(),
    model("gemini-2.5-pro", 1_048_576, 65_536, [1.25, 10.0, 0.125, 1.25])
        .above(200_000, [2.5, 15.0, 0.25, 2.5])
        .with_temperature()
        .retired(),
    model("gemini-2.5-flash", 1_048_576, 65_536, [0.3, 2.5, 0.03, 0.3])
        .with_temperature()
        .retired(),
];

/// The three tables under OpenRouter's ids, which write Claude's versions with a dot.
pub(crate) fn resold() -> &'static [ModelInfo] {
    static TABLE: LazyLock<Vec<ModelInfo>> = LazyLock::new(|| {
        let vendors = [("anthropic", ANTHROPIC), ("openai", OPENAI), ("google", GOOGLE)];
        let mut rows = Vec::new();
        for (vendor, table) in vendors {
            for info in table {
                rows.push(ModelInfo { id: resold_id(vendor, info.id).leak(), ..*info });
            }
        }
        rows
    });
    &TABLE
}

fn resold_id(vendor: &str, id: &str) -> String {
    if vendor == "anthropic"
        && let Some((major, minor)) = id.rsplit_once('-')
        && major.ends_with(char::is_numeric)
    {
        return format!("{vendor}/{major}.{minor}");
    }
    format!("{vendor}/{id}")
}
