//! Gives the agent a tool that is written in Rust, and asks your own model to use it.
//!
//! Run it with `cargo run --example rust_tool`, in a folder that has a `README.md`.

use gremio::Session;
use gremio::tool::{
    Action, Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, spec,
};

struct CountWords;

impl Tool for CountWords {
    fn name(&self) -> &str {
        "count_words"
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Count the words in a file.", &[("path", "string")])
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let name = arguments.text(&["path"])?;
        let path = context.places().cwd.join(&name);
        // The user's rules judge these actions before the work below starts.
        let actions = vec![Action::path("read", &path)];
        Ok(Plan::new(name, actions, async move {
            let text = tokio::fs::read_to_string(path).await?;
            Ok(ToolOutput::text(format!("{} words", text.split_whitespace().count())))
        }))
    }
}

#[tokio::main(flavor = "current_thread")]
pub async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut session = Session::builder().tool(CountWords).build().await?;
    let outcome = session.send("How many words does README.md have?").await?.outcome().await?;
    session.close().await;
    if let Some(error) = outcome.error {
        return Err(error.into());
    }
    println!("{}", outcome.answer);
    Ok(())
}
