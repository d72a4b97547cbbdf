//! Passes a request's questions and progress on to the client, and keeps its result.

use std::time::Duration;

use gremio_agent::{ClientRequest, Decision, Event, EventKind, Grant, Outcome, ThreadId, Update};
use gremio_llm::Content;
use gremio_sys::text;
use rmcp::model::{
    CancelledNotificationParam, ClientResult, ElicitRequest, ElicitationAction,
    ProgressNotificationParam, ProgressToken, ServerRequest,
};
use rmcp::service::{ElicitationMode, PeerRequestOptions};
use rmcp::{Peer, RoleServer};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::wire;

/// Clients give up on a request that is silent for long, as an agent is while its model thinks.
const HEARTBEAT: Duration = Duration::from_secs(10);

pub struct Relay<'a> {
    pub peer: &'a Peer<RoleServer>,
    /// The token for progress, if the client asked for any.
    pub token: Option<ProgressToken>,
    /// Whether `--yes` was given, so that every approval is granted.
    pub yes: bool,
    /// This prints a message for the person who runs the server.
    pub note: &'a (dyn Fn(&str) + Sync),
}

/// What the updates of one request said.
#[derive(Default)]
pub struct CallRecord {
    pub thread: Option<ThreadId>,
    /// The call's result with secrets masked, as the log has it, and whether it is an error.
    pub result: Option<(Vec<Content>, bool)>,
    /// The name and the thread of the agent that the call started.
    pub agent: Option<(String, ThreadId)>,
    /// How that agent's turn ended.
    pub answer: Option<Outcome>,
}

impl CallRecord {
    fn apply(&mut self, event: &Event) {
        let is_own = *self.thread.get_or_insert_with(|| event.thread.clone()) == event.thread;
        let is_from_agent = self.agent.as_ref().is_some_and(|(_, child)| *child == event.thread);
        match &event.kind {
            EventKind::ToolFinished { content, is_error, .. } if is_own => {
                self.result = Some((content.clone(), *is_error))
            }
            EventKind::SubagentStarted { agent, child, .. } if is_own => {
                self.agent = Some((agent.clone(), child.clone()))
            }
            EventKind::TurnEnded(outcome) if is_from_agent => self.answer = Some(outcome.clone()),
            _ => {}
        }
    }
}

impl Relay<'_> {
    /// Runs `work`, and meanwhile passes the request's progress and questions to the client.
    pub async fn relay<T>(
        &self,
        client_request: &ClientRequest<'_>,
        work: impl Future<Output = T>,
    ) -> (T, CallRecord) {
        let mut updates = client_request.subscribe();
        let ended = CancellationToken::new();
        let working = async {
            let _ends = ended.clone().drop_guard();
            work.await
        };
        let listening = async {
            let mut record = CallRecord::default();
            let mut steps = 0;
            let mut beat =
                tokio::time::interval_at(tokio::time::Instant::now() + HEARTBEAT, HEARTBEAT);
            beat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                let doing = tokio::select! {
                    biased;
                    Some(update) = updates.recv() => {
                        let Update::Event(event) = update else { continue };
                        record.apply(&event);
                        self.handle(&event, client_request, &ended).await
                    }
                    () = ended.cancelled() => return record,
                    _ = beat.tick() => Some("still working".into()),
                };
                if let (Some(token), Some(doing)) = (&self.token, doing) {
                    steps += 1;
                    let progress = ProgressNotificationParam::new(token.clone(), steps.into());
                    let _ = self.peer.notify_progress(progress.with_message(doing)).await;
                }
            }
        };
        tokio::join!(working, listening)
    }

    /// Acts on an event, and returns a line of progress if it makes one.
    async fn handle(
        &self,
        event: &Event,
        client_request: &ClientRequest<'_>,
        ended: &CancellationToken,
    ) -> Option<String> {
        match &event.kind {
            EventKind::Notice { message } | EventKind::Job { message, .. } => (self.note)(message),
            EventKind::ApprovalAsked { approval, tool, summary, reason, grants, .. } => {
                let question = format!("{tool} {summary}\n{reason}");
                client_request.answer(approval, self.decide(&question, grants, ended).await);
            }
            EventKind::ToolStarted { tool, summary, .. } => {
                let doing = format!("{}: {tool} {summary}", event.actor.name());
                return Some(text::one_line(&doing, 200));
            }
            _ => {}
        }
        None
    }

    async fn decide(
        &self,
        question: &str,
        grants: &[Grant],
        ended: &CancellationToken,
    ) -> Decision {
        let refuse = |reason: &str| Decision::Refuse { reason: reason.into() };
        if self.yes {
            return Decision::Allow;
        }
        if !self.peer.supported_elicitation_modes().contains(&ElicitationMode::Form) {
            return refuse(
                "this client cannot put a question to the user (who can allow it in gremio.toml, \
                 or start `gremio mcp` with --yes)",
            );
        }
        self.elicit(question, grants, ended)
            .await
            .unwrap_or_else(|| refuse("the client did not pass the question on to the user"))
    }

    async fn elicit(
        &self,
        question: &str,
        grants: &[Grant],
        ended: &CancellationToken,
    ) -> Option<Decision> {
        let mut schema = json!({"type": "object", "properties": {}});
        if !grants.is_empty() {
            let what: Vec<&str> = grants.iter().map(|grant| &*grant.what).collect();
            let title = format!("Allow {} for the rest of this session", what.join(" and "));
            schema["properties"]["always"] =
                json!({"type": "boolean", "title": title, "default": false});
        }
        let form = wire(json!({"mode": "form", "message": question, "requestedSchema": schema}));
        let request = ServerRequest::ElicitRequest(ElicitRequest::new(form.ok()?));
        let sent = self.peer.send_cancellable_request(request, PeerRequestOptions::no_options());
        let sent = sent.await.ok()?;
        let id = sent.id.clone();
        let Some(response) = ended.run_until_cancelled(sent.await_response()).await else {
            // The call is over, so the client should take its question off the screen.
            let withdrawn: CancelledNotificationParam = wire(json!({"requestId": id})).ok()?;
            let _ = self.peer.notify_cancelled(withdrawn).await;
            return None;
        };
        let ClientResult::ElicitResult(answer) = response.ok()? else { return None };
        let always = answer.content.is_some_and(|content| content["always"] == true);
        Some(match answer.action {
            ElicitationAction::Accept if always => Decision::Always,
            ElicitationAction::Accept => Decision::Allow,
            _ => Decision::Refuse { reason: "the user or their client declined".into() },
        })
    }
}
