//! The pace and the budget of a whole run, which all its trials share.

use std::sync::Mutex;
use std::time::Duration;

use gremio_llm::Usage;
use gremio_sys::lock;
use tokio::time::Instant;
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The most that the run may cost, in US dollars.
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    pub requests_per_minute: Option<u64>,
}

/// Why a run ended with trials left.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    #[error("interrupted")]
    Interrupted,
    #[error("the run has cost ${0}; raise --max-cost to go on")]
    Cost(f64),
    #[error("the run has used {0} tokens; raise --max-tokens to go on")]
    Tokens(u64),
    /// The named model or harness has no known price.
    #[error("--max-cost cannot be kept, as the price of {0} is unknown; use --max-tokens")]
    PriceUnknown(String),
    /// Other trials would end in the same error as the one whose message this is.
    #[error("trials keep ending in errors: {0}")]
    Failing(String),
}
pub(crate) struct Meter {
    limits: Limits,
    spent: Mutex<Usage>,
    /// No request starts earlier than this.
    next_request: Mutex<Instant>,
    stop: Mutex<Option<Stop>>,
}

impl Meter {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            spent: Mutex::default(),
            next_request: Instant::now().into(),
            stop: Mutex::default(),
        }
    }

    pub fn spent(&self) -> Usage {
        *lock(&self.spent)
    }

    pub fn add(&self, usage: Usage) {
        *lock(&self.spent) += usage;
    }

    /// Counts what a model or a harness has just spent.
    pub fn charge(&self, spender: &str, usage: Usage) {
        self.add(usage);
        let is_free = spender.starts_with("local/") || spender.starts_with("ollama/");
        if self.limits.max_cost.is_some() && usage.cost.is_none() && !is_free {
            self.halt(Stop::PriceUnknown(spender.into()));
        }
    }

    /// Lets no more requests through. The first reason that is given stands.
    pub fn halt(&self, reason: Stop) {
        lock(&self.stop).get_or_insert(reason);
    }

    /// Why no more requests may be sent, if none may.
    pub fn stop(&self) -> Option<Stop> {
        if let Some(reason) = lock(&self.stop).clone() {
            return Some(reason);
        }
        let spent = self.spent();
        if let Some(max_cost) = self.limits.max_cost
            && spent.cost.unwrap_or(0.0) >= max_cost
        {
            return Some(Stop::Cost(max_cost));
        }
        if let Some(max_tokens) = self.limits.max_tokens
            && spent.input + spent.output >= max_tokens
        {
            return Some(Stop::Tokens(max_tokens));
        }
        None
    }

    /// Reserves the next moment to send a request, and says how long it is until then.
    pub fn reserve_request(&self) -> Duration {
        let interval = match self.limits.requests_per_minute {
            Some(rate) => Duration::from_secs_f64(60.0 / rate as f64),
            None => Duration::ZERO,
        };
        let mut next_request = lock(&self.next_request);
        let now = Instant::now();
        let reserved = now.max(*next_request);
        *next_request = reserved + interval;
        reserved - now
    }

    /// Holds back every request, since a provider that tells one trial to wait means them all.
    pub fn pause(&self, wait: Duration) {
        tracing::debug!(?wait, "the provider asked for a pause");
        let mut next_request = lock(&self.next_request);
        *next_request = (*next_request).max(Instant::now() + wait);
    }
}
