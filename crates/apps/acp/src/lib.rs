//! The Agent Client Protocol, for editors.
//!
//! An editor's session is a [`gremio_session::Session`] under its thread's id. `server` routes
//! requests to the `task` that owns each one, `prompt` makes messages of them, and `view` shows
//! what comes back.

mod commands;
mod editor;
mod failure;
mod form;
mod markdown;
mod opening;
mod options;
mod prompt;
mod server;
mod task;
mod transport;
mod view;

use std::io::{Read, Write};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{CancelNotification, ClientRequest};
use agent_client_protocol::{Agent, Lines, on_receive_notification, on_receive_request};
use gremio_catalog::Places;
use gremio_session::{Builder, Embedded};

use crate::server::Server;

/// What all sessions start from. Each has its own working directory.
pub struct Setup {
    pub places: Places,
    pub builder: Builder,
    pub embedded: Arc<dyn Embedded>,
}

/// The protocol failed, which ends every session.
#[derive(Debug, thiserror::Error)]
#[error("the connection to the editor broke: {0}")]
pub struct ConnectionError(#[source] agent_client_protocol::Error);

/// Serves one editor until `input` ends or `stop` completes, and then closes its threads.
pub async fn serve(
    setup: Setup,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    stop: impl Future<Output = ()> + Send + 'static,
) -> Result<(), ConnectionError> {
    let server = Arc::new(Server::new(setup));
    let requests = server.clone();
    let cancels = server.clone();
    let closing = server.clone();
    // The connection lasts until the threads have closed, so that their prompts are still answered.
    let incoming = transport::incoming(input, stop, async move { closing.close().await });
    let served = Agent
        .v1()
        .name("gremio")
        .on_receive_request(
            async move |request: ClientRequest, responder, connection| {
                requests.route(request, responder, connection);
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                cancels.cancel(&cancel.session_id);
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Lines::new(transport::outgoing(output), incoming))
        .await;
    server.close().await;
    served.map_err(ConnectionError)
}
