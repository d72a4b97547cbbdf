//! What a model asks of a person: an answer to a question, or approval of a plan.
//!
//! Both are stored, waited for and interrupted as approvals are. They differ in that no rule, hook
//! or `--yes` answers them.

mod question;

use std::sync::{Arc, Mutex, OnceLock};

use gremio_catalog::{Agent, Mode};
use gremio_sys::lock;
pub use question::{Answer, Choice, Question, Questions};

use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::waiters::Waiters;
use crate::{Actor, EventKind, Options, ToolError};

const PLANNER: &str = "plan";
const BUILDER: &str = "build";
const INTERRUPTED: &str = "Interrupted by the user, who did not answer.";

/// Why an agent's work ends once the calls of its reply have run.
pub(crate) enum Ending {
    /// This text is the turn's answer, and the next message replies to it.
    Question(String),
    /// Nobody can approve this plan, so it is the turn's answer.
    Plan(String),
    /// The plan was approved, and the builder takes the turn over.
    Build,
}

/// One turn's way to a person.
pub(crate) struct Asker {
    pub scope: Arc<TurnScope>,
    pub questions: Questions,
    journal: Arc<Journal>,
    waiters: Arc<Waiters<Vec<Answer>>>,
    /// The agent that an approved plan goes to. Only a person's own turn in plan mode has one.
    builder: OnceLock<Agent>,
    ending: Mutex<Option<Ending>>,
    is_approved: OnceLock<()>,
}

impl Asker {
    pub fn new(
        scope: Arc<TurnScope>,
        journal: Arc<Journal>,
        questions: Questions,
        waiters: Arc<Waiters<Vec<Answer>>>,
    ) -> Self {
        Self {
            scope,
            questions,
            journal,
            waiters,
            builder: OnceLock::new(),
            ending: Mutex::default(),
            is_approved: OnceLock::new(),
        }
    }

    /// Lets a person's own turn go on from its plan to building, if it is in plan mode. A command
    /// that names `plan` does not lead the thread of any other agent there.
    pub fn open_way_to_build(&self, options: &Options) {
        let builder = options.catalog.agent(BUILDER).filter(|agent| agent.mode != Mode::Subagent);
        if let Some(builder) = builder
            && self.is_planning()
            && [PLANNER, BUILDER].contains(&options.agent.name.as_str())
        {
            self.builder.get_or_init(|| builder.clone());
        }
    }

    pub fn is_planning(&self) -> bool {
        self.scope.agent.name == PLANNER && !self.scope.is_subagent()
    }

    /// The agent that would build a plan, if there is a person who can approve one.
    pub fn builder(&self) -> Option<&Agent> {
        let is_awaited =
            matches!(self.questions, Questions::Awaited | Questions::PostedExceptPlans);
        self.builder.get().filter(|_| is_awaited)
    }

    /// The builder, once a person has approved the plan.
    pub fn approved_builder(&self) -> Option<&Agent> {
        self.is_approved.get().and(self.builder.get())
    }

    /// Ends the agent's work after this step. The questions of one reply are posted together.
    pub fn end_with(&self, new: Ending) {
        let mut ending = lock(&self.ending);
        match (&mut *ending, new) {
            (Some(Ending::Build), _) => {}
            (_, Ending::Build) => {
                self.is_approved.get_or_init(|| ());
                *ending = Some(Ending::Build);
            }
            (
                Some(Ending::Question(text) | Ending::Plan(text)),
                Ending::Question(more) | Ending::Plan(more),
            ) => *text += &format!("\n\n{more}"),
            (None, new) => *ending = Some(new),
        }
    }

    pub fn take_ending(&self) -> Option<Ending> {
        lock(&self.ending).take()
    }

    /// Stores the questions, waits for a person's answers, and stores those too. It gives one
    /// answer for each question.
    pub async fn ask(
        &self,
        questions: &[Question],
        plan: Option<String>,
    ) -> Result<Vec<Answer>, ToolError> {
        let (id, answers) = self.waiters.open();
        let asked =
            EventKind::QuestionAsked { question: id.clone(), questions: questions.into(), plan };
        let waiting = async {
            self.journal.record(self.scope.actor(), asked).await?;
            let answers = self.scope.unless_interrupted(answers).await;
            answers.and_then(Result::ok).ok_or(ToolError::from(INTERRUPTED))
        };
        let answers = waiting.await;
        self.waiters.withdraw(&id);
        let mut answers = answers?;
        answers.resize_with(questions.len(), Answer::default);
        let answered = EventKind::QuestionAnswered { question: id, answers: answers.clone() };
        self.journal.record(Actor::Person, answered).await?;
        Ok(answers)
    }
}
