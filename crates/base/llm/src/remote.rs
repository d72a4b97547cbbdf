//! A model behind HTTP, and the rules for trying again.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use gremio_sys::lock;
use serde_json::Value;
use tracing::{Instrument, debug, debug_span};

use crate::failure::{Explainer, Failure};
use crate::markup::MarkupFilter;
use crate::repair::repair;
use crate::served::{Probe, ProbeResult};
use crate::stream::Reader;
use crate::transport::Transport;
use crate::unsupported::{Feature, UnsupportedFeatures};
use crate::waiting::announcing;
use crate::wire::ollama::Ollama;
use crate::wire::{Prompt, SearchTool, Wire, to_json};
use crate::{
    Delta, Endpoint, ModelInfo, Preparation, Provider, ProviderError, Reply, Request, SearchMode,
    Served, Service, Sink,
};

/// A server that is down or mute seldom recovers, and its user is waiting to be told.
const ATTEMPTS_WITHOUT_ANSWER: u32 = 3;
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// How long a provider keeps trying.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RetryPolicy {
    /// The most attempts that are made, including the first.
    pub attempts: u32,
    /// The pause after the first failure. It doubles with each attempt.
    pub first_backoff: Duration,
    /// A longer `Retry-After` is reported instead of being waited for.
    pub longest_retry_after: Duration,
    /// The longest silence, before or within a reply. A CPU may take minutes to read a prompt.
    pub idle: Duration,
    /// A wait that lasts longer than this is announced with [`Delta::Waiting`].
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
    /// The pause after `attempt`. Up to a fifth is taken off, so that parallel subagents do not
    /// return all at once.
    fn backoff(&self, attempt: u32) -> Duration {
        let full = self.first_backoff.saturating_mul(2u32.saturating_pow(attempt - 1));
        full.min(LONGEST_BACKOFF).mul_f64(1.0 - fastrand::f64() / 5.0)
    }
}

/// One model of one [`Endpoint`].
pub(crate) struct Remote {
    service: &'static Service,
    model: String,
    /// The model's full name, as `service/model`.
    label: String,
    info: Option<&'static ModelInfo>,
    /// The window that the user asked for.
    stated_window: Option<u64>,
    transport: Transport,
    explainer: Explainer,
    retry_policy: RetryPolicy,
    unsupported: Mutex<UnsupportedFeatures>,
    /// What the server said of the model, once it has been asked.
    probed: Mutex<Option<ProbeResult>>,
    /// Whether replies start inside a `<think>` tag. See [`MarkupFilter`].
    starts_in_reasoning: AtomicBool,
}

impl Remote {
    pub fn new(
        endpoint: &Endpoint,
        model: &str,
        transport: Transport,
        explainer: Explainer,
        retry_policy: RetryPolicy,
    ) -> Self {
        let service = endpoint.service;
        Self {
            service,
            model: model.into(),
            label: format!("{}/{model}", service.id),
            info: service.model_info(model),
            stated_window: endpoint.window,
            transport,
            explainer,
            retry_policy,
            unsupported: Mutex::default(),
            probed: Mutex::default(),
            starts_in_reasoning: AtomicBool::new(false),
        }
    }

    /// The wire to speak, and the window to ask for on it.
    fn wire(&self) -> (&'static dyn Wire, Option<u64>) {
        match &*lock(&self.probed) {
            Some(probed) if probed.is_ollama => (&Ollama, probed.served.window),
            _ => (self.service.wire, None),
        }
    }

    fn encode(&self, request: &Request, unsupported: &UnsupportedFeatures) -> Vec<u8> {
        let takes_temperature = self.info.is_none_or(|info| info.takes_temperature)
            && unsupported.allows(Feature::Temperature);
        let (wire, window) = self.wire();
        let body = wire.encode(&Prompt {
            service: self.service,
            model: &self.model,
            info: self.info,
            request,
            turns: repair(&request.messages, &self.label, self.service.wire, unsupported),
            temperature: request.temperature.filter(|value| takes_temperature && value.is_finite()),
            unsupported,
            window,
        });
        let Some(search) = self.search_tool(request.search) else { return body };
        let mut body: Value = serde_json::from_slice(&body).expect("every wire writes JSON");
        for (name, value) in search.fields {
            body[name] = value;
        }
        to_json(body)
    }

    /// A model outside the vendor's table is another's, behind a gateway that only speaks the wire.
    fn search_tool(&self, mode: Option<SearchMode>) -> Option<SearchTool> {
        self.info.and_then(|_| self.service.wire.search(mode?))
    }

    /// Makes one exchange with the server, and recovers what the server left unparsed.
    async fn attempt(
        &self,
        request: &Request,
        unsupported: &UnsupportedFeatures,
        sink: Sink<'_>,
    ) -> Result<Reply, Failure> {
        // The vendors in the table parse their models' output, so there text is only text.
        if self.info.is_some() {
            return self.exchange(request, unsupported, sink).await;
        }
        let filter = MarkupFilter::new(request, &self.starts_in_reasoning, sink);
        let reply = self.exchange(request, unsupported, &|delta| filter.take(delta)).await?;
        Ok(filter.finish(reply))
    }

    async fn exchange(
        &self,
        request: &Request,
        unsupported: &UnsupportedFeatures,
        sink: Sink<'_>,
    ) -> Result<Reply, Failure> {
        let (wire, _) = self.wire();
        let url = wire.reply_url(self.transport.base(), &self.model);
        let body = self.encode(request, unsupported);
        debug!(?wire, bytes = body.len(), "sending the request");
        let started = Instant::now();
        let first_token = OnceLock::new();
        let timing_sink = |delta| {
            first_token.get_or_init(|| started.elapsed());
            sink(delta);
        };
        let reader = Reader::new(wire.decoder(), &timing_sink);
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
                what: format!("{} to {step}", self.explainer.server()),
                waited,
                is_silent,
            });
        };
        let exchange = self.transport.stream(url, body, reader, self.retry_policy.idle, &arrived);
        let outcome = announcing(exchange, self.retry_policy.unannounced, announce).await;
        // A reply that is nothing but calls streams no token.
        let first_token = first_token.get();
        let elapsed = started.elapsed();
        match &outcome {
            Ok(reply) => debug!(
                ?first_token,
                ?elapsed,
                stop = ?reply.stop,
                calls = reply.calls().count(),
                input_tokens = reply.usage.input,
                cached_tokens = reply.usage.cached,
                output_tokens = reply.usage.output,
                "the reply is complete"
            ),
            Err(failure) => {
                debug!(?first_token, ?elapsed, failure = failure.kind(), "the attempt failed")
            }
        }
        outcome
    }

    fn with_model_and_cost(&self, request: &Request, mut reply: Reply) -> Reply {
        reply.model.clone_from(&self.label);
        // A server that reports no usage has not thereby said that the reply was free.
        if reply.usage.cost.is_none() && reply.usage.input > 0 {
            reply.usage.cost = self.info.and_then(|info| info.cost(&reply.usage));
        }
        if let Some(tool) = self.search_tool(request.search)
            && let Some(searched) = &reply.searched
        {
            *reply.usage.cost.get_or_insert_default() += tool.price * searched.searches as f64;
        }
        reply
    }

    /// Adds what `failure` refuses to `unsupported`, if that changes the request, and names it.
    fn drop_refused(
        &self,
        failure: &Failure,
        request: &Request,
        unsupported: &mut UnsupportedFeatures,
    ) -> Option<&str> {
        let Failure::Reported(report) = failure else { return None };
        let mut more = unsupported.clone();
        let feature = more.drop_refused(report, request)?;
        if self.encode(request, &more) == self.encode(request, unsupported) {
            return None;
        }
        *unsupported = more;
        Some(feature)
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
            Some(asked) if asked > self.retry_policy.longest_retry_after => {
                message +=
                    &format!("; it asks for a wait of {} s, so try again later", asked.as_secs());
            }
            _ if attempt < attempts => {
                return Ok(retry_after.unwrap_or_else(|| self.retry_policy.backoff(attempt)));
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
        let earlier = lock(&self.probed).clone();
        if let Some(probed) = earlier.filter(|probed| !probed.is_provisional) {
            return Served { notice: None, ..probed.served };
        }
        let probe = Probe {
            transport: &self.transport,
            model: &self.model,
            stated: self.stated_window,
            preparation,
            load_timeout: self.retry_policy.idle,
        };
        let announce = |waited| {
            let what = format!("{} to get {} ready", self.explainer.server(), self.model);
            sink(Delta::Waiting { what, waited, is_silent: true });
        };
        let probed =
            announcing(probe.run(self.service), self.retry_policy.unannounced, announce).await;
        let served = probed.served.clone();
        debug!(
            service = self.service.id,
            model = self.model,
            window = served.window,
            parameters = served.parameters,
            is_provisional = probed.is_provisional,
            "asked the server about the model"
        );
        // Another turn may have settled it meanwhile.
        let mut known = lock(&self.probed);
        if known.as_ref().is_none_or(|known| known.is_provisional) {
            *known = Some(probed);
        }
        served
    }

    fn can_search(&self, mode: SearchMode) -> bool {
        self.search_tool(Some(mode)).is_some()
    }

    fn show(&self, request: &Request) -> Result<String, ProviderError> {
        Ok(String::from_utf8_lossy(&self.encode(request, &lock(&self.unsupported))).into_owned())
    }

    async fn complete(&self, request: &Request, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let mut attempt = 0;
        // An attempt that only showed a feature to be unsupported does not count against the limit.
        let mut features_dropped = 0;
        let mut unanswered = 0;
        let mut unsupported = lock(&self.unsupported).clone();
        loop {
            attempt += 1;
            let span = debug_span!(
                "request",
                service = self.service.id,
                model = self.model,
                attempt,
                messages = request.messages.len(),
                tools = request.tools.len(),
            );
            let outcome = self.attempt(request, &unsupported, sink).instrument(span.clone()).await;
            let failure = match outcome {
                Ok(reply) => {
                    // A refusal is known only by its wording, so it is remembered only once the
                    // request has succeeded without the feature.
                    lock(&self.unsupported).merge(unsupported);
                    return Ok(self.with_model_and_cost(request, reply));
                }
                Err(failure) => failure,
            };
            let error = self.explainer.explain(&failure);
            let mut reason = error.to_string();
            let mut attempts = self.retry_policy.attempts.saturating_add(features_dropped);
            if matches!(failure, Failure::Unreachable(_) | Failure::Stalled(_)) {
                unanswered += 1;
                attempts = attempts.min(attempt + ATTEMPTS_WITHOUT_ANSWER - unanswered);
            }
            let wait = match self.drop_refused(&failure, request, &mut unsupported) {
                Some(feature) => {
                    reason += &format!("; going on without {feature}");
                    debug!(parent: &span, feature, "dropping a feature that the server refused");
                    features_dropped += 1;
                    attempts = attempts.saturating_add(1);
                    Duration::ZERO
                }
                None => self.wait(error, attempt, attempts)?,
            };
            debug!(parent: &span, attempts, ?wait, "trying again");
            sink(Delta::Retry { attempt, attempts, wait, reason });
            tokio::time::sleep(wait).await;
        }
    }
}
