//! Follows a turn from its message to its outcome.

use gremio_agent::{Answer, Command, Decision, Outcome, Status, Update};

use crate::{Error, Prompt, Result, Session};

const UNANSWERED: &str = "no one answered the request for approval";

/// A session's turn: what the agent does about one message.
///
/// Call [`outcome`](Self::outcome) to wait for its end, or [`next`](Self::next) until it gives
/// `None` to watch it on the way.
pub struct Turn<'a> {
    session: &'a mut Session,
    closes_thread: bool,
}

impl<'a> Turn<'a> {
    pub(crate) fn new(session: &'a mut Session) -> Self {
        Self { session, closes_thread: false }
    }

    /// Makes this the last turn: the thread closes when it ends, and [`next`](Self::next) goes on
    /// until the thread's last hooks have run.
    #[must_use]
    pub fn then_close(self) -> Self {
        Self { closes_thread: true, ..self }
    }

    /// Waits for the next update, which may be a subagent's. Returns `None` once the turn has
    /// ended. It is safe to cancel, as in `tokio::select!`.
    pub async fn next(&mut self) -> Option<Update> {
        if !self.session.is_busy() {
            if self.closes_thread {
                self.session.begin_closing();
            }
            if !self.session.is_closing() {
                return None;
            }
        }
        self.session.next_update().await
    }

    /// Waits for the turn to end, and says how it ended. An approval that has not been answered by
    /// now, or that is asked later, is refused. A question gets no answer, and a plan no approval.
    pub async fn outcome(mut self) -> Result<Outcome> {
        loop {
            for approval in std::mem::take(&mut self.session.unanswered) {
                self.answer(&approval, Decision::Refuse { reason: UNANSWERED.into() });
            }
            for question in std::mem::take(&mut self.session.open_questions) {
                self.reply(&question, Vec::new());
            }
            if self.next().await.is_none() {
                break;
            }
        }
        match &self.session.outcome {
            Some(outcome) => Ok(outcome.clone()),
            None if self.session.broke_down => Err(Error::BrokeDown),
            // An interruption that comes before the turn has begun drops its message.
            None => Ok(Outcome { status: Status::Interrupted, ..Outcome::default() }),
        }
    }

    /// Decides the approval that an `ApprovalAsked` event named. This is for a session that was
    /// built with [`Approvals::Ask`](crate::Approvals::Ask); any other has answered already.
    pub fn answer(&mut self, approval: &str, decision: Decision) {
        self.session.unanswered.retain(|waiting| waiting != approval);
        self.session.command(Command::Answer { approval: approval.into(), decision });
    }

    /// Answers what a `QuestionAsked` event asked, with one answer for each of its questions. This
    /// is for a session that was built with [`Questions::Awaited`](gremio_agent::Questions).
    pub fn reply(&mut self, question: &str, answers: Vec<Answer>) {
        self.session.open_questions.retain(|waiting| waiting != question);
        self.session.command(Command::Reply { question: question.into(), answers });
    }

    /// Adds a message, which the model gets before its next request.
    pub async fn steer(&mut self, prompt: impl Into<Prompt>) -> Result<()> {
        self.session.send(prompt).await?;
        Ok(())
    }

    /// Stops the turn with its tools and subagents, and drops the messages that wait.
    pub fn interrupt(&self) {
        self.session.command(Command::Interrupt);
    }

    /// The session that the turn runs in.
    pub fn session(&self) -> &Session {
        self.session
    }
}
