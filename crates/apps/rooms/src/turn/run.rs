//! Runs one claimed turn: stores what its thread does, streams its text, keeps its lease, and passes on
//! what people answer. One task does all of it, so that text and events keep their order.

use std::sync::atomic::Ordering;

use gremio_agent::{Command, Decision, EventKind, Outcome, Status, Thread, ThreadId, Update};
use gremio_llm::Delta;
use tokio::sync::mpsc;

use super::queue::{Claim, Patience, Waiting};
use super::store::{Append, Threads};
use crate::db::{Mode, values};
use crate::edit::Edit;
use crate::event::{Author, Body};
use crate::feed::Feed;
use crate::hub::{News, Note};
use crate::{Answer, Error, Event, Item, Result, Rooms, Signal};

/// A turn that has taken its server down this often is not tried again.
const MAX_CUTS: u64 = 5;
/// What fits in one `NOTIFY`, however it is escaped.
const DELTA_BYTES: usize = 1_200;

struct Run<'a> {
    rooms: &'a Rooms,
    claim: &'a Claim,
    thread: String,
    /// The room's events at which it began, and at which it last wrote.
    started: u64,
    latest: u64,
    /// Streamed and not yet sent, and whether what was sent before is void.
    draft: (String, bool),
    /// Whether text may still wait in the outbox.
    has_streamed: bool,
    /// The approvals that it waits for.
    asking: Vec<(String, Waiting<'a>)>,
}

/// How a turn stops being this node's.
enum Ending {
    Ended,
    /// Another node has it, or its agent or its room is gone.
    Lost,
    HandedBack,
    /// It was stopped before its thread began it.
    Skipped,
}

impl Rooms {
    pub(super) async fn run_turn(&self, claim: Claim) -> Result<()> {
        let Some((mut edit, is_stopped)) = self.hold(&claim, Mode::Quick).await? else {
            return Ok(());
        };
        if is_stopped || claim.cuts >= MAX_CUTS {
            let error = (!is_stopped).then(|| format!("the turn was cut short {MAX_CUTS} times"));
            return edit.give_up(&claim, error).await;
        }
        if claim.epoch > 1 {
            self.counts.takeovers.fetch_add(1, Ordering::Relaxed);
        }
        let started = edit.log(
            Author::agent(&claim.agent),
            Body::TurnStarted { r#for: claim.job.person.clone() },
        );
        let seat = edit
            .state
            .agents
            .get_mut(&claim.agent)
            .ok_or_else(|| Error::failed("a turn's agent is missing"))?;
        if seat.thread.is_empty() {
            seat.thread = ThreadId::random().0;
        }
        let thread = seat.thread.clone();
        let state = edit.commit().await?;
        let mut run = Run {
            rooms: self,
            claim: &claim,
            thread,
            started,
            latest: started,
            draft: Default::default(),
            has_streamed: false,
            asking: Vec::new(),
        };
        let error = match run.drive(&state).await {
            Ok(Ending::Ended | Ending::Lost) => return Ok(()),
            Ok(Ending::HandedBack) => return self.renew(&claim, None).await.map(drop),
            // The store may be back by the time that the lease runs out, and the turn then goes on.
            Err(error @ Error::Failed(_)) => return Err(error),
            Err(error) => Some(error.to_string()),
            Ok(Ending::Skipped) => None,
        };
        match self.hold(&claim, Mode::Quick).await? {
            Some((edit, _)) => edit.give_up(&claim, error).await,
            None => Ok(()),
        }
    }

    /// Locks the room if the turn is still this node's, and says whether a person has stopped it.
    async fn hold(&self, claim: &Claim, mode: Mode) -> Result<Option<(Edit<'_>, bool)>> {
        let mut edit = match self.edit(&claim.room, mode).await {
            Err(Error::NotFound(_)) => return Ok(None),
            other => other?,
        };
        let rows = edit
            .run(
                &format!("SELECT is_stopped FROM turns WHERE {} FOR UPDATE", Claim::IS_HELD),
                claim.key(),
            )
            .await?;
        Ok(rows.first().map(|row| (edit, row.int(0) > 0)))
    }

    /// With no `lease`, gives the turn back. Returns whether it was still this node's.
    async fn renew(&self, claim: &Claim, lease: Option<u64>) -> Result<bool> {
        let until = lease.map_or("0".into(), |lease| format!("now_ms() + {lease}"));
        let sql =
            format!("UPDATE turns SET until = {until} WHERE {} RETURNING seq", Claim::IS_HELD);
        Ok(!self.db.write(&sql, [values![&claim.room], claim.key()].concat()).await?.is_empty())
    }
}

impl Edit<'_> {
    /// Ends a turn that its thread cannot.
    async fn give_up(mut self, claim: &Claim, error: Option<String>) -> Result<()> {
        let status = if error.is_some() { Status::Failed } else { Status::Interrupted };
        self.end_turn(claim, &Outcome { status, error, ..Outcome::default() }).await?;
        self.commit().await.map(drop)
    }
}

impl Run<'_> {
    async fn drive(&mut self, state: &crate::state::State) -> Result<Ending> {
        let rooms = self.rooms;
        let claim = self.claim;
        let keep_lease = async {
            loop {
                tokio::time::sleep(rooms.limits.lease / 4).await;
                if rooms.reported(rooms.renew(claim, Some(rooms.lease())).await) == Some(false) {
                    break Ending::Lost;
                }
            }
        };
        let mut handle = None;
        let work = async {
            let (appends, inbox) = mpsc::unbounded_channel();
            let store = Threads { rooms: rooms.clone(), room: claim.room.clone(), appends };
            let (thread, message) = rooms.open_turn(claim, state, store).await?;
            let (thread, updates) = (handle.insert(thread.clone()), thread.subscribe());
            thread.send(Command::Prompt(message.into()));
            self.follow(thread, updates, inbox).await
        };
        let ending = tokio::select! {
            ending = work => ending,
            ending = keep_lease => Ok(ending),
            () = rooms.queue.leaving.cancelled() => Ok(Ending::HandedBack),
        };
        if let Some(thread) = handle.filter(|_| !matches!(ending, Ok(Ending::Ended))) {
            // Its tools end. Nothing more of it is stored, as no one takes its appends.
            thread.send(Command::Interrupt);
        }
        ending
    }

    async fn follow(
        &mut self,
        thread: &Thread,
        mut updates: mpsc::UnboundedReceiver<Update>,
        mut appends: mpsc::UnboundedReceiver<Append>,
    ) -> Result<Ending> {
        let rooms = self.rooms;
        let claim = self.claim;
        let mut feed = Feed::new(rooms, &claim.room, self.started);
        loop {
            tokio::select! {
                // All the text that came before an append is sent before it.
                biased;
                update = updates.recv() => {
                    match update.ok_or_else(|| Error::Unavailable("the agent's loop stopped unexpectedly".into()))? {
                        Update::Idle { .. } => return Ok(Ending::Skipped),
                        update => self.see(update),
                    }
                    if updates.is_empty() {
                        self.stream().await;
                    }
                }
                Some(append) = appends.recv() => {
                    if std::mem::take(&mut self.has_streamed) {
                        rooms.flush_outbox().await;
                    }
                    let mut patience = Patience::default();
                    let ending = loop {
                        match self.store(&append, patience.has_waited()).await {
                            Ok(ending) => break ending,
                            Err(error) => patience.wait(error).await?,
                        }
                    };
                    if !matches!(ending, Some(Ending::Lost)) {
                        let _ = append.done.send(());
                    }
                    if let Some(ending) = ending {
                        return Ok(ending);
                    }
                }
                item = feed.next() => match item.as_deref() {
                    Ok(Item { news: News::Event(event), .. }) if !self.obey(event, thread) => return Ok(Ending::Lost),
                    Ok(_) => {}
                    // It goes on from the same event when the store is back.
                    Err(_) => tokio::time::sleep(Patience::PAUSE).await,
                },
                // A person may take hours, and another node can ask again.
                () = rooms.queue.stopping.cancelled(), if !self.asking.is_empty() => return Ok(Ending::HandedBack),
            }
        }
    }

    fn see(&mut self, update: Update) {
        match update {
            Update::Delta { thread, .. }
                if thread.0 != self.thread || self.claim.job.compact.is_some() => {}
            Update::Delta { delta: Delta::Text(text), .. } => self.draft.0 += &text,
            Update::Delta { delta: Delta::Retry { .. }, .. } => self.draft = (String::new(), true),
            _ => {}
        }
    }

    async fn stream(&mut self) {
        let (text, mut reset) = std::mem::take(&mut self.draft);
        let mut rest = &*text;
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(rest.floor_char_boundary(DELTA_BYTES));
            let signal = Signal::Delta {
                agent: self.claim.agent.clone(),
                text: piece.into(),
                reset,
                after: self.latest,
            };
            self.rooms.announce_soon(Note::Signal { room: self.claim.room.clone(), signal }).await;
            self.has_streamed = true;
            (rest, reset) = (later, false);
        }
        self.draft.1 = reset;
    }

    async fn store(&mut self, append: &Append, is_again: bool) -> Result<Option<Ending>> {
        // If a tool's start were lost with the power, the tool could run twice. Anything else is only done again.
        let starts_tool =
            append.events.iter().any(|event| matches!(event.kind, EventKind::ToolStarted { .. }));
        let mode = if starts_tool { Mode::Durable } else { Mode::Quick };
        let Some((mut edit, _)) = self.rooms.hold(self.claim, mode).await? else {
            return Ok(Some(Ending::Lost));
        };
        for event in &append.events {
            // A commit whose answer was lost may have gone through.
            let sql = "SELECT 1 FROM threads WHERE room = $1 AND thread = $2 AND seq = $3";
            if is_again && !edit.run(sql, values![&event.thread.0, event.seq]).await?.is_empty() {
                break;
            }
            let row = values![&event.thread.0, event.seq, serde_json::to_string(event)?];
            edit.run("INSERT INTO threads VALUES ($1, $2, $3, $4)", row).await?;
            edit.project(self.claim, self.started, event).await?;
        }
        self.latest = edit.commit().await?.seq;
        let mut ending = None;
        for event in &append.events {
            match &event.kind {
                EventKind::ApprovalAsked { approval, .. } => {
                    self.asking.push((approval.clone(), self.rooms.queue.wait()))
                }
                // What it streams next is another reply, even if this one never shows.
                EventKind::Reply(_) if event.thread.0 == self.thread => self.draft.1 = true,
                EventKind::TurnEnded(_) if event.thread.0 == self.thread => {
                    ending = Some(Ending::Ended)
                }
                _ => {}
            }
        }
        Ok(ending)
    }

    /// Returns whether the turn goes on.
    fn obey(&mut self, event: &Event, thread: &Thread) -> bool {
        match &event.body {
            Body::ApprovalAnswered { approval, answer, reason }
                if self.asking.iter().any(|it| it.0 == *approval) =>
            {
                self.asking.retain(|it| it.0 != *approval);
                let why = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                let decision = match answer {
                    Answer::Allow => Decision::Allow,
                    Answer::Always => Decision::Always,
                    Answer::Refuse => {
                        Decision::Refuse { reason: format!("{} said no{why}", event.by.name) }
                    }
                };
                thread.send(Command::Answer { approval: approval.clone(), decision });
            }
            Body::Stopped { agent } if *agent == self.claim.agent => {
                thread.send(Command::Interrupt)
            }
            Body::AgentLeft { name } => return *name != self.claim.agent,
            _ => {}
        }
        true
    }
}
