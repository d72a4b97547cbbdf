//! A node's work for the rooms whose devices it holds: capturing, showing and watching.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use gremio_agent::Devices;
use gremio_devices::{Glance, Watch};

use crate::db::values;
use crate::event::{Series, Signal};
use crate::hub::Note;
use crate::{AttachmentKind, Error, Result, Rooms};

const TICK: Duration = Duration::from_millis(250);
/// For those who have just come.
const REPEAT: Duration = Duration::from_secs(2);
/// With the rest of a signal, however it is escaped, it fits in one `NOTIFY`.
const MAX_LINE_BYTES: usize = 240;

#[derive(Default)]
pub(super) struct Held {
    /// By the event that set each.
    pub watches: HashMap<u64, Watch>,
    shown: HashMap<String, (Instant, Glance)>,
}

impl Rooms {
    pub(crate) async fn hold_devices(self) {
        let mut held = HashMap::new();
        let mut renewed = Instant::now();
        let mut has_failed = false;
        let is_wanted =
            self.limits.turns_at_once > 0 && !self.workspace.base.settings.devices.is_empty();
        while is_wanted
            && self.closing.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some()
        {
            let tended = self.tend(&mut held, &mut renewed).await;
            if !std::mem::replace(&mut has_failed, tended.is_err()) {
                self.reported(tended);
            }
        }
    }

    pub(crate) async fn release_devices(&self) -> Result<()> {
        self.db
            .write(
                "UPDATE captures SET node = '', until = 0 WHERE node = $1",
                values![&self.hub.node],
            )
            .await
            .map(drop)
    }

    async fn tend(&self, held: &mut HashMap<String, Held>, renewed: &mut Instant) -> Result<()> {
        const OURS: &str = "node = $1 OR until < now_ms()";
        let node = &self.hub.node;
        let mut rows = self
            .db
            .query(&format!("SELECT room, node FROM captures WHERE {OURS}"), values![node])
            .await?;
        if rows.iter().any(|row| row.text(1) != node || renewed.elapsed() > self.limits.lease / 4) {
            let sql = format!(
                "UPDATE captures SET node = $1, until = now_ms() + $2 WHERE {OURS} RETURNING room"
            );
            (rows, *renewed) =
                (self.db.write(&sql, values![node, self.lease()]).await?, Instant::now());
            self.queue.wake();
        }
        held.retain(|room, _| rows.iter().any(|row| row.text(0) == room));
        let device_registry = &self.workspace.device_registry;
        let mut wanted = HashSet::new();
        for room in rows.iter().map(|row| row.text(0)) {
            let state = match self.state(room).await {
                Err(Error::NotFound(_)) => continue,
                other => other?,
            };
            let held = held.entry(room.into()).or_default();
            self.poll_watches(room, &state, held).await?;
            for name in state
                .attachments
                .iter()
                .filter(|attachment| attachment.kind == AttachmentKind::Device)
                .map(|attachment| &attachment.name)
            {
                // One that the settings have lost is reported by the turn that looks for it.
                let Ok(stream) = device_registry.start(name, None) else { continue };
                wanted.insert(name.clone());
                let glance = stream.glance();
                if held
                    .shown
                    .get(name)
                    .is_none_or(|(at, last)| *last != glance || at.elapsed() > REPEAT)
                {
                    held.shown.insert(name.clone(), (Instant::now(), glance.clone()));
                    self.announce(Note::Signal { room: room.into(), signal: signal(glance) }).await;
                }
            }
        }
        device_registry
            .streams()
            .iter()
            .filter(|stream| !wanted.contains(&stream.name))
            .for_each(|stream| device_registry.close(&stream.name));
        Ok(())
    }
}

fn signal(Glance { name, kind, problem, lines, dropped, rate, tail, series }: Glance) -> Signal {
    let short = |text: String| text[..text.floor_char_boundary(MAX_LINE_BYTES)].to_string();
    let series =
        series.into_iter().map(|sery| Series { name: sery.name, values: sery.values }).collect();
    Signal::Device {
        name,
        kind: kind.into(),
        problem: problem.map(short),
        lines,
        dropped,
        rate,
        tail: tail.into_iter().map(short).collect(),
        series,
    }
}
