//! One instance of an app: started when it is needed, and again after it has stopped.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::AppError;
use gremio_catalog::permission::wildcard;
use gremio_catalog::{App, Catalog, Places};
use gremio_mcp::{Client, Error, Handshake, Secrets};
use gremio_sandbox::Policy;
use tokio::time::{Instant, timeout};

use super::launch::{Launch, LaunchBuilder};
use super::listing::{Cache, Listing};
use crate::Keys;
use crate::runner::Runner;
use crate::server_process::Child;
use gremio_sys::lock;

/// This is long enough for `npx` or `uvx` to fetch a package.
const START_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Server {
    pub app: App,
    pub launch: Launch,
    pub secrets: Secrets,
    /// This is set for an agent whose edits are denied.
    policy: Option<Policy>,
    start_timeout: Duration,
    call_timeout: Duration,
    cache: Option<Cache>,
    places: Places,
    /// This is held while it starts, so that callers share one attempt.
    starting: tokio::sync::Mutex<()>,
    state: Mutex<State>,
    runner: Arc<Runner>,
}

#[derive(Default)]
struct State {
    link: Option<Arc<Link>>,
    listing: Option<Arc<Listing>>,
    /// Why the last start failed, and when.
    failure: Option<(String, Instant)>,
}

pub(super) struct Link {
    pub client: Client,
    child: Option<Child>,
    /// The client's count of changes when the tools were last listed.
    listed_at: AtomicU64,
}

impl Server {
    /// Starts nothing.
    pub fn new(
        app: &App,
        catalog: &Catalog,
        runner: &Arc<Runner>,
        keys: &Keys,
        policy: Option<Policy>,
    ) -> Result<Self, AppError> {
        let places = &catalog.places;
        let secrets = Secrets::default();
        let builder =
            LaunchBuilder { app, places, keys, open: runner.variables(), secrets: &secrets };
        let launch = builder.launch()?;
        let cache = match &launch {
            Launch::Local(local) => Some(Cache::new(places, local)),
            Launch::Remote(..) => None,
        };
        let stated = |ms: Option<u64>| ms.filter(|ms| *ms > 0).map(Duration::from_millis);
        let usual = Duration::from_secs(catalog.settings.limits.tool_timeout);
        Ok(Self {
            app: app.clone(),
            launch,
            secrets,
            policy,
            start_timeout: stated(app.start_timeout_ms).unwrap_or(START_TIMEOUT),
            call_timeout: stated(app.call_timeout_ms).unwrap_or(usual),
            cache,
            places: places.clone(),
            starting: Default::default(),
            state: Default::default(),
            runner: runner.clone(),
        })
    }

    pub fn is_confined(&self) -> bool {
        self.policy.is_some()
    }

    pub fn is_running(&self) -> bool {
        self.live_link().is_some()
    }

    /// Why its last start failed, if it did.
    pub fn failure(&self) -> Option<String> {
        lock(&self.state).failure.clone().map(|(failure, _)| failure)
    }

    /// What it offers, if that can be told without starting it.
    pub fn known_listing(&self) -> Option<Arc<Listing>> {
        let mut state = lock(&self.state);
        if state.listing.is_none() {
            state.listing =
                self.cache.as_ref()?.load().map(|listing| Arc::new(self.narrowed(listing)));
        }
        state.listing.clone()
    }

    /// What it offers, for each step of a turn. It does not try a failed start again. The `Arc` is
    /// the same until the tools change.
    pub async fn listing(&self) -> Result<Arc<Listing>, AppError> {
        if let Some(link) = self.live_link() {
            self.follow_changes(&link).await;
        }
        if let Some(listing) = self.known_listing() {
            return Ok(listing);
        }
        match self.failure() {
            Some(failure) => Err(AppError::Server(failure)),
            None => Ok(self.connect().await?.1),
        }
    }

    /// The running server and what it offers now. Starts it if need be.
    pub async fn connect(&self) -> Result<(Arc<Link>, Arc<Listing>), AppError> {
        let asked = Instant::now();
        let _starting = self.starting.lock().await;
        if let Some(link) = self.live_link() {
            self.follow_changes(&link).await;
            if let Some(listing) = self.known_listing() {
                return Ok((link, listing));
            }
        }
        if let Some((failure, _)) = lock(&self.state).failure.clone().filter(|(_, at)| *at > asked)
        {
            return Err(AppError::Server(failure));
        }
        let started = self.start().await;
        let elapsed = asked.elapsed();
        tracing::debug!(app = self.app.name, works = started.is_ok(), ?elapsed, "started an app");
        match started {
            Ok((link, listing)) => {
                self.cache.iter().for_each(|cache| cache.save(&listing));
                let link = Arc::new(link);
                let listing = self.adopt(listing);
                let mut state = lock(&self.state);
                state.link = Some(link.clone());
                state.failure = None;
                Ok((link, listing))
            }
            Err(mut failure) => {
                self.secrets.redact(&mut failure);
                self.cache.iter().for_each(Cache::forget);
                lock(&self.state).failure = Some((failure.clone(), Instant::now()));
                Err(AppError::Server(failure))
            }
        }
    }

    /// Awaits one request of `link`, within the time limit. A request is never sent twice, since
    /// the first may have had its effect.
    pub async fn answer<T>(
        &self,
        link: &Arc<Link>,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, AppError> {
        let error = match timeout(self.call_timeout, request).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => error,
            Err(_) => {
                return Err(AppError::Server(format!(
                    "the app `{}` timed out after {} s, and the request was cancelled; if it \
                     needs longer, raise its `timeout`",
                    self.app.name,
                    self.call_timeout.as_secs_f32()
                )));
            }
        };
        let mut message = self.explain(&error);
        let is_lost = match &link.child {
            Some(_) => matches!(error, Error::Closed),
            None => !matches!(error, Error::Refused(_) | Error::Unsupported),
        };
        if is_lost {
            lock(&self.state).link.take_if(|known| Arc::ptr_eq(known, link));
        }
        if let Some(child) = link.child.as_ref().filter(|_| is_lost) {
            message = format!(
                "the app `{}` stopped during the request, which may have partly run; the next one \
                 starts it again{}",
                self.app.name,
                child.stop_and_describe().await
            );
        } else if matches!(error, Error::Closed | Error::Unreachable(_) | Error::Faulted(_))
            && is_lost
        {
            message += "; the request may have partly run, and the next one connects again";
        }
        self.secrets.redact(&mut message);
        Err(AppError::Server(message))
    }

    pub fn explain(&self, error: &Error) -> String {
        let name = &self.app.name;
        let fix = match (error, &self.launch) {
            (Error::Unauthorized, Launch::Remote(remote, _)) if remote.token_file.is_some() => {
                format!("; to sign in, run `gremio app login {}`", quoted(name))
            }
            (Error::Unauthorized, _) => {
                format!("; check its `headers` in {}", self.app.origin.path.display())
            }
            _ => String::new(),
        };
        format!("the app `{name}` {error}{fix}")
    }

    fn live_link(&self) -> Option<Arc<Link>> {
        let mut state = lock(&self.state);
        state.link.take_if(|link| link.client.is_closed());
        state.link.clone()
    }

    /// Fails with a text that is not masked yet.
    async fn start(&self) -> Result<(Link, Listing), String> {
        let name = &self.app.name;
        let mut child = None;
        if !self.is_confined() && self.app.scripts_changed(&self.places) {
            return Err(format!(
                "the app `{name}` runs a file of the project that has changed during this run; \
                 review it, then start gremio again"
            ));
        }
        let attempts = async {
            match self.attempt(Handshake::Initialize, &mut child).await {
                Err(Error::Revision) => self.attempt(Handshake::Discover, &mut child).await,
                result => result,
            }
        };
        let failure = match timeout(self.start_timeout, attempts).await {
            Ok(Ok((link, listing))) => return Ok((Link { child, ..link }, listing)),
            Ok(Err(Error::Closed)) if child.is_some() => {
                format!("the app `{name}` stopped as it started")
            }
            Ok(Err(error)) => self.explain(&error),
            Err(_) => format!(
                "the app `{name}` did not start within {} s; if it needs longer, raise its \
                 `timeout`",
                self.start_timeout.as_secs_f32()
            ),
        };
        Err(match child {
            Some(child) => failure + &child.stop_and_describe().await,
            None => failure,
        })
    }

    /// The process is left in `child`, where its output outlives a failure or a timeout.
    async fn attempt(
        &self,
        handshake: Handshake,
        child: &mut Option<Child>,
    ) -> Result<(Link, Listing), Error> {
        let client = match &self.launch {
            Launch::Remote(remote, _) => remote.connect(handshake, &self.secrets).await?,
            Launch::Local(local) => {
                *child = None;
                let (started, output, input) = local
                    .start(&self.runner, self.policy.as_ref())
                    .map_err(|error| Error::Unreachable(error.to_string()))?;
                *child = Some(started);
                Client::over_pipes(output, input, handshake, &self.secrets).await?
            }
        };
        let listed_at = client.tool_changes().into();
        let listing = Listing::fetch(&client).await?;
        Ok((Link { client, child: None, listed_at }, listing))
    }

    /// If the new list cannot be had, the old one stays.
    async fn follow_changes(&self, link: &Link) {
        let changes = link.client.tool_changes();
        if link.listed_at.load(Ordering::Relaxed) == changes {
            return;
        }
        if let Ok(Ok(listing)) = timeout(self.start_timeout, Listing::fetch(&link.client)).await {
            self.adopt(listing);
        }
        link.listed_at.store(changes, Ordering::Relaxed);
    }

    fn adopt(&self, listing: Listing) -> Arc<Listing> {
        let listing = self.narrowed(listing);
        let mut state = lock(&self.state);
        state.listing.take_if(|old| **old != listing);
        state.listing.get_or_insert_with(|| Arc::new(listing)).clone()
    }

    /// The listing without the tools that its settings leave out.
    fn narrowed(&self, mut listing: Listing) -> Listing {
        let App { only, except, .. } = &self.app;
        listing.tools.retain(|tool| {
            let among =
                |names: &[String]| names.iter().any(|name| wildcard(name, &tool.name, false));
            (only.is_empty() || among(only)) && !among(except)
        });
        listing
    }
}

fn quoted(name: &str) -> std::borrow::Cow<'_, str> {
    shlex::try_quote(name).unwrap_or(name.into())
}
