//! Sorts the SDK's errors by what a caller should do about them.

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::auth::AuthError;

use crate::Secrets;

/// The code for any fault of a server's. The reference SDK also answers with it when it no longer
/// knows a session.
const SERVER_ERROR: i32 = -32000;
const METHOD_NOT_FOUND: i32 = -32601;
const UNSUPPORTED_REVISION: i32 = -32022;

/// Why a request to a server failed. Each message completes "the app …".
///
/// The variants hold text and no cause, since a server's own error may quote a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("refused access")]
    Unauthorized,
    #[error("closed the connection")]
    Closed,
    /// The connection is not worth keeping.
    #[error("could not be reached: {0}")]
    Unreachable(String),
    #[error("does not support the request")]
    Unsupported,
    /// The server refused this handshake, but the other [`Handshake`](crate::Handshake) may work.
    #[error("speaks no revision of MCP that gremio does; update one of them")]
    Revision,
    /// This request failed, and others may work.
    #[error("answered with an error: {0}")]
    Refused(String),
    /// This request failed, and the server may have forgotten the session.
    #[error("answered with an error: {0}")]
    Faulted(String),
    #[error("could not be signed in to: {0}")]
    SignIn(String),
}

impl Error {
    pub(crate) fn of_start(error: ClientInitializeError) -> Self {
        match error {
            _ if error.is_authorization_required() || error.auth_challenge().is_some() => {
                Self::of_challenge(error.auth_challenge().unwrap_or_default())
            }
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            ClientInitializeError::TransportError { error, .. } => {
                Self::of_transport(&*error.error)
            }
            ClientInitializeError::NoCompatibleProtocolVersion { .. } => Self::Revision,
            ClientInitializeError::JsonRpcError(error)
                if [UNSUPPORTED_REVISION, METHOD_NOT_FOUND].contains(&error.code.0) =>
            {
                Self::Revision
            }
            ClientInitializeError::JsonRpcError(error) => Self::Refused(error.message.into()),
            error => Self::Refused(error.to_string()),
        }
    }

    pub(crate) fn of_request(error: ServiceError) -> Self {
        match error {
            _ if error.is_authorization_required() || error.auth_challenge().is_some() => {
                Self::of_challenge(error.auth_challenge().unwrap_or_default())
            }
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::TransportSend(error) => Self::of_transport(&*error.error),
            ServiceError::McpError(error) => match error.code.0 {
                METHOD_NOT_FOUND => Self::Unsupported,
                SERVER_ERROR => Self::Faulted(error.message.into()),
                _ => Self::Refused(error.message.into()),
            },
            ServiceError::ResponseTooLarge { max_line_length } => Self::Refused(format!(
                "the answer is over the limit of {} MiB; ask for less",
                max_line_length >> 20
            )),
            error => Self::Refused(error.to_string()),
        }
    }

    /// The error for a `WWW-Authenticate` header. Signing in again as before would bring the same
    /// scopes, so those that the token lacks are named.
    fn of_challenge(challenge: &str) -> Self {
        if !challenge.contains("insufficient_scope") {
            return Self::Unauthorized;
        }
        let scope = challenge.split_once("scope=\"").and_then(|(_, rest)| rest.split('"').next());
        let needed = scope.map_or("a wider scope".into(), |scope| format!("the scope `{scope}`"));
        Self::Refused(format!(
            "its token needs {needed}; with OAuth, list all that you need in `oauth.scope` and \
             sign in again"
        ))
    }

    fn of_transport(error: &(dyn std::error::Error + 'static)) -> Self {
        // Only pipes fail with a bare I/O error.
        if error.is::<std::io::Error>() {
            return Self::Closed;
        }
        let text = crate::remote::explain(error);
        // The SDK has no variant for a 401 that carries no challenge.
        if text.contains("HTTP 401") { Self::Unauthorized } else { Self::Unreachable(text) }
    }

    pub(crate) fn of_sign_in(error: AuthError) -> Self {
        Self::SignIn(causes(&error))
    }

    /// Masks the secrets in the message, and puts it on one line.
    pub(crate) fn redacted(mut self, secrets: &Secrets) -> Self {
        if let Self::Unreachable(text)
        | Self::Refused(text)
        | Self::Faulted(text)
        | Self::SignIn(text) = &mut self
        {
            secrets.redact(text);
            *text = gremio_sys::text::one_line(text, 2000);
        }
        self
    }
}

/// An error with its sources, each said once.
pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = source.to_string();
        if !text.contains(&cause) {
            text += &format!(": {cause}");
        }
    }
    text
}
