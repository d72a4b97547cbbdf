//! The values that statements take and columns hold, and the Rust types that they stand for.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::{DatabaseError, Result};
use crate::{Role, TokenKind};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// Makes the list of a statement's values.
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::store::Value::from($value)),*] };
}
pub(super) use values;

impl Value {
    pub fn json(value: &impl Serialize) -> Result<Self> {
        let text = serde_json::to_string(value).map_err(DatabaseError::Unwritable)?;
        Ok(text.into())
    }

    /// What an error calls the value's type. An error never quotes the value, which may be private.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Integer(..0) => "a negative number",
            Self::Integer(_) => "a number",
            Self::Text(_) => "text",
            Self::Bytes(_) => "bytes",
        }
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::Integer(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Integer(flag.into())
    }
}

/// Times and durations are stored in milliseconds.
impl From<Duration> for Value {
    fn from(duration: Duration) -> Self {
        Self::Integer(duration.as_millis().try_into().unwrap_or(i64::MAX))
    }
}

impl From<Timestamp> for Value {
    fn from(time: Timestamp) -> Self {
        Self::Integer(time.as_millisecond())
    }
}

impl From<String> for Value {
    /// PostgreSQL's text cannot hold a NUL. JSON escapes it, so what people wrote is kept whole.
    fn from(text: String) -> Self {
        if text.contains('\0') {
            Self::Text(text.replace('\0', "\u{fffd}"))
        } else {
            Self::Text(text)
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_string().into()
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

impl From<Role> for Value {
    fn from(role: Role) -> Self {
        role.word().into()
    }
}

impl From<TokenKind> for Value {
    fn from(kind: TokenKind) -> Self {
        kind.word().into()
    }
}

/// A type that one column can be read as.
pub(super) trait FromValue: Sized {
    /// What an error says that the column should have held.
    const EXPECTED: &'static str;

    fn from_value(value: Value) -> Option<Self>;
}

impl FromValue for Value {
    const EXPECTED: &'static str = "a number, text or bytes";

    fn from_value(value: Value) -> Option<Self> {
        Some(value)
    }
}

impl FromValue for u64 {
    const EXPECTED: &'static str = "a whole number";

    fn from_value(value: Value) -> Option<Self> {
        let Value::Integer(number) = value else { return None };
        number.try_into().ok()
    }
}

impl FromValue for bool {
    const EXPECTED: &'static str = "0 or 1";

    fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Integer(0) => Some(false),
            Value::Integer(1) => Some(true),
            _ => None,
        }
    }
}

impl FromValue for Timestamp {
    const EXPECTED: &'static str = "a time";

    fn from_value(value: Value) -> Option<Self> {
        let Value::Integer(milliseconds) = value else { return None };
        Self::from_millisecond(milliseconds).ok()
    }
}

impl FromValue for String {
    const EXPECTED: &'static str = "text";

    fn from_value(value: Value) -> Option<Self> {
        let Value::Text(text) = value else { return None };
        Some(text)
    }
}

impl FromValue for Vec<u8> {
    const EXPECTED: &'static str = "bytes";

    fn from_value(value: Value) -> Option<Self> {
        let Value::Bytes(bytes) = value else { return None };
        Some(bytes)
    }
}

impl FromValue for Role {
    const EXPECTED: &'static str = "the name of a role";

    fn from_value(value: Value) -> Option<Self> {
        let word = String::from_value(value)?;
        [Self::Viewer, Self::Member, Self::Owner].into_iter().find(|role| role.word() == word)
    }
}

impl FromValue for TokenKind {
    const EXPECTED: &'static str = "the name of a kind of token";

    fn from_value(value: Value) -> Option<Self> {
        let word = String::from_value(value)?;
        [Self::Session, Self::Api].into_iter().find(|kind| kind.word() == word)
    }
}
