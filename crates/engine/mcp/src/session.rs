//! Ends an HTTP connection whose server has forgotten it.
//!
//! A server that restarted should answer 404, which the SDK recovers from. Many answer 400 with an
//! error that has no id, which the SDK drops, leaving the request to wait for its deadline.

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;

pub(crate) struct Watched<T> {
    transport: T,
    /// Until then, such an error answers the handshake, where the SDK does report it.
    is_open: bool,
}

impl<T> Watched<T> {
    pub fn new(transport: T) -> Self {
        Self { transport, is_open: false }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.transport.receive().await?;
        match &message {
            JsonRpcMessage::Response(_) => self.is_open = true,
            JsonRpcMessage::Error(error) if self.is_open && error.id.is_none() => return None,
            _ => {}
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
