//! Puts a tool under the rules that are about its name, as a custom tool is.

use std::sync::Arc;

use gremio_catalog::permission::{Action, Subject};
use gremio_llm::ToolSpec;

use super::{Arguments, Plan, Tool, ToolContext, ToolError};

/// A tool whose every call is also judged by the tool's own key. Without that, a rule such as
/// `deploy = "ask"` would apply only if the tool's author had thought of it.
pub struct JudgedByName {
    pub tool: Arc<dyn Tool>,
}

impl Tool for JudgedByName {
    fn name(&self) -> &str {
        self.tool.name()
    }

    fn spec(&self) -> ToolSpec {
        self.tool.spec()
    }

    fn simple_spec(&self) -> ToolSpec {
        self.tool.simple_spec()
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let mut plan = self.tool.plan(arguments, context)?;
        plan.actions.insert(0, Action::new(self.key(), Subject::Tool));
        Ok(plan)
    }

    fn key(&self) -> &str {
        self.tool.key()
    }

    fn is_parallel(&self) -> bool {
        self.tool.is_parallel()
    }

    fn obstacle(&self, context: &ToolContext) -> Option<String> {
        self.tool.obstacle(context)
    }

    fn is_useful(&self, context: &ToolContext) -> bool {
        self.tool.is_useful(context)
    }

    fn depends_on_attachments(&self) -> bool {
        self.tool.depends_on_attachments()
    }
}
