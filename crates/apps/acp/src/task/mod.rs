//! The task that owns one session, from its opening to its close.

mod settings;
mod verbs;

use std::collections::VecDeque;
use std::time::Duration;

use agent_client_protocol::v1::schema::*;
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesOrdered, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use gremio_agent::composer::Message;
use gremio_agent::{Attachment, Decision, Event, EventKind, Status, Update};
use gremio_catalog::trust::TrustItem;
use gremio_llm::Stop;
use gremio_session::verbs::Composed;
use gremio_session::{Session, SideQuestion};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use self::settings::Announced;
use crate::editor::{Answer, Editor, Responder, respond};
use crate::failure::{self, Result};
use crate::opening::Opened;
use crate::view::View;
use crate::{options, prompt};

/// How long a session is quiet before it looks for changed definitions.
const QUIET: Duration = Duration::from_secs(5);

pub enum Work {
    Prompt(Vec<ContentBlock>, Responder),
    SetMode(SessionModeId, Responder),
    SetOption(SessionConfigId, SessionConfigOptionValue, Responder),
    Cancel,
    Close(Responder),
    /// The editor is loading its thread again.
    Replaced,
}

impl Work {
    pub fn into_responder(self) -> Option<Responder> {
        match self {
            Self::Prompt(_, responder)
            | Self::SetMode(_, responder)
            | Self::SetOption(.., responder)
            | Self::Close(responder) => Some(responder),
            Self::Cancel | Self::Replaced => None,
        }
    }
}

enum Asked {
    Approval(String),
    /// A question of the model's, or its plan.
    Question(String),
    Trust(Vec<TrustItem>),
}

pub struct SessionTask {
    session: Session,
    editor: Editor,
    view: View,
    /// The prompt that began the turn, and those that steered it. They all end together.
    prompts: Vec<Responder>,
    /// What they will be answered with.
    ending: Result<StopReason>,
    questions: FuturesUnordered<BoxFuture<'static, (Asked, Answer)>>,
    /// The questions of running processes, which stand when the turn ends.
    lasting_questions: FuturesUnordered<BoxFuture<'static, (Asked, Answer)>>,
    side_questions: FuturesOrdered<SideQuestion>,
    /// The prompts that asked those, in the same order.
    side_prompts: VecDeque<Responder>,
    /// The editor's apps, until they have joined the thread.
    unattached: Vec<String>,
    announced: Announced,
}

impl SessionTask {
    /// Replays the thread, and answers the request that opened it.
    pub fn start(opened: Opened, editor: Editor, responder: Responder) -> Self {
        let Opened { session, events, mut apps, notices } = opened;
        let mut view = View::new(editor.clone(), session.id(), session.places());
        view.replay(events, &session);
        let attached = session.ledger().attachments();
        apps.retain(|app| !attached.contains(&(Attachment::App, app.clone())));
        let modes = options::modes(&session);
        let all = options::all(&session);
        let announced = Announced::new(&session, all.clone());
        match responder.method() {
            "session/new" => {
                let response = NewSessionResponse::new(editor.session.clone());
                respond(responder, Ok(response.modes(modes).config_options(all)))
            }
            // A resumed session's response has the same fields.
            _ => {
                respond(responder, Ok(LoadSessionResponse::new().modes(modes).config_options(all)))
            }
        }
        let mut task = Self {
            session,
            editor,
            view,
            prompts: Vec::new(),
            ending: Ok(StopReason::EndTurn),
            questions: FuturesUnordered::new(),
            lasting_questions: FuturesUnordered::new(),
            side_questions: FuturesOrdered::new(),
            side_prompts: VecDeque::new(),
            unattached: apps,
            announced,
        };
        task.announce();
        task.announce_usage();
        for notice in &notices {
            task.view.speech.warn(notice);
        }
        task.view.speech.give_way();
        task
    }

    /// Serves the session until it is closed. `inbox` closes only once the thread has been given
    /// up.
    pub async fn run(mut self, mut inbox: UnboundedReceiver<Work>, closing: &CancellationToken) {
        let closer = loop {
            let request = self.prompts.first().map(Responder::cancellation);
            let withdrawn = async {
                match &request {
                    Some(request) => request.cancelled().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                work = inbox.recv() => match work {
                    Some(Work::Prompt(blocks, responder)) => self.prompt(blocks, responder).await,
                    Some(Work::SetMode(mode, responder)) => {
                        respond(responder, self.set_mode(&mode))
                    }
                    Some(Work::SetOption(id, value, responder)) => {
                        respond(responder, self.set_option(&id, &value))
                    }
                    Some(Work::Cancel) => self.cancel().await,
                    Some(Work::Close(responder)) => break Some(responder),
                    Some(Work::Replaced) | None => break None,
                },
                update = self.session.next_update() => self.apply_update(update),
                Some((asked, answer)) = self.questions.next() => self.answer(asked, answer).await,
                Some((asked, answer)) = self.lasting_questions.next() => {
                    self.answer(asked, answer).await
                }
                Some(answer) = self.side_questions.next() => self.show_side_answer(answer).await,
                () = withdrawn => self.cancel().await,
                () = tokio::time::sleep(QUIET), if self.prompts.is_empty() => self.refresh(),
                () = closing.cancelled() => break None,
            }
        };
        self.cancel().await;
        self.session.close().await;
        // Dropping the session ends its background jobs and its apps.
        drop(self);
        if let Some(responder) = closer {
            respond(responder, Ok(CloseSessionResponse::new()));
        }
    }

    async fn prompt(&mut self, blocks: Vec<ContentBlock>, responder: Responder) {
        let refuse = |responder: Responder, error| drop(responder.respond_with_error(error));
        if !self.prompts.is_empty() && !self.session.is_busy() && !self.questions.is_empty() {
            return refuse(responder, failure::usage("`/trust` is waiting; answer it first"));
        }
        let Composed { message, control } = match prompt::compose(&mut self.session, blocks) {
            Ok(composed) => composed,
            Err(error) => return refuse(responder, error),
        };
        match control {
            Some(control) => self.perform(control, message, responder).await,
            None => self.send(message, responder).await,
        }
    }

    async fn send(&mut self, mut message: Message, responder: Responder) {
        message.apps.extend(self.unattached.iter().cloned());
        match self.session.send(message).await {
            Ok(_) => self.prompts.push(responder),
            Err(error) => drop(responder.respond_with_error(failure::of(error))),
        }
    }

    /// Waits for the turn to end, so that the next prompt starts one of its own.
    async fn cancel(&mut self) {
        self.side_questions = FuturesOrdered::new();
        for prompt in self.side_prompts.drain(..) {
            respond(prompt, Ok(PromptResponse::new(StopReason::Cancelled)));
        }
        if self.prompts.is_empty() {
            return;
        }
        self.session.turn().interrupt();
        self.ending = Ok(StopReason::Cancelled);
        while let Some(update) = self.session.turn().next().await {
            self.apply_update(Some(update));
        }
        self.finish();
    }

    fn apply_update(&mut self, update: Option<Update>) {
        let Some(update) = update else {
            let cause =
                "the turn ended without a word; send the prompt again, and please report this";
            self.end_with(Err(failure::failed(cause)));
            return self.finish();
        };
        if let Some((approval, question)) = self.view.show(&update).filter(|_| !self.is_cancelled())
        {
            let questions =
                if question.outlives_turn { &self.lasting_questions } else { &self.questions };
            let answer = self.editor.ask(question);
            questions.push(answer.map(|answer| (Asked::Approval(approval), answer)).boxed());
        }
        if let Update::Event(event) = &update
            && !self.is_cancelled()
        {
            self.pass_question_on(event);
        }
        match &update {
            Update::Idle { .. } if !self.session.is_busy() => self.finish(),
            Update::Event(event) if event.thread == *self.session.id() => self.note(&event.kind),
            _ => {}
        }
    }

    /// A plan is a permission request, which every editor can show. Other questions are a form.
    fn pass_question_on(&mut self, event: &Event) {
        let EventKind::QuestionAsked { question, questions, .. } = &event.kind else { return };
        let answer = match crate::view::plan_question(event) {
            Some(request) => self.editor.ask(request).boxed(),
            None => self.editor.ask_in_form(&self.view.whose(&event.thread), questions).boxed(),
        };
        let asked = Asked::Question(question.clone());
        self.questions.push(answer.map(|answer| (asked, answer)).boxed());
    }

    fn note(&mut self, event: &EventKind) {
        match event {
            EventKind::PlanApproved { .. } => self.announce(),
            EventKind::Reply(reply) => {
                self.end_with(Ok(match reply.stop {
                    Stop::Length => StopReason::MaxTokens,
                    // The protocol's `refusal` promises that the prompt is dropped. Here it stays,
                    // and the turn fails.
                    Stop::Done | Stop::Refusal => StopReason::EndTurn,
                }));
                self.announce_usage();
            }
            EventKind::AppAttached { name, .. } => self.unattached.retain(|app| app != name),
            EventKind::TurnEnded(outcome) if outcome.status == Status::Failed => {
                let cause = outcome.error.as_deref().unwrap_or_default();
                if outcome.is_out_of_steps() {
                    self.view.speech.warn(cause);
                    if !matches!(self.ending, Ok(StopReason::MaxTokens)) {
                        self.end_with(Ok(StopReason::MaxTurnRequests))
                    }
                } else {
                    self.end_with(Err(failure::failed(cause)))
                }
            }
            EventKind::TurnEnded(outcome) if outcome.status == Status::Interrupted => {
                self.end_with(Ok(StopReason::Cancelled))
            }
            _ => {}
        }
    }

    fn is_cancelled(&self) -> bool {
        matches!(self.ending, Ok(StopReason::Cancelled))
    }

    /// Sets what the prompts will be answered with, unless that would hide a cancellation or a
    /// failure.
    fn end_with(&mut self, ending: Result<StopReason>) {
        if self.ending.is_ok() && !self.is_cancelled() {
            self.ending = ending;
        }
    }

    /// Answers the prompts, after the last of their updates.
    fn finish(&mut self) {
        if self.prompts.is_empty() {
            return;
        }
        self.questions.clear();
        self.view.settle();
        self.refresh();
        self.announce_usage();
        let ending = std::mem::replace(&mut self.ending, Ok(StopReason::EndTurn));
        for prompt in self.prompts.drain(..) {
            respond(prompt, ending.clone().map(PromptResponse::new));
        }
    }

    async fn answer(&mut self, asked: Asked, answer: Answer) {
        if matches!(answer, Answer::Cancelled) {
            self.cancel().await;
        }
        match asked {
            Asked::Approval(approval) => self.session.turn().answer(&approval, decision(answer)),
            Asked::Question(question) => self.reply(&question, answer),
            Asked::Trust(_) if self.prompts.is_empty() => {}
            Asked::Trust(items) => self.trust(&items, matches!(answer, Answer::Always)).await,
        }
    }

    fn reply(&mut self, question: &str, answer: Answer) {
        if let Answer::Failed(why) = &answer {
            self.view.speech.warn(&format!("the editor could not show a question ({why})"));
        }
        let answers = match answer {
            Answer::Once => vec![gremio_agent::Answer::approval()],
            Answer::Filled(answers) => answers,
            _ => Vec::new(),
        };
        self.session.turn().reply(question, answers);
    }
}

fn decision(answer: Answer) -> Decision {
    let reason = match answer {
        Answer::Once => return Decision::Allow,
        Answer::Always => return Decision::Always,
        Answer::AlwaysInProject => return Decision::AlwaysInProject,
        Answer::Rejected(reason) => reason,
        Answer::Failed(why) => format!("the editor could not ask ({why})"),
        // A job's question would wait for ever. Any other has lapsed with its turn.
        Answer::Cancelled | Answer::Filled(_) => "the user cancelled".into(),
    };
    Decision::Refuse { reason }
}
