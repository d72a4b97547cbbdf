//! Starts a turn: picks who answers a message, and logs it with all that it brings.

use std::sync::Arc;

use futures_util::future::join_all;
use gremio_catalog::contract::Verdict;
use gremio_catalog::permission::{self, Action, Policy};
use gremio_catalog::{Agent, HookEvent, Kind, Mode, Skill};
use gremio_llm::{Content, Part, Reply};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::composer::{AppRequest, Message};
use crate::journal::Journal;
use crate::subagent::{Errand, Family};
use crate::thread::Shared;
use crate::turn::Halt;
use crate::{
    Actor, EventKind, FORMAT, Model, Options, Outcome, Segment, SegmentKind, Status, ThreadId,
    Turn, TurnId,
};

type Entries = Vec<(Actor, EventKind)>;

pub(crate) async fn run_persons_turn(
    shared: &Arc<Shared>,
    journal: &Arc<Journal>,
    options: &Options,
    mut message: Message,
    cancel: CancellationToken,
    is_first: bool,
) -> Turn {
    let Options { catalog, .. } = options;
    let (mut agent, mut wanted) = (options.agent.clone(), Vec::new());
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
            wanted.extend(skill.model.clone());
        }
        if let Some(name) = skill.agent.as_ref().filter(|_| named.is_none()) {
            message
                .notices
                .push(format!("`{}` asks for the agent `{name}`, which is not here", skill.name));
        }
    }
    wanted.extend(agent.models.iter().cloned());
    wanted.retain(|_| !options.model_is_chosen);
    let (model, warning) = choose_model(shared, &wanted, &options.model, &agent);
    message.notices.extend(warning);
    // A new thread's first event is `Started`.
    let id = TurnId { thread: journal.thread.clone(), seq: journal.history().last_seq.max(1) + 1 };
    let (policy, family) = (Policy::new(catalog, &agent), Family::new(id, cancel, catalog));
    let turn =
        Turn::new(shared.clone(), journal.clone(), catalog.clone(), agent, model, policy, family);
    let result = async {
        let source = if journal.history().last_seq == 0 { "startup" } else { "resume" };
        turn.begin(options.parent.clone(), &std::mem::take(&mut message.notices)).await?;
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
        let said = turn
            .fire(
                HookEvent::UserPromptSubmit,
                None,
                &[],
                || json!({"prompt": joined(&message.text, &message.appended)}),
            )
            .await;
        if let Some(reason) = said.block() {
            return Err(Halt::Failed(format!("the message was not sent, as {reason}")));
        }
        context.extend(said.segment());
        match message.agents.is_empty() {
            true => turn.answer(message, Actor::Person, context).await,
            false => turn.hand_over(message).await,
        }
    };
    turn.end(result.await).await;
    turn
}

/// The first of `wanted` that can be reached; failing that the caller's, with a warning.
pub(crate) fn choose_model(
    shared: &Shared,
    wanted: &[String],
    caller: &Model,
    agent: &Agent,
) -> (Model, Option<String>) {
    if let Some(model) = wanted.iter().find_map(|name| shared.host.model(name, caller)) {
        return (model, None);
    }
    let warning = wanted.first().map(|name| {
        format!("the model `{name}` for `{}` is unknown or has no key, so it runs on {}; map the name under [models] in gremio.toml", agent.name, caller.id)
    });
    (caller.clone(), warning)
}

impl Turn {
    pub(crate) async fn answer(
        &self,
        message: Message,
        by: Actor,
        context: Vec<Segment>,
    ) -> Result<Outcome, Halt> {
        self.equip().await;
        let (input, attachments) = self.read_message(&message, &by).await.map_err(Halt::Failed)?;
        let brought = attachments.iter().filter(|(_, kind)| {
            matches!(kind, EventKind::SkillLoaded { .. } | EventKind::AppAttached { .. })
        });
        self.foresee(brought.map(|(_, kind)| kind));
        self.refresh_tools().await;
        let (configured, changes) = self.configuration();
        let mut entries: Entries =
            configured.into_iter().map(|kind| (Actor::Gremio, kind)).collect();
        let more = changes.into_iter().chain(context.into_iter().map(EventKind::Attached));
        let mut rest: Entries = more.map(|kind| (Actor::Gremio, kind)).chain(attachments).collect();
        // A tiny model goes on from whatever it read last, so that has to be the request.
        rest.insert(if self.model.tiny { rest.len() } else { 0 }, (by, input));
        entries.extend(rest);
        self.journal.record_all(entries).await?;
        self.converse().await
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
        entries.push((
            Actor::Person,
            EventKind::Input { text: joined(&message.text, &message.appended), typed: None },
        ));
        self.journal.record_all(entries).await?;
        let agents = std::mem::take(&mut message.agents);
        let model = message.invocation.as_ref().and_then(|(skill, _)| skill.model.clone());
        let errand = |agent| Errand {
            agent,
            message: message.clone(),
            by: Actor::Person,
            model: model.clone(),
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
                Status::Failed => return Err(Halt::Failed(outcome.error.unwrap_or_default())),
            }
            answers.push(if agents.len() > 1 {
                format!("{}: {}", agent.name, outcome.answer)
            } else {
                outcome.answer
            });
            whole.verdict = whole
                .verdict
                .filter(|it| *it == Verdict::Fail)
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
        let (root, cwd) = (self.places.root.clone(), self.places.cwd.clone());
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

    /// The message as the model gets it, and what joins its end.
    async fn read_message(
        &self,
        message: &Message,
        by: &Actor,
    ) -> Result<(EventKind, Entries), String> {
        let (mut text, mut typed) = (message.text.clone(), None);
        let mut skills: Vec<(&Skill, &str, Actor)> = Vec::new();
        match &message.invocation {
            Some((command, arguments)) if command.kind == Kind::Command => {
                typed =
                    Some(std::mem::replace(&mut text, self.render(command, arguments).await?.text));
            }
            Some((skill, arguments)) => skills.push((skill, arguments, by.clone())),
            None => {}
        }
        let mentioned = message.skills.iter().filter(|it| {
            message.invocation.as_ref().is_none_or(|(skill, _)| skill.name != it.name)
        });
        skills.extend(mentioned.map(|skill| (skill, "", by.clone())));
        let catalog = self.catalog();
        if self.model.tiny && skills.is_empty() {
            let candidates: Vec<&Skill> =
                self.loadable(&catalog).filter(|it| it.fork != Some(true)).collect();
            let found = self.shared.host.find(&catalog, &text, crate::Effort::Instant).await;
            let names = found.iter().filter_map(|it| Some(catalog.entry(it.entry)?.name()));
            let named = |name| candidates.iter().copied().find(|it| it.name == name);
            let best = names.filter_map(named).take(1);
            let allowed = |skill: &&Skill| {
                self.policy().judge(&Action::text("skill", &skill.name)).verdict
                    == permission::Verdict::Allow
            };
            skills.extend(best.filter(allowed).map(|skill| (skill, "", Actor::Gremio)));
        }
        let mut entries = self.mentioned_files(message, by).await;
        let attach = |name: &String| {
            (by.clone(), EventKind::AppAttached { name: name.clone(), found: Vec::new() })
        };
        entries.extend(message.apps.iter().map(attach));
        for request in &message.app_requests {
            let content = self.shared.host.ask_app(self, request).await?;
            let said = content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n\n");
            let image = content.into_iter().find(|it| it.as_text().is_none());
            let (name, said) = match request {
                AppRequest::Resource { app, uri } => {
                    (format!("{app}:{uri}"), format!("<resource uri={uri:?}>\n{said}\n</resource>"))
                }
                AppRequest::Prompt { app, name, .. } => {
                    typed = Some(std::mem::replace(&mut text, said));
                    entries.push(attach(app));
                    let Some(_) = image else { continue };
                    (format!("{app}:{name}"), "(the prompt's image follows)".into())
                }
            };
            entries.push((
                by.clone(),
                EventKind::Attached(Segment {
                    image,
                    ..Segment::new(SegmentKind::Reference, &name, said)
                }),
            ));
        }
        for (skill, arguments, by) in skills {
            self.permitted(skill)?;
            let loaded = self.load(skill, arguments).await?;
            let segment = match loaded.event {
                Some(_) => Segment::new(SegmentKind::Skill, &skill.name, loaded.text),
                None => Segment::message(&skill.name, &loaded.text),
            };
            entries.extend(
                loaded
                    .event
                    .into_iter()
                    .chain([EventKind::Attached(segment)])
                    .map(|kind| (by.clone(), kind)),
            );
        }
        Ok((EventKind::Input { text: joined(&text, &message.appended), typed }, entries))
    }

    /// A person's mention answers an `ask`, but lifts no `deny`.
    async fn mentioned_files(&self, message: &Message, by: &Actor) -> Entries {
        let mut entries = Entries::new();
        for file in &message.files {
            let ruling = self.policy().judge(&Action::path("read", &file.path));
            let segment = match ruling.verdict {
                permission::Verdict::Deny => Err(format!("it is refused by {}", ruling.reason)),
                _ => self.reference(&file.path, file.part),
            };
            match segment {
                Ok(segment) => entries.push((by.clone(), EventKind::Attached(segment))),
                Err(reason) => {
                    self.notice(&format!(
                        "`@{}` was left out: {reason}",
                        self.places.show(&file.path)
                    ))
                    .await
                }
            }
        }
        entries
    }
}

fn joined(text: &str, appended: &str) -> String {
    [text, appended]
        .iter()
        .filter(|part| !part.is_empty())
        .copied()
        .collect::<Vec<_>>()
        .join("\n\n")
}
