//! A model behind HTTP, and the rules for trying again.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;

use crate::concession::{Feature, UnsupportedFeatures};
use crate::failure::{Failure, Reporter};
use crate::markup::Filter;
use crate::repair::repair;
use crate::served::{Findings, Survey};
use crate::stream::Reader;
use crate::transport::Transport;
use crate::waiting::announcing;
use crate::wire::{Prompt, Wire};
use crate::{
    Delta, Endpoint, ModelInfo, Preparation, Provider, ProviderError, Reply, Request, Served,
    Service, Sink,
};

/// A server that is down or mute seldom recovers, and its user is waiting to be told.
const ATTEMPTS_WITHOUT_ANSWER: u32 = 3;
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// How long a provider keeps trying.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RetryPolicy {
    /// Including the first.
    pub attempts: u32,
    /// Doubles with each attempt.
    pub first_backoff: Duration,
    /// A longer `Retry-After` is reported instead of being waited for.
    pub longest_retry_after: Duration,
    /// The longest silence, before or within a reply. A CPU may take minutes to read a prompt.
    pub idle: Duration,
    /// A longer wait is announced.
    pub unannounced: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            attempts: 6,
            first_backoff: Duration::from_millis(500),
            longest_retry_after: Duration::from_secs(120),
            idle: Duration::from_secs(600),
            unannounced: Duration::from_secs(10),
        }
    }
}

impl RetryPolicy {
    /// Up to a fifth is taken off, so that parallel subagents do not return all at once.
    fn backoff(&self, attempt: u32) -> Duration {
        let full = self.first_backoff.saturating_mul(2u32.saturating_pow(attempt - 1));
        full.min(LONGEST_BACKOFF).mul_f64(1.0 - fastrand::f64() / 5.0)
    }
}

pub(crate) struct Remote {
    service: &'static Service,
    model: String,
    /// `service/model`.
    label: String,
    info: Option<&'static ModelInfo>,
    stated_window: Option<u64>,
    transport: Transport,
    reporter: Reporter,
    patience: RetryPolicy,
    concessions: Mutex<UnsupportedFeatures>,
    findings: Mutex<Option<Findings>>,
    /// See [`Filter`].
    starts_in_reasoning: AtomicBool,
}

impl Remote {
    pub fn new(
        endpoint: &Endpoint,
        model: &str,
        transport: Transport,
        reporter: Reporter,
        patience: RetryPolicy,
    ) -> Self {
        let service = endpoint.service;
        Self {
            service,
            model: model.into(),
            label: format!("{}/{model}", service.id),
            info: service.model_info(model),
            stated_window: endpoint.window,
            transport,
            reporter,
            patience,
            concessions: Mutex::default(),
            findings: Mutex::default(),
            starts_in_reasoning: AtomicBool::new(false),
        }
    }

    fn concessions(&self) -> MutexGuard<'_, UnsupportedFeatures> {
        self.concessions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn findings(&self) -> MutexGuard<'_, Option<Findings>> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The wire to speak, and the window to ask for on it.
    fn wire(&self) -> (Wire, Option<u64>) {
        match &*self.findings() {
            Some(findings) if findings.is_ollama => (Wire::Ollama, findings.served.window),
            _ => (self.service.wire, None),
        }
    }

    fn encode(&self, request: &Request, concessions: &UnsupportedFeatures) -> Vec<u8> {
        let takes_temperature = self.info.is_none_or(|info| info.takes_temperature)
            && concessions.allows(Feature::Temperature);
        let (wire, window) = self.wire();
        wire.encode(&Prompt {
            service: self.service,
            model: &self.model,
            info: self.info,
            request,
            turns: repair(&request.messages, &self.label, self.service.wire, concessions),
            temperature: request.temperature.filter(|value| takes_temperature && value.is_finite()),
            concessions,
            window,
        })
    }

    /// One exchange with the server.
    async fn attempt(
        &self,
        request: &Request,
        concessions: &UnsupportedFeatures,
        sink: Sink<'_>,
    ) -> Result<Reply, Failure> {
        // The vendors in the table parse their models' output, so there text is only text.
        if self.info.is_some() {
            return self.exchange(request, concessions, sink).await;
        }
        let filter = Filter::new(request, &self.starts_in_reasoning, sink);
        let reply = self.exchange(request, concessions, &|delta| filter.take(delta)).await?;
        Ok(filter.finish(reply))
    }

    async fn exchange(
        &self,
        request: &Request,
        concessions: &UnsupportedFeatures,
        sink: Sink<'_>,
    ) -> Result<Reply, Failure> {
        let (wire, _) = self.wire();
        let url = wire.reply_url(self.transport.base(), &self.model);
        let body = self.encode(request, concessions);
        let reader = Reader::new(wire.decoder(), sink);
        let arrived = AtomicUsize::new(0);
        let mut announced = 0;
        let announce = |waited| {
            let bytes = arrived.load(Ordering::Relaxed);
            let is_silent = bytes == announced;
            announced = bytes;
            let step = match bytes {
                0 => "start its reply",
                _ if is_silent => "go on with its reply",
                _ => "finish its reply",
            };
            sink(Delta::Waiting {
                what: format!("{} to {step}", self.reporter.server()),
                waited,
                is_silent,
            });
        };
        let exchange = self.transport.stream(url, body, reader, self.patience.idle, &arrived);
        announcing(exchange, self.patience.unannounced, announce).await
    }

    fn sign(&self, mut reply: Reply) -> Reply {
        reply.model.clone_from(&self.label);
        // A server that reports no usage has not thereby said that the reply was free.
        if reply.usage.cost.is_none() && reply.usage.input > 0 {
            reply.usage.cost = self.info.and_then(|info| info.cost(&reply.usage));
        }
        reply
    }

    /// Gives up what `failure` refuses, if that changes the request, and names it.
    fn concede(
        &self,
        failure: &Failure,
        request: &Request,
        made: &mut UnsupportedFeatures,
    ) -> Option<&str> {
        let Failure::Reported(report) = failure else { return None };
        let mut next = made.clone();
        let feature = next.concede(report, request)?;
        (self.encode(request, &next) != self.encode(request, made)).then(|| {
            *made = next;
            feature
        })
    }

    /// How long to wait after the failed `attempt`, or the error with which to give up.
    fn wait(
        &self,
        error: ProviderError,
        attempt: u32,
        attempts: u32,
    ) -> Result<Duration, ProviderError> {
        let ProviderError::Transient { mut message, retry_after } = error else {
            return Err(error);
        };
        match retry_after {
            Some(asked) if asked > self.patience.longest_retry_after => {
                message +=
                    &format!("; it asks for a wait of {} s, so try again later", asked.as_secs());
            }
            _ if attempt < attempts => {
                return Ok(retry_after.unwrap_or_else(|| self.patience.backoff(attempt)));
            }
            _ if attempt > 1 => message += &format!(" (tried {attempt} times)"),
            _ => {}
        }
        Err(ProviderError::Transient { message, retry_after })
    }
}

#[async_trait]
impl Provider for Remote {
    async fn prepare(&self, preparation: Preparation, sink: Sink<'_>) -> Served {
        if !self.service.is_self_hosted() {
            return Served::default();
        }
        let earlier = self.findings().clone();
        if let Some(findings) = earlier.filter(|findings| !findings.is_provisional) {
            return Served { notice: None, ..findings.served };
        }
        let survey = Survey {
            transport: &self.transport,
            model: &self.model,
            stated: self.stated_window,
            preparation,
            load_timeout: self.patience.idle,
        };
        let announce = |waited| {
            let what = format!("{} to get {} ready", self.reporter.server(), self.model);
            sink(Delta::Waiting { what, waited, is_silent: true });
        };
        let findings =
            announcing(survey.run(self.service), self.patience.unannounced, announce).await;
        let served = findings.served.clone();
        // Another turn may have settled it meanwhile.
        let mut known = self.findings();
        if known.as_ref().is_none_or(|known| known.is_provisional) {
            *known = Some(findings);
        }
        served
    }

    fn show(&self, request: &Request) -> Result<String, ProviderError> {
        Ok(String::from_utf8_lossy(&self.encode(request, &self.concessions())).into_owned())
    }

    async fn complete(&self, request: &Request, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let mut attempt = 0;
        let mut conceded = 0;
        let mut unanswered = 0;
        let mut concessions = self.concessions().clone();
        loop {
            attempt += 1;
            let failure = match self.attempt(request, &concessions, sink).await {
                Ok(reply) => {
                    // Refusals are told by their wording, so only success proves one was read right.
                    self.concessions().adopt(concessions);
                    return Ok(self.sign(reply));
                }
                Err(failure) => failure,
            };
            let error = self.reporter.explain(&failure);
            let mut reason = error.to_string();
            let mut attempts = self.patience.attempts.saturating_add(conceded);
            if matches!(failure, Failure::Unreachable(_) | Failure::Stalled(_)) {
                unanswered += 1;
                attempts = attempts.min(attempt + ATTEMPTS_WITHOUT_ANSWER - unanswered);
            }
            let wait = match self.concede(&failure, request, &mut concessions) {
                Some(feature) => {
                    reason += &format!("; going on without {feature}");
                    (conceded, attempts) = (conceded + 1, attempts.saturating_add(1));
                    Duration::ZERO
                }
                None => self.wait(error, attempt, attempts)?,
            };
            sink(Delta::Retry { attempt, attempts, wait, reason });
            tokio::time::sleep(wait).await;
        }
    }
}
