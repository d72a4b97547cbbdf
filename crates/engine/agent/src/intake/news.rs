//! Keeps an agent's thread in step with what its room has attached.

use gremio_catalog::Skill;

use super::{Intake, app_attached};
use crate::files::OpenFiles;
use crate::journal::Batch;
use crate::{
    Actor, Attachment, EventKind, News, Segment, SegmentKind, StoreError, TurnError, room_context,
};

impl Intake {
    /// Logs the room's news, and returns whether there was any. If the agent may not have
    /// something, people are told and the turn goes on.
    pub async fn take_room_news(&self, open_files: &mut OpenFiles) -> Result<bool, TurnError> {
        let Some(room) = room_context::of(&*self.host, &self.scope) else { return Ok(false) };
        let held = self.journal.history().attachments();
        let news = room.news(held).await.map_err(TurnError::Host)?;
        if news.is_empty() {
            return Ok(false);
        }
        let News { gone, skills, files, apps, devices } = news;
        let detached = gone.into_iter().map(|(what, name)| EventKind::Detached { what, name });
        self.journal.record_all(Batch::by(&Actor::Person, detached)).await?;

        let mut events = self.observe_all(devices).await;
        for file in &files {
            events.extend(open_files.open(file).await);
        }
        for (skill, section) in &skills {
            if !self.skills.is_current(skill) {
                events.extend(self.room_skill_events(skill, section).await?);
            }
        }
        events.extend(apps.iter().map(|app| app_attached(app)));
        self.journal.record_all(Batch::by(&Actor::Person, events)).await?;
        Ok(true)
    }

    /// Takes an older version of the skill out of the thread, and returns the events that load
    /// this one.
    async fn room_skill_events(
        &self,
        skill: &Skill,
        section: &str,
    ) -> Result<Vec<EventKind>, StoreError> {
        if section.is_empty() && self.journal.history().skills.contains_key(&skill.name) {
            let stale = EventKind::Detached { what: Attachment::Skill, name: skill.name.clone() };
            self.journal.record(Actor::Person, stale).await?;
        }
        let loaded = match self.skills.load_unless_denied(skill, section).await {
            Ok(loaded) => loaded,
            Err(reason) => {
                self.journal.notice(&reason.to_string()).await;
                return Ok(Vec::new());
            }
        };
        let Some(event) = loaded.event else { return Ok(Vec::new()) };
        let block = Segment::new(SegmentKind::Skill, &loaded.name, loaded.text);
        Ok(vec![event, EventKind::Attached(block)])
    }
}
