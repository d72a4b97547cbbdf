//! Keeping a thread inside its window.

use gremio_agent::composer::Operation;
use gremio_agent::{Compaction, EventKind, Status, Trigger, TurnError};
use gremio_llm::{ProviderError, Reply};
use serde_json::json;

use crate::fixture::*;

fn fill(words: u64) -> Reply {
    call("fill", json!({"words": words}))
}

fn compactions(project: &Project) -> Vec<Compaction> {
    let compactions = project.events().into_iter().filter_map(|event| match event.kind {
        EventKind::Compacted(compaction) => Some(compaction),
        _ => None,
    });
    compactions.collect()
}

#[tokio::test]
async fn a_full_thread_drops_old_results_and_the_log_keeps_them() {
    let mut project = Project::new("");
    project.window = 8_000;
    let mut replies: Vec<Reply> = (1500..1504).map(fill).collect();
    replies.push(say("Done."));
    let outcome = project.run("Go.", replies).await;

    assert_eq!(outcome.status, Status::Done);
    let compaction = &compactions(&project)[0];
    assert_eq!(compaction.trigger, Trigger::Auto);
    assert!(compaction.summary.is_none());
    let results = result_texts(&project.model.last_request());
    assert_eq!(results[0], format!("[dropped; saved as {}.txt]", compaction.dropped[0]));
    assert_eq!(results[3], "word ".repeat(1503));
    let first = "word ".repeat(1500);
    assert_eq!(project.saved()[0], first);
    let stored = &project.events()[compaction.dropped[0] as usize - 1];
    assert_eq!(json!(stored)["content"][0]["text"], first);
}

#[tokio::test]
async fn a_person_can_have_the_talk_summarised() {
    let project = Project::new("");
    project.run("Tell me of bees.", [say(&"Bees hum. ".repeat(200))]).await;
    project.model.will_reply([say("They spoke of bees.")]);
    let outcome = project.run_operation(Operation::Compact { focus: "the insects".into() }).await;

    assert!(outcome.answer.starts_with("Compacted from about"), "{outcome:?}");
    let asking = user_texts(&project.model.last_request()).pop().unwrap();
    assert!(asking.contains("The user wants it to keep: the insects"));

    project.run("And wasps?", [say("They sting.")]).await;
    let request = format!("{:?}", project.model.last_request());
    assert!(request.contains("Tell me of bees."));
    assert!(request.contains("They spoke of bees."));
    assert!(!request.contains("Bees hum."));
}

#[tokio::test]
async fn a_request_that_the_provider_refuses_is_compacted_and_sent_again() {
    let project = Project::new("");
    project.model.will_reply([fill(3000), fill(3001), fill(10)]);
    project.model.will_fail(ProviderError::ContextOverflow("too long".into()));
    let outcome = project.run("Go.", [say("Done.")]).await;

    assert_eq!(outcome.answer, "Done.");
    let compaction = &compactions(&project)[0];
    assert_eq!(compaction.trigger, Trigger::Overflow);
    assert_eq!(compaction.refused_at, Some(compaction.before));
}

#[tokio::test]
async fn with_compaction_off_a_refusal_fails_the_turn_and_names_no_verb() {
    let project = Project::new("auto_compact = false\n");
    project.model.will_fail(ProviderError::ContextOverflow("too long".into()));
    let cause = project.run("Go.", []).await.cause.unwrap();

    assert!(matches!(*cause, TurnError::NeedsCompaction { .. }));
    assert_eq!(
        cause.to_string(),
        "the thread no longer fits the context window of test/scripted: too long"
    );
    assert!(compactions(&project).is_empty());
}

#[tokio::test]
async fn the_checklist_outlasts_every_summary_and_no_request_is_said_to_be_answered() {
    let project = Project::new("");
    let todo = call("todo", json!({"items": ["[x] sow", "[ ] reap"]}));
    project.run("Farm.", [todo, say("Half done.")]).await;
    for _ in 0..3 {
        project.model.will_reply([say("They farmed.")]);
        project.run_operation(Operation::Compact { focus: String::new() }).await;
        project.run("Go on.", [say("Soon.")]).await;

        let told = user_texts(&project.model.last_request()).join("\n");
        assert_eq!(told.matches("Your checklist: 1 of 2 done\n[x] sow\n[ ] reap").count(), 1);
        assert!(!told.contains("were answered"));
    }
}

#[tokio::test]
async fn a_long_checklist_keeps_what_is_left_to_do() {
    let mut project = Project::new("");
    project.window = 8_000;
    let mut items = vec![format!("[x] {}", "sow the seed ".repeat(10)); 40];
    items.push("[ ] reap".into());
    project.run("Farm.", [call("todo", json!({"items": items})), say("Nearly.")]).await;
    project.model.will_reply([say("They farmed.")]);
    project.run_operation(Operation::Compact { focus: String::new() }).await;

    let summary = compactions(&project).remove(0).summary.unwrap().text;
    assert!(summary.contains("40 of 41 done\n[ ] reap\n(left out for room"), "{summary}");
}
