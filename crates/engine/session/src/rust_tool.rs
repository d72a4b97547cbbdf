//! Puts an embedder's tool under the rules that are about its name, as a custom tool is.

use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError};
use gremio_catalog::permission::{Action, Subject};
use gremio_llm::ToolSpec;

/// A tool whose every call is also judged by the tool's own key. Without that, a rule such as
/// `deploy = "ask"` would apply only if the tool's author had thought of it.
pub(crate) struct RustTool<T> {
    pub tool: T,
}

impl<T: Tool> Tool for RustTool<T> {
    fn name(&self) -> &str {
        self.tool.name()
    }

    fn spec(&self) -> ToolSpec {
        self.tool.spec()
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

    fn is_useful(&self, context: &ToolContext) -> bool {
        self.tool.is_useful(context)
    }

    fn comes_and_goes(&self) -> bool {
        self.tool.comes_and_goes()
    }
}
