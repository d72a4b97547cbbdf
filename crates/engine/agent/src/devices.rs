//! Live streams in a thread. Each message brings their shapes; only a tool brings their lines.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use gremio_devices::{Mark, Stream};

use crate::journal::lock;
use crate::{EventKind, Segment, SegmentKind, Turn};

/// Starts the names of a device's parts of a request.
pub const DEVICE: &str = "device:";

#[async_trait]
pub trait Devices: Send + Sync {
    /// Starts its capture from `mark`, unless that is running. Fails with why it cannot be.
    async fn open(&self, name: &str, mark: Option<&Mark>) -> Result<Arc<Stream>, String>;

    /// The thread has no more use for it.
    fn close(&self, name: &str);
}

impl Segment {
    pub fn device(name: &str, text: String) -> Self {
        Self::new(SegmentKind::Reference, &format!("{DEVICE}{name}"), text)
    }
}

impl Turn {
    pub(crate) fn attached_devices(&self) -> Vec<String> {
        let mut names: Vec<String> = self.journal.history().devices.keys().cloned().collect();
        for event in lock(&self.foreseen).iter() {
            if let EventKind::DeviceSeen { name, .. } = event
                && !names.contains(name)
            {
                names.push(name.clone());
            }
        }
        names
    }

    /// With how far this thread has got in it.
    pub(crate) async fn device(&self, name: &str) -> Result<(Arc<Stream>, Option<Mark>), String> {
        let mark = self.journal.history().devices.get(name).cloned();
        Ok((self.shared.host.devices().open(name, mark.as_ref()).await?, mark))
    }

    /// The events that show the model these devices, and attach those that are new.
    pub(crate) async fn look_at(&self, names: BTreeSet<String>) -> Vec<EventKind> {
        let mut events = Vec::new();
        for name in names {
            let looked = if self.shared.is_dry_run {
                // Opening a port may reset a board.
                Ok((
                    format!("<device name={name:?}>its shape, when the message is sent</device>"),
                    Mark::default(),
                ))
            } else {
                self.device(&name).await.map(|(stream, mark)| stream.shape(mark.as_ref()))
            };
            match looked {
                Ok((shape, mark)) => {
                    let shape = EventKind::Attached(Segment::device(&name, shape));
                    events.extend([EventKind::DeviceSeen { name, mark }, shape]);
                }
                Err(reason) => self.notice(&format!("`@{name}` was left out: {reason}")).await,
            }
        }
        events
    }
}
