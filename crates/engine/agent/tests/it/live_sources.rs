//! A host's live source, of which the loop knows only the name and a bookmark.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gremio_agent::composer::{Message, Operation};
use gremio_agent::{
    Arguments, Bookmark, HostError, LiveSources, Observation, Plan, Tool, ToolContext, ToolError,
    ToolOutput, spec,
};
use gremio_llm::ToolSpec;
use gremio_sys::lock;
use serde_json::json;

use crate::fixture::*;

/// A source that has one more tick each time that it is observed. Its tool skips to tick 100.
#[derive(Default)]
struct Clock {
    released: Mutex<Vec<String>>,
}

#[async_trait]
impl LiveSources for Clock {
    async fn observe(&self, _: &str, since: Option<&Bookmark>) -> Result<Observation, HostError> {
        let tick = since.and_then(Bookmark::position::<u64>).unwrap_or(0) + 1;
        Ok(Observation { summary: format!("tick {tick}"), bookmark: Bookmark::new(&tick) })
    }

    fn release(&self, name: &str) {
        lock(&self.released).push(name.into());
    }
}

impl Tool for Clock {
    fn name(&self) -> &str {
        "skip"
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Skip ahead.", &[])
    }

    fn is_useful(&self, context: &ToolContext) -> bool {
        !context.attached_sources().is_empty()
    }

    fn depends_on_attachments(&self) -> bool {
        true
    }

    fn plan<'a>(&'a self, _: &Arguments, _: &'a ToolContext) -> Result<Plan<'a>, ToolError> {
        let output = ToolOutput::text("Skipped.").advancing("clock", Bookmark::new(&100));
        Ok(Plan::new(String::new(), Vec::new(), async { Ok(output) }))
    }
}

#[tokio::test]
async fn a_source_is_observed_from_its_bookmark_until_it_is_detached() {
    let clock = Arc::new(Clock::default());
    let mut project = Project::new("");
    project.sources = Some(clock.clone());
    project.more_tools.push(clock.clone());

    project.model.will_reply([call("skip", json!({})), say("Seen.")]);
    project.run_message(Message { devices: vec!["clock".into()], ..Message::plain("Look.") }).await;
    project.run("Again.", [say("Seen.")]).await;
    let request = project.model.last_request();
    assert_eq!(user_texts(&request), ["Look.\ntick 1", "Again.\ntick 101"]);
    assert_eq!(tool_names(&request), ["note", "hang", "fill", "todo", "task", "skip"]);

    project.run_operation(Operation::Detach { name: "clock".into() }).await;
    assert_eq!(*lock(&clock.released), ["clock"]);
    project.run("And now?", [say("Nothing.")]).await;
    let request = project.model.last_request();
    assert_eq!(user_texts(&request), ["Look.", "Again.", "And now?"]);
    assert!(!tool_names(&request).contains(&"skip"));
}
