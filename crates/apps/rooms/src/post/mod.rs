//! A person's message: stored once, with all that it attaches, invites and wakes.

mod reading;
mod verbs;

pub(crate) use reading::{Reading, names_in, person_meant};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
pub(crate) use verbs::VERBS;

use crate::db::values;
use crate::edit::Edit;
use crate::event::{Body, Said};
use crate::turn::Job;
use crate::{Attachment, AttachmentKind, Context, Error, Offer, Person, Result, Role, Rooms};

const MAX_TEXT_BYTES: usize = 64 << 10;
const RECEIPT: &str = "SELECT body FROM receipts WHERE room = $1 AND person = $2 AND id = $3";

#[derive(Deserialize, ToSchema)]
pub struct Post {
    /// Yours to choose. A message that is sent again under the same id is stored once.
    #[schema(min_length = 1, max_length = 100)]
    pub id: Option<String>,
    /// With `@` and `/` as in the composer. At most 64 KiB.
    pub text: String,
    /// Whether to bring in those whom it names and who are not in the room.
    #[serde(default)]
    pub invite: bool,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    /// Of the message. A verb has none.
    pub seq: Option<u64>,
    /// The agents that will answer.
    pub woke: Vec<String>,
    /// What the sender should know of how it was read.
    pub notices: Vec<String>,
    /// After `/context`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Context>,
    /// After `/fork`: the new room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<String>,
    /// After `/export`: where to get the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub download: Option<String>,
    /// After `/leave`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left: Option<bool>,
}

impl Rooms {
    pub async fn post(&self, person: &Person, room: &str, post: &Post) -> Result<Receipt> {
        let state = self.state_for(person, room, Role::Viewer).await?;
        let text = post.text.trim();
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::TooLarge("a message may have 64 KiB; upload it as a file".into()));
        }
        if text.is_empty()
            || post.id.as_ref().is_some_and(|it| !(1..=100).contains(&it.chars().count()))
        {
            return Err(Error::invalid(
                "a message needs a `text`, and its `id` has 1 to 100 characters",
            ));
        }
        if let Some(id) = &post.id
            && let Some(row) =
                self.db.query(RECEIPT, values![room, &person.name, id]).await?.first()
        {
            return row.json(0);
        }
        if let Some(verb) = verbs::parse(text) {
            return self.obey(person, room, post, verb).await;
        }
        state.admit(person, Role::Member)?;
        let reading = self.read(person, &state, text).await?;
        let mut edit = self.edit_as(person, room, Role::Member).await?;
        if let Some(receipt) = edit.earlier_receipt(person, post).await? {
            return Ok(receipt);
        }
        let receipt = edit.say(person, post, reading).await?;
        edit.keep_receipt(person, post, &receipt).await?;
        edit.commit().await.map(|_| receipt)
    }
}

impl Edit<'_> {
    /// Of a copy that got here first.
    async fn earlier_receipt(&mut self, person: &Person, post: &Post) -> Result<Option<Receipt>> {
        let Some(id) = &post.id else { return Ok(None) };
        self.run(RECEIPT, values![&person.name, id])
            .await?
            .first()
            .map(|row| row.json(0))
            .transpose()
    }

    async fn keep_receipt(
        &mut self,
        person: &Person,
        post: &Post,
        receipt: &Receipt,
    ) -> Result<()> {
        let Some(id) = &post.id else { return Ok(()) };
        self.run(
            "INSERT INTO receipts VALUES ($1, $2, $3, $4)",
            values![&person.name, id, serde_json::to_string(receipt)?],
        )
        .await
        .map(drop)
    }

    async fn say(&mut self, person: &Person, post: &Post, reading: Reading) -> Result<Receipt> {
        let Reading { mut message, people, agents, attachments, catalog } = reading;
        let mut offer = Offer { people: people.clone(), agents: agents.clone() };
        offer.people.retain(|name| !self.state.people.contains_key(name));
        offer.agents.retain(|name| !self.state.agents.contains_key(name));
        if !post.invite && offer.people.len() + offer.agents.len() > 0 {
            return Err(Error::Offer(offer));
        }
        for name in &offer.people {
            self.enrol(person, name, Role::Member)?;
        }
        for name in &offer.agents {
            self.seat(
                person,
                gremio_session::agent_named(&catalog, name).map_err(Error::for_member)?,
            )?;
        }
        for attachment in attachments {
            // Only of a skill or a doc does it matter whose it is.
            let is_anyones = |it: &Attachment| {
                !matches!(it.kind, AttachmentKind::Skill | AttachmentKind::Doc)
                    && it.is(attachment.kind, &attachment.name)
                    && it.shape == attachment.shape
            };
            if !self.state.attachments.iter().any(|it| *it == attachment || is_anyones(it)) {
                self.attach(attachment)?;
            }
        }
        let mut woke = if self.state.agents.len() == 1 {
            self.state.agents.keys().cloned().collect()
        } else {
            agents.clone()
        };
        if woke.is_empty() && (message.invocation.is_some() || !message.app_requests.is_empty()) {
            return Err(Error::invalid(
                "name the agent that should do this, as in `/review @build`",
            ));
        }
        let said = Said {
            text: message.text,
            id: post.id.clone(),
            mentions: [people, agents.clone()].concat(),
            ..Said::default()
        };
        let seq = self.log(person.author(), Body::Message(said));
        for agent in woke.clone() {
            match self.enqueue(&agent, seq, &Job::for_person(person, self.rooms.limits)).await {
                // A lone agent that is behind must not keep people from talking.
                Err(Error::TooMany(reason)) if agents.is_empty() => {
                    message.notices.push(reason);
                    woke.clear();
                }
                other => other?,
            }
        }
        Ok(Receipt { seq: Some(seq), woke, notices: message.notices, ..Receipt::default() })
    }
}
