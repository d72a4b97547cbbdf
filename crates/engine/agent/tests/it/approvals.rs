//! What the rules and a person let through.

use gremio_agent::{Command, Decision, Status};

use crate::fixture::*;

#[tokio::test]
async fn a_denied_call_is_not_run_and_nobody_is_asked() {
    let project = Project::new("[permission]\nnote = { \"*\" = \"allow\", secret = \"deny\" }\n");
    project.run("Go.", [together([note("secret"), note("milk")]), say("Done.")]).await;

    assert_eq!(project.notes(), ["milk"]);
    let results = result_texts(&project.model.last_request());
    assert!(
        results[0].starts_with("Permission denied: note `secret` is refused by"),
        "{results:?}"
    );
    assert!(!project.event_types().contains(&"approval_asked".into()));
}

#[tokio::test]
async fn a_call_waits_for_its_approval() {
    let project = Project::new(ASK_FOR_NOTES);
    project.model.will_reply([note("milk"), say("Done.")]);
    let mut thread = project.open().await;
    thread.prompt("Go.");

    let approval = thread.question().await;
    assert!(project.notes().is_empty());
    thread.decide(approval, Decision::Allow);

    assert_eq!(thread.outcome().await.status, Status::Done);
    assert_eq!(project.notes(), ["milk"]);
}

#[tokio::test]
async fn the_model_reads_why_a_person_refused() {
    let project = Project::new(ASK_FOR_NOTES);
    project.model.will_reply([note("milk"), say("Very well.")]);
    let mut thread = project.open().await;
    thread.prompt("Go.");
    let approval = thread.question().await;
    thread.decide(approval, Decision::Refuse { reason: "we have some".into() });

    assert_eq!(thread.outcome().await.status, Status::Done);
    assert!(project.notes().is_empty());
    assert!(result_texts(&project.model.last_request())[0].contains(", and we have some."));
}

#[tokio::test]
async fn always_holds_when_the_thread_is_opened_again() {
    let project = Project::new(ASK_FOR_NOTES);
    project.model.will_reply([note("milk"), say("Done.")]);
    let mut thread = project.open().await;
    thread.prompt("Go.");
    let approval = thread.question().await;
    thread.decide(approval, Decision::Always);
    thread.outcome().await;
    thread.close().await;

    project.run("Again.", [note("milk"), say("Done.")]).await;

    assert_eq!(project.notes(), ["milk", "milk"]);
    assert_eq!(project.event_types().iter().filter(|kind| *kind == "approval_asked").count(), 1);
}

#[tokio::test]
async fn an_interruption_ends_the_wait_and_a_late_answer_runs_nothing() {
    let project = Project::new(ASK_FOR_NOTES);
    project.model.will_reply([note("milk")]);
    let mut thread = project.open().await;
    thread.prompt("Go.");
    let approval = thread.question().await;
    thread.handle.send(Command::Interrupt);
    assert_eq!(thread.outcome().await.status, Status::Interrupted);

    thread.decide(approval, Decision::Allow);
    thread.close().await;
    assert!(project.notes().is_empty());
}
