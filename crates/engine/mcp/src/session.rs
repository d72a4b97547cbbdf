//! Ends an HTTP connection whose server has forgotten it.
//!
//! A server that restarted should answer 404, which the SDK recovers from. Many answer 400 with an
//! error that has no id, which the SDK drops, leaving the request to wait for its deadline.

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;

/// A transport that closes when its server answers with an error that has no id.
pub(crate) struct SessionGuard<T> {
    transport: T,
    /// Whether the handshake is over. Before that, the SDK does report such an error.
    is_open: bool,
}

impl<T> SessionGuard<T> {
    pub fn new(transport: T) -> Self {
        Self { transport, is_open: false }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for SessionGuard<T> {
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
            JsonRpcMessage::Error(error) if self.is_open && error.id.is_none() => {
                tracing::debug!("closing a connection that its server has forgotten");
                return None;
            }
            _ => {}
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
