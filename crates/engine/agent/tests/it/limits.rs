//! What stops a model that does not come to an answer.

use gremio_agent::{Event, EventKind, Status, TurnError};
use gremio_llm::{Reply, Stop};
use serde_json::json;

use crate::fixture::*;

fn with_steps(steps: u64) -> Project {
    let mut project = Project::new(ALLOW_NOTES);
    let agent =
        format!("---\ndescription: Is brief.\nmode: primary\nsteps: {steps}\n---\nHurry.\n");
    project.write(".opencode/agents/brief.md", &agent);
    project.agent = "brief";
    project
}

#[tokio::test]
async fn the_step_limit_is_typed_and_the_host_words_it() {
    let project = Project::new(&format!("max_steps = 2\n{ALLOW_NOTES}"));
    let outcome = project.run("Go.", [note("1"), note("2"), note("3")]).await;

    assert_eq!(project.notes(), ["1", "2"]);
    assert!(matches!(outcome.cause.as_deref(), Some(TurnError::StepLimit { limit: 2 })));
    assert!(outcome.is_out_of_steps());
    let error = "stopped at the step limit of 2 (the host's advice)";
    assert_eq!(outcome.error.as_deref(), Some(error));

    // The stored event has the text and not the cause.
    let stored = json!(project.events().pop());
    assert_eq!(stored["error"], error);
    assert!(stored.get("cause").is_none());
    let read_back: Event = serde_json::from_value(stored).unwrap();
    assert_eq!(read_back.kind, EventKind::TurnEnded(outcome));
}

#[tokio::test]
async fn after_its_own_steps_an_agent_can_only_answer() {
    let project = with_steps(1);
    let outcome = project.run("Go.", [note("1"), say("Done.")]).await;

    assert_eq!(outcome.status, Status::Done);
    let requests = project.model.requests();
    assert!(!requests[0].text_only);
    assert!(requests[1].text_only);
    assert!(user_texts(&requests[1])[1].contains("You have used all your steps."));
}

#[tokio::test]
async fn a_call_after_the_agents_steps_is_not_run() {
    let project = with_steps(1);
    let outcome = project.run("Go.", [note("1"), note("2")]).await;

    assert!(matches!(outcome.cause.as_deref(), Some(TurnError::AgentStepLimit { steps: 1, .. })));
    assert_eq!(project.notes(), ["1"]);
}

#[tokio::test]
async fn a_model_that_repeats_itself_is_warned_and_then_stopped() {
    let project = Project::new(ALLOW_NOTES);
    let outcome = project.run("Go.", (0..9).map(|_| note("again"))).await;

    assert!(matches!(outcome.cause.as_deref(), Some(TurnError::Repeating { .. })));
    assert!(!outcome.is_out_of_steps());
    assert_eq!(project.notes().len(), 5);
    assert!(user_texts(&project.model.last_request())[1].contains("You keep repeating a call"));
}

#[tokio::test]
async fn empty_replies_are_asked_again_and_then_fail() {
    let project = Project::new("");
    let outcome = project.run("Go.", [say(""), say(" "), say("")]).await;

    assert!(matches!(outcome.cause.as_deref(), Some(TurnError::NoAnswer { attempts: 3, .. })));
}

#[tokio::test]
async fn an_answer_that_was_cut_short_is_joined_with_its_rest() {
    let project = Project::new("");
    let cut = Reply { stop: Stop::Length, ..say("One, tw") };
    let outcome = project.run("Count.", [cut, say("o, three.")]).await;

    assert_eq!(outcome.answer, "One, two, three.");
}
