//! The Agent Client Protocol, for editors.
//!
//! A session is a [`gremio_session::Conversation`] under its thread's id. `server` routes requests to
//! the task that owns each one, `prompt` makes messages of them, and `view` shows what comes back.

mod commands;
mod editor;
mod failure;
mod markdown;
mod opening;
mod options;
mod prompt;
mod server;
mod session;
mod transport;
mod view;

use std::io::{Read, Write};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{CancelNotification, ClientRequest};
use agent_client_protocol::{Agent, Lines, on_receive_notification, on_receive_request};
use gremio_catalog::Places;
use gremio_session::{Embedded, Overrides};

use crate::server::Server;

/// What all sessions start from. Each has its own working directory.
pub struct Setup {
    pub places: Places,
    pub overrides: Overrides,
    pub embedded: Arc<dyn Embedded>,
}

/// Serves one editor until `input` ends or `stop` completes, and then closes its threads.
pub async fn serve(
    setup: Setup,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    stop: impl Future<Output = ()> + Send + 'static,
) -> gremio_session::Result<()> {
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
    served.map_err(|error| {
        gremio_session::Error::Failed(format!("the connection to the editor broke: {error}"))
    })
}
