//! `task`: how the model starts a subagent.

use std::sync::atomic::Ordering;

use gremio_catalog::permission::Action;
use gremio_catalog::{Agent, Mode, near_misses};
use gremio_llm::ToolSpec;
use gremio_sys::text;

use crate::composer::Message;
use crate::journal::lock;
use crate::subagent::SubagentRequest;
use crate::{Arguments, Plan, Tool, Turn, spec};

pub(super) struct Task;

impl Tool for Task {
    fn name(&self) -> &str {
        "task"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Give work to an agent, which sees only your prompt: name its inputs there. \
            Calls in one reply run at once. worktree: work on a separate git checkout.";
        spec(
            "task",
            description,
            &[
                ("agent", "string"),
                ("prompt", "string"),
                ("model?", "string"),
                ("worktree?", "boolean"),
            ],
        )
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn is_useful(&self, turn: &Turn) -> bool {
        !turn.subagents(&turn.catalog()).is_empty()
    }

    fn plan<'a>(&'a self, arguments: &Arguments, turn: &'a Turn) -> Result<Plan<'a>, String> {
        let name =
            arguments.text(&["agent", "subagent_type", "agent_name", "agent_type", "name"])?;
        let prompt = arguments.text(&["prompt", "message", "task"])?;
        let model = arguments.optional_text(&["model"])?.filter(|model| !model.is_empty());
        let worktree = arguments.flag(&["worktree"])?
            || arguments.optional_text(&["isolation"])?.as_deref() == Some("worktree");
        let agent = find(turn, name.trim_start_matches('@'))?;
        check_inputs(turn, &agent, &prompt)?;
        let summary = format!("{}: {}", agent.name, text::one_line(&prompt, 200));
        let actions = vec![Action::text("task", &agent.name)];
        let run = async move {
            turn.delegate_for_model(SubagentRequest {
                agent: &agent,
                message: Message::plain(&prompt),
                by: turn.actor(),
                model,
                worktree,
            })
            .await
        };
        Ok(Plan { stops_itself: true, ..Plan::new(summary, actions, run) })
    }
}

fn find(turn: &Turn, name: &str) -> Result<Agent, String> {
    let catalog = turn.catalog();
    match (catalog.agent_meant(name), catalog.failure_of(name)) {
        (Some(agent), _) if agent.mode == Mode::Primary => {
            Err(format!("`{name}` is a primary agent, not a subagent"))
        }
        (Some(agent), _) if !agent.model_invocable => {
            Err(format!("only the user can start `{name}`"))
        }
        (Some(agent), _) => Ok(agent.clone()),
        (None, Some(problem)) => {
            Err(format!("the agent `{name}` did not load: its file {}", problem.message))
        }
        (None, None) => {
            let names: Vec<&str> =
                turn.subagents(&catalog).iter().map(|agent| agent.name.as_str()).collect();
            let near = if names.len() > 20 { near_misses(names, name) } else { names };
            Err(format!(
                "there is no agent named `{}`; try one of: {}",
                text::one_line(name, 80),
                near.join(", ")
            ))
        }
    }
}

/// Sends a call back once, before the subagent is paid for. The next is the model's considered word.
fn check_inputs(turn: &Turn, agent: &Agent, prompt: &str) -> Result<(), String> {
    let missing = agent.contract.missing(prompt);
    let step = turn.step.load(Ordering::Relaxed);
    if missing.is_empty()
        || *lock(&turn.family.sent_back).entry(agent.name.clone()).or_insert(step) < step
    {
        return Ok(());
    }
    let lines: String =
        missing.iter().map(|input| format!("\n- {}: {}", input.name, input.description)).collect();
    Err(format!(
        "`{}` was not started, as the prompt does not name these inputs:{lines}\nCall again, giving each as `name: value`",
        agent.name
    ))
}
