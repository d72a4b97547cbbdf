//! The tools that a small model is told of.

use std::sync::Arc;
use std::time::Duration;

use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, spec};
use gremio_llm::ToolSpec;

use crate::fixture::*;

/// Stands for the built-in tool of its name, and fetches nothing.
struct Webfetch;

impl Tool for Webfetch {
    fn name(&self) -> &str {
        "webfetch"
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Fetch a page.", &[("url", "string")])
    }

    fn plan<'a>(&'a self, _: &Arguments, _: &'a ToolContext) -> Result<Plan<'a>, ToolError> {
        Err("there is no network here".into())
    }
}

fn small_project() -> Project {
    let mut project = Project::new("");
    project.parameters = Some(1_700_000_000);
    project.more_tools.push(Arc::new(Webfetch));
    project
}

#[tokio::test]
async fn it_is_spared_the_tools_that_need_a_plan_or_an_address() {
    let project = small_project();
    project.run("Hello.", [say("Hello.")]).await;

    assert_eq!(tool_names(&project.model.last_request()), ["note", "hang", "fill"]);
}

#[tokio::test]
async fn it_gets_webfetch_with_the_message_that_holds_an_address() {
    let project = small_project();
    // Files that were written just now count as changed, and that alone would renew the tools.
    tokio::time::sleep(Duration::from_millis(100)).await;
    project.run("What is at https://example.com?", [say("A page.")]).await;

    assert_eq!(tool_names(&project.model.last_request()), ["note", "hang", "fill", "webfetch"]);
}
