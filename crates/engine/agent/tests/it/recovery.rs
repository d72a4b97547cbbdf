//! Going on after an interruption, a crash or a store that fails.

use std::sync::Arc;

use async_trait::async_trait;
use gremio_agent::{
    Command, Event, EventKind, Log, MemoryStore, Status, Store, StoreError, ThreadId, TurnError,
};
use serde_json::json;

use crate::fixture::*;

#[tokio::test]
async fn an_interruption_answers_every_call_and_drops_the_messages_that_wait() {
    let project = Project::new(ALLOW_NOTES);
    project.model.will_reply([together([call("hang", json!({})), note("milk")]), say("Back.")]);
    let mut thread = project.open().await;
    thread.prompt("Go.");
    thread.prompt("This one waits.");
    thread.until_started("hang").await;
    thread.handle.send(Command::Interrupt);
    assert_eq!(thread.outcome().await.status, Status::Interrupted);

    thread.prompt("Go on.");
    assert_eq!(thread.outcome().await.answer, "Back.");
    let request = project.model.last_request();
    assert_eq!(user_texts(&request), ["Go.", "Go on."]);
    assert_eq!(
        result_texts(&request),
        ["Interrupted by the user; it may have partly run.", "Interrupted: this was not run."]
    );
    assert!(project.notes().is_empty());
}

#[tokio::test]
async fn a_call_that_a_crash_left_open_is_reported_and_never_run_again() {
    let mut project = Project::new(ALLOW_NOTES);
    project.run("Go.", [together([note("milk"), note("eggs")]), say("Done.")]).await;
    // The process dies between the first call's start and its finish.
    let mut events = project.events();
    let is_start = |event: &Event| matches!(event.kind, EventKind::ToolStarted { .. });
    events.truncate(events.iter().position(is_start).unwrap() + 1);
    project.store = MemoryStore::with_events(events);
    let notes_before = project.notes();

    let outcome = project.run("Go on.", [say("I will check.")]).await;

    assert_eq!(outcome.status, Status::Done);
    assert_eq!(project.notes(), notes_before);
    let results = result_texts(&project.model.last_request());
    assert!(results[0].starts_with("Interrupted: gremio stopped while this ran."), "{results:?}");
    assert_eq!(results[1], "Interrupted: this was not run.");
}

#[tokio::test]
async fn a_reopened_thread_extends_the_request_that_it_last_sent() {
    let project = Project::new(ALLOW_NOTES);
    project.run("One.", [note("milk"), say("Done.")]).await;
    let before = project.model.last_request();
    project.run("Two.", [say("Done again.")]).await;
    let after = project.model.last_request();

    assert_eq!(after.system, before.system);
    assert_eq!(after.tools, before.tools);
    assert!(after.messages.starts_with(&before.messages));
}

#[tokio::test]
async fn a_thread_is_busy_until_it_is_closed() {
    let project = Project::new("");
    let thread = project.open().await;
    assert!(matches!(project.store.open(&project.thread).await, Err(StoreError::Busy(_))));

    thread.close().await;
    assert!(project.store.open(&project.thread).await.is_ok());
}

/// A store that cannot record the start of a call.
struct RefusesStarts;

#[async_trait]
impl Store for RefusesStarts {
    async fn open(&self, _: &ThreadId) -> Result<(Box<dyn Log>, Vec<Event>), StoreError> {
        Ok((Box::new(Self), Vec::new()))
    }
}

#[async_trait]
impl Log for RefusesStarts {
    async fn append(&self, events: &[Event], _: bool) -> Result<(), StoreError> {
        if events.iter().any(|event| matches!(event.kind, EventKind::ToolStarted { .. })) {
            return Err(StoreError::failed("the disk is full"));
        }
        Ok(())
    }
}

#[tokio::test]
async fn a_call_whose_start_cannot_be_stored_does_not_run() {
    let project = Project::new(ALLOW_NOTES);
    project.model.will_reply([note("milk")]);
    let mut thread = project.open_in(Arc::new(RefusesStarts)).await;
    thread.prompt("Go.");

    let outcome = thread.outcome().await;
    assert!(matches!(outcome.cause.as_deref(), Some(TurnError::Store(StoreError::Failed(_)))));
    assert!(project.notes().is_empty());
}
