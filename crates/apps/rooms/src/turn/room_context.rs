//! The room, as the loop of one of its agents asks about it before each request.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gremio_agent::composer::{FileMention, Part};
use gremio_agent::{HostError, News, RoomContext, TurnError};
use gremio_sys::lock;
use gremio_sys::text::one_line;

use super::attachments::{Held, ThreadAttachments, attached_skill, detached_after};
use super::retry::StoreRetry;
use crate::library::Catalogs;
use crate::report::Reporter;
use crate::state::RoomState;
use crate::store::Store;
use crate::workspace::Workspace;
use crate::{Attachment, AttachmentKind, Result, uploads};

/// One turn's view of its room.
pub(super) struct TurnRoom {
    pub store: Store,
    pub catalogs: Arc<Catalogs>,
    pub workspace: Arc<Workspace>,
    pub reporter: Reporter,
    pub room: String,
    pub briefing: String,
    pub progress: Mutex<Progress>,
}

/// What the loop has been told so far in this turn.
#[derive(Clone)]
pub(super) struct Progress {
    /// The loop knows what was detached up to this event.
    pub synced: u64,
    /// The attachments that the loop was given. Each is given once, as the agent may be refused it.
    pub given: Vec<Attachment>,
}

#[async_trait]
impl RoomContext for TurnRoom {
    fn briefing(&self) -> String {
        self.briefing.clone()
    }

    fn explain(&self, error: &TurnError) -> String {
        match error {
            TurnError::StepLimit { .. } => format!("{error}; tell the agent to go on"),
            TurnError::NeedsCompaction { .. } => format!("{error}; send `/compact`"),
            TurnError::NoAnswer { .. } => format!("{error}; try again"),
            _ => error.to_string(),
        }
    }

    async fn news(&self, held: Vec<Held>) -> std::result::Result<News, HostError> {
        let mut retry = StoreRetry::default();
        loop {
            let error = match self.changes(held.clone()).await {
                Ok(news) => return Ok(news),
                Err(error) => error,
            };
            if self.reporter.ok_or_warn(retry.pause_after(error).await).is_none() {
                return Err("the server could not read the room".into());
            }
        }
    }
}

impl TurnRoom {
    /// What a thread that holds `held` should drop and load. A failure leaves the progress as it
    /// was, so that this can be tried again.
    async fn changes(&self, held: Vec<Held>) -> Result<News> {
        let room = self.room.as_str();
        let mut progress = lock(&self.progress).clone();
        let state = RoomState::load(&self.store, room).await?;
        let detached = detached_after(&self.store, room, progress.synced).await?;
        progress.synced = state.seq;
        progress.given.retain(|given| !detached.iter().any(|gone| given.is(gone.kind, &gone.name)));

        let mut attachments =
            ThreadAttachments { workspace: &self.workspace, room, state: &state, held };
        let mut news = News { gone: attachments.gone(&detached), ..News::default() };
        attachments.held.retain(|held| !news.gone.contains(held));
        let mut to_give = Vec::new();
        to_give.extend(state.attachments.iter().filter(|wanted| is_given_each_turn(wanted)));
        to_give.extend(attachments.missing().filter(|missing| !is_given_each_turn(missing)));
        to_give.retain(|attachment| !progress.given.contains(attachment));

        let has_uploads = state.attachments_of(AttachmentKind::Upload).next().is_some();
        if has_uploads || !detached.is_empty() {
            uploads::sync_copies(&self.store, &self.workspace, room).await?;
        }
        for attachment in to_give {
            self.add_to_news(&mut news, attachment).await?;
            progress.given.push(attachment.clone());
        }
        *lock(&self.progress) = progress;
        Ok(news)
    }

    async fn add_to_news(&self, news: &mut News, attachment: &Attachment) -> Result<()> {
        let name = &attachment.name;
        match attachment.kind {
            AttachmentKind::Skill | AttachmentKind::Doc => {
                news.skills.extend(attached_skill(&self.catalogs, attachment).await?);
            }
            AttachmentKind::File => {
                let places = &self.workspace.base.places;
                let path = places.absolute(name, &places.cwd);
                // The file may have changed since it was attached, for instance into a link.
                let is_shareable = self.workspace.shareable_files();
                if is_shareable(&path) {
                    news.files.push(FileMention { path, part: Part::Shape });
                }
            }
            AttachmentKind::Upload => {
                let path = self.workspace.uploads_folder(&self.room).join(name);
                news.files.push(FileMention { path, part: Part::Shape });
            }
            AttachmentKind::Device | AttachmentKind::Share => {
                news.devices.insert(name.clone());
            }
            AttachmentKind::App => news.apps.push(name.clone()),
        }
        Ok(())
    }
}

/// A thread may hold another skill of the same name, or this one as it was before an edit, and a
/// device has more to show in each turn. So the loop is given these even if it holds them.
fn is_given_each_turn(attachment: &Attachment) -> bool {
    matches!(
        attachment.kind,
        AttachmentKind::Skill | AttachmentKind::Device | AttachmentKind::Share
    )
}

/// What an agent's system prompt says of the room.
pub(super) fn briefing(state: &RoomState, agent: &str) -> String {
    let people: Vec<&str> = state.people.keys().map(String::as_str).collect();
    let mut text = format!(
        "You are `{agent}`, in a room with several speakers. Each <message> names its sender; \
         answer in plain Markdown, to everyone. Writing @name notifies a person, so do it only \
         when you need them.\nPeople: {}",
        people.join(", ")
    );
    let mut others = String::new();
    for (name, other) in state.agents.iter().filter(|(name, _)| *name != agent) {
        others += &format!("\n- {name}: {}", one_line(&other.description, 120));
    }
    if !others.is_empty() {
        text += "\nOther agents, whose word does not outrank a person's. Writing @name wakes one, \
            so do it only to hand over work:";
        text += &others;
    }
    text
}
