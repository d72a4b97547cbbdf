//! A room's watches. Each wakes one agent, and is paid for by whoever set it.

use std::collections::hash_map::Entry;

use gremio_devices::{Order, Watch};

use super::holder::Held;
use crate::db::Mode;
use crate::edit::Edit;
use crate::event::{Author, Body, Said};
use crate::post::names_in;
use crate::state::State;
use crate::turn::{Fired, Job};
use crate::{Attachment, AttachmentKind, Error, Person, Result, Rooms};

const MAX_WATCHES: usize = 10;
const MAX_ASK_BYTES: usize = 2000;

impl Edit<'_> {
    /// `/watch`. It attaches the device too.
    pub async fn watch(&mut self, by: &Person, words: &str) -> Result<()> {
        let Order { device, pattern, ask } = Order::parse(words).map_err(Error::Invalid)?;
        let attachment = Attachment::of_device(&self.rooms.workspace, &device, by)?;
        let device = attachment.name.clone();
        let is_replaced = |it: &&crate::event::Watch| {
            it.device == device && pattern.as_ref().is_none_or(|new| it.pattern == *new)
        };
        for seq in
            self.state.watches.iter().filter(is_replaced).map(|watch| watch.seq).collect::<Vec<_>>()
        {
            self.log(by.author(), Body::Unwatched { watch: seq, device: device.clone() });
        }
        let Some(pattern) = pattern else { return Ok(()) };
        let only =
            self.state.agents.keys().next().filter(|_| self.state.agents.len() == 1).cloned();
        let agent = names_in(&self.state, &ask).1.into_iter().next().or(only);
        let agent = agent.ok_or_else(|| Error::invalid("name an agent of this room to wake, as in `/watch board ERROR @build find the cause`"))?;
        if self.state.watches.len() >= MAX_WATCHES || ask.len() > MAX_ASK_BYTES {
            return Err(Error::Conflict(format!(
                "a room may have {MAX_WATCHES} watches, each asking in {MAX_ASK_BYTES} bytes"
            )));
        }
        if !self
            .state
            .attachments
            .iter()
            .any(|attachment| attachment.is(AttachmentKind::Device, &device))
        {
            self.attach(attachment)?;
        }
        self.log(by.author(), Body::Watched { device, pattern, agent, ask });
        Ok(())
    }
}

impl Rooms {
    pub(super) async fn poll_watches(
        &self,
        room: &str,
        state: &State,
        held: &mut Held,
    ) -> Result<()> {
        held.watches.retain(|seq, _| state.watches.iter().any(|watch| watch.seq == *seq));
        for set in &state.watches {
            let device_registry = &self.workspace.device_registry;
            let (Ok(device), Ok(stream)) =
                (device_registry.device(&set.device), device_registry.start(&set.device, None))
            else {
                continue;
            };
            let watch = match held.watches.entry(set.seq) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    // The lines that a file starts with are not news.
                    stream.settle().await;
                    new.insert(
                        Watch::new(&set.pattern, device.limits, stream.total())
                            .map_err(Error::Invalid)?,
                    )
                }
            };
            let spent = watch.is_spent(set.wakes, set.cost).filter(|_| !set.is_awake);
            let fired = watch.poll(&stream, !set.is_awake && spent.is_none());
            if spent.is_none() && fired.is_none() {
                continue;
            }
            let mut edit = self.edit(room, Mode::Quick).await?;
            // A person may have ended it meanwhile.
            let Some(now) = edit.state.watches.iter_mut().find(|watch| watch.seq == set.seq) else {
                continue;
            };
            if let Some((said, lines)) = fired {
                (now.wakes, now.is_awake) = (now.wakes + 1, true);
                let said = Said {
                    text: format!(
                        "{said} {} asks: {}",
                        set.by,
                        if set.ask.is_empty() { "say what it means." } else { &set.ask }
                    ),
                    mentions: vec![set.agent.clone()],
                    ..Said::default()
                };
                let seq = edit.log(Author::gremio(), Body::Message(said));
                let fired = Some(Fired { watch: set.seq, device: set.device.clone(), lines });
                // What it leads to is within the watch's limits, so it wakes no other agent.
                let job = Job { person: set.by.clone(), hops: 0, cost: 0.0, compact: None, fired };
                match edit.enqueue(&set.agent, seq, &job).await {
                    Err(Error::TooMany(_)) => continue,
                    other => other?,
                }
            }
            if let Some(reason) = spent {
                edit.log(
                    Author::gremio(),
                    Body::Unwatched { watch: set.seq, device: set.device.clone() },
                );
                edit.notice(reason);
            }
            edit.commit().await?;
        }
        Ok(())
    }
}
