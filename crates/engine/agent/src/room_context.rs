//! A thread that is one agent's seat in a room. What the room has attached is asked for before every
//! request, so that all its agents gain or lose it at once.

use async_trait::async_trait;
use gremio_catalog::Skill;

use crate::composer::FileMention;
use crate::journal::Entries;
use crate::turn::Halt;
use crate::{Actor, Attachment, EventKind, Segment, SegmentKind, Turn};

#[async_trait]
pub trait RoomContext: Send + Sync {
    /// For the system prompt: who is there, and how to speak to them.
    fn briefing(&self) -> String;

    /// What must change in a thread that holds these.
    async fn news(&self, held: Vec<(Attachment, String)>) -> Result<News, String>;
}

#[derive(Default)]
pub struct News {
    /// Of those that it holds.
    pub gone: Vec<(Attachment, String)>,
    /// Each with the `#section` of a doc, if one was named. One that it has, as it is, is passed over.
    pub skills: Vec<(Skill, String)>,
    pub files: Vec<FileMention>,
    pub apps: Vec<String>,
    /// Those whose shapes it has yet to see in this turn.
    pub devices: std::collections::BTreeSet<String>,
}

/// One message of a room, as a model reads it. No text can end its own block, or speak as another.
pub fn spoken(speaker: &str, text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (index, rest) in text.split('<').enumerate() {
        let tag = rest.trim_start_matches(['/', ' ']).as_bytes();
        let is_ours = |name: &str| {
            tag.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name.as_bytes()))
        };
        safe += match index {
            0 => "",
            _ if is_ours("message") || is_ours("gremio") => "<\\",
            _ => "<",
        };
        safe += rest;
    }
    format!("<message from={speaker:?}>\n{safe}\n</message>")
}

impl Turn {
    /// Subagents are not in the room: they start with their file and their prompt.
    pub(crate) fn room_context(&self) -> Option<&dyn RoomContext> {
        self.shared.host.room_context().filter(|_| self.family.depth == 0)
    }

    /// What this agent may not have is said, and does not stop it.
    pub(crate) async fn take_news(&self) -> Result<(), Halt> {
        let Some(room_context) = self.room_context() else { return Ok(()) };
        let held = self.journal.history().attachments();
        let News { gone, skills, files, apps, devices } =
            room_context.news(held).await.map_err(Halt::Failed)?;
        if gone.is_empty()
            && skills.is_empty()
            && files.is_empty()
            && apps.is_empty()
            && devices.is_empty()
        {
            return Ok(());
        }
        let by_people = |kinds: Vec<EventKind>| -> Entries {
            kinds.into_iter().map(|kind| (Actor::Person, kind)).collect()
        };
        let detached = gone.into_iter().map(|(what, name)| EventKind::Detached { what, name });
        self.journal.record_all(by_people(detached.collect())).await?;
        let mut events = self.look_at(devices).await;
        for file in &files {
            match self.open_file(file).await {
                Ok(opened) => events.extend(opened),
                Err(reason) => {
                    self.notice(&format!(
                        "`@{}` was left out: {reason}",
                        self.places.show(&file.path)
                    ))
                    .await
                }
            }
        }
        for (skill, section) in skills.iter().filter(|skill| !self.has_as_it_is(&skill.0)) {
            if self.journal.history().skills.contains_key(&skill.name) && section.is_empty() {
                let stale =
                    EventKind::Detached { what: Attachment::Skill, name: skill.name.clone() };
                self.journal.record(Actor::Person, stale).await?;
            }
            match async {
                self.permitted(skill)?;
                self.load(skill, section).await
            }
            .await
            {
                Ok(loaded) => {
                    let block = EventKind::Attached(Segment::new(
                        SegmentKind::Skill,
                        &loaded.name,
                        loaded.text,
                    ));
                    events
                        .extend(loaded.event.into_iter().flat_map(|event| [event, block.clone()]));
                }
                Err(reason) => self.notice(&reason).await,
            }
        }
        events.extend(
            apps.into_iter().map(|name| EventKind::AppAttached { name, found: Vec::new() }),
        );
        self.journal.record_all(by_people(events)).await?;
        self.foresee([].iter());
        Ok(self.refresh().await?)
    }
}
