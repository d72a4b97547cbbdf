//! An agent that hands work to another.

use gremio_agent::composer::Message;
use gremio_agent::{Command, Decision, EventKind, Status, ThreadId, TurnError};
use gremio_llm::{Reply, Usage};
use serde_json::json;

use crate::fixture::*;

pub fn with_helper(settings: &str, frontmatter: &str) -> Project {
    let project = Project::new(settings);
    let agent = format!("---\ndescription: Helps.\nmode: subagent\n{frontmatter}---\nYou help.\n");
    project.write(".opencode/agents/helper.md", &agent);
    project
}

fn task(prompt: &str) -> Reply {
    call("task", json!({"agent": "helper", "prompt": prompt}))
}

pub fn child(project: &Project) -> ThreadId {
    let started = project.events().into_iter().find_map(|event| match event.kind {
        EventKind::SubagentStarted { child, .. } => Some(child),
        _ => None,
    });
    started.unwrap()
}

#[tokio::test]
async fn a_subagent_sees_only_its_prompt_and_its_caller_only_the_answer() {
    let project = with_helper(ALLOW_NOTES, "");
    let costing = |output, reply| Reply { usage: Usage { output, ..Usage::default() }, ..reply };
    let replies =
        [task("Note milk."), note("milk"), costing(7, say("Noted it.")), costing(3, say("Done."))];
    let outcome = project.run("A private remark.", replies).await;

    let requests = project.model.requests();
    assert!(requests[1].system.starts_with("You help."));
    assert_eq!(user_texts(&requests[1]), ["Note milk."]);
    assert_eq!(
        result_texts(&requests[3]),
        [format!("Noted it.\n\n[agent id: {}]", child(&project))]
    );
    assert_eq!(outcome.usage.output, 10);
    let first = project.store.events(&child(&project)).remove(0);
    assert_eq!(json!(first)["parent"], json!(project.thread));
}

#[tokio::test]
async fn a_subagent_cannot_lift_its_callers_denial() {
    let mut project = with_helper("", "permission:\n  note: allow\n");
    let strict =
        "---\ndescription: Strict.\nmode: primary\npermission:\n  note: deny\n---\nLead.\n";
    project.write(".opencode/agents/strict.md", strict);
    project.agent = "strict";
    project.run("Go.", [task("Note milk."), note("milk"), say("I could not."), say("Oh.")]).await;

    assert!(project.notes().is_empty());
    assert!(result_texts(&project.model.requests()[2])[0].starts_with("Permission denied"));
}

#[tokio::test]
async fn an_interruption_ends_the_subagents_turn_too() {
    let project = with_helper("", "");
    project.model.will_reply([task("Wait."), call("hang", json!({}))]);
    let mut thread = project.open().await;
    thread.prompt("Go.");
    thread.until_started("hang").await;
    thread.handle.send(Command::Interrupt);

    assert_eq!(thread.outcome().await.status, Status::Interrupted);
    let last = project.store.events(&child(&project)).pop();
    assert_eq!(json!(last)["status"], "interrupted");
}

#[tokio::test]
async fn a_turn_starts_only_so_many_subagents() {
    let project = with_helper("subagents_per_turn = 1\n", "");
    project.run("Go.", [task("One."), say("Did one."), task("Two."), say("Done.")]).await;

    let results = result_texts(&project.model.last_request());
    assert!(results[0].starts_with("Did one."), "{results:?}");
    assert!(results[1].starts_with("one turn may start 1 subagents"), "{results:?}");
}

#[tokio::test]
async fn the_failure_of_an_agent_that_a_person_named_is_the_turns() {
    let project = with_helper(ALLOW_NOTES, "steps: 1\n");
    project.model.will_reply([note("1"), note("2")]);
    let message = Message::read(&project.catalog(), "@helper take notes").unwrap();
    let outcome = project.run_message(message).await;

    assert!(matches!(outcome.cause.as_deref(), Some(TurnError::AgentStepLimit { .. })));
    assert_eq!(outcome.error.unwrap().matches("the host's advice").count(), 1);
}

#[tokio::test]
async fn a_resumed_subagent_goes_on_from_all_that_it_has_seen() {
    for name in ["resume", "task_id"] {
        let project = with_helper("", "");
        project.run("Go.", [task("Count."), say("One."), say("Done.")]).await;
        let again = call("task", json!({name: child(&project), "prompt": "More."}));
        project.run("Again.", [again, say("Two."), say("Done.")]).await;

        let requests = project.model.requests();
        assert_eq!(requests[4].system, requests[1].system);
        let talk: Vec<String> = requests[4].messages.iter().map(|said| said.text()).collect();
        assert_eq!(talk, ["Count.", "One.", "More."]);
        let result = format!("Two.\n\n[agent id: {}]", child(&project));
        assert_eq!(result_texts(&requests[5])[1], result);
    }
}

#[tokio::test]
async fn only_the_threads_own_child_is_resumed_and_only_as_the_same_agent() {
    let mut project = with_helper("", "");
    project.run("Go.", [task("Count."), say("One."), say("Done.")]).await;
    let id = child(&project);
    let resume = |agent| call("task", json!({"agent": agent, "resume": id, "prompt": "More."}));
    project.run("Again.", [resume("general"), say("Oh.")]).await;
    assert!(result_texts(&project.model.last_request())[1].contains("belongs to `helper`"));

    project.thread = ThreadId::random();
    project.run("Again.", [resume("helper"), say("Oh.")]).await;
    assert!(result_texts(&project.model.last_request())[0].contains("has no agent with the id"));
}

#[tokio::test]
async fn resuming_a_subagent_does_not_bring_back_a_grant_that_was_taken_back() {
    let project = with_helper(ASK_FOR_NOTES, "");
    project.model.will_reply([task("Note."), note("milk"), say("Noted."), say("Done.")]);
    let mut thread = project.open().await;
    thread.prompt("Go.");
    let approval = thread.question().await;
    thread.decide(approval, Decision::Always);
    thread.outcome().await;
    thread.handle.send(Command::Revoke(thread.handle.grants().remove(0)));

    let again = call("task", json!({"resume": child(&project), "prompt": "More."}));
    project.model.will_reply([again, say("No need."), say("Done.")]);
    thread.prompt("Again.");
    assert_eq!(thread.outcome().await.status, Status::Done);
    assert!(thread.handle.grants().is_empty());
}

#[tokio::test]
async fn a_small_model_is_given_no_id_and_no_background() {
    let mut project = with_helper("all_tools = true\n", "background: true\n");
    project.parameters = Some(3_000_000_000);
    project.run("Hello.", [task("Count."), say("One."), say("Done.")]).await;

    let request = project.model.last_request();
    let spec = request.tools.iter().find(|tool| tool.name == "task").unwrap();
    assert_eq!(spec.parameters["properties"].as_object().unwrap().len(), 4);
    assert_eq!(result_texts(&request), ["One."]);
}
