//! Devices, as the live sources of a thread.

use std::sync::Arc;

use async_trait::async_trait;
use gremio_agent::{Bookmark, HostError, LiveSources, Observation};
use gremio_devices::{Mark, Stream};

/// Where a thread gets its devices' streams from: this machine, or a room.
#[async_trait]
pub trait Devices: Send + Sync {
    /// Starts a device's capture from `mark`, unless that is running.
    async fn open(&self, name: &str, mark: Option<&Mark>) -> Result<Arc<Stream>, HostError>;

    /// Says that the thread has no more use for a device.
    fn close(&self, name: &str);
}

/// Shows the loop each device as its shape.
pub(crate) struct DeviceSources {
    pub devices: Arc<dyn Devices>,
}

#[async_trait]
impl LiveSources for DeviceSources {
    async fn observe(
        &self,
        name: &str,
        since: Option<&Bookmark>,
    ) -> Result<Observation, HostError> {
        let since: Option<Mark> = since.and_then(Bookmark::position);
        let stream = self.devices.open(name, since.as_ref()).await?;
        let (summary, mark) = stream.shape(since.as_ref());
        Ok(Observation { summary, bookmark: Bookmark::new(&mark) })
    }

    fn release(&self, name: &str) {
        self.devices.close(name);
    }
}
