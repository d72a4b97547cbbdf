//! Builds the parts of a turn, giving each only what it needs.

use std::sync::Arc;

use gremio_catalog::permission::Policy;
use gremio_catalog::{Agent, Catalog};

use super::Turn;
use crate::active::ActiveSet;
use crate::approvals::Gate;
use crate::asking::Asker;
use crate::calls::CallRunner;
use crate::checkout::Checkout;
use crate::compaction::Compactor;
use crate::files::{FileStamps, FileViewer, OpenFiles};
use crate::hooks::Hooks;
use crate::intake::Intake;
use crate::journal::Journal;
use crate::own_tools::{AskQuestion, LoadSkill, PresentPlan, SearchSkills, Task, Todo};
use crate::prompt::PromptBuilder;
use crate::requests::{Requester, UsageMeter};
use crate::scope::{Lineage, TurnScope};
use crate::shared::ThreadShared;
use crate::skills::{Discovery, Hints, SkillAccess, SkillLoader};
use crate::subagents::Subagents;
use crate::tool_set::{ToolFilter, ToolSet};
use crate::{Model, Tool, ToolContext, room_context};

/// What a turn is made from.
pub(crate) struct TurnSetup {
    pub shared: Arc<ThreadShared>,
    pub journal: Arc<Journal>,
    pub catalog: Arc<Catalog>,
    pub agent: Agent,
    pub model: Model,
    pub policy: Policy,
    pub lineage: Lineage,
    /// What the thread's last turn knew of the open files.
    pub stamps: FileStamps,
    pub delegation: Delegation,
}

/// How a turn starts subagents.
pub(crate) struct Delegation {
    /// The model that a subagent runs on, unless it names another.
    pub model: Model,
    /// Whether the turn has the `task` tool. Without it, only a person or a skill starts one.
    pub has_task_tool: bool,
    /// Whether the turn is one call of another harness's model, with no later step or turn in which
    /// to hear from a subagent.
    pub is_single_call: bool,
}

impl Delegation {
    pub fn on(model: &Model) -> Self {
        Self { model: model.clone(), has_task_tool: true, is_single_call: false }
    }
}

impl TurnSetup {
    pub fn build(mut self) -> Turn {
        self.take_up_history();
        let Self { shared, journal, catalog, agent, model, policy, lineage, stamps, delegation } =
            self;
        let host = shared.host.clone();
        let scope =
            Arc::new(TurnScope::new(agent, model, catalog, policy, lineage, shared.is_dry_run));
        let usage = Arc::new(UsageMeter::default());

        // What tools and the host see of the turn.
        let active = Arc::new(ActiveSet::new(scope.clone(), journal.clone()));
        let gate = Arc::new(Gate {
            scope: scope.clone(),
            journal: Arc::downgrade(&journal),
            approvals: shared.approvals.clone(),
        });
        let context = Arc::new(ToolContext::new(
            scope.clone(),
            journal.clone(),
            gate.clone(),
            active.clone(),
            usage.clone(),
        ));

        // What the loop's own tools work with.
        let viewer = FileViewer { host: host.clone(), scope: scope.clone() };
        let access = SkillAccess { scope: scope.clone(), active: active.clone() };
        let skills = Arc::new(SkillLoader {
            scope: scope.clone(),
            journal: journal.clone(),
            active: active.clone(),
            access: access.clone(),
            viewer: viewer.clone(),
            context: context.clone(),
            shell: shared.host_tools.iter().find(|tool| tool.name() == "bash").cloned(),
        });
        let subagents = Arc::new(Subagents::new(
            shared.clone(),
            scope.clone(),
            journal.clone(),
            usage.clone(),
            delegation.model,
        ));

        let asker = Arc::new(Asker::new(
            scope.clone(),
            journal.clone(),
            shared.questions,
            shared.open_questions.clone(),
        ));

        // The tools.
        let filter =
            ToolFilter { scope: scope.clone(), journal: journal.clone(), context: context.clone() };
        let mut task_tool: Option<Arc<dyn Tool>> = None;
        if delegation.has_task_tool {
            let is_plain = delegation.is_single_call || scope.model.is_small();
            task_tool = Some(Arc::new(Task { subagents: subagents.clone(), is_plain }));
        }
        let skill_tool: Arc<dyn Tool> = Arc::new(LoadSkill {
            access: access.clone(),
            loader: skills.clone(),
            subagents: subagents.clone(),
        });
        let discovery = Arc::new(Discovery {
            host: host.clone(),
            scope: scope.clone(),
            access: access.clone(),
            filter: filter.clone(),
            task_tool: task_tool.clone(),
            skill_tool: skill_tool.clone(),
            listing: Default::default(),
        });
        let mut builtin = shared.host_tools.clone();
        builtin.push(Arc::new(Todo));
        builtin.extend(task_tool);
        builtin.push(skill_tool);
        builtin
            .push(Arc::new(SearchSkills { access: access.clone(), discovery: discovery.clone() }));
        let is_in_room = room_context::of(&*host, &scope).is_some();
        builtin.push(Arc::new(AskQuestion { asker: asker.clone(), is_in_room }));
        builtin.push(Arc::new(PresentPlan { asker: asker.clone() }));

        // What only the loop calls.
        let hooks = Arc::new(Hooks {
            host: host.clone(),
            scope: scope.clone(),
            journal: journal.clone(),
            context: context.clone(),
            spent: shared.spent_hooks.clone(),
            stop_reason: Default::default(),
        });
        let compactor = Arc::new(Compactor {
            host: host.clone(),
            scope: scope.clone(),
            journal: journal.clone(),
            context: context.clone(),
            hooks: hooks.clone(),
            usage: usage.clone(),
        });
        Turn {
            steering: (!scope.is_subagent()).then(|| shared.steering.clone()),
            tools: ToolSet::new(host.clone(), filter, builtin),
            calls: CallRunner {
                host: host.clone(),
                scope: scope.clone(),
                journal: journal.clone(),
                context: context.clone(),
                gate,
                hooks: hooks.clone(),
            },
            requester: Requester {
                scope: scope.clone(),
                journal: journal.clone(),
                compactor: compactor.clone(),
                usage: usage.clone(),
            },
            open_files: OpenFiles::new(viewer, journal.clone(), stamps),
            intake: Intake {
                host: host.clone(),
                scope: scope.clone(),
                journal: journal.clone(),
                context: context.clone(),
                skills: skills.clone(),
            },
            prompt: PromptBuilder {
                host: host.clone(),
                scope: scope.clone(),
                journal: journal.clone(),
                active: active.clone(),
                discovery: discovery.clone(),
                checkout: Checkout::new(host.clone(), scope.clone(), journal.clone()),
            },
            hints: Hints { scope: scope.clone(), journal: journal.clone(), access, discovery },
            host,
            scope,
            journal,
            context,
            active,
            hooks,
            skills,
            subagents,
            compactor,
            usage,
            asker,
            builds_plan: false,
            has_checkout_news: false,
        }
    }

    /// Opens to this turn the folders that the thread's earlier turns have reached.
    fn take_up_history(&mut self) {
        let history = self.journal.history();
        let mut threads = history.ancestors.clone();
        threads.push(self.lineage.id.thread.clone());
        threads.push(self.journal.thread.clone());
        self.shared.host.adjust(&mut self.policy, &threads);
        for folder in history.skills.values().filter_map(|skill| skill.folder.as_ref()) {
            self.policy.add_readable(folder);
        }
        if let Some(wider) = self.catalog.widened(&history.touched) {
            self.catalog = Arc::new(wider);
        }
    }
}
