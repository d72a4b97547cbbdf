//! `/until`: a loop whose rounds are turns of the thread at hand, so that a person can steer,
//! answer and rewind them as any other.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use gremio_agent::composer::Message;
use gremio_agent::{EventKind, Outcome, Status};
use gremio_host::{changed_files, past_turns};
use gremio_sys::text::count;

use super::{Check, Judgement, Rounds, Step, USUAL_ROUNDS, feedback, run_shell};
use crate::{Result, Session};

/// A loop that a front end drives. It shows the loop the thread's own events, awaits
/// [`Loop::wait`] beside its other work, and calls [`Loop::advance`] whenever no turn is running.
pub struct Loop {
    check: Check,
    rounds: Rounds,
    /// What the agent is told beside a failed check, if the thread does not say it already.
    goal: Option<String>,
    phase: Phase,
}

enum Phase {
    /// The task has yet to be sent.
    Starting(Box<Message>),
    /// The check is due, once the work has ended.
    Working,
    Running(BoxFuture<'static, Result<Outcome>>),
    /// The next turn to end is a checking agent's.
    Asking,
    Checked(Result<Outcome>),
    /// A turn failed or was interrupted.
    Broken,
}

/// What a loop wants of its front end.
pub enum Progress {
    /// Say these words, and send this message.
    Send(String, Box<Message>),
    /// Say these words.
    Say(String),
    /// Say these words, and drop the loop.
    End(String),
}

impl Loop {
    /// Without a `task`, the loop begins by checking what the thread has done.
    pub(crate) fn new(session: &Session, written: &str, task: Message) -> Result<Self> {
        let check = Check::new(written, session.catalog())?;
        if !task.text.is_empty() {
            let rounds = Rounds::new(&task.text, USUAL_ROUNDS, None);
            return Ok(Self { check, rounds, goal: None, phase: Phase::Starting(Box::new(task)) });
        }
        let events = session.stored_events(session.id());
        let goal = format!("Work until this check passes: {written}");
        let last = past_turns(&events).into_iter().next();
        let task = last.as_ref().map_or(&goal, |turn| &turn.message);
        let mut rounds = Rounds::new(task, USUAL_ROUNDS, None);
        let changed = changed_files(&events).into_iter().map(|(_, file)| file).collect();
        rounds.add_work(&Outcome { changed, ..Outcome::default() });
        Ok(Self { check, rounds, goal: last.is_none().then_some(goal), phase: Phase::Working })
    }

    /// Whether the check's command is running.
    pub fn is_checking(&self) -> bool {
        matches!(self.phase, Phase::Running(_))
    }

    /// Takes in an event of the thread's own.
    pub fn see(&mut self, event: &EventKind) {
        match (event, &self.phase) {
            (_, Phase::Starting(_) | Phase::Broken) => {}
            (EventKind::TurnEnded(outcome), Phase::Asking) => {
                self.phase = Phase::Checked(Ok(outcome.clone()));
            }
            (EventKind::TurnEnded(outcome), _) if outcome.status != Status::Done => {
                self.phase = Phase::Broken;
            }
            (EventKind::TurnEnded(outcome), _) => self.rounds.add_work(outcome),
            // A turn that a person sent meanwhile makes the check stale.
            (EventKind::TurnStarted, Phase::Running(_) | Phase::Checked(_)) => {
                self.phase = Phase::Working;
            }
            _ => {}
        }
    }

    /// Waits for the check's command, and for ever if none runs. It is safe to cancel.
    pub async fn wait(&mut self) {
        let Phase::Running(command) = &mut self.phase else { return std::future::pending().await };
        self.phase = Phase::Checked(command.await);
    }

    /// What to do now that no turn is running. There is nothing while the check's command runs.
    pub fn advance(&mut self, session: &Session) -> Result<Option<Progress>> {
        Ok(Some(match std::mem::replace(&mut self.phase, Phase::Working) {
            Phase::Starting(task) => Progress::Send(self.rounds.begin(), task),
            Phase::Working => self.start_check(session),
            running @ Phase::Running(_) => {
                self.phase = running;
                return Ok(None);
            }
            Phase::Checked(checked) => self.judge(&checked?)?,
            Phase::Asking | Phase::Broken => {
                Progress::End("The loop has ended, as a turn did not finish.".into())
            }
        }))
    }

    fn start_check(&mut self, session: &Session) -> Progress {
        match self.rounds.step(&self.check, session) {
            Step::Shell(command) => {
                self.phase = Phase::Running(run_shell(session, command, session.id()).boxed());
                Progress::Say(format!("Checking: {command}"))
            }
            Step::Turn { agent, mut message } => {
                self.phase = Phase::Asking;
                message.agents = vec![*agent];
                Progress::Send("Checking".into(), message)
            }
        }
    }

    fn judge(&mut self, checked: &Outcome) -> Result<Progress> {
        Ok(match self.rounds.judge(checked)? {
            Judgement::Passed => Progress::End("The check passed.".into()),
            Judgement::Unfinished => Progress::End("The check did not finish.".into()),
            Judgement::Stopped(_) => Progress::End(format!(
                "The check still fails after {}; `/until` again goes on.\n{}",
                count(self.rounds.begun as usize, "round"),
                checked.answer
            )),
            Judgement::Again => {
                let goal = self.goal.take().map(|goal| goal + "\n\n").unwrap_or_default();
                let words = format!("The check failed. {}", self.rounds.begin());
                // What a check prints must not come back to the composer as typed text.
                let expansion = Some(goal + &feedback(&checked.answer));
                let typed = format!("Make the check pass (round {})", self.rounds.begun);
                let message = Message { expansion, ..Message::plain(&typed) };
                Progress::Send(words, Box::new(message))
            }
        })
    }
}
