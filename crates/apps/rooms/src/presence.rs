//! Who has a room open: a row for each stream, which its node keeps alive.

use crate::db::values;
use crate::hub::Note;
use crate::{Result, Rooms, Signal};

/// What fits in one `NOTIFY`.
const MOST_NAMED: u64 = 50;

pub(crate) struct Present {
    rooms: Rooms,
    id: String,
}

impl Drop for Present {
    fn drop(&mut self) {
        let rooms = self.rooms.clone();
        let id = std::mem::take(&mut self.id);
        if !rooms.closing.is_cancelled() {
            tokio::spawn(async move {
                rooms.reported(rooms.remove_presence("id = $1", values![id]).await)
            });
        }
    }
}

impl Rooms {
    pub(crate) async fn appear(&self, room: &str, person: &str) -> Result<Present> {
        let present = Present { rooms: self.clone(), id: crate::random::<8>()? };
        let row = values![&present.id, room, person, &self.hub.node, self.presence_lease()];
        self.db.write("INSERT INTO presence VALUES ($1, $2, $3, $4, now_ms() + $5)", row).await?;
        self.announce_presence(room).await.map(|()| present)
    }

    pub(crate) async fn present_in(&self, room: &str) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT person FROM presence WHERE room = $1 ORDER BY person LIMIT $2";
        Ok(self
            .db
            .query(sql, values![room, MOST_NAMED])
            .await?
            .iter()
            .map(|row| row.text(0).into())
            .collect())
    }

    pub(crate) async fn renew_presence(&self) -> Result<()> {
        let sql = "UPDATE presence SET until = now_ms() + $2 WHERE node = $1";
        self.db.write(sql, values![&self.hub.node, self.presence_lease()]).await?;
        self.remove_presence("until < now_ms()", values![]).await
    }

    pub(crate) async fn withdraw_presence(&self) -> Result<()> {
        self.remove_presence("node = $1", values![&self.hub.node]).await
    }

    fn presence_lease(&self) -> u64 {
        4 * self.limits.lease.as_millis() as u64
    }

    async fn remove_presence(&self, condition: &str, values: Vec<crate::db::Value>) -> Result<()> {
        let rows = self
            .db
            .write(&format!("DELETE FROM presence WHERE {condition} RETURNING room"), values)
            .await?;
        for room in rows.iter().map(|row| row.text(0)).collect::<std::collections::BTreeSet<_>>() {
            self.announce_presence(room).await?;
        }
        Ok(())
    }

    async fn announce_presence(&self, room: &str) -> Result<()> {
        let signal = Signal::Presence { people: self.present_in(room).await? };
        self.announce(Note::Signal { room: room.into(), signal }).await;
        Ok(())
    }
}
