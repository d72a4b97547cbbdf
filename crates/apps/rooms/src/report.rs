//! Telling the operator about failures that no caller could act on.

use std::sync::Arc;

use crate::Error;

/// Takes each message that the operator should see.
pub type Report = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Reporter {
    report: Report,
}

impl Reporter {
    pub fn new(report: Report) -> Self {
        Self { report }
    }

    pub fn warn(&self, message: &str) {
        (self.report)(message);
    }

    /// Returns the value, or else reports the error.
    pub fn ok_or_warn<T>(&self, result: Result<T, impl Into<Error>>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.warn(&error.into().to_string());
                None
            }
        }
    }
}
