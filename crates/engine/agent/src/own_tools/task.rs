//! `task`: how the model starts a subagent.

use std::sync::Arc;

use gremio_catalog::permission::Action;
use gremio_catalog::{Agent, Catalog, Mode, near_misses};
use gremio_llm::ToolSpec;
use gremio_sys::text;

use crate::composer::Message;
use crate::history::Child;
use crate::subagents::{SubagentRequest, Subagents};
use crate::{Arguments, Plan, Tool, ToolContext, ToolError, spec};

/// With more agents than this, a wrong name is answered with only the nearest names.
const MAX_SUGGESTED: usize = 20;
const AGENT: &[&str] = &["agent", "subagent_type", "agent_name", "agent_type", "name"];

pub(crate) struct Task {
    pub subagents: Arc<Subagents>,
    /// Whether its caller only starts an agent and waits for the answer, with no use for an id.
    pub is_plain: bool,
}

impl Tool for Task {
    fn name(&self) -> &str {
        "task"
    }

    fn spec(&self) -> ToolSpec {
        let mut description =
            "Give work to an agent, which sees only your prompt: name its inputs \
            there. Calls in one reply run at once. worktree: work on a separate git checkout."
                .to_string();
        let mut parameters = vec![
            ("agent", "string"),
            ("prompt", "string"),
            ("model?", "string"),
            ("worktree?", "boolean"),
        ];
        if !self.is_plain {
            description += " resume: an earlier agent's id. background: work on meanwhile.";
            parameters.extend([("resume?", "string"), ("background?", "boolean")]);
        }
        spec(self.name(), &description, &parameters)
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn is_useful(&self, context: &ToolContext) -> bool {
        !self.subagents.callable(&context.catalog()).is_empty()
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let resumed = self.resumed(arguments)?;
        let name = match &resumed {
            Some(child) if arguments.get(AGENT).is_none() => child.agent.clone(),
            _ => arguments.text(AGENT)?,
        };
        let prompt = arguments.text(&["prompt", "message", "task"])?;
        let model = arguments.optional_text(&["model"])?.filter(|model| !model.is_empty());
        let worktree = arguments.flag(&["worktree"])?
            || arguments.optional_text(&["isolation"])?.as_deref() == Some("worktree");
        let agent = self.find(&context.catalog(), name.trim_start_matches('@'))?;
        match &resumed {
            Some(child) if child.agent != agent.name => {
                return Err(format!("that id belongs to `{}`, not `{name}`", child.agent).into());
            }
            Some(_) => {}
            None => self.check_inputs(&agent, &prompt)?,
        }
        let in_background =
            arguments.flag(&["background", "run_in_background"])? || agent.background;
        let summary = format!("{}: {}", agent.name, text::one_line(&prompt, 200));
        let actions = vec![Action::text("task", &agent.name)];
        let run = async move {
            let message = Message::plain(&prompt);
            let request = SubagentRequest { agent: &agent, message, model, worktree, resumed };
            if in_background && !self.is_plain {
                self.subagents.start_in_background(request).await
            } else {
                self.subagents.answer_for_model(request, !self.is_plain).await
            }
        };
        Ok(Plan { stops_itself: true, ..Plan::new(summary, actions, run) })
    }
}

impl Task {
    fn resumed(&self, arguments: &Arguments) -> Result<Option<Child>, ToolError> {
        let id = arguments.optional_text(&["resume", "task_id", "agent_id"])?;
        // Some models fill in every optional argument, with nothing.
        let Some(id) = id.as_deref().map(str::trim).filter(|id| !id.is_empty()) else {
            return Ok(None);
        };
        let Some(child) = self.subagents.child(id).filter(|_| !self.is_plain) else {
            let id = text::one_line(id, 80);
            return Err(format!(
                "this thread has no agent with the id `{id}`; leave the id out to start a new one"
            )
            .into());
        };
        Ok(Some(child))
    }

    fn find(&self, catalog: &Catalog, name: &str) -> Result<Agent, ToolError> {
        if let Some(agent) = catalog.agent_meant(name) {
            if agent.mode == Mode::Primary {
                return Err(format!("`{name}` is a primary agent, not a subagent").into());
            }
            if !agent.model_invocable {
                return Err(format!("only the user can start `{name}`").into());
            }
            return Ok(agent.clone());
        }
        if let Some(problem) = catalog.failure_of(name) {
            let problem = &problem.message;
            return Err(format!("the agent `{name}` did not load: its file {problem}").into());
        }
        let agents = self.subagents.callable(catalog);
        let mut names: Vec<&str> = agents.iter().map(|agent| agent.name.as_str()).collect();
        if names.len() > MAX_SUGGESTED {
            names = near_misses(names, name);
        }
        let name = text::one_line(name, 80);
        Err(format!("there is no agent named `{name}`; try one of: {}", names.join(", ")).into())
    }

    /// Sends a call that lacks an input back once, before the subagent is paid for.
    fn check_inputs(&self, agent: &Agent, prompt: &str) -> Result<(), ToolError> {
        let missing = agent.contract.missing(prompt);
        if missing.is_empty() || !self.subagents.should_send_back(agent) {
            return Ok(());
        }
        let mut text =
            format!("`{}` was not started, as the prompt does not name these inputs:", agent.name);
        for input in missing {
            text += &format!("\n- {}: {}", input.name, input.description);
        }
        text += "\nCall again, giving each as `name: value`";
        Err(text.into())
    }
}
