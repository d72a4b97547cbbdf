//! Runs one claimed turn: stores what its thread does, streams its text, keeps its lease, and
//! passes on what people answer. One task does all of it, so that text and events keep their order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use gremio_agent::{Decision, EventKind, Outcome, Status, ThreadId, Update};
use gremio_llm::Delta;
use gremio_session::Turn;
use tokio::sync::mpsc;

use super::projection::Projection;
use super::queue::ApprovalWait;
use super::retry::{self, StoreRetry};
use super::thread_store::Append;
use super::{Claim, TurnOpener, TurnQueue};
use crate::edit::{Edit, Editor};
use crate::event::{Author, EventBody};
use crate::feed::{Hub, NodeMessage, Payload, Relay, RoomFeed};
use crate::metrics::Counters;
use crate::report::Reporter;
use crate::state::RoomState;
use crate::store::{self, Mode, Store};
use crate::workspace::Workspace;
use crate::{Answer, Error, Fault, Limits, Result, Signal};

/// A turn whose server has gone down this often is not tried again, as it may be the cause.
const MAX_LOST_LEASES: u64 = 5;
/// This much text fits in one of PostgreSQL's notifications, however it is escaped.
const MAX_DELTA_BYTES: usize = 1_200;

pub(crate) struct TurnRunner {
    pub store: Store,
    pub editor: Arc<Editor>,
    pub hub: Arc<Hub>,
    pub relay: Arc<Relay>,
    pub queue: Arc<TurnQueue>,
    pub counters: Arc<Counters>,
    pub workspace: Arc<Workspace>,
    pub reporter: Reporter,
    pub limits: Limits,
    pub opener: TurnOpener,
}

/// A room that is locked while a claim still holds its turn.
struct LockedTurn<'a> {
    edit: Edit<'a>,
    /// Whether a person has stopped the turn.
    is_stopped: bool,
}

/// How a turn stops being this node's.
#[derive(Debug)]
enum Ending {
    /// Its thread ended it, and that is stored.
    Ended,
    /// Another node has it, or its agent or its room is gone.
    Lost,
    /// This node is stopping, so another should go on with it.
    HandedBack,
    /// It was stopped before its thread began it.
    Skipped,
}

impl TurnRunner {
    pub(super) async fn run(&self, claim: Claim) -> Result<()> {
        let began = Instant::now();
        self.counters.count_turn();
        let Some(LockedTurn { edit, is_stopped }) = self.lock_turn(&claim, Mode::Quick).await?
        else {
            return Ok(());
        };
        if is_stopped {
            return self.give_up(edit, &claim, None).await;
        }
        if claim.lost_leases >= MAX_LOST_LEASES {
            let error = format!("the turn was cut short {MAX_LOST_LEASES} times");
            return self.give_up(edit, &claim, Some(error)).await;
        }
        if claim.epoch > 1 {
            self.counters.count_takeover();
        }
        let state = log_start(edit, &claim).await?;
        tracing::debug!(lost_leases = claim.lost_leases, "a room's turn started");
        let ending = RunningTurn::new(self, &claim, &state).drive(&state).await;
        let elapsed = began.elapsed();
        tracing::debug!(ending = ?ending.as_ref().ok(), ?elapsed, "a room's turn left this node");
        let error = match ending {
            Ok(Ending::Ended | Ending::Lost) => return Ok(()),
            Ok(Ending::HandedBack) => {
                return Ok(store::turns::hand_back(&self.store, &claim).await?);
            }
            Ok(Ending::Skipped) => None,
            // The store may be back by the time that the lease runs out, and the turn then goes on.
            Err(error @ Error::Failed(_)) => return Err(error),
            Err(error) => Some(error.to_string()),
        };
        match self.lock_turn(&claim, Mode::Quick).await? {
            Some(locked) => self.give_up(locked.edit, &claim, error).await,
            None => Ok(()),
        }
    }

    /// Locks the room. Returns `None` if the turn is no longer this node's.
    async fn lock_turn(&self, claim: &Claim, mode: Mode) -> Result<Option<LockedTurn<'_>>> {
        let mut edit = match self.editor.edit(&claim.room, mode).await {
            Ok(edit) => edit,
            Err(Error::NotFound(_)) => return Ok(None),
            Err(error) => return Err(error),
        };
        let held = store::turns::lock_claimed(&mut edit.transaction, claim).await?;
        Ok(held.map(|turn| LockedTurn { edit, is_stopped: turn.is_stopped }))
    }

    /// Ends a turn that its thread cannot end: as failed if there is an error, or as interrupted.
    async fn give_up(
        &self,
        mut edit: Edit<'_>,
        claim: &Claim,
        error: Option<String>,
    ) -> Result<()> {
        let status = if error.is_some() { Status::Failed } else { Status::Interrupted };
        tracing::debug!(?status, "ending a turn without its thread");
        let outcome = Outcome { status, error, ..Outcome::default() };
        self.projection(claim).end_turn(&mut edit, &outcome).await?;
        edit.commit().await?;
        Ok(())
    }

    fn projection<'a>(&'a self, claim: &'a Claim) -> Projection<'a> {
        Projection { claim, catalog: &self.workspace.base, limits: self.limits }
    }

    /// Renews a claim's lease again and again. Returns when the turn is no longer this node's.
    async fn keep_lease(&self, claim: &Claim) {
        loop {
            tokio::time::sleep(self.limits.lease / 4).await;
            let is_held = store::turns::renew(&self.store, claim, self.limits.lease).await;
            if self.reporter.ok_or_warn(is_held) == Some(false) {
                return;
            }
        }
    }
}

/// Logs that a turn has started, and gives its agent a thread if this is its first. Returns the
/// room's state, whose last event is the start.
async fn log_start(mut edit: Edit<'_>, claim: &Claim) -> Result<RoomState> {
    let started = EventBody::TurnStarted { r#for: claim.job.person.clone() };
    edit.log(Author::agent(&claim.agent), started);
    let agent = edit.state.agents.get_mut(&claim.agent).ok_or(Fault::MissingAgent)?;
    if agent.thread.is_empty() {
        agent.thread = ThreadId::random().0;
    }
    edit.commit().await
}

struct RunningTurn<'a> {
    runner: &'a TurnRunner,
    claim: &'a Claim,
    /// The id of the agent's own thread. Its subagents have others.
    thread: String,
    /// The room's event at which the turn began.
    started_seq: u64,
    /// The room's latest event when the turn last wrote.
    latest_seq: u64,
    /// The text that the model has streamed and the room has not been sent.
    unsent_text: String,
    /// Whether the text that the room has been sent is void, so that the next replaces it.
    needs_reset: bool,
    /// Whether streamed text may still be waiting to go to other nodes.
    has_unflushed_text: bool,
    /// The approvals that the turn waits for, by id.
    pending_approvals: HashMap<String, ApprovalWait<'a>>,
}

impl<'a> RunningTurn<'a> {
    fn new(runner: &'a TurnRunner, claim: &'a Claim, state: &RoomState) -> Self {
        Self {
            runner,
            claim,
            thread: state.agents[&claim.agent].thread.clone(),
            started_seq: state.seq,
            latest_seq: state.seq,
            unsent_text: String::new(),
            needs_reset: false,
            has_unflushed_text: false,
            pending_approvals: HashMap::new(),
        }
    }

    async fn drive(mut self, state: &RoomState) -> Result<Ending> {
        let runner = self.runner;
        let claim = self.claim;
        let work = async {
            let (append_sender, appends) = mpsc::unbounded_channel();
            // Dropping the session ends its tools. Nothing more of it is then stored, as no one
            // takes its appends.
            let (mut session, message) = runner.opener.open(claim, state, append_sender).await?;
            let turn = session.send(message).await.map_err(Error::unavailable)?;
            let ending = self.follow(turn, appends).await?;
            if matches!(ending, Ending::Ended) {
                session.detach();
            }
            Ok(ending)
        };
        tokio::select! {
            ending = work => ending,
            () = runner.keep_lease(claim) => Ok(Ending::Lost),
            () = runner.queue.handing_back.cancelled() => Ok(Ending::HandedBack),
        }
    }

    async fn follow(
        &mut self,
        mut turn: Turn<'_>,
        mut appends: mpsc::UnboundedReceiver<Append>,
    ) -> Result<Ending> {
        let TurnRunner { store, hub, queue, .. } = self.runner;
        let mut feed = RoomFeed::new(store, hub, &self.claim.room, self.started_seq);
        loop {
            let is_asking = !self.pending_approvals.is_empty();
            let ending = tokio::select! {
                // The order matters: all the text that came before an append is sent before it.
                biased;
                update = turn.next() => self.on_update(update, !turn.session().has_update()).await?,
                Some(append) = appends.recv() => self.on_append(append).await?,
                item = feed.next() => match item {
                    Ok(item) => self.on_room_news(&item.payload, &mut turn),
                    // The feed goes on from the same event when the store is back.
                    Err(_) => {
                        tokio::time::sleep(retry::PAUSE).await;
                        None
                    }
                },
                // A person may take hours to answer, and another node can ask again.
                () = queue.stopping.cancelled(), if is_asking => Some(Ending::HandedBack),
            };
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    /// Gathers the text of the agent's own replies. It is sent if no other update is waiting.
    async fn on_update(&mut self, update: Option<Update>, is_last: bool) -> Result<Option<Ending>> {
        let is_answering = self.claim.job.compact.is_none();
        match update {
            None => return Err(Error::unavailable("the agent's loop stopped unexpectedly")),
            Some(Update::Idle { .. }) => return Ok(Some(Ending::Skipped)),
            Some(Update::Delta { thread, delta, .. })
                if thread.0 == self.thread && is_answering =>
            {
                match delta {
                    Delta::Text(text) => self.unsent_text += &text,
                    Delta::Retry { .. } => {
                        self.unsent_text.clear();
                        self.needs_reset = true;
                    }
                    _ => {}
                }
            }
            Some(_) => {}
        }
        if is_last {
            self.send_text().await;
        }
        Ok(None)
    }

    async fn send_text(&mut self) {
        let text = std::mem::take(&mut self.unsent_text);
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(rest.floor_char_boundary(MAX_DELTA_BYTES));
            let signal = Signal::Delta {
                agent: self.claim.agent.clone(),
                text: piece.into(),
                reset: std::mem::take(&mut self.needs_reset),
                after: self.latest_seq,
            };
            let room = self.claim.room.clone();
            self.runner.relay.announce_batched(NodeMessage::Signal { room, signal }).await;
            self.has_unflushed_text = true;
            rest = later;
        }
    }

    /// Stores what the thread logs, and then lets it go on.
    async fn on_append(&mut self, append: Append) -> Result<Option<Ending>> {
        if std::mem::take(&mut self.has_unflushed_text) {
            self.runner.relay.flush().await;
        }
        let mut retry = StoreRetry::default();
        loop {
            match self.store_events(&append.events, retry.has_failed()).await {
                Ok(true) => break,
                Ok(false) => return Ok(Some(Ending::Lost)),
                Err(error) => retry.pause_after(error).await?,
            }
        }
        let mut ending = None;
        for event in &append.events {
            let is_own_thread = event.thread.0 == self.thread;
            match &event.kind {
                EventKind::ApprovalAsked { approval, .. } => {
                    let wait = self.runner.queue.wait_for_approval();
                    self.pending_approvals.insert(approval.clone(), wait);
                }
                // What is streamed next is another reply, even if the room never sees this one.
                EventKind::Reply(_) if is_own_thread => self.needs_reset = true,
                EventKind::TurnEnded(_) if is_own_thread => ending = Some(Ending::Ended),
                _ => {}
            }
        }
        let _ = append.done.send(());
        Ok(ending)
    }

    /// Stores a thread's events with what the room sees of them. Returns `false`, and stores
    /// nothing, if the turn is no longer this node's.
    async fn store_events(
        &mut self,
        events: &[gremio_agent::Event],
        is_retry: bool,
    ) -> Result<bool> {
        // If a tool's start were lost in a power cut, the tool could run twice. Anything else that
        // is lost is only done again.
        let starts_tool =
            events.iter().any(|event| matches!(event.kind, EventKind::ToolStarted { .. }));
        let mode = if starts_tool { Mode::Durable } else { Mode::Quick };
        let Some(LockedTurn { mut edit, .. }) = self.runner.lock_turn(self.claim, mode).await?
        else {
            return Ok(false);
        };
        let room = &self.claim.room;
        let projection = self.runner.projection(self.claim);
        for event in events {
            // A commit whose answer was lost may have gone through.
            if is_retry && store::threads::has(&mut edit.transaction, room, event).await? {
                break;
            }
            store::threads::append(&mut edit.transaction, room, event).await?;
            projection.apply(&mut edit, self.started_seq, event).await?;
        }
        self.latest_seq = edit.commit().await?.seq;
        Ok(true)
    }

    /// Passes on to the thread what people do to the turn.
    fn on_room_news(&mut self, payload: &Payload, turn: &mut Turn) -> Option<Ending> {
        let Payload::Event(event) = payload else { return None };
        match &event.body {
            EventBody::ApprovalAnswered { approval, answer, reason }
                if self.pending_approvals.contains_key(approval) =>
            {
                self.pending_approvals.remove(approval);
                let decision = decision(*answer, &event.by.name, reason.as_deref());
                turn.answer(approval, decision);
            }
            EventBody::Stopped { agent } if *agent == self.claim.agent => {
                turn.interrupt();
            }
            EventBody::AgentLeft { name } if *name == self.claim.agent => {
                return Some(Ending::Lost);
            }
            _ => {}
        }
        None
    }
}

fn decision(answer: Answer, person: &str, reason: Option<&str>) -> Decision {
    match (answer, reason) {
        (Answer::Allow, _) => Decision::Allow,
        (Answer::Always, _) => Decision::Always,
        (Answer::Refuse, None) => Decision::Refuse { reason: format!("{person} said no") },
        (Answer::Refuse, Some(reason)) => {
            Decision::Refuse { reason: format!("{person} said no: {reason}") }
        }
    }
}
