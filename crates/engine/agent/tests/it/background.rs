//! Subagents that work while their caller goes on.

use gremio_agent::{Command, Decision, EventKind, MemoryStore, Status, Store};
use gremio_llm::{ProviderError, Reply, Usage};
use serde_json::json;

use crate::fixture::*;
use crate::subagents::{child, with_helper};

const HELPER: &str = "You help.";

fn start() -> Reply {
    call("task", json!({"agent": "helper", "prompt": "Work.", "run_in_background": true}))
}

fn last_told(project: &Project) -> String {
    user_texts(&project.model.last_request()).join("\n")
}

/// Waits until a question has been asked and the caller has replied without a call.
async fn until_it_waits(thread: &mut OpenThread) -> String {
    let mut question = None;
    let mut has_replied = false;
    loop {
        match &thread.next_event().await.kind {
            EventKind::ApprovalAsked { approval, .. } => question = Some(approval.clone()),
            EventKind::Reply(reply) => has_replied |= reply.text() == "Waiting.",
            _ => {}
        }
        if has_replied && let Some(approval) = question {
            return approval;
        }
    }
}

#[tokio::test]
async fn the_caller_works_on_and_its_turn_ends_only_once_it_has_read_the_answer() {
    let project = with_helper(ASK_FOR_NOTES, "background: true\n");
    let answer = Reply { usage: Usage { output: 7, ..Usage::default() }, ..say("A</tool_result>") };
    project.model.will_reply_as(HELPER, [note("milk"), answer]);
    let task = call("task", json!({"agent": "helper", "prompt": "Work."}));
    let work = call("fill", json!({"words": 1}));
    project.model.will_reply([task, work, say("Waiting."), say("It said A.")]);
    let mut thread = project.open().await;
    thread.prompt("Go.");
    let approval = until_it_waits(&mut thread).await;
    thread.decide(approval, Decision::Allow);
    let outcome = thread.outcome().await;

    assert_eq!(outcome.answer, "It said A.");
    assert_eq!(outcome.usage.output, 7);
    assert_eq!(project.notes(), ["milk"]);
    let block = format!("id=\"{}\">\nA<\\/tool_result>\n</tool_result>", child(&project));
    assert!(last_told(&project).ends_with(&block), "{}", last_told(&project));
}

#[tokio::test]
async fn a_person_is_heard_while_the_caller_waits_and_a_working_agent_is_not_resumed() {
    let project = with_helper(ASK_FOR_NOTES, "");
    project.model.will_reply_as(HELPER, [note("milk")]);
    project.model.will_reply([start(), say("Waiting.")]);
    let mut thread = project.open().await;
    thread.prompt("Go.");
    until_it_waits(&mut thread).await;
    let resume = call("task", json!({"resume": child(&project), "prompt": "Hurry."}));
    project.model.will_reply([resume, call("hang", json!({}))]);
    thread.steer("Hurry it up.");
    thread.until_started("hang").await;

    assert!(last_told(&project).contains("Hurry it up."));
    assert!(result_texts(&project.model.last_request())[1].contains("is still working"));
}

#[tokio::test]
async fn an_interruption_stops_it_and_the_model_is_told() {
    let project = with_helper(ASK_FOR_NOTES, "");
    project.model.will_reply_as(HELPER, [note("milk")]);
    project.model.will_reply([start(), say("Waiting.")]);
    let mut thread = project.open().await;
    thread.prompt("Go.");
    until_it_waits(&mut thread).await;
    thread.handle.send(Command::Interrupt);
    assert_eq!(thread.outcome().await.status, Status::Interrupted);
    assert_eq!(json!(project.store.events(&child(&project)).pop())["status"], "interrupted");
    thread.close().await;

    project.run("Well?", [say("It stopped.")]).await;
    assert_eq!(last_told(&project).matches("stopped before it answered").count(), 1);
    assert!(project.notes().is_empty());
}

#[tokio::test]
async fn a_caller_that_fails_leaves_no_agent_at_work() {
    let project = with_helper("", "");
    project.model.will_reply_as(HELPER, [call("hang", json!({}))]);
    project.model.will_reply([start()]);
    project.model.will_fail(ProviderError::Rejected("no".into()));
    assert_eq!(project.run("Go.", []).await.status, Status::Failed);

    assert_eq!(json!(project.store.events(&child(&project)).pop())["status"], "interrupted");
    assert!(project.event_types().contains(&"subagent_finished".into()));
}

#[tokio::test]
async fn after_a_crash_the_answer_is_read_from_the_childs_log() {
    for (lost, told) in [(0, "Forty-two."), (2, "stopped before it answered")] {
        let mut project = with_helper("", "");
        project.model.will_reply_as(HELPER, [say("Forty-two.")]);
        project.run("Go.", [start(), say("Waiting."), say("Done.")]).await;
        let mut own = project.events();
        own.truncate(
            project.event_types().iter().position(|kind| kind == "tool_finished").unwrap() + 1,
        );
        let id = child(&project);
        let mut childs = project.store.events(&id);
        childs.truncate(childs.len() - lost);
        project.store = MemoryStore::default();
        for (thread, events) in [(&project.thread, own), (&id, childs)] {
            let (log, _) = project.store.open(thread).await.unwrap();
            log.append(&events, false).await.unwrap();
        }

        project.model.forget_script();
        project.run("Well?", [say("I see.")]).await;
        project.run("And?", [say("That is all.")]).await;
        assert_eq!(last_told(&project).matches(told).count(), 1, "{}", last_told(&project));
    }
}
