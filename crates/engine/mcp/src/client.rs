//! One connection to a server.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RunningService};
use rmcp::transport::IntoTransport;
use rmcp::{
    ClientCacheConfig, ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient,
    ServiceError,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{Block, Error, Outcome, Prompt, Resource, ResourceBody, Secrets, Tool};

/// An open connection to a server. Dropping it closes the connection.
pub struct Client {
    service: RunningService<RoleClient, Listener>,
    tool_changes: Arc<AtomicU64>,
    secrets: Secrets,
}

/// How a connection opens. Try `Initialize` first: some older servers exit on any other request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handshake {
    /// The handshake of revisions up to 2025-11-25.
    Initialize,
    /// The handshake of revision 2026-07-28.
    Discover,
}

/// Receives what a server sends unasked.
struct Listener {
    tool_changes: Arc<AtomicU64>,
}

impl ClientHandler for Listener {
    /// Gremio declares no roots, since servers take those in place of the folders that a person
    /// configured.
    fn get_info(&self) -> ClientConfig {
        let gremio = Implementation::new("gremio", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), gremio)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tool_changes.fetch_add(1, Ordering::Relaxed);
    }
}

impl Client {
    /// Connects to a process by its standard `output` and `input`. Lines of `output` that are not
    /// messages are skipped.
    pub async fn over_pipes(
        output: impl AsyncRead + Send + Unpin + 'static,
        input: impl AsyncWrite + Send + Unpin + 'static,
        handshake: Handshake,
        secrets: &Secrets,
    ) -> Result<Self, Error> {
        Self::over((output, input), handshake, secrets).await
    }

    pub(crate) async fn over<E: std::error::Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        handshake: Handshake,
        secrets: &Secrets,
    ) -> Result<Self, Error> {
        let tool_changes = Arc::<AtomicU64>::default();
        let mode = match handshake {
            Handshake::Initialize => ClientLifecycleMode::Initialize,
            Handshake::Discover => ClientLifecycleMode::Discover {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            },
        };
        let started = Instant::now();
        let listener = Listener { tool_changes: tool_changes.clone() };
        let service = listener.serve_with_lifecycle(transport, mode).await;
        let elapsed = started.elapsed();
        tracing::debug!(?handshake, ?elapsed, succeeded = service.is_ok(), "the handshake ended");
        let service = service.map_err(|error| Error::of_start(error).redacted(secrets))?;
        // The SDK's cache would answer with an old list when a request fails.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let client = Self { service, tool_changes, secrets: secrets.clone() };
        if handshake == Handshake::Discover {
            client.subscribe().await;
        }
        Ok(client)
    }

    /// Asks to be told when the tools change, as revision 2026-07-28 requires. A server that
    /// refuses is still usable.
    async fn subscribe(&self) {
        let tools = self.service.peer_info().and_then(|server| server.capabilities.tools.clone());
        if tools.and_then(|tools| tools.list_changed) != Some(true) {
            return;
        }
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = Some(true);
        let Ok(mut subscription) = self.service.listen(filter).await else { return };
        let changes = self.tool_changes.clone();
        tokio::spawn(async move {
            while let Ok(Some(_)) = subscription.next().await {
                changes.fetch_add(1, Ordering::Relaxed);
            }
        });
    }

    pub fn is_closed(&self) -> bool {
        self.service.is_closed() || self.service.is_transport_closed()
    }

    /// How many times the server has said that its tools changed.
    pub fn tool_changes(&self) -> u64 {
        self.tool_changes.load(Ordering::Relaxed)
    }

    /// What the server says about how to use it.
    pub fn instructions(&self) -> Option<String> {
        let mut text = self.service.peer_info()?.instructions.clone()?;
        self.secrets.redact(&mut text);
        Some(text)
    }

    pub fn has_resources(&self) -> bool {
        self.service.peer_info().is_some_and(|server| server.capabilities.resources.is_some())
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, Error> {
        let declared =
            self.service.peer_info().is_some_and(|server| server.capabilities.tools.is_some());
        self.list(declared, self.service.list_all_tools()).await
    }

    pub async fn prompts(&self) -> Result<Vec<Prompt>, Error> {
        let declared =
            self.service.peer_info().is_some_and(|server| server.capabilities.prompts.is_some());
        self.list(declared, self.service.list_all_prompts()).await
    }

    /// The resources with a fixed address, and then the templates.
    pub async fn resources(&self) -> Result<Vec<Resource>, Error> {
        let declared = self.has_resources();
        let mut all = self.list(declared, self.service.list_all_resources()).await?;
        let templates: Vec<Resource> =
            self.list(declared, self.service.list_all_resource_templates()).await?;
        all.extend(templates);
        Ok(all)
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Outcome, Error> {
        let request = convert(json!({"name": tool, "arguments": arguments}))?;
        let started = Instant::now();
        let result = self.service.call_tool(request).await;
        let elapsed = started.elapsed();
        tracing::debug!(tool, ?elapsed, answered = result.is_ok(), "a call to a server ended");
        convert(self.answer(result)?)
    }

    /// The content of each of the prompt's messages.
    pub async fn prompt(
        &self,
        name: &str,
        arguments: &BTreeMap<String, String>,
    ) -> Result<Vec<Block>, Error> {
        let request = convert(json!({"name": name, "arguments": arguments}))?;
        let mut answer = self.answer(self.service.get_prompt(request).await)?;
        let messages: Vec<Value> = convert(answer["messages"].take())?;
        messages.into_iter().map(|mut message| convert(message["content"].take())).collect()
    }

    /// The contents of one resource.
    pub async fn read(&self, uri: &str) -> Result<Vec<Block>, Error> {
        let request = convert(json!({"uri": uri}))?;
        let mut answer = self.answer(self.service.read_resource(request).await)?;
        let bodies: Vec<ResourceBody> = convert(answer["contents"].take())?;
        Ok(bodies.into_iter().map(|resource| Block::Resource { resource }).collect())
    }

    /// Gets one of the server's lists, which is empty if the server lacks it. Servers often declare
    /// a capability and answer only some of its lists.
    async fn list<T: DeserializeOwned>(
        &self,
        declared: bool,
        pages: impl Future<Output = Result<impl Serialize, ServiceError>>,
    ) -> Result<Vec<T>, Error> {
        if !declared {
            return Ok(Vec::new());
        }
        match self.answer(pages.await) {
            Err(Error::Unsupported) => Ok(Vec::new()),
            answer => convert(answer?),
        }
    }

    /// A request's result as JSON, with the server's secrets masked.
    fn answer(&self, result: Result<impl Serialize, ServiceError>) -> Result<Value, Error> {
        let answer = result.map_err(|error| Error::of_request(error).redacted(&self.secrets))?;
        let mut value = serde_json::to_value(answer).map_err(malformed)?;
        self.secrets.redact_json(&mut value);
        Ok(value)
    }
}

fn convert<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    serde_json::from_value(value).map_err(malformed)
}

fn malformed(error: serde_json::Error) -> Error {
    Error::Refused(format!("the message is malformed ({error})"))
}
