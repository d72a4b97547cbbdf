//! A conversation's devices: what a person sees of them, and the watches that wake its agent.

use gremio_agent::Segment;
use gremio_agent::composer::Message;
use gremio_devices::{Glance, Order, Watch};

use crate::{Conversation, Error, Result};

const MAX_WATCHES: usize = 10;

/// It lasts while the conversation is open.
pub(crate) struct Watching {
    device: String,
    ask: String,
    watch: Watch,
    wakes: u64,
    cost: f64,
    /// What the thread had cost when the turn that it woke began.
    woke_at: Option<f64>,
}

impl Conversation {
    pub fn has_devices(&self) -> bool {
        !self.machine.device_registry.streams().is_empty()
    }

    /// Each with the patterns that it is watched for.
    pub fn glances(&self) -> Vec<(Glance, Vec<String>)> {
        let patterns = |name: &str| {
            self.watches
                .iter()
                .filter(|watch| watch.device == name)
                .map(|watch| watch.watch.to_string())
                .collect()
        };
        self.machine
            .device_registry
            .streams()
            .iter()
            .map(|stream| (stream.glance(), patterns(&stream.name)))
            .collect()
    }

    /// `/watch`. It also opens a device that is not attached yet, which the first wake attaches.
    pub(crate) async fn watch(&mut self, words: &str) -> Result<String> {
        let Order { device, pattern, ask } = Order::parse(words).map_err(Error::Usage)?;
        let device_registry = self.machine.device_registry.clone();
        let device = device_registry.device(&device).map_err(Error::Usage)?;
        let name = &device.name;
        let limits = device.limits;
        self.watches.retain(|watch| {
            watch.device != *name
                || pattern.as_ref().is_some_and(|new| watch.watch.to_string() != *new)
        });
        let Some(pattern) = pattern else {
            self.close_unused(name);
            return Ok(format!("Nothing is watched for on {name}."));
        };
        if self.watches.len() >= MAX_WATCHES {
            return Err(Error::Usage(format!(
                "a thread may have {MAX_WATCHES} watches; end some with `/watch DEVICE off`"
            )));
        }
        let stream = gremio_agent::Devices::open(&*device_registry, name, None)
            .await
            .map_err(Error::Usage)?;
        let watch = Watch::new(&pattern, limits, stream.total()).map_err(Error::Usage)?;
        self.watches.push(Watching {
            device: name.clone(),
            ask,
            watch,
            wakes: 0,
            cost: 0.0,
            woke_at: None,
        });
        Ok(format!(
            "Watching {name} for `{pattern}`: at most one wake in {} s, until {} wakes or ${:.2}.",
            limits.pause.as_secs_f64(),
            limits.wakes,
            limits.cost
        ))
    }

    fn close_unused(&self, name: &str) {
        if !self.ledger.devices().contains_key(name)
            && self.watches.iter().all(|watch| watch.device != name)
        {
            gremio_agent::Devices::close(&*self.machine.device_registry, name);
        }
    }

    /// To be called a few times a second. Gives a message to send, if a watch fires, and what a person should be told.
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
            watch.cost += watch.woke_at.take_if(|_| is_idle).map_or(0.0, |before| cost - before);
            if let Some(reason) =
                watch.watch.is_spent(watch.wakes, watch.cost).filter(|_| watch.woke_at.is_none())
            {
                ended.push(reason);
                return false;
            }
            if let Some((said, lines)) = watch.watch.poll(stream, is_idle && wake.is_none()) {
                (watch.wakes, watch.woke_at) = (watch.wakes + 1, Some(cost));
                let devices = vec![watch.device.clone()];
                let attachments = vec![Segment::device(&watch.device, lines)];
                wake = Some(Message {
                    devices,
                    attachments,
                    ..Message::plain(format!("{said} {}", watch.ask).trim_end())
                });
            }
            true
        });
        (wake, ended)
    }
}
