//! What every request of a run passes through: its pace, its budget, and the provider's failures.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use gremio_agent::Model;
use gremio_llm::{
    Delta, Preparation, Provider, ProviderError, Reply, Request, Served, Sink, Usage,
};
use gremio_sys::lock;
use tokio::time::Instant;

use crate::choice::Choice;
use crate::replay::Replay;

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// US dollars.
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    pub requests_per_minute: Option<u64>,
}

/// Why a run ended with trials left.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Interrupted,
    Cost(f64),
    Tokens(u64),
    /// `--max-cost` cannot be kept.
    PriceUnknown(String),
    /// Other trials would end the same way.
    Failing(String),
}

impl std::fmt::Display for Stop {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Interrupted => write!(formatter, "interrupted"),
            Self::Cost(most) => {
                write!(formatter, "the run has cost ${most}; raise --max-cost to go on")
            }
            Self::Tokens(most) => {
                write!(formatter, "the run has used {most} tokens; raise --max-tokens to go on")
            }
            Self::PriceUnknown(payer) => write!(
                formatter,
                "--max-cost cannot be kept, as the price of {payer} is unknown; use --max-tokens"
            ),
            Self::Failing(cause) => write!(formatter, "trials keep ending in errors: {cause}"),
        }
    }
}

pub(crate) struct Meter {
    limits: Limits,
    spent: Mutex<Usage>,
    /// No request starts earlier.
    next: Mutex<Instant>,
    stop: Mutex<Option<Stop>>,
}

impl Meter {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            spent: Mutex::default(),
            next: Instant::now().into(),
            stop: Mutex::default(),
        }
    }

    pub fn spent(&self) -> Usage {
        *lock(&self.spent)
    }

    pub fn add(&self, usage: Usage) {
        *lock(&self.spent) += usage;
    }

    /// For what `payer` has just spent.
    pub fn charge(&self, payer: &str, usage: Usage) {
        self.add(usage);
        let is_free = payer.starts_with("local/") || payer.starts_with("ollama/");
        if self.limits.max_cost.is_some() && usage.cost.is_none() && !is_free {
            self.halt(Stop::PriceUnknown(payer.into()));
        }
    }

    pub fn halt(&self, why: Stop) {
        lock(&self.stop).get_or_insert(why);
    }

    pub fn stop(&self) -> Option<Stop> {
        let spent = self.spent();
        let Limits { max_cost, max_tokens, .. } = self.limits;
        let cost = max_cost.filter(|most| spent.cost.unwrap_or(0.0) >= *most).map(Stop::Cost);
        let tokens =
            max_tokens.filter(|most| spent.input + spent.output >= *most).map(Stop::Tokens);
        lock(&self.stop).clone().or(cost).or(tokens)
    }

    /// Takes the next turn to send, and says how long to wait for it.
    fn take_turn(&self) -> Duration {
        let mut next = lock(&self.next);
        let now = Instant::now();
        let turn = now.max(*next);
        *next = turn
            + self
                .limits
                .requests_per_minute
                .map_or(Duration::ZERO, |it| Duration::from_secs_f64(60.0 / it as f64));
        turn - now
    }

    /// A provider that tells one trial to wait means them all.
    fn pause(&self, wait: Duration) {
        let mut next = lock(&self.next);
        *next = (*next).max(Instant::now() + wait);
    }
}

/// One trial's line to its models.
pub(crate) struct Tap {
    pub meter: Arc<Meter>,
    replay: Replay,
    pub choice: Option<Choice>,
    started: Instant,
    /// Seconds to add to the clock: replayed replies took time, and waiting for a turn is not work.
    skew: Mutex<f64>,
    usage: Mutex<Usage>,
    failure: Mutex<Option<String>>,
    is_cut_short: Mutex<bool>,
    waiting: AtomicUsize,
}

impl Tap {
    pub fn new(meter: Arc<Meter>, replay: Replay, choice: Option<Choice>) -> Arc<Self> {
        let (skew, usage, failure, is_cut_short, waiting) = Default::default();
        let started = Instant::now();
        Arc::new(Self {
            meter,
            replay,
            choice,
            started,
            skew,
            usage,
            failure,
            is_cut_short,
            waiting,
        })
    }

    pub fn wrap(self: &Arc<Self>, model: Model) -> Model {
        Model { provider: Arc::new(Tapped { tap: self.clone(), model: model.clone() }), ..model }
    }

    pub fn seconds(&self) -> f64 {
        (self.started.elapsed().as_secs_f64() + *lock(&self.skew)).max(0.0)
    }

    /// The trial's time leaves this wait out.
    pub async fn off_the_clock<T>(&self, wait: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let done = wait.await;
        *lock(&self.skew) -= started.elapsed().as_secs_f64();
        done
    }

    /// What was spent since it was last asked.
    pub fn take_usage(&self) -> Usage {
        std::mem::take(&mut lock(&self.usage))
    }

    /// The first failure of a provider, for any agent of the trial.
    pub fn failure(&self) -> Option<String> {
        lock(&self.failure).clone()
    }

    /// Whether the run's end kept a request from being sent.
    pub fn is_cut_short(&self) -> bool {
        *lock(&self.is_cut_short)
    }

    pub fn is_waiting_for_a_model(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) > 0
    }

    /// Waits until a request may be sent. Fails if none may.
    pub async fn admit(&self) -> Result<(), String> {
        let wait = self.meter.take_turn();
        if !wait.is_zero() && self.meter.stop().is_none() {
            *lock(&self.skew) -= wait.as_secs_f64();
            tokio::time::sleep(wait).await;
        }
        self.meter.stop().map_or(Ok(()), |_| {
            *lock(&self.is_cut_short) = true;
            Err("the run has stopped".into())
        })
    }

    async fn ask(
        &self,
        model: &Model,
        request: &Request,
        sink: Sink<'_>,
    ) -> Result<Reply, ProviderError> {
        let key = self.replay.key(&model.id, request);
        if let Some((reply, seconds)) = self.replay.take(&key) {
            *lock(&self.skew) += seconds;
            return Ok(reply);
        }
        self.admit().await.map_err(ProviderError::Rejected)?;
        let watch = |delta: Delta| {
            if let Delta::Retry { wait, .. } = &delta {
                self.meter.pause(*wait);
            }
            sink(delta);
        };
        let sent = Instant::now();
        // A request that is dropped stays counted: the trial is over by then.
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let result = model.provider.complete(request, &watch).await;
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        match &result {
            Ok(reply) => {
                self.replay.keep(&key, reply, sent.elapsed().as_secs_f64());
                self.meter.charge(&model.id, reply.usage);
            }
            // The loop answers this by compacting.
            Err(ProviderError::ContextOverflow(_)) => {}
            Err(error) => {
                lock(&self.failure).get_or_insert(error.to_string());
                if let ProviderError::Auth(cause) = error {
                    self.meter.halt(Stop::Failing(cause.clone()));
                }
            }
        }
        result
    }
}

struct Tapped {
    tap: Arc<Tap>,
    model: Model,
}

#[async_trait]
impl Provider for Tapped {
    async fn complete(&self, request: &Request, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let choice = self.tap.choice.as_ref();
        let over = || ProviderError::Rejected("the choice is made".into());
        if choice.is_some_and(|choice| choice.is_made_in(request)) {
            return Err(over());
        }
        let reply = self.tap.ask(&self.model, request, sink).await?;
        *lock(&self.tap.usage) += reply.usage;
        if choice.is_some_and(|choice| choice.is_made_by(&reply)) { Err(over()) } else { Ok(reply) }
    }

    async fn prepare(&self, preparation: Preparation, sink: Sink<'_>) -> Served {
        self.model.provider.prepare(preparation, sink).await
    }

    fn show(&self, request: &Request) -> Result<String, ProviderError> {
        self.model.provider.show(request)
    }
}
