//! What every request of one trial passes through: it counts time and tokens, replays what was paid
//! for, and notes the provider's failures.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gremio_agent::Model;
use gremio_llm::{
    Delta, Preparation, Provider, ProviderError, Reply, Request, Served, Sink, Usage,
};
use gremio_sys::lock;
use tokio::time::Instant;

use crate::meter::{Meter, Stop};
use crate::replay::{PaidReply, Replay};
use crate::trigger_watch::TriggerWatch;

#[derive(Debug, thiserror::Error)]
#[error("the run has stopped")]
pub(crate) struct RunStopped;

pub(crate) struct TrialMeter {
    pub run_meter: Arc<Meter>,
    replay: Replay,
    /// Only a trigger's trial has a watch.
    pub trigger_watch: Option<TriggerWatch>,
    started: Instant,
    /// Seconds to add to the clock: replayed replies took time, and waiting for a turn is not work.
    clock_offset: Mutex<f64>,
    usage: Mutex<Usage>,
    provider_failure: Mutex<Option<ProviderError>>,
    is_cut_short: AtomicBool,
    open_requests: AtomicUsize,
}

impl TrialMeter {
    pub fn new(
        run_meter: Arc<Meter>,
        replay: Replay,
        trigger_watch: Option<TriggerWatch>,
    ) -> Arc<Self> {
        Arc::new(Self {
            run_meter,
            replay,
            trigger_watch,
            started: Instant::now(),
            clock_offset: Mutex::default(),
            usage: Mutex::default(),
            provider_failure: Mutex::default(),
            is_cut_short: AtomicBool::new(false),
            open_requests: AtomicUsize::new(0),
        })
    }

    /// The same model, with its requests passing through this meter.
    pub fn wrap(self: &Arc<Self>, model: Model) -> Model {
        Model {
            provider: Arc::new(MeteredProvider { meter: self.clone(), model: model.clone() }),
            ..model
        }
    }

    /// How long the trial has worked.
    pub fn seconds(&self) -> f64 {
        (self.started.elapsed().as_secs_f64() + *lock(&self.clock_offset)).max(0.0)
    }

    /// Waits for something without counting the wait as the trial's time.
    pub async fn off_the_clock<T>(&self, wait: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let done = wait.await;
        *lock(&self.clock_offset) -= started.elapsed().as_secs_f64();
        done
    }

    /// What was spent since it was last asked.
    pub fn take_usage(&self) -> Usage {
        std::mem::take(&mut lock(&self.usage))
    }

    /// The first failure of a provider, for any agent of the trial.
    pub fn provider_failure(&self) -> Option<ProviderError> {
        lock(&self.provider_failure).clone()
    }

    /// Whether the run's end kept a request from being sent.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short.load(Ordering::SeqCst)
    }

    pub fn is_waiting_for_a_model(&self) -> bool {
        self.open_requests.load(Ordering::Relaxed) > 0
    }

    /// Waits until a request may be sent. Fails if none may.
    pub async fn wait_to_send(&self) -> Result<(), RunStopped> {
        let wait = self.run_meter.reserve_request();
        if !wait.is_zero() && self.run_meter.stop().is_none() {
            *lock(&self.clock_offset) -= wait.as_secs_f64();
            tokio::time::sleep(wait).await;
        }
        if self.run_meter.stop().is_some() {
            self.is_cut_short.store(true, Ordering::SeqCst);
            return Err(RunStopped);
        }
        Ok(())
    }

    async fn replay_or_send(
        &self,
        model: &Model,
        request: &Request,
        sink: Sink<'_>,
    ) -> Result<Reply, ProviderError> {
        let key = self.replay.key(&model.id, request);
        if let Some(PaidReply { reply, seconds, .. }) = self.replay.take(&key) {
            tracing::debug!(model = model.id, "replayed a reply that was paid for");
            *lock(&self.clock_offset) += seconds;
            return Ok(reply);
        }
        self.wait_to_send()
            .await
            .map_err(|stopped| ProviderError::Rejected(stopped.to_string()))?;
        let watch = |delta: Delta| {
            if let Delta::Retry { wait, .. } = &delta {
                self.run_meter.pause(*wait);
            }
            sink(delta);
        };
        let sent = Instant::now();
        // A request that is dropped stays counted: the trial is over by then.
        self.open_requests.fetch_add(1, Ordering::Relaxed);
        let result = model.provider.complete(request, &watch).await;
        self.open_requests.fetch_sub(1, Ordering::Relaxed);
        match &result {
            Ok(reply) => {
                self.replay.keep(&key, reply, sent.elapsed().as_secs_f64());
                self.run_meter.charge(&model.id, reply.usage);
            }
            // The loop answers this by compacting.
            Err(ProviderError::ContextOverflow(_)) => {}
            Err(error) => {
                lock(&self.provider_failure).get_or_insert(error.clone());
                if matches!(error, ProviderError::Auth(_)) {
                    self.run_meter.halt(Stop::Failing(error.to_string()));
                }
            }
        }
        result
    }
}

struct MeteredProvider {
    meter: Arc<TrialMeter>,
    model: Model,
}

#[async_trait]
impl Provider for MeteredProvider {
    async fn complete(&self, request: &Request, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let trigger_watch = self.meter.trigger_watch.as_ref();
        // A trigger's turn is ended by a refusal, as soon as there is nothing more to learn.
        let choice_is_made = || ProviderError::Rejected("the choice is made".into());
        if trigger_watch.is_some_and(|trigger_watch| trigger_watch.observe_request(request)) {
            return Err(choice_is_made());
        }
        let reply = self.meter.replay_or_send(&self.model, request, sink).await?;
        *lock(&self.meter.usage) += reply.usage;
        if trigger_watch.is_some_and(|trigger_watch| trigger_watch.observe_reply(&reply)) {
            return Err(choice_is_made());
        }
        Ok(reply)
    }

    async fn prepare(&self, preparation: Preparation, sink: Sink<'_>) -> Served {
        self.model.provider.prepare(preparation, sink).await
    }

    fn can_search(&self, mode: gremio_llm::SearchMode) -> bool {
        self.model.provider.can_search(mode)
    }

    fn show(&self, request: &Request) -> Result<String, ProviderError> {
        self.model.provider.show(request)
    }
}
