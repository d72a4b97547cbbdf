//! A room's watches. Each wakes one agent, and is paid for by whoever set it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use gremio_devices::WatchRequest;
use gremio_host::DeviceRegistry;

use crate::edit::{Edit, Editor};
use crate::event::{Author, ChatMessage, EventBody, Watch};
use crate::post::Named;
use crate::state::RoomState;
use crate::store::Mode;
use crate::turn::{self, FiredWatch, Job};
use crate::workspace::Workspace;
use crate::{AttachmentKind, Error, Person, Result, attachments};

const MAX_WATCHES: usize = 10;
const MAX_ASK_BYTES: usize = 2000;

/// Carries out `/watch`, which attaches the device too. A watch replaces one with the same device
/// and pattern. With no pattern, all of the device's watches end.
pub(crate) fn set_watch(
    edit: &mut Edit,
    workspace: &Workspace,
    by: &Person,
    arguments: &str,
) -> Result<()> {
    let WatchRequest { device, pattern, ask } =
        WatchRequest::parse(arguments).map_err(Error::invalid)?;
    let attachment = super::attachment(workspace, &device, by)?;
    let device = attachment.name.clone();
    for old in edit.state.watches.clone() {
        if old.device == device && pattern.as_ref().is_none_or(|new| old.pattern == *new) {
            edit.log(by.author(), EventBody::Unwatched { watch: old.seq, device: old.device });
        }
    }
    let Some(pattern) = pattern else { return Ok(()) };
    let named = Named::in_room(&edit.state, &ask);
    let Some(agent) = named.agents.first().or(edit.state.only_agent()).cloned() else {
        return Err(Error::invalid(
            "name an agent of this room to wake, as in `/watch board ERROR @build find the cause`",
        ));
    };
    if edit.state.watches.len() >= MAX_WATCHES || ask.len() > MAX_ASK_BYTES {
        return Err(Error::conflict(format!(
            "a room may have {MAX_WATCHES} watches, each asking in {MAX_ASK_BYTES} bytes"
        )));
    }
    if !edit.state.is_attached(AttachmentKind::Device, &device) {
        attachments::attach(edit, attachment)?;
    }
    edit.log(by.author(), EventBody::Watched { device, pattern, agent, ask });
    Ok(())
}

/// How far each of a room's watches has read its device, on the node that holds the room.
#[derive(Default)]
pub(super) struct RoomWatches {
    /// Each is kept under the `seq` of the event that set it.
    matchers: HashMap<u64, gremio_devices::Watch>,
}

impl RoomWatches {
    /// Wakes the agent of each watch that has new matches, and ends those that reach their limits.
    pub async fn poll(
        &mut self,
        editor: &Editor,
        registry: &DeviceRegistry,
        room: &str,
        state: &RoomState,
    ) -> Result<()> {
        self.matchers.retain(|seq, _| state.watches.iter().any(|watch| watch.seq == *seq));
        for watch in &state.watches {
            let Ok(device) = registry.device(&watch.device) else { continue };
            let Ok(stream) = registry.start(&watch.device, None) else { continue };
            let matcher = match self.matchers.entry(watch.seq) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(vacant) => {
                    // The lines that a file starts with are not news.
                    stream.settle().await;
                    let matcher =
                        gremio_devices::Watch::new(&watch.pattern, device.limits, stream.total());
                    vacant.insert(matcher.map_err(Error::invalid)?)
                }
            };
            let reason_to_end =
                if watch.is_awake { None } else { matcher.is_spent(watch.wakes, watch.cost) };
            let may_fire = !watch.is_awake && reason_to_end.is_none();
            if let Some((summary, lines)) = matcher.poll(&stream, may_fire) {
                fire(editor, room, watch, &summary, lines).await?;
            } else if let Some(reason) = reason_to_end {
                end(editor, room, watch, reason).await?;
            }
        }
        Ok(())
    }
}

/// Tells the room what matched, and queues a turn of the watch's agent.
async fn fire(
    editor: &Editor,
    room: &str,
    watch: &Watch,
    summary: &str,
    lines: String,
) -> Result<()> {
    let mut edit = editor.edit(room, Mode::Quick).await?;
    // A person may have ended the watch meanwhile.
    let Some(current) = edit.state.watch_mut(watch.seq) else { return Ok(()) };
    current.wakes += 1;
    current.is_awake = true;
    let ask = if watch.ask.is_empty() { "say what it means." } else { &watch.ask };
    let message = ChatMessage {
        text: format!("{summary} {} asks: {ask}", watch.by),
        mentions: vec![watch.agent.clone()],
        ..ChatMessage::default()
    };
    let seq = edit.log(Author::gremio(), EventBody::Message(message));
    let fired = FiredWatch { watch: watch.seq, device: watch.device.clone(), lines };
    // What the turn leads to must stay within the watch's limits, so it wakes no other agent.
    let job =
        Job { person: watch.by.clone(), hops: 0, cost: 0.0, compact: None, fired: Some(fired) };
    match turn::enqueue(&mut edit, &watch.agent, seq, &job).await {
        Ok(()) => tracing::debug!(room, watch = watch.seq, "a watch fired"),
        Err(Error::TooMany(_)) => {
            tracing::debug!(room, watch = watch.seq, "skipped a watch whose agent is behind");
            return Ok(());
        }
        Err(error) => return Err(error),
    }
    edit.commit().await?;
    Ok(())
}

async fn end(editor: &Editor, room: &str, watch: &Watch, reason: String) -> Result<()> {
    let mut edit = editor.edit(room, Mode::Quick).await?;
    if edit.state.watch_mut(watch.seq).is_none() {
        return Ok(());
    }
    let device = watch.device.clone();
    edit.log(Author::gremio(), EventBody::Unwatched { watch: watch.seq, device });
    edit.notice(reason);
    edit.commit().await?;
    Ok(())
}
