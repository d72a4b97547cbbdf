//! Whatever a model and a person do, and wherever the process dies, the log stays a conversation
//! that a provider accepts.

use gremio_agent::ledger::Ledger;
use gremio_agent::{Command, Decision, EventKind, MemoryStore};
use gremio_llm::{Message, Reply, Request};
use serde_json::json;

use crate::fixture::*;

fn random_call(random: &mut fastrand::Rng) -> Reply {
    match random.u8(..10) {
        0 => call("hang", json!({})),
        1 => call("unknown", json!({})),
        2 => call("note", json!({})),
        3..6 => note(&random.u8(..3).to_string()),
        _ => call("fill", json!({"words": random.u64(..900)})),
    }
}

/// Plays one turn. The person answers questions at random, and interrupts a call that hangs.
async fn play_turn(project: &Project, random: &mut fastrand::Rng) {
    project.model.forget_script();
    for _ in 0..random.u8(..4) {
        let calls = (0..random.u8(1..4)).map(|_| random_call(random));
        project.model.will_reply([together(calls)]);
    }
    // These serve as answers, and as summaries.
    project.model.will_reply((0..40).map(|_| say("Done.")));
    let mut thread = project.open().await;
    thread.prompt("Go.");
    loop {
        match &thread.next_event().await.kind {
            EventKind::ToolStarted { tool, .. } if tool == "hang" => {
                thread.handle.send(Command::Interrupt);
            }
            EventKind::ApprovalAsked { approval, .. } => match random.u8(..5) {
                0 => thread.handle.send(Command::Interrupt),
                1 => thread.decide(approval.clone(), Decision::Refuse { reason: "no".into() }),
                2 => {
                    thread.steer("Also this.");
                    thread.decide(approval.clone(), Decision::Allow);
                }
                _ => thread.decide(approval.clone(), Decision::Allow),
            },
            EventKind::TurnEnded(_) => break,
            _ => {}
        }
    }
    thread.handle.send(Command::Interrupt);
    thread.close().await;
}

/// Each reply must be followed at once by one result for each of its calls, in their order.
fn assert_calls_are_answered(request: &Request, seed: u64) {
    let mut unanswered: Vec<&str> = Vec::new();
    for message in &request.messages {
        if let Message::Tool(result) = message {
            assert_eq!(unanswered.first(), Some(&result.call_id.as_str()), "seed {seed}");
            unanswered.remove(0);
            continue;
        }
        assert!(unanswered.is_empty(), "seed {seed}: {unanswered:?} have no result");
        if let Message::Assistant(reply) = message {
            unanswered.extend(reply.calls().map(|call| call.id.as_str()));
        }
    }
    assert!(unanswered.is_empty(), "seed {seed}: {unanswered:?} have no result");
}

#[tokio::test]
async fn every_call_gets_exactly_one_result() {
    let mut compactions = 0;
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut project = Project::new(ASK_FOR_NOTES);
        project.window = 5_000;
        for _ in 0..6 {
            let known = project.events().len();
            play_turn(&project, &mut random).await;
            let mut events = project.events();
            let ledger = Ledger::of(&events);
            assert_calls_are_answered(&ledger.request(), seed);
            compactions += ledger.compactions;
            assert!(events.iter().map(|event| event.seq).eq(1..=events.len() as u64));
            if random.u8(..3) == 0 {
                // The process dies somewhere in this turn.
                events.truncate(random.usize(known..events.len()));
                project.store = MemoryStore::with_events(events);
            }
        }
        for request in project.model.requests() {
            assert_calls_are_answered(&request, seed);
        }
    }
    assert!(compactions > 0, "the window is too large to test compaction");
}
