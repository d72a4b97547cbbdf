//! The tools that a turn has, and which of them its model is offered.

use std::sync::Arc;

use gremio_catalog::permission::wildcard;
use gremio_catalog::{Scope, builtin_tools};
use gremio_llm::ToolSpec;

use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::{Host, Tool, ToolContext, small};

/// Decides whether the model is told of a tool.
#[derive(Clone)]
pub(crate) struct ToolFilter {
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    pub context: Arc<ToolContext>,
}

impl ToolFilter {
    pub fn offers(&self, tool: &dyn Tool) -> bool {
        why_withheld(&self.scope, tool).is_none()
            && !self.scope.policy().hides(tool.key())
            && tool.is_useful(&self.context)
            && !small::would_distract(&self.scope, &self.journal, tool)
    }
}

/// Why the agent may not call a tool at all, whatever the call would do.
pub(crate) fn why_withheld(scope: &TurnScope, tool: &dyn Tool) -> Option<String> {
    let agent = &scope.agent;
    if let Some(listed) = &agent.tools
        && !listed.iter().any(|pattern| names_tool(pattern, tool))
    {
        let file = scope.places.show(&agent.origin.path);
        return Some(format!(
            "it is not among the `tools` of the agent `{}` in {file}",
            agent.name
        ));
    }
    if tool.name() != tool.key()
        && let Some(rule) = scope.policy().removes(tool.name())
    {
        return Some(format!("it is taken away by {rule}"));
    }
    if small::is_too_small_for(scope, tool) {
        return Some("this model is too small to be trusted with it (see `all_tools`)".into());
    }
    None
}

/// Whether an entry of an agent's `tools` means this tool. `write` has the key `edit`, but an
/// agent that lists only `edit` does not get it.
fn names_tool(pattern: &str, tool: &dyn Tool) -> bool {
    pattern == tool.name()
        || (tool.key() != "edit" && tool.key().split('|').any(|key| wildcard(pattern, key, false)))
}

/// The tools that can be called at this step, in the order in which the model is told of them.
pub(crate) struct ToolSet {
    host: Arc<dyn Host>,
    filter: ToolFilter,
    builtin: Vec<Arc<dyn Tool>>,
    current: Vec<Arc<dyn Tool>>,
}

impl ToolSet {
    pub fn new(host: Arc<dyn Host>, filter: ToolFilter, mut builtin: Vec<Arc<dyn Tool>>) -> Self {
        // The tools that stay keep their places when the others come and go.
        builtin.sort_by_key(|tool| tool.depends_on_attachments());
        Self { host, filter, current: builtin.clone(), builtin }
    }

    /// Asks the host for its custom tools and apps' tools. Returns whether the set changed.
    pub async fn refresh(&mut self) -> bool {
        let asking = self.host.more_tools(&self.filter.context);
        let more = self.filter.scope.unless_interrupted(asking).await.unwrap_or_default();
        let mut tools = self.builtin.clone();
        tools.retain(|builtin| more.iter().all(|other| other.name() != builtin.name()));
        tools.extend(more);
        let is_same = tools.len() == self.current.len()
            && tools.iter().zip(&self.current).all(|(new, old)| Arc::ptr_eq(new, old));
        self.current = tools;
        !is_same
    }

    /// Whether a tool has come or gone since the model was last told of its tools.
    pub fn has_one_come_or_gone(&self) -> bool {
        let may_change = |tool: &&Arc<dyn Tool>| {
            tool.depends_on_attachments()
                || small::waits_for_an_address(&self.filter.scope, &***tool)
        };
        self.builtin.iter().filter(may_change).any(|tool| {
            let was_offered = self.filter.journal.history().has_tool(tool.name());
            self.offers(tool.name()) != was_offered
        })
    }

    /// Finds a tool by its name, or by another harness's name for it.
    pub fn get(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        let named = |name: &str| self.current.iter().find(|tool| tool.name() == name);
        named(name).or_else(|| match builtin_tools(name) {
            [only] => named(only),
            _ => self.current.iter().find(|tool| tool.key().split('|').any(|key| key == name)),
        })
    }

    /// Whether the model is told of the tool with this name.
    pub fn offers(&self, name: &str) -> bool {
        self.get(name).is_some_and(|tool| self.filter.offers(&**tool))
    }

    pub fn offered(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.current.iter().filter(|tool| self.filter.offers(&***tool))
    }

    pub fn offered_specs(&self) -> Vec<ToolSpec> {
        let scope = &self.filter.scope;
        let is_simple = scope.model.is_small() && !scope.catalog().settings.all_tools;
        self.offered()
            .map(|tool| if is_simple { tool.simple_spec() } else { tool.spec() })
            .collect()
    }

    /// A warning for each tool that the agent's file lists, and that cannot work here.
    pub fn listed_in_vain(&self) -> Vec<String> {
        let agent = &self.filter.scope.agent;
        if agent.origin.scope == Scope::Builtin {
            return Vec::new();
        }
        let warning = |name: &String| {
            let mut meant = self.current.iter().filter(|tool| names_tool(name, &***tool));
            // A custom tool may stand in for a built-in one, and comes after it.
            let obstacle = meant.next_back()?.obstacle(&self.filter.context)?;
            Some(format!("`{}` runs without `{name}`: {obstacle}", agent.name))
        };
        agent.tools.iter().flatten().filter_map(warning).collect()
    }

    pub fn is_builtin(&self, tool: &Arc<dyn Tool>) -> bool {
        self.builtin.iter().any(|builtin| Arc::ptr_eq(builtin, tool))
    }

    /// Drops every built-in tool but these, until the next refresh.
    pub fn drop_builtins_except(&mut self, kept: &[&str]) {
        let mut tools = std::mem::take(&mut self.current);
        tools.retain(|tool| !self.is_builtin(tool) || kept.contains(&tool.name()));
        self.current = tools;
    }

    /// Leaves only the built-in tool of this name, until the next refresh.
    pub fn restrict_to_builtin(&mut self, name: &str) {
        self.current = self.builtin.iter().filter(|tool| tool.name() == name).cloned().collect();
    }
}
