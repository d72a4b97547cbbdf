//! Carries out the verbs that act on the session, and reports on them in messages.

use agent_client_protocol::v1::schema::{PromptResponse, StopReason};
use futures_util::FutureExt;
use gremio_agent::ThreadId;
use gremio_agent::composer::Message;
use gremio_catalog::trust::TrustItem;
use gremio_session::verbs::Control;
use gremio_session::{SideAnswer, VerbResult};

use super::{Asked, SessionTask};
use crate::editor::{Question, Responder, respond};
use crate::{failure, markdown};

const TRUST: &str = "trust";

impl SessionTask {
    pub(super) async fn perform(
        &mut self,
        control: Control,
        message: Message,
        responder: Responder,
    ) {
        let done = match control.refusal_in_editor() {
            Some(reason) => Ok(VerbResult::Said(reason.into())),
            None => self.session.perform(control, message).await,
        };
        let catalog = self.session.catalog();
        let said = match done {
            Ok(VerbResult::Said(text)) => markdown::paragraphs(&text),
            Ok(VerbResult::Context(report)) => markdown::context(&report),
            Ok(VerbResult::Choose { title, choices }) => {
                markdown::choices(&title, &choices, catalog)
            }

            Ok(VerbResult::Help) => markdown::help(catalog),
            Ok(VerbResult::Rewound { notice, message, .. }) => markdown::rewound(&notice, &message),
            Ok(VerbResult::Diff(diff)) => markdown::diff(&diff, self.session.places()),
            Ok(VerbResult::Send(message)) => {
                self.announce();
                return self.send(*message, responder).await;
            }
            Ok(VerbResult::SideQuestion(question)) => {
                self.side_questions.push_back(question);
                return self.side_prompts.push_back(responder);
            }
            // The table declines the verbs that give these.
            Ok(
                VerbResult::Quit
                | VerbResult::Switched { .. }
                | VerbResult::Voice(_)
                | VerbResult::Until(_)
                | VerbResult::Copy(_),
            ) => String::new(),
            Ok(VerbResult::Trust(items)) => return self.ask_for_trust(items, responder),
            Err(error) => return drop(responder.respond_with_error(failure::of(error))),
        };
        self.report(&said, responder);
    }

    pub(super) async fn show_side_answer(&mut self, answer: SideAnswer) {
        let Some(responder) = self.side_prompts.pop_front() else { return };
        match self.session.take_side_answer(answer).await {
            Ok(text) => self.report(&text, responder),
            Err(error) => drop(responder.respond_with_error(failure::of(error))),
        }
    }

    fn report(&mut self, said: &str, responder: Responder) {
        self.view.speech.say(said);
        self.view.speech.give_way();
        self.announce();
        self.announce_usage();
        respond(responder, Ok(PromptResponse::new(StopReason::EndTurn)));
    }

    /// Asks whether to trust the project. Trust is stored, so the only way to agree is an "always".
    fn ask_for_trust(&mut self, items: Vec<TrustItem>, responder: Responder) {
        let places = self.session.places();
        let title = format!("Trust {}", places.project().display());
        let id = format!("{TRUST}.{}", ThreadId::random());
        let call = self.view.begin(TRUST, id, &title, markdown::trust_items(&items, places));
        let always = Some("Trust these until they change".into());
        let answer = self.editor.ask(Question {
            call,
            once: None,
            always,
            in_project: None,
            outlives_turn: false,
        });
        self.questions.push(answer.map(|answer| (Asked::Trust(items), answer)).boxed());
        self.prompts.push(responder);
    }

    pub(super) async fn trust(&mut self, items: &[TrustItem], agrees: bool) {
        if !agrees {
            self.view.speech.say("Nothing more was trusted.");
        } else if let Err(error) = self.session.trust(items).await {
            self.ending = Err(failure::of(error));
        } else {
            self.view.complete(TRUST);
            self.view.speech.say("Trusted. Whatever is added or changed will wait again.");
        }
        self.finish();
    }
}
