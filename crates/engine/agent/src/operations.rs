//! Carries out what a person does to the thread itself, in place of a request to the model.

use gremio_catalog::search::fold;

use crate::compaction::Compactor;
use crate::composer::Operation;
use crate::error::Halt;
use crate::journal::{Batch, Journal};
use crate::scope::TurnScope;
use crate::{Actor, Attachment, EventKind, Host, Outcome, ToolContext, Trigger, TurnError};

pub(crate) struct Operations<'a> {
    pub host: &'a dyn Host,
    pub scope: &'a TurnScope,
    pub journal: &'a Journal,
    pub context: &'a ToolContext,
    pub compactor: &'a Compactor,
}

impl Operations<'_> {
    pub async fn run(&self, operation: &Operation) -> Result<Outcome, Halt> {
        let answer = match operation {
            Operation::Compact { focus } => self.compact(focus).await?,
            Operation::Detach { name } => self.detach(name).await?,
            Operation::Rename { title } => {
                let renamed = EventKind::Renamed { title: title.clone() };
                self.journal.record(Actor::Person, renamed).await?;
                format!("Renamed to {title}.")
            }
            Operation::Shell { command } => {
                self.run_command(command).await?;
                String::new()
            }
        };
        Ok(Outcome { answer, ..Outcome::default() })
    }

    async fn compact(&self, focus: &str) -> Result<String, Halt> {
        Ok(match self.compactor.compact(Trigger::Manual, focus).await? {
            Some(sizes) => {
                format!("Compacted from about {} tokens to {}.", sizes.before, sizes.after)
            }
            None => "There is nothing to compact.".into(),
        })
    }

    async fn run_command(&self, command: &str) -> Result<(), Halt> {
        let result = self.host.run_for_person(self.context, command).await;
        let (output, is_error) = result.map_err(TurnError::Host)?;
        let ran = EventKind::Ran { command: command.into(), output, is_error };
        self.journal.record(Actor::Person, ran).await?;
        if self.scope.is_interrupted() { Err(Halt::Interrupted) } else { Ok(()) }
    }

    /// Takes out all that `wanted` can mean. A doc's name means all of its sections.
    async fn detach(&self, wanted: &str) -> Result<String, TurnError> {
        let catalog = self.scope.catalog();
        let skill = if wanted.contains('#') { None } else { self.scope.skill(&catalog, wanted) };
        let skill = skill.map(|skill| skill.name.as_str());
        let places = &self.scope.places;
        let file = places.show(&places.absolute(wanted, &places.cwd));
        let is_meant = |(what, name): &(Attachment, String)| {
            let is_other_spelling = match what {
                Attachment::Skill => name.split('#').next() == skill,
                Attachment::File => *name == file,
                Attachment::App | Attachment::Device => false,
            };
            is_other_spelling || fold(name) == fold(wanted)
        };
        let attached = self.journal.history().attachments();
        let (found, others): (Vec<_>, Vec<_>) = attached.into_iter().partition(is_meant);
        if found.is_empty() {
            let attached = others.into_iter().map(|(_, name)| name).collect();
            return Err(self.not_attached(wanted, skill, attached));
        }

        let mut batch = Batch::default();
        for (what, name) in &found {
            batch.push(&Actor::Person, EventKind::Detached { what: *what, name: name.clone() });
        }
        self.journal.record_all(batch).await?;
        let mut names = Vec::new();
        for (what, name) in found {
            if what == Attachment::Device
                && let Some(sources) = self.host.live_sources()
            {
                sources.release(&name);
            }
            names.push(name);
        }
        Ok(format!("Detached {}.", names.join(", ")))
    }

    fn not_attached(&self, wanted: &str, skill: Option<&str>, attached: Vec<String>) -> TurnError {
        let agent = &self.scope.agent;
        let name = wanted.to_string();
        match agent.skills.iter().find(|equipped| Some(equipped.as_str()) == skill) {
            Some(skill) => {
                TurnError::Equipped { name, skill: skill.clone(), agent: agent.name.clone() }
            }
            None => TurnError::NotAttached { name, attached },
        }
    }
}
