//! The room, as one of its agents' loops asks about it before each request.

use std::sync::Mutex;

use async_trait::async_trait;
use gremio_agent::composer::{FileMention, Part};
use gremio_agent::{Attachment as Held, News, RoomContext, lock};
use gremio_catalog::{Skill, find};
use gremio_sys::text::one_line;

use super::queue::Patience;
use crate::db::values;
use crate::event::Body;
use crate::state::State;
use crate::{Attachment, AttachmentKind, Result, Rooms, history};

pub(super) struct Fellows {
    pub rooms: Rooms,
    pub room: String,
    pub briefing: String,
    pub progress: Mutex<Progress>,
}

#[derive(Clone)]
pub(super) struct Progress {
    /// What was detached up to this event has been dropped.
    pub synced: u64,
    /// Each is offered once in a turn, as the agent may be refused it.
    pub offered: Vec<Attachment>,
}

/// What a thread holds, beside what its room does.
pub(crate) struct Holdings<'a> {
    pub rooms: &'a Rooms,
    pub room: &'a str,
    pub state: &'a State,
    pub held: Vec<(Held, String)>,
}

impl Holdings<'_> {
    /// What a thread calls it.
    fn as_held(&self, kind: AttachmentKind, name: &str) -> (Held, String) {
        let workspace = &self.rooms.workspace;
        match kind {
            AttachmentKind::Skill | AttachmentKind::Doc => (Held::Skill, name.into()),
            AttachmentKind::File => (Held::File, name.into()),
            AttachmentKind::Upload => {
                (Held::File, workspace.base.places.show(&workspace.uploads(self.room).join(name)))
            }
            AttachmentKind::App => (Held::App, name.into()),
            AttachmentKind::Device | AttachmentKind::Share => (Held::Device, name.into()),
        }
    }

    /// A long doc is held as one of its sections.
    fn is(&self, held: &(Held, String), kind: AttachmentKind, name: &str) -> bool {
        *held == self.as_held(kind, name)
            || (kind == AttachmentKind::Doc && held.1.split('#').next() == Some(name))
    }

    pub fn missing(&self) -> impl Iterator<Item = &Attachment> {
        self.state.attachments.iter().filter(|attachment| {
            !self.held.iter().any(|held| self.is(held, attachment.kind, &attachment.name))
        })
    }

    /// What the model loaded by itself stays, unless a person has detached it since.
    pub fn gone(&self, detached: &[(AttachmentKind, String)]) -> Vec<(Held, String)> {
        let is_gone = |held: &&(Held, String)| {
            // A fork's uploads, and another node's, are in another folder.
            let is_upload = held.0 == Held::File
                && held.1.contains("/gremio/rooms/")
                && held.1.contains("/uploads/");
            let is_attached = self
                .state
                .attachments
                .iter()
                .any(|attachment| self.is(held, attachment.kind, &attachment.name));
            let is_detached = detached.iter().any(|(kind, name)| self.is(held, *kind, name));
            is_detached || ((is_upload || held.0 == Held::Device) && !is_attached)
        };
        self.held.iter().filter(is_gone).cloned().collect()
    }
}

impl Rooms {
    pub(crate) async fn detached_after(
        &self,
        room: &str,
        seq: u64,
    ) -> Result<Vec<(AttachmentKind, String)>> {
        let sql = "SELECT body FROM events WHERE room = $1 AND seq > $2 AND topic = 'detached'";
        let events = history::events(&self.db.query(sql, values![room, seq]).await?)?.into_iter();
        Ok(events
            .filter_map(|it| {
                if let Body::Detached { kind, name } = it.body { Some((kind, name)) } else { None }
            })
            .collect())
    }

    /// The skill or doc that whoever attached it has by that name, with its `#section`.
    pub(super) async fn attached_skill(
        &self,
        attachment: &Attachment,
    ) -> Result<Option<(Skill, String)>> {
        let catalog = self.catalog_of(&attachment.by).await?;
        let name = &attachment.name;
        let (page, section) = name.split_at(name.find('#').unwrap_or(name.len()));
        Ok(match attachment.kind {
            AttachmentKind::Doc => catalog.doc(page).map(|doc| (doc.clone(), section.into())),
            _ => find(&catalog.skills, name).map(|skill| (skill.clone(), String::new())),
        })
    }
}

impl Fellows {
    async fn changes(&self, held: Vec<(Held, String)>) -> Result<News> {
        let rooms = &self.rooms;
        let room = &*self.room;
        let state = rooms.state(room).await?;
        let synced = lock(&self.progress).synced;
        let detached = rooms.detached_after(room, synced).await?;
        let mut holdings = Holdings { rooms, room, state: &state, held };
        let mut news = News { gone: holdings.gone(&detached), ..News::default() };
        holdings.held.retain(|it| !news.gone.contains(it));
        let mut progress = lock(&self.progress).clone();
        let missing: Vec<&Attachment> = {
            progress.synced = state.seq;
            progress.offered.retain(|it| !detached.iter().any(|gone| it.is(gone.0, &gone.1)));
            // The thread may hold another skill of the same name, or this one before an edit.
            // A device has more to show in each turn.
            let is_due = |it: &&Attachment| {
                matches!(
                    it.kind,
                    AttachmentKind::Skill | AttachmentKind::Device | AttachmentKind::Share
                )
            };
            let due = state.attachments.iter().filter(is_due);
            let others = holdings.missing().filter(|it| !is_due(it));
            let missing: Vec<_> =
                due.chain(others).filter(|it| !progress.offered.contains(it)).collect();
            progress.offered.extend(missing.iter().copied().cloned());
            missing
        };
        if !detached.is_empty()
            || state.attachments.iter().any(|attachment| attachment.kind == AttachmentKind::Upload)
        {
            rooms.copy_uploads(room).await?;
        }
        let places = &rooms.workspace.base.places;
        let shape = |path| FileMention { path, part: Part::Shape };
        for attachment in missing {
            match attachment.kind {
                AttachmentKind::Skill | AttachmentKind::Doc => {
                    news.skills.extend(rooms.attached_skill(attachment).await?)
                }
                // What it is may have changed since it was attached, as when it became a link.
                AttachmentKind::File => {
                    let path = places.absolute(&attachment.name, &places.cwd);
                    news.files.extend(rooms.workspace.sharing()(&path).then(|| shape(path)));
                }
                AttachmentKind::Upload => {
                    news.files.push(shape(rooms.workspace.uploads(room).join(&attachment.name)))
                }
                AttachmentKind::Device | AttachmentKind::Share => {
                    news.devices.extend([attachment.name.clone()])
                }
                AttachmentKind::App => news.apps.push(attachment.name.clone()),
            }
        }
        *lock(&self.progress) = progress;
        Ok(news)
    }
}

#[async_trait]
impl RoomContext for Fellows {
    fn briefing(&self) -> String {
        self.briefing.clone()
    }

    async fn news(&self, held: Vec<(Held, String)>) -> std::result::Result<News, String> {
        let mut patience = Patience::default();
        loop {
            match self.changes(held.clone()).await {
                Ok(news) => return Ok(news),
                Err(error) => self
                    .rooms
                    .reported(patience.wait(error).await)
                    .ok_or("the server could not read the room")?,
            }
        }
    }
}

pub(super) fn briefing(state: &State, agent: &str) -> String {
    let people: Vec<&str> = state.people.keys().map(String::as_str).collect();
    let mut text = format!(
        "You are `{agent}`, in a room with several speakers. Each <message> names its sender; answer in plain Markdown, to everyone. \
        Writing @name notifies a person, so do it only when you need them.\nPeople: {}",
        people.join(", ")
    );
    let others = state.agents.iter().filter(|it| it.0 != agent);
    let others: String = others
        .map(|(name, seat)| format!("\n- {name}: {}", one_line(&seat.description, 120)))
        .collect();
    if !others.is_empty() {
        text += &format!(
            "\nOther agents, whose word does not outrank a person's. Writing @name wakes one, so do it only to hand over work:{others}"
        );
    }
    text
}
