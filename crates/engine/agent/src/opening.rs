//! Starts a turn: picks who answers a message, and logs it with all that it brings.

use std::sync::Arc;

use futures_util::future::join_all;
use gremio_catalog::contract::PassFail;
use gremio_catalog::permission::Policy;
use gremio_catalog::{Agent, HookEvent, Mode};
use gremio_llm::{Part, Reply};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::composer::Message;
use crate::journal::{Entries, Journal};
use crate::small::Assignment;
use crate::subagent::{Family, SubagentRequest};
use crate::thread::Shared;
use crate::turn::Halt;
use crate::{
    Actor, EventKind, FORMAT, ModelRequest, Options, Outcome, Segment, Status, ThreadId, Turn,
    TurnId,
};

pub(crate) async fn run_persons_turn(
    shared: &Arc<Shared>,
    journal: &Arc<Journal>,
    options: &Options,
    mut message: Message,
    cancel: CancellationToken,
    is_first: bool,
) -> Turn {
    let Options { catalog, .. } = options;
    let mut agent = options.agent.clone();
    let mut own_skill = None;
    if let Some((skill, _)) = &message.invocation {
        let named = skill.agent.as_ref().and_then(|name| catalog.agent_meant(name));
        // An agent that the person chose is never replaced, or a command could end plan mode.
        let forks = |named: &Agent| {
            named.name != agent.name
                && (named.mode == Mode::Subagent
                    || options.agent_is_chosen
                    || !agent.rules.is_empty())
        };
        if skill.fork.unwrap_or(false) || named.is_some_and(forks) {
            message.agents = catalog.fork_agent(skill).cloned().into_iter().collect();
        } else {
            agent = named.cloned().unwrap_or(agent);
            own_skill = Some(skill);
        }
        if let Some(name) = skill.agent.as_ref().filter(|_| named.is_none()) {
            message
                .notices
                .push(format!("`{}` asks for the agent `{name}`, which is not here", skill.name));
        }
    }
    let wish = ModelRequest { agent: &agent, skill: own_skill, asked: None };
    let chosen = if options.model_is_chosen {
        Ok((options.model.clone(), None))
    } else {
        wish.choose(&*shared.host, catalog, &options.model)
    };
    let (model, refusal) = match chosen {
        Ok((mut model, warning)) => {
            message.notices.extend(warning);
            message.notices.extend(shared.prepare(&mut model, &journal.thread, &cancel).await);
            (model, None)
        }
        Err(refusal) => (options.model.clone(), Some(refusal)),
    };
    // A new thread's first event is `Started`.
    let id = TurnId { thread: journal.thread.clone(), seq: journal.history().last_seq.max(1) + 1 };
    let policy = Policy::new(catalog, &agent);
    let family = Family::new(id, cancel, catalog);
    let turn =
        Turn::new(shared.clone(), journal.clone(), catalog.clone(), agent, model, policy, family);
    let result = async {
        let source = if journal.history().last_seq == 0 { "startup" } else { "resume" };
        turn.begin(options.parent.clone(), &std::mem::take(&mut message.notices)).await?;
        if let Some(refusal) = refusal {
            return Err(Halt::Failed(refusal));
        }
        if let Some(verb) = &message.verb {
            return turn.obey(verb).await;
        }
        let mut context = Vec::new();
        if is_first {
            context.extend(
                turn.fire(
                    HookEvent::SessionStart,
                    Some(source),
                    &[],
                    || json!({"source": source, "model": turn.model.id}),
                )
                .await
                .segment(),
            );
        }
        context.extend(turn.screened(&message).await?);
        if message.agents.is_empty() || shared.is_dry_run {
            turn.answer(message, Actor::Person, context).await
        } else {
            turn.hand_over(message).await
        }
    };
    turn.end(result.await).await;
    turn
}

impl Turn {
    /// Puts a person's message to the hooks, and returns what they add to it.
    pub(crate) async fn screened(&self, message: &Message) -> Result<Vec<Segment>, Halt> {
        let fields = || json!({"prompt": message.joined(&message.text)});
        let said = self.fire(HookEvent::UserPromptSubmit, None, &[], fields).await;
        match said.block() {
            Some(reason) => Err(Halt::Failed(format!("the message was not sent, as {reason}"))),
            None => Ok(said.segment().into_iter().collect()),
        }
    }

    pub(crate) async fn answer(
        &self,
        message: Message,
        by: Actor,
        context: Vec<Segment>,
    ) -> Result<Outcome, Halt> {
        self.equip().await;
        let assignment = self.open(&message, by, context).await?;
        if self.shared.is_dry_run {
            return Ok(Outcome::default());
        }
        self.converse(assignment).await
    }

    /// Logs a message with all that it brings.
    pub(crate) async fn open(
        &self,
        message: &Message,
        by: Actor,
        context: Vec<Segment>,
    ) -> Result<Assignment, Halt> {
        let (input, attachments, assignment) =
            self.read_message(message, &by).await.map_err(Halt::Failed)?;
        let brought = attachments.iter().filter(|(_, kind)| {
            matches!(
                kind,
                EventKind::SkillLoaded { .. }
                    | EventKind::AppAttached { .. }
                    | EventKind::DeviceSeen { .. }
            )
        });
        self.foresee(brought.map(|(_, kind)| kind));
        self.refresh_tools().await;
        let shapes = self.changed_shapes().await;
        let (configured, changes) = self.configuration();
        let mut entries: Entries =
            configured.into_iter().map(|kind| (Actor::Gremio, kind)).collect();
        let more =
            changes.into_iter().chain(context.into_iter().chain(shapes).map(EventKind::Attached));
        let mut rest: Entries = more.map(|kind| (Actor::Gremio, kind)).chain(attachments).collect();
        // A small model goes on from whatever it read last, so that has to be the request.
        rest.insert(if self.is_small() { rest.len() } else { 0 }, (by, input));
        entries
            .extend(message.overheard.clone().map(|it| (Actor::Gremio, EventKind::Attached(it))));
        entries.extend(rest);
        self.journal.record_all(entries).await?;
        if !message.files.is_empty() || self.is_small() {
            self.refresh().await?;
        }
        Ok(assignment)
    }

    /// Gives the message to the agents that it names. Their answers are the turn's.
    async fn hand_over(&self, mut message: Message) -> Result<Outcome, Halt> {
        // The thread's own agent is recorded all the same, for whoever continues it.
        let is_new = self.journal.history().agent.is_empty();
        let mut entries: Entries = is_new
            .then(|| self.configuration().0)
            .flatten()
            .map(|it| (Actor::Gremio, it))
            .into_iter()
            .collect();
        entries.extend(
            message
                .overheard
                .take()
                .map(|overheard| (Actor::Gremio, EventKind::Attached(overheard))),
        );
        entries.push((Actor::Person, message.input(message.joined(&message.text), None)));
        self.journal.record_all(entries).await?;
        let agents = std::mem::take(&mut message.agents);
        let errand = |agent| SubagentRequest {
            agent,
            message: message.clone(),
            by: Actor::Person,
            model: None,
            worktree: false,
        };
        let outcomes = join_all(agents.iter().map(|agent| self.delegate(errand(agent)))).await;
        let mut whole = Outcome::default();
        let mut answers = Vec::new();
        for (agent, outcome) in agents.iter().zip(outcomes) {
            let outcome = outcome.map_err(Halt::Failed)?;
            match outcome.status {
                Status::Done => {}
                Status::Interrupted => return Err(Halt::Interrupted),
                Status::Failed => {
                    let halt =
                        if outcome.is_out_of_steps { Halt::OutOfSteps } else { Halt::Failed };
                    return Err(halt(outcome.error.unwrap_or_default()));
                }
            }
            answers.push(if agents.len() > 1 {
                format!("{}: {}", agent.name, outcome.answer)
            } else {
                outcome.answer
            });
            whole.verdict = whole
                .verdict
                .filter(|it| *it == PassFail::Fail)
                .or(outcome.verdict)
                .or(whole.verdict);
            whole.findings.extend(outcome.findings);
        }
        whole.answer = answers.join("\n\n");
        let reply = Reply {
            parts: vec![Part::Text { text: whole.answer.clone(), replay: None }],
            ..Reply::default()
        };
        self.journal.record(Actor::Agent(agents[0].name.clone()), EventKind::Reply(reply)).await?;
        Ok(whole)
    }

    pub(crate) async fn begin(
        &self,
        parent: Option<ThreadId>,
        notices: &[String],
    ) -> Result<(), Halt> {
        let root = self.places.root.clone();
        let cwd = self.places.cwd.clone();
        let is_new = self.journal.history().last_seq == 0;
        let started = is_new.then_some(EventKind::Started { format: FORMAT, root, cwd, parent });
        let kinds = started.into_iter().chain([EventKind::TurnStarted]);
        self.journal.record_all(kinds.map(|kind| (Actor::Gremio, kind)).collect()).await?;
        self.close_open_calls().await?;
        for notice in notices {
            self.notice(notice).await;
        }
        Ok(())
    }
}
