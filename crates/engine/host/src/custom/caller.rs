//! Whoever runs a tool: an agent in its turn, or a person at the command line.

use std::sync::Arc;
use std::time::Duration;

use gremio_agent::ToolError;
use gremio_agent::{ThreadId, ToolContext};
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::{Catalog, Places};
use gremio_toolhost::Context;

use crate::capture::{self, Capture};

/// A person's output goes to a pipe or a terminal, which has no context window.
const PERSON_OUTPUT_BYTES: usize = 64 << 20;

/// Someone who runs tools without a model, under the rules of `agent`.
pub struct Person {
    pub catalog: Arc<Catalog>,
    pub agent: String,
    pub policy: Arc<Policy>,
    /// Puts a yes-or-no question.
    pub approve: Box<dyn Fn(&str) -> bool + Send + Sync>,
    pub notice: fn(&str),
}

#[derive(Clone, Copy)]
pub(super) enum Caller<'a> {
    Agent(&'a ToolContext),
    Person(&'a Person),
}

impl<'a> Caller<'a> {
    pub fn places(self) -> &'a Places {
        match self {
            Self::Agent(context) => context.places(),
            Self::Person(person) => &person.catalog.places,
        }
    }

    pub fn catalog(self) -> Arc<Catalog> {
        match self {
            Self::Agent(context) => context.catalog(),
            Self::Person(person) => person.catalog.clone(),
        }
    }

    pub fn policy(self) -> Arc<Policy> {
        match self {
            Self::Agent(context) => context.policy(),
            Self::Person(person) => person.policy.clone(),
        }
    }

    pub fn timeout(self) -> Duration {
        // Larger settings would overflow a deadline.
        Duration::from_secs(self.catalog().settings.limits.tool_timeout.min(u32::MAX.into()))
    }

    pub fn capture(self) -> Capture {
        match self {
            Self::Agent(context) => Capture::for_turn(context),
            Self::Person(_) => Capture::new(
                capture::folder(self.places(), &ThreadId("tool".into())),
                PERSON_OUTPUT_BYTES,
            ),
        }
    }

    pub fn context(self) -> Context {
        let (thread, message, agent) = match self {
            Self::Agent(context) => {
                let message = context.undo_id().map_or(0, |id| id.seq);
                (context.thread().to_string(), message, context.agent().name.clone())
            }
            Self::Person(person) => ("tool".into(), 0, person.agent.clone()),
        };
        Context {
            message: format!("{thread}-{message}"),
            call: ThreadId::random().0,
            thread,
            agent,
            directory: self.places().cwd.display().to_string(),
            worktree: self.places().root.display().to_string(),
        }
    }

    pub async fn notice(self, message: &str) {
        match self {
            Self::Agent(context) => context.notice(message).await,
            Self::Person(person) => (person.notice)(message),
        }
    }

    /// Fails with the refusal.
    pub async fn authorize(
        self,
        tool: &str,
        summary: &str,
        actions: &[Action],
    ) -> Result<(), ToolError> {
        let person = match self {
            Self::Agent(context) => {
                return context.authorize(tool, summary, actions).await;
            }
            Self::Person(person) => person,
        };
        let rulings = actions.iter().map(|action| (&action.key, person.policy.judge(action)));
        let Some((key, ruling)) = rulings.max_by_key(|(_, ruling)| ruling.verdict) else {
            return Ok(());
        };
        let reason = ruling.reason;
        let question = format!("it takes approval to use `{key}`");
        match ruling.verdict {
            Verdict::Deny => {
                Err(format!("Permission denied: `{key}` is refused by {reason}.").into())
            }
            Verdict::Ask
                if !(person.approve)(&format!("{tool}: {summary}: may it use `{key}`")) =>
            {
                Err(format!("Permission refused: {question}; --yes gives it.").into())
            }
            _ => Ok(()),
        }
    }
}
