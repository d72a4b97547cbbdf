//! Offers skills, docs, tools and agents to any MCP client.
//!
//! The client's model is a [`gremio_agent::ExternalClient`]. `server` runs each request under the
//! current `definitions`, `relay` puts its questions and progress to the client, and `tools` and
//! `prompts` word what comes back.

mod definitions;
mod model;
mod pipes;
mod prompts;
mod relay;
mod server;
mod tools;

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use gremio_agent::{StoreError, ThreadId};
use gremio_host::{Sqlite, ThreadSummary};
use gremio_session::{Embedded, EmbeddedError, Loaded};
use rmcp::service::ServerInitializeError;
use rmcp::{ErrorData, ServiceExt};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::server::Server;

/// The parent of the server's threads, which no thread is. Having one keeps them from `--continue`.
const PARENT: &str = "mcp";
/// How long interrupted calls get to be logged, and a client to read what is left.
const CLOSING_TIME: Duration = Duration::from_secs(5);

/// Why the server could not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("local/{name} is not on this machine; run `gremio models download {name}`")]
    NotDownloaded { name: String, source: EmbeddedError },
    #[error("the client did not open an MCP session: {0}; have a harness start `gremio mcp`")]
    Handshake(#[source] Box<ServerInitializeError>),
    #[error(transparent)]
    Session(#[from] gremio_session::Error),
}

impl Error {
    /// Whether the request or the settings are at fault, so that trying again would not help.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::NotDownloaded { .. } => true,
            Self::Handshake(_) => false,
            Self::Session(error) => error.is_usage(),
        }
    }
}

/// What the server starts from.
pub struct Setup {
    pub loaded: Loaded,
    pub embedded: Arc<dyn Embedded>,
    /// Answers every `ask` with yes.
    pub yes: bool,
    /// Tells a person something, off the protocol's stream.
    pub note: fn(&str),
}

/// Serves one client until `input` ends or `stop` completes, and then ends its calls.
pub async fn serve(
    setup: Setup,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    stop: impl Future<Output = ()> + Send + 'static,
) -> Result<(), Error> {
    let server = Arc::new(Server::new(setup).await?);
    let stopped = CancellationToken::new();
    let signal = stopped.clone();
    tokio::spawn(async move {
        stop.await;
        signal.cancel();
    });
    let (writer, written) = pipes::outgoing(output);
    let served = match server.clone().serve_with_ct((pipes::incoming(input), writer), stopped).await
    {
        Ok(running) => {
            let peer = running.peer().clone();
            tokio::select! {
                _ = running.waiting() => {}
                () = server.watch(&peer) => {}
            }
            Ok(())
        }
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(error) => Err(Error::Handshake(Box::new(error))),
    };
    let _ = timeout(CLOSING_TIME, async { tokio::join!(server.calls_ended(), written) }).await;
    served
}

/// The threads that hold clients' calls in a project, or in all, the latest first.
pub fn threads(store: &Sqlite, root: Option<&Path>) -> Result<Vec<ThreadSummary>, StoreError> {
    let parent = ThreadId(PARENT.into());
    let mut threads = store.descendants(&parent)?;
    threads.retain(|thread| {
        thread.parent.as_ref() == Some(&parent) && root.is_none_or(|at| thread.root == at)
    });
    threads.sort_by_key(|thread| std::cmp::Reverse(thread.updated));
    Ok(threads)
}

/// One of the protocol's types, from the JSON that the specification gives for it.
fn wire<T: serde::de::DeserializeOwned>(value: serde_json::Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
