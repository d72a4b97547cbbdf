//! What a person does to the thread itself: `/compact`, `/detach`, `/rename` and `!command`.

use gremio_catalog::search::fold;

use crate::composer::Verb;
use crate::history::History;
use crate::turn::Halt;
use crate::{Actor, Attachment, EventKind, Outcome, SegmentKind, Trigger, Turn};

impl History {
    pub fn attachments(&self) -> Vec<(Attachment, String)> {
        let references = self.items.iter().filter(|item| {
            item.kind == SegmentKind::Reference
                && !item.name.starts_with('!')
                && !item.name.starts_with(crate::DEVICE)
        });
        let files = references
            .map(|item| &item.name)
            .chain(self.open_files.values().map(|open_file| &open_file.0));
        let files: std::collections::BTreeSet<&String> = files.collect();
        let skills = self.skills.keys().map(|name| (Attachment::Skill, name));
        let files = files.into_iter().map(|name| (Attachment::File, name));
        let apps = self.apps.keys().map(|name| (Attachment::App, name));
        let devices = self.devices.keys().map(|name| (Attachment::Device, name));
        skills
            .chain(files)
            .chain(apps)
            .chain(devices)
            .map(|(what, name)| (what, name.clone()))
            .collect()
    }
}

impl Turn {
    pub(crate) async fn obey(&self, verb: &Verb) -> Result<Outcome, Halt> {
        let answer = match verb {
            Verb::Compact { focus } => match self.compact(Trigger::Manual, focus).await? {
                Some((before, after)) => {
                    format!("Compacted from about {before} tokens to {after}.")
                }
                None => "There is nothing to compact.".into(),
            },
            Verb::Detach { name } => self.detach(name).await?,
            Verb::Rename { title } => {
                self.journal
                    .record(Actor::Person, EventKind::Renamed { title: title.clone() })
                    .await?;
                format!("Renamed to {title}.")
            }
            Verb::Shell { command } => {
                let run =
                    self.cancel.run_until_cancelled(self.shared.host.run_for_person(self, command));
                let (output, is_error) =
                    run.await.ok_or(Halt::Interrupted)?.map_err(Halt::Failed)?;
                let ran = EventKind::Ran { command: command.clone(), output, is_error };
                self.journal.record(Actor::Person, ran).await?;
                String::new()
            }
        };
        Ok(Outcome { answer, ..Outcome::default() })
    }

    /// A doc's name takes all of its sections.
    async fn detach(&self, wanted: &str) -> Result<String, Halt> {
        let all = self.journal.history().attachments();
        let catalog = self.catalog();
        let meant =
            self.skill(&catalog, wanted).filter(|_| !wanted.contains('#')).map(|it| &it.name);
        let path = self.places.show(&self.places.absolute(wanted, &self.places.cwd));
        let is_meant = |(what, name): &&(Attachment, String)| match what {
            _ if fold(name) == fold(wanted) => true,
            Attachment::Skill => meant.is_some_and(|meant| name.split('#').next() == Some(meant)),
            Attachment::File => *name == path,
            Attachment::App | Attachment::Device => false,
        };
        let names = |all: &[&(Attachment, String)]| {
            all.iter().map(|it| &*it.1).collect::<Vec<_>>().join(", ")
        };
        let found: Vec<_> = all.iter().filter(is_meant).collect();
        if found.is_empty() {
            let hint = match meant.filter(|name| self.agent.skills.contains(name)) {
                Some(name) => format!(
                    "it is equipped; `gremio unequip {name} --agent {}` takes it off",
                    self.agent.name
                ),
                None if all.is_empty() => "nothing is".into(),
                None => format!("these are: {}", names(&all.iter().collect::<Vec<_>>())),
            };
            return Err(Halt::Failed(format!("`{wanted}` is not attached to this thread; {hint}")));
        }
        let event = |(what, name): &&(Attachment, String)| {
            (Actor::Person, EventKind::Detached { what: *what, name: name.clone() })
        };
        self.journal.record_all(found.iter().map(event).collect()).await?;
        found
            .iter()
            .filter(|it| it.0 == Attachment::Device)
            .for_each(|it| self.shared.host.devices().close(&it.1));
        Ok(format!("Detached {}.", names(&found)))
    }
}
