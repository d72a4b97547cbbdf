//! `skill` and `skill_search`: how the model reaches what the catalog only names.

use std::sync::Arc;

use gremio_catalog::permission::Action;
use gremio_catalog::{Agent, Catalog, Skill, near_misses};
use gremio_llm::ToolSpec;
use gremio_sys::text;

use crate::composer::Message;
use crate::skills::listing::CatalogItem;
use crate::skills::{Discovery, SkillAccess, SkillLoader};
use crate::subagents::{SubagentRequest, Subagents};
use crate::{Arguments, Effort, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};

const MAX_RESULTS: usize = 8;

pub(crate) struct LoadSkill {
    pub access: SkillAccess,
    pub loader: Arc<SkillLoader>,
    /// A skill with `context: fork` runs in a subagent.
    pub subagents: Arc<Subagents>,
}

impl Tool for LoadSkill {
    fn name(&self) -> &str {
        "skill"
    }

    fn spec(&self) -> ToolSpec {
        let parameters = [("name", "string"), ("arguments?", "string")];
        spec(self.name(), "Load a skill's instructions.", &parameters)
    }

    fn is_useful(&self, _: &ToolContext) -> bool {
        self.access.has_loadable()
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let name = arguments.text(&["name", "skill", "id", "skill_name", "command"])?;
        let name = name.trim().trim_start_matches(['/', '@', '$']);
        let mut given = arguments.optional_text(&["arguments", "args"])?.unwrap_or_default();
        if let Some(section_start) = name.find('#') {
            given = name[section_start..].into();
        }
        let catalog = context.catalog();
        let skill = self.find(&catalog, name)?.clone();
        let mut actions = self.access.actions_to_load(&skill);
        let mut fork = None;
        if skill.fork == Some(true)
            && let Some(agent) = catalog.fork_agent(&skill)
        {
            actions.push(Action::text("task", &agent.name));
            fork = Some(agent.clone());
        }
        let summary = format!("{} {given}", skill.name).trim_end().to_string();
        let plan = Plan::new(summary, actions, self.run(skill, given, fork));
        Ok(Plan { stops_itself: true, ..plan })
    }
}

impl LoadSkill {
    fn find<'a>(&'a self, catalog: &'a Catalog, name: &str) -> Result<&'a Skill, ToolError> {
        if let Some(skill) = self.access.find(catalog, name) {
            if !skill.model_invocable && !self.loader.has_loaded_part_of(skill) {
                return Err(format!("only the user can invoke `{}`", skill.name).into());
            }
            return Ok(skill);
        }
        if let Some(problem) = catalog.failure_of(name) {
            let problem = &problem.message;
            return Err(format!("the skill `{name}` did not load: its file {problem}").into());
        }
        let names = self.access.loadable(catalog).map(|skill| skill.name.as_str());
        let near = near_misses(names, name);
        let hint = if near.is_empty() {
            "try skill_search".into()
        } else {
            format!("did you mean {}", near.join(" or "))
        };
        Err(format!("there is no skill named `{}`; {hint}", text::one_line(name, 80)).into())
    }

    async fn run(
        &self,
        skill: Skill,
        arguments: String,
        fork: Option<Agent>,
    ) -> Result<ToolOutput, ToolError> {
        // Inside its own fork, the skill is loaded and is already the task.
        if let Some(agent) = &fork
            && !self.loader.has_loaded(&skill)
        {
            let mut message = Message::plain(format!("/{} {arguments}", skill.name).trim_end());
            message.invocation = Some((skill, arguments));
            let request = SubagentRequest::new(agent, message);
            return self.subagents.answer_for_model(request, false).await;
        }
        let loaded = self.loader.load(&skill, &arguments).await?;
        Ok(ToolOutput { events: Vec::from_iter(loaded.event), ..ToolOutput::text(loaded.text) })
    }
}

pub(crate) struct SearchSkills {
    pub access: SkillAccess,
    pub discovery: Arc<Discovery>,
}

impl Tool for SearchSkills {
    fn name(&self) -> &str {
        "skill_search"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Find skills and the project's docs by keywords.";
        spec(self.name(), description, &[("query", "string")])
    }

    fn key(&self) -> &str {
        "skill"
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn is_useful(&self, _: &ToolContext) -> bool {
        // It also finds the agents that the listing has no room for.
        self.access.has_loadable() || self.discovery.listing().refers_to_search
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let query = arguments.text(&["query"])?;
        Ok(Plan::new(query.clone(), Vec::new(), async move {
            Ok(ToolOutput::text(self.search(&context.catalog(), &query).await))
        }))
    }
}

impl SearchSkills {
    async fn search(&self, catalog: &Arc<Catalog>, query: &str) -> String {
        // A skill and an agent may both have the query as their name, and are then passed over.
        let found = self.discovery.search(catalog, query, Effort::Thorough, MAX_RESULTS + 2).await;
        let mut items: Vec<CatalogItem> = found.into_iter().map(|(item, _)| item).collect();
        // However its words rank, a skill is found by its name.
        if let Some(named) = self.access.find(catalog, query.trim())
            && self.access.may_load(named)
        {
            items.retain(|item| item.name() != named.name);
            items.insert(0, CatalogItem::Skill(named));
        }
        if items.is_empty() {
            return "No skill matches.".into();
        }
        let lines: String =
            items.into_iter().take(MAX_RESULTS).map(CatalogItem::line_among_skills).collect();
        lines.trim_start().into()
    }
}
