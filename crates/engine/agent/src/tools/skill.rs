//! `skill` and `skill_search`: how the model reaches what the catalog only names.

use gremio_catalog::near_misses;
use gremio_catalog::permission::Action;
use gremio_llm::ToolSpec;

use crate::composer::Message;
use crate::listing::Entry;
use crate::subagent::SubagentRequest;
use crate::{Arguments, Effort, Plan, Tool, ToolOutput, Turn, spec};

const MAX_RESULTS: usize = 8;

fn has_skills(turn: &Turn) -> bool {
    turn.loadable(&turn.catalog()).next().is_some()
}

pub(super) struct Load;

impl Tool for Load {
    fn name(&self) -> &str {
        "skill"
    }

    fn spec(&self) -> ToolSpec {
        spec(
            "skill",
            "Load a skill's instructions.",
            &[("name", "string"), ("arguments?", "string")],
        )
    }

    fn is_useful(&self, turn: &Turn) -> bool {
        has_skills(turn)
    }

    fn plan<'a>(&'a self, arguments: &Arguments, turn: &'a Turn) -> Result<Plan<'a>, String> {
        let name = arguments.text(&["name", "skill", "id", "skill_name", "command"])?;
        let given = arguments.optional_text(&["arguments", "args"])?.unwrap_or_default();
        let name = name.trim().trim_start_matches(['/', '@', '$']);
        let catalog = turn.catalog();
        let given = name.find('#').map_or(given, |at| name[at..].into());
        let Some(skill) = turn.skill(&catalog, name).cloned() else {
            if let Some(problem) = catalog.failure_of(name) {
                return Err(format!(
                    "the skill `{name}` did not load: its file {}",
                    problem.message
                ));
            }
            let near = near_misses(turn.loadable(&catalog).map(|skill| skill.name.as_str()), name);
            let hint = if near.is_empty() {
                "try skill_search".into()
            } else {
                format!("did you mean {}", near.join(" or "))
            };
            return Err(format!(
                "there is no skill named `{}`; {hint}",
                gremio_sys::text::one_line(name, 80)
            ));
        };
        let is_its = |loaded: &String| loaded.split('#').next() == Some(&skill.name);
        if !skill.model_invocable && !turn.journal.history().skills.keys().any(is_its) {
            return Err(format!("only the user can invoke `{}`", skill.name));
        }
        let mut actions = turn.actions_to_load(&skill);
        let fork = catalog.fork_agent(&skill).filter(|_| skill.fork == Some(true)).cloned();
        actions.extend(fork.iter().map(|agent| Action::text("task", &agent.name)));
        let summary = format!("{} {given}", skill.name).trim_end().to_string();
        let run = async move {
            // Inside its own fork, the skill is already the task.
            if let Some(agent) =
                fork.as_ref().filter(|_| !turn.journal.history().skills.contains_key(&skill.name))
            {
                let text = format!("/{} {given}", skill.name);
                let message =
                    Message { invocation: Some((skill, given)), ..Message::plain(text.trim_end()) };
                return turn
                    .delegate_for_model(SubagentRequest {
                        agent,
                        message,
                        by: turn.actor(),
                        model: None,
                        worktree: false,
                    })
                    .await;
            }
            let loaded = turn.load(&skill, &given).await?;
            let events = loaded.event.map(|event| (turn.actor(), event)).into_iter().collect();
            Ok(ToolOutput { events, ..ToolOutput::text(loaded.text) })
        };
        Ok(Plan { stops_itself: true, ..Plan::new(summary, actions, run) })
    }
}

pub(super) struct Search;

impl Tool for Search {
    fn name(&self) -> &str {
        "skill_search"
    }

    fn spec(&self) -> ToolSpec {
        spec(
            "skill_search",
            "Find skills and the project's docs by keywords.",
            &[("query", "string")],
        )
    }

    fn key(&self) -> &str {
        "skill"
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn is_useful(&self, turn: &Turn) -> bool {
        // It also finds the agents that the catalog has no room for.
        has_skills(turn)
            || turn.listed().iter().any(|segment| segment.text.contains("skill_search finds"))
    }

    fn plan<'a>(&'a self, arguments: &Arguments, turn: &'a Turn) -> Result<Plan<'a>, String> {
        let query = arguments.text(&["query"])?;
        Ok(Plan::new(query.clone(), Vec::new(), async move {
            let catalog = turn.catalog();
            let found =
                turn.matches(&catalog, &query, Effort::Thorough).await.map(|(entry, _)| entry);
            // However its words rank, a skill is found by its name.
            let named = turn.skill(&catalog, query.trim()).filter(|skill| turn.may_load(skill));
            let others = found.filter(|entry| named.is_none_or(|skill| skill.name != entry.name()));
            let line = |entry: Entry| match entry {
                Entry::Skill(_) => entry.whole(),
                Entry::Agent(_) => entry.whole() + " (an agent, for the task tool)",
            };
            let lines: String = named
                .map(Entry::Skill)
                .into_iter()
                .chain(others)
                .take(MAX_RESULTS)
                .map(line)
                .collect();
            Ok(ToolOutput::text(if lines.is_empty() {
                "No skill matches."
            } else {
                lines.trim_start()
            }))
        }))
    }
}
