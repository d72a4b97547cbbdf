//! A model behind HTTP, and the rules for trying again.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use reqwest::Url;

use crate::concession::{Concessions, Feature};
use crate::failure::{Failure, Reporter};
use crate::repair::repair;
use crate::stream::Reader;
use crate::transport::Transport;
use crate::wire::Prompt;
use crate::{Delta, ModelInfo, Provider, ProviderError, Reply, Request, Service, Sink};

/// A server that is down or mute seldom recovers, and its user is waiting to be told.
const ATTEMPTS_WITHOUT_ANSWER: u32 = 3;
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// How long a provider keeps trying.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Patience {
    /// Including the first.
    pub attempts: u32,
    /// Doubles with each attempt.
    pub first_backoff: Duration,
    /// A longer `Retry-After` is reported instead of being waited for.
    pub longest_retry_after: Duration,
    /// The longest silence, before or within a reply. A CPU may take minutes to read a prompt.
    pub idle: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            attempts: 6,
            first_backoff: Duration::from_millis(500),
            longest_retry_after: Duration::from_secs(120),
            idle: Duration::from_secs(600),
        }
    }
}

impl Patience {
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
    url: Url,
    transport: Transport,
    reporter: Reporter,
    patience: Patience,
    concessions: Mutex<Concessions>,
}

impl Remote {
    pub fn new(
        service: &'static Service,
        model: &str,
        transport: Transport,
        reporter: Reporter,
        patience: Patience,
    ) -> Self {
        Self {
            service,
            model: model.into(),
            label: format!("{}/{model}", service.id),
            info: service.model_info(model),
            url: service.wire.reply_url(transport.base(), model),
            transport,
            reporter,
            patience,
            concessions: Mutex::default(),
        }
    }

    fn concessions(&self) -> MutexGuard<'_, Concessions> {
        self.concessions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn encode(&self, request: &Request, concessions: &Concessions) -> Vec<u8> {
        let takes_temperature = self.info.is_none_or(|info| info.takes_temperature)
            && concessions.allows(Feature::Temperature);
        self.service.wire.encode(&Prompt {
            service: self.service,
            model: &self.model,
            info: self.info,
            request,
            turns: repair(&request.messages, &self.label, self.service.wire, concessions),
            temperature: request.temperature.filter(|value| takes_temperature && value.is_finite()),
            concessions,
        })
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
        made: &mut Concessions,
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
    fn show(&self, request: &Request) -> Result<String, ProviderError> {
        Ok(String::from_utf8_lossy(&self.encode(request, &self.concessions())).into_owned())
    }

    async fn complete(&self, request: &Request, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let (mut attempt, mut conceded, mut unanswered) = (0, 0, 0);
        let mut concessions = self.concessions().clone();
        loop {
            attempt += 1;
            let body = self.encode(request, &concessions);
            let reader = Reader::new(self.service.wire.decoder(), sink);
            let exchange =
                self.transport.stream(self.url.clone(), body, reader, self.patience.idle);
            let failure = match exchange.await {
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
