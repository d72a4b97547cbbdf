//! Gremio's errors as JSON-RPC errors. Editors show `message`, so that holds the cause and the fix.

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::SessionId;

pub type Result<T> = std::result::Result<T, Error>;

const NOT_FOUND: i32 = -32002;

fn worded(mut error: Error, message: impl ToString) -> Error {
    error.message = message.to_string();
    error
}

pub fn usage(message: impl ToString) -> Error {
    worded(Error::invalid_params(), message)
}

pub fn failed(message: impl ToString) -> Error {
    worded(Error::internal_error(), message)
}

/// An editor answers this one by offering the ways to sign in.
pub fn needs_key(message: impl ToString) -> Error {
    worded(Error::auth_required(), message)
}

pub fn no_session(id: &SessionId, message: impl ToString) -> Error {
    Error::new(NOT_FOUND, message.to_string()).data(serde_json::json!({"sessionId": id}))
}

pub fn of(error: impl Into<gremio_session::Error>) -> Error {
    let error = error.into();
    if error.is_usage() { usage(error) } else { failed(error) }
}
