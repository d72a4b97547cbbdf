//! A person's message: it is stored once, with all that it attaches, invites and wakes.

mod mentions;
mod reading;
mod verbs;

use std::sync::Arc;

pub(crate) use mentions::{Named, person_meant};
pub(crate) use reading::MessageReader;
use reading::Reading;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::edit::{Edit, Editor};
use crate::event::{ChatMessage, EventBody};
use crate::library::Catalogs;
use crate::state::RoomState;
use crate::store::receipts::ReceiptKey;
use crate::store::{self, Store};
use crate::turn::{self, Job};
use crate::workspace::Workspace;
use crate::{
    Attachment, AttachmentKind, Context, ContextWindows, Error, Limits, Offer, Person, Result,
    Role, attachments, members,
};

const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_ID_CHARS: usize = 100;

/// A message, or a verb, as its sender wrote it.
#[derive(Deserialize, ToSchema)]
pub struct Post {
    /// An id of your choice. A message that is sent again under the same id is stored once.
    #[schema(min_length = 1, max_length = 100)]
    pub id: Option<String>,
    /// The text, of at most 64 KiB, with `@` and `/` as in the composer.
    pub text: String,
    /// Whether to bring in those whom it names and who are not in the room.
    #[serde(default)]
    pub invite: bool,
}

/// What came of a message or a verb.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    /// The number of the message's event. A verb has none.
    #[schema(required)]
    pub seq: Option<u64>,
    /// The agents that will answer.
    pub woke: Vec<String>,
    /// What the sender should know of how the message was read.
    pub notices: Vec<String>,
    /// The answer to `/context`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Context>,
    /// The room that `/fork` made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    /// Where to get the file that `/export` asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub download: Option<String>,
    /// This is true after `/leave`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left: Option<bool>,
}

/// Takes people's messages and verbs.
pub struct Posting {
    pub(crate) store: Store,
    pub(crate) editor: Arc<Editor>,
    pub(crate) reader: Arc<MessageReader>,
    pub(crate) catalogs: Arc<Catalogs>,
    pub(crate) context_windows: Arc<ContextWindows>,
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) limits: Limits,
}

impl Posting {
    /// Stores a message and wakes the agents that should answer it, or carries out a verb.
    pub async fn post(&self, person: &Person, room: &str, post: &Post) -> Result<Receipt> {
        let state = RoomState::load_for(&self.store, person, room, Role::Viewer).await?;
        let text = post.checked_text()?;
        let key = post.id.as_deref().map(|id| ReceiptKey { room, person: &person.name, id });
        if let Some(key) = key
            && let Some(receipt) = store::receipts::find(&self.store, key).await?
        {
            tracing::debug!(room, "a message was sent again, and gets its first receipt");
            return Ok(receipt);
        }
        if let Some(verb) = verbs::parse(text) {
            return self.run_verb(person, room, key, verb).await;
        }
        state.require_role(person, Role::Member)?;
        let reading = self.reader.read(person, &state, text).await?;
        let mut edit = self.editor.edit_as(person, room, Role::Member).await?;
        if let Some(receipt) = earlier_receipt(&mut edit, key).await? {
            return Ok(receipt);
        }
        let receipt = self.log_message(&mut edit, person, post, reading).await?;
        keep_receipt(&mut edit, key, &receipt).await?;
        edit.commit().await?;
        Ok(receipt)
    }

    async fn log_message(
        &self,
        edit: &mut Edit<'_>,
        person: &Person,
        post: &Post,
        reading: Reading,
    ) -> Result<Receipt> {
        bring_in_named(edit, person, post, &reading)?;
        let Reading { message, named, attachments, .. } = reading;
        for attachment in attachments {
            if !is_attached_already(&edit.state, &attachment) {
                attachments::attach(edit, attachment)?;
            }
        }
        let agents_to_wake = match edit.state.only_agent() {
            Some(agent) => vec![agent.clone()],
            None => named.agents.clone(),
        };
        let needs_agent = message.invocation.is_some() || !message.app_requests.is_empty();
        if needs_agent && agents_to_wake.is_empty() {
            return Err(Error::invalid(
                "name the agent that should do this, as in `/review @build`",
            ));
        }
        let chat_message = ChatMessage {
            text: message.text,
            id: post.id.clone(),
            mentions: named.all(),
            ..ChatMessage::default()
        };
        let seq = edit.log(person.author(), EventBody::Message(chat_message));
        let mut receipt =
            Receipt { seq: Some(seq), notices: message.notices, ..Receipt::default() };
        let job = Job::for_person(person, self.limits);
        for agent in agents_to_wake {
            match turn::enqueue(edit, &agent, seq, &job).await {
                Ok(()) => receipt.woke.push(agent),
                // A lone agent that is behind must not keep people from talking.
                Err(Error::TooMany(reason)) if named.agents.is_empty() => {
                    receipt.notices.push(reason.to_string());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(receipt)
    }
}

impl Post {
    fn checked_text(&self) -> Result<&str> {
        let text = self.text.trim();
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::too_large("a message may have 64 KiB; upload it as a file"));
        }
        let has_bad_id =
            self.id.as_ref().is_some_and(|id| id.is_empty() || id.chars().count() > MAX_ID_CHARS);
        if text.is_empty() || has_bad_id {
            return Err(Error::invalid(
                "a message needs a `text`, and its `id` has 1 to 100 characters",
            ));
        }
        Ok(text)
    }
}

/// Adds those whom a message names to the room, if its sender has agreed to invite them.
fn bring_in_named(edit: &mut Edit, sender: &Person, post: &Post, reading: &Reading) -> Result<()> {
    let mut absent =
        Offer { people: reading.named.people.clone(), agents: reading.named.agents.clone() };
    absent.people.retain(|name| !edit.state.people.contains_key(name));
    absent.agents.retain(|name| !edit.state.agents.contains_key(name));
    if !post.invite && !absent.is_empty() {
        return Err(Error::Offer(absent));
    }
    for name in &absent.people {
        members::set_person(edit, sender, name, Role::Member)?;
    }
    for name in &absent.agents {
        members::add_agent(edit, sender, members::find_agent(&reading.catalog, name)?)?;
    }
    Ok(())
}

fn is_attached_already(state: &RoomState, new: &Attachment) -> bool {
    let Some(old) = state.attachment(new.kind, &new.name) else { return false };
    // Who attached a skill or a doc matters, since it comes from their library.
    match new.kind {
        AttachmentKind::Skill | AttachmentKind::Doc => old == new,
        _ => old.shape == new.shape,
    }
}

/// The receipt of a copy of the message that locked the room first.
async fn earlier_receipt(
    edit: &mut Edit<'_>,
    key: Option<ReceiptKey<'_>>,
) -> Result<Option<Receipt>> {
    let Some(key) = key else { return Ok(None) };
    Ok(store::receipts::find_in(&mut edit.transaction, key).await?)
}

async fn keep_receipt(
    edit: &mut Edit<'_>,
    key: Option<ReceiptKey<'_>>,
    receipt: &Receipt,
) -> Result<()> {
    let Some(key) = key else { return Ok(()) };
    Ok(store::receipts::add(&mut edit.transaction, key, receipt).await?)
}
