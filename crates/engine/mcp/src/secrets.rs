//! Keeps a server's credentials out of what it says, since some servers quote them back.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;

/// A shorter value would match ordinary text.
const SHORTEST: usize = 8;

/// The credentials of one server. Clones share their values, so that a refreshed token is known
/// everywhere.
#[derive(Clone, Default)]
pub struct Secrets {
    values: Arc<Mutex<BTreeSet<String>>>,
}

impl Secrets {
    pub fn add(&self, secret: &str) {
        if secret.len() >= SHORTEST {
            self.values().insert(secret.into());
        }
    }

    pub fn redact(&self, text: &mut String) {
        // In reverse order, a value is masked before any other that it starts with.
        for secret in self.values().iter().rev() {
            if text.contains(secret) {
                *text = text.replace(secret, "[redacted]");
            }
        }
    }

    pub(crate) fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.redact_json(field)),
            _ => {}
        }
    }

    fn values(&self) -> MutexGuard<'_, BTreeSet<String>> {
        gremio_sys::lock(&self.values)
    }
}
