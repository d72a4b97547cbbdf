//! Lets a turn outlast a restart of the store.

use std::time::Duration;

use crate::{Error, Result};

pub(super) const PAUSE: Duration = Duration::from_millis(250);
const MAX_RETRIES: u32 = 240;

/// Counts the failures of one step that needs the store.
#[derive(Default)]
pub(super) struct StoreRetry {
    failures: u32,
}

impl StoreRetry {
    pub fn has_failed(&self) -> bool {
        self.failures > 0
    }

    /// Waits a moment if the step is worth trying again, and otherwise gives `error` back.
    pub async fn pause_after(&mut self, error: Error) -> Result<()> {
        self.failures += 1;
        if !matches!(error, Error::Failed(_)) || self.failures > MAX_RETRIES {
            return Err(error);
        }
        tracing::debug!(failures = self.failures, "the store failed, and will be tried again");
        tokio::time::sleep(PAUSE).await;
        Ok(())
    }
}
