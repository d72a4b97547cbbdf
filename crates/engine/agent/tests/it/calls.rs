//! A call, and the result that the model reads.

use std::sync::Arc;

use gremio_agent::{
    Arguments, Plan, Status, Tool, ToolContext, ToolError, ToolOutput, TurnError, spec,
};
use gremio_llm::{ProviderError, ToolSpec};
use serde_json::json;

use crate::fixture::*;

#[tokio::test]
async fn a_call_runs_and_the_model_reads_its_result() {
    let project = Project::new(ALLOW_NOTES);
    let outcome = project.run("Remember milk.", [note("milk"), say("Done.")]).await;

    assert_eq!(outcome.status, Status::Done);
    assert_eq!(outcome.answer, "Done.");
    assert_eq!(project.notes(), ["milk"]);
    assert_eq!(result_texts(&project.model.last_request()), ["Noted: milk"]);
    assert_eq!(
        project.event_types().join(" "),
        "started turn_started configured input reply tool_started tool_finished reply turn_ended"
    );
}

#[tokio::test]
async fn results_keep_the_order_of_their_calls() {
    let project = Project::new(ALLOW_NOTES);
    let fill = |words: u64| call("fill", json!({"words": words}));
    project.run("Go.", [together([fill(2), fill(1), note("last")]), say("Done.")]).await;

    let results = result_texts(&project.model.last_request());
    assert_eq!(results, ["word word ", "word ", "Noted: last"]);
}

#[tokio::test]
async fn a_wrong_call_is_explained_to_the_model_and_never_started() {
    let project = Project::new(ALLOW_NOTES);
    let wrong = together([call("note", json!({"text": 7})), call("paint", json!({}))]);
    let outcome = project.run("Go.", [wrong, say("Sorry.")]).await;

    assert_eq!(outcome.status, Status::Done);
    let request = project.model.last_request();
    assert!(results(&request).iter().all(|result| result.is_error));
    assert_eq!(
        result_texts(&request),
        [
            "Invalid call to `note`: the argument `text` must be a string.",
            "Unknown tool `paint`. The tools are: note, hang, fill, todo, task.",
        ]
    );
    assert!(!project.event_types().contains(&"tool_started".into()));
}

#[tokio::test]
async fn a_providers_error_is_the_turns_cause() {
    let project = Project::new("");
    project.model.will_fail(ProviderError::Auth("the key is wrong".into()));
    let outcome = project.run("Go.", []).await;

    assert_eq!(outcome.status, Status::Failed);
    assert!(matches!(outcome.cause.as_deref(), Some(TurnError::Provider(ProviderError::Auth(_)))));
}

/// Tells people where it runs, and cancels its own token.
struct WhereAmI;

impl Tool for WhereAmI {
    fn name(&self) -> &str {
        "where"
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Say where this runs.", &[])
    }

    fn plan<'a>(&'a self, _: &Arguments, context: &'a ToolContext) -> Result<Plan<'a>, ToolError> {
        Ok(Plan::new(String::new(), Vec::new(), async move {
            context.notice("only for people").await;
            context.interruption().cancel();
            Ok(ToolOutput::text(format!("{} in {}", context.agent().name, context.thread())))
        }))
    }
}

#[tokio::test]
async fn a_tool_knows_its_turn_and_cannot_stop_it() {
    let mut project = Project::new("");
    project.more_tools.push(Arc::new(WhereAmI));
    let outcome = project.run("Go.", [call("where", json!({})), say("Here.")]).await;

    assert_eq!(outcome.status, Status::Done);
    let request = project.model.last_request();
    assert_eq!(result_texts(&request), [format!("build in {}", project.thread)]);
    assert!(project.event_types().contains(&"notice".into()));
    assert!(!format!("{request:?}").contains("only for people"));
}

#[tokio::test]
async fn a_skills_body_enters_the_thread_once() {
    let project = Project::new("");
    let skill = "---\ndescription: How to greet.\n---\nAlways say hola.\n";
    project.write(".agents/skills/greet/SKILL.md", skill);
    let load = || call("skill", json!({"name": "greet"}));
    project.run("Greet me.", [load(), load(), say("Hola.")]).await;

    let request = project.model.last_request();
    assert!(request.system.contains("- greet: How to greet."));
    let results = result_texts(&request);
    assert!(results[0].contains("Always say hola."));
    assert_eq!(results[1], "The skill `greet` is already loaded above; follow it.");
}
