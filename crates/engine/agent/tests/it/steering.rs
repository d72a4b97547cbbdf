//! Messages that arrive while a turn runs. A question to a person holds the turn still meanwhile.

use gremio_agent::composer::{Message, Operation};
use gremio_agent::{Command, Decision};

use crate::fixture::*;

fn turns(project: &Project) -> usize {
    project.event_types().iter().filter(|kind| *kind == "turn_started").count()
}

#[tokio::test]
async fn a_steering_message_joins_the_turn_after_the_running_call() {
    let project = Project::new(ASK_FOR_NOTES);
    project.model.will_reply([note("milk"), say("Both noted.")]);
    let mut thread = project.open().await;
    thread.prompt("Note milk.");
    let approval = thread.question().await;
    thread.steer("And eggs.");
    thread.decide(approval, Decision::Allow);
    thread.outcome().await;
    thread.close().await;

    let request = project.model.last_request();
    assert_eq!(request.messages.last(), Some(&gremio_llm::Message::user("And eggs.")));
    assert_eq!(result_texts(&request), ["Noted: milk"]);
    assert_eq!(turns(&project), 1);
}

#[tokio::test]
async fn with_no_turn_running_it_is_a_prompt() {
    let project = Project::new("");
    project.model.will_reply([say("Hello.")]);
    let mut thread = project.open().await;
    thread.steer("Hi.");

    assert_eq!(thread.outcome().await.answer, "Hello.");
}

#[tokio::test]
async fn an_operation_waits_for_a_turn_of_its_own() {
    let project = Project::new(ASK_FOR_NOTES);
    project.model.will_reply([note("milk"), say("Done.")]);
    let mut thread = project.open().await;
    thread.prompt("Note milk.");
    let approval = thread.question().await;
    let operation = Some(Operation::Rename { title: "Shopping".into() });
    thread.handle.send(Command::Steer(Box::new(Message { operation, ..Message::default() })));
    thread.decide(approval, Decision::Allow);

    assert_eq!(thread.outcome().await.answer, "Done.");
    assert_eq!(thread.outcome().await.answer, "Renamed to Shopping.");
    assert_eq!(turns(&project), 2);
}
