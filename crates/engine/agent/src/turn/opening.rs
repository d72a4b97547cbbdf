//! Runs the turn for a person's message: picks its agent and its model, and what to do with it.

use std::sync::Arc;

use gremio_catalog::permission::Policy;
use gremio_catalog::{Agent, Mode, Skill};
use tokio_util::sync::CancellationToken;

use super::{Delegation, Turn, TurnSetup};
use crate::composer::Message;
use crate::error::Halt;
use crate::files::FileStamps;
use crate::hooks::SessionSource;
use crate::journal::Journal;
use crate::operations::Operations;
use crate::scope::Lineage;
use crate::shared::ThreadShared;
use crate::{Actor, Model, ModelRequest, Options, Outcome, UnreachableModel};

/// A turn that a person has asked for, and that has yet to start.
pub(crate) struct PersonsTurn<'a> {
    pub shared: &'a Arc<ThreadShared>,
    pub journal: &'a Arc<Journal>,
    pub options: &'a Options,
    pub cancel: CancellationToken,
    /// Whether its message is the first since the thread was opened.
    pub starts_session: bool,
    pub stamps: FileStamps,
}

/// Who takes a message in the thread itself.
struct Addressee {
    agent: Agent,
    /// Whether the skill that the message invokes runs in a subagent instead.
    is_skill_forked: bool,
}

impl PersonsTurn<'_> {
    /// Runs the turn to its end, and returns what is left of it.
    pub async fn run(mut self, mut message: Message) -> Turn {
        let Addressee { agent, is_skill_forked } = address(self.options, &mut message);
        let invoked = message.invocation.as_ref().map(|(skill, _)| skill);
        let skill = if is_skill_forked { None } else { invoked };
        let chosen = self.choose_model(&agent, skill, &mut message.notices).await;
        let lineage = Lineage::of_next_turn(self.journal, self.cancel.clone());
        let stamps = std::mem::take(&mut self.stamps);
        let mut turn = self.set_up(agent, &chosen, lineage, stamps);
        turn.asker.open_way_to_build(self.options);
        let mut result = self.carry_out(&mut turn, message, chosen.err()).await;
        if let Some(builder) = turn.asker.approved_builder().cloned()
            && result.is_ok()
        {
            (turn, result) = self.hand_to_builder(turn, builder).await;
        }
        turn.end(result).await;
        turn
    }

    fn set_up(
        &self,
        agent: Agent,
        chosen: &Result<Model, UnreachableModel>,
        lineage: Lineage,
        stamps: FileStamps,
    ) -> Turn {
        // A turn that has no model is still begun and ended, so that the log says why.
        let model = chosen.as_ref().unwrap_or(&self.options.model).clone();
        let catalog = self.options.catalog.clone();
        let setup = TurnSetup {
            shared: self.shared.clone(),
            journal: self.journal.clone(),
            policy: Policy::new(&catalog, &agent),
            delegation: Delegation::on(&model),
            lineage,
            stamps,
            catalog,
            agent,
            model,
        };
        setup.build()
    }

    /// Has `builder` go on from an approved plan, with its own rules, tools and model. To the log
    /// and to undo, it is still the same turn.
    async fn hand_to_builder(
        &self,
        planning: Turn,
        builder: Agent,
    ) -> (Turn, Result<Outcome, Halt>) {
        let mut notices = Vec::new();
        let chosen = self.choose_model(&builder, None, &mut notices).await;
        for notice in &notices {
            self.journal.notice(notice).await;
        }
        let lineage = planning.scope.lineage.clone();
        let mut turn = self.set_up(builder, &chosen, lineage, planning.open_files.into_stamps());
        turn.builds_plan = true;
        turn.usage.add(planning.usage.total());
        let result = match chosen {
            Ok(_) => turn.build_plan().await,
            Err(error) => Err(error.into()),
        };
        (turn, result)
    }

    async fn choose_model(
        &self,
        agent: &Agent,
        skill: Option<&Skill>,
        notices: &mut Vec<String>,
    ) -> Result<Model, UnreachableModel> {
        let Options { catalog, model, model_is_chosen, .. } = self.options;
        let (mut model, warning) = if *model_is_chosen {
            (model.clone(), None)
        } else {
            ModelRequest { agent, skill, asked: None }.choose(&*self.shared.host, catalog, model)?
        };
        notices.extend(warning);
        let thread = &self.journal.thread;
        notices.extend(self.shared.prepare_model(&mut model, thread, &self.cancel).await);
        Ok(model)
    }

    async fn carry_out(
        &self,
        turn: &mut Turn,
        mut message: Message,
        model_error: Option<UnreachableModel>,
    ) -> Result<Outcome, Halt> {
        let is_new_thread = self.journal.history().last_seq == 0;
        let notices = std::mem::take(&mut message.notices);
        if message.operation.is_none() && message.agents.is_empty() {
            turn.prompt.checkout.start_look();
        }
        turn.begin(self.options.parent.clone(), &notices).await?;
        if let Some(error) = model_error {
            return Err(error.into());
        }
        if let Some(operation) = &message.operation {
            let operations = Operations {
                host: &*turn.host,
                scope: &turn.scope,
                journal: &turn.journal,
                context: &turn.context,
                compactor: &turn.compactor,
            };
            return operations.run(operation).await;
        }
        let mut hook_context = Vec::new();
        if self.starts_session {
            let source = if is_new_thread { SessionSource::Startup } else { SessionSource::Resume };
            hook_context.extend(turn.hooks.session_start(source).await);
        }
        hook_context.extend(turn.hooks.before_message(&message).await?);
        if message.agents.is_empty() || self.shared.is_dry_run {
            turn.answer(message, Actor::Person, hook_context).await
        } else {
            turn.hand_over(message).await
        }
    }
}

/// Lets an invoked skill choose its agent. If that must be a subagent, it is put in the message's
/// `agents`.
fn address(options: &Options, message: &mut Message) -> Addressee {
    let current = &options.agent;
    let Some((skill, _)) = &message.invocation else {
        return Addressee { agent: current.clone(), is_skill_forked: false };
    };
    let mut wanted = None;
    if let Some(name) = &skill.agent {
        wanted = options.catalog.agent_meant(name);
        if wanted.is_none() {
            let notice = format!("`{}` asks for the agent `{name}`, which is not here", skill.name);
            message.notices.push(notice);
        }
    }
    // An agent that the person chose is never replaced, or a command could end plan mode.
    let must_stay = options.agent_is_chosen || !current.rules.is_empty();
    let needs_subagent = wanted.is_some_and(|wanted| {
        wanted.name != current.name && (wanted.mode == Mode::Subagent || must_stay)
    });
    if skill.fork == Some(true) || needs_subagent {
        message.agents = Vec::from_iter(options.catalog.fork_agent(skill).cloned());
        return Addressee { agent: current.clone(), is_skill_forked: true };
    }
    Addressee { agent: wanted.unwrap_or(current).clone(), is_skill_forked: false }
}
