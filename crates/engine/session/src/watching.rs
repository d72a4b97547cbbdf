//! A session's devices: what a person sees of them, and the watches that wake its agent.

use gremio_agent::Segment;
use gremio_agent::composer::Message;
use gremio_devices::{Overview, Watch, WatchRequest};
use gremio_host::Devices;

use crate::{Cause, Result, Session, VerbError};

const MAX_WATCHES: usize = 10;

/// A pattern that a device is watched for. It lasts while the session is open.
pub(crate) struct DeviceWatch {
    device: String,
    /// What the agent is asked when the watch fires.
    ask: String,
    watch: Watch,
    wakes: u64,
    /// What the turns that it woke have cost.
    cost: f64,
    /// What the thread had cost when the watch last fired, until that turn ends.
    cost_at_wake: Option<f64>,
}

fn unwatchable(cause: impl Into<Cause>) -> VerbError {
    VerbError::Watch(cause.into())
}

/// What gremio's own front ends need beyond an embedder. It may change in any release.
#[doc(hidden)]
impl Session {
    /// Whether any device is open.
    pub fn has_devices(&self) -> bool {
        !self.machine.device_registry.streams().is_empty()
    }

    /// The state of each open device, with the patterns that it is watched for.
    pub fn glances(&self) -> Vec<(Overview, Vec<String>)> {
        let mut glances = Vec::new();
        for stream in self.machine.device_registry.streams() {
            let watches = self.watches.iter().filter(|watch| watch.device == stream.name);
            glances
                .push((stream.overview(), watches.map(|watch| watch.watch.to_string()).collect()));
        }
        glances
    }

    /// Call it a few times a second. It gives a message to send if a watch fires, and the reasons
    /// why any watches have ended.
    pub fn poll_watches(&mut self) -> (Option<Message>, Vec<String>) {
        let streams = self.machine.device_registry.streams();
        let is_idle = !self.is_busy();
        let cost = self.usage().cost.unwrap_or_default();
        let mut wake = None;
        let mut ended = Vec::new();
        self.watches.retain_mut(|watch| {
            // Detaching a device ends its watches.
            let Some(stream) = streams.iter().find(|stream| stream.name == watch.device) else {
                return false;
            };
            if is_idle && let Some(before) = watch.cost_at_wake.take() {
                watch.cost += cost - before;
            }
            if watch.cost_at_wake.is_none()
                && let Some(reason) = watch.watch.is_spent(watch.wakes, watch.cost)
            {
                ended.push(reason);
                return false;
            }
            if let Some((said, lines)) = watch.watch.poll(stream, is_idle && wake.is_none()) {
                watch.wakes += 1;
                watch.cost_at_wake = Some(cost);
                wake = Some(Message {
                    devices: vec![watch.device.clone()],
                    attachments: vec![Segment::device(&watch.device, lines)],
                    ..Message::plain(format!("{said} {}", watch.ask).trim_end())
                });
            }
            true
        });
        (wake, ended)
    }
}

impl Session {
    /// Carries out `/watch`. It opens a device that is not attached yet, which the first wake
    /// attaches.
    pub(crate) async fn watch(&mut self, words: &str) -> Result<String> {
        let WatchRequest { device, pattern, ask } =
            WatchRequest::parse(words).map_err(unwatchable)?;
        let registry = self.machine.device_registry.clone();
        let device = registry.device(&device).map_err(unwatchable)?;
        let name = &device.name;
        let limits = device.limits;
        let Some(pattern) = pattern else {
            self.watches.retain(|watch| watch.device != *name);
            if !self.ledger.devices().contains_key(name) {
                Devices::close(&*registry, name);
            }
            return Ok(format!("Nothing is watched for on {name}."));
        };
        self.watches.retain(|watch| watch.device != *name || watch.watch.to_string() != pattern);
        if self.watches.len() >= MAX_WATCHES {
            return Err(VerbError::TooManyWatches(MAX_WATCHES).into());
        }
        let stream = Devices::open(&*registry, name, None).await.map_err(unwatchable)?;
        let watch = Watch::new(&pattern, limits, stream.total()).map_err(unwatchable)?;
        self.watches.push(DeviceWatch {
            device: name.clone(),
            ask,
            watch,
            wakes: 0,
            cost: 0.0,
            cost_at_wake: None,
        });
        Ok(format!(
            "Watching {name} for `{pattern}`: at most one wake in {} s, until {} wakes or ${:.2}.",
            limits.pause.as_secs_f64(),
            limits.wakes,
            limits.cost
        ))
    }
}
