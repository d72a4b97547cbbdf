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
        !self.machine.rack.streams().is_empty()
    }

    /// Each with the patterns that it is watched for.
    pub fn glances(&self) -> Vec<(Glance, Vec<String>)> {
        let patterns = |name: &str| {
            self.watches
                .iter()
                .filter(|it| it.device == name)
                .map(|it| it.watch.to_string())
                .collect()
        };
        self.machine.rack.streams().iter().map(|it| (it.glance(), patterns(&it.name))).collect()
    }

    /// `/watch`. It also opens a device that is not attached yet, which the first wake attaches.
    pub(crate) async fn watch(&mut self, words: &str) -> Result<String> {
        let (Order { device, pattern, ask }, rack) =
            (Order::parse(words).map_err(Error::Usage)?, self.machine.rack.clone());
        let device = rack.device(&device).map_err(Error::Usage)?;
        let (name, limits) = (&device.name, device.limits);
        self.watches.retain(|it| {
            it.device != *name || pattern.as_ref().is_some_and(|new| it.watch.to_string() != *new)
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
        let stream = gremio_agent::Devices::open(&*rack, name, None).await.map_err(Error::Usage)?;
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
            && self.watches.iter().all(|it| it.device != name)
        {
            gremio_agent::Devices::close(&*self.machine.rack, name);
        }
    }

    /// To be called a few times a second. Gives a message to send, if a watch fires, and what a person should be told.
    pub fn poll_watches(&mut self) -> (Option<Message>, Vec<String>) {
        let (streams, is_idle, cost) =
            (self.machine.rack.streams(), !self.is_busy(), self.usage().cost.unwrap_or_default());
        let (mut wake, mut ended) = (None, Vec::new());
        self.watches.retain_mut(|it| {
            // Detaching a device ends its watches.
            let Some(stream) = streams.iter().find(|stream| stream.name == it.device) else {
                return false;
            };
            it.cost += it.woke_at.take_if(|_| is_idle).map_or(0.0, |before| cost - before);
            if let Some(reason) =
                it.watch.is_spent(it.wakes, it.cost).filter(|_| it.woke_at.is_none())
            {
                ended.push(reason);
                return false;
            }
            if let Some((said, lines)) = it.watch.poll(stream, is_idle && wake.is_none()) {
                (it.wakes, it.woke_at) = (it.wakes + 1, Some(cost));
                let (devices, attachments) =
                    (vec![it.device.clone()], vec![Segment::device(&it.device, lines)]);
                wake = Some(Message {
                    devices,
                    attachments,
                    ..Message::plain(format!("{said} {}", it.ask).trim_end())
                });
            }
            true
        });
        (wake, ended)
    }
}
