//! The editor, as one session talks to it. Sending fails only once it has gone, which ends the
//! session too.

use agent_client_protocol::v1::schema::{
    CreateElicitationRequest, ElicitationAction, ElicitationFormMode, ElicitationSessionScope,
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SessionId, SessionNotification, SessionUpdate, ToolCallUpdate,
};
use agent_client_protocol::{Client, v1};
use serde_json::Value;

use crate::failure::{self, Result};
use crate::form;

pub type Connection = v1::ConnectionTo<Client>;
pub type Responder = v1::Responder<Value>;

const ONCE: &str = "once";
const ALWAYS: &str = "always";
const IN_PROJECT: &str = "project";
const REJECT: &str = "reject";

#[derive(Clone)]
pub struct Editor {
    pub connection: Connection,
    pub session: SessionId,
    /// Whether the editor has a place for notices. Without one, they are shown as messages.
    pub takes_notices: bool,
}

/// A permission request, with the labels of the answers that allow it.
pub struct Question {
    pub call: ToolCallUpdate,
    pub once: Option<String>,
    pub always: Option<String>,
    pub in_project: Option<String>,
    /// Whether it stands when the prompt has been answered.
    pub outlives_turn: bool,
}

pub enum Answer {
    Once,
    Always,
    AlwaysInProject,
    /// It was rejected, for this reason, which is worded for the model.
    Rejected(String),
    /// A form was filled in or, with no answers, declined.
    Filled(Vec<gremio_agent::Answer>),
    /// The editor could not ask, and gave this reason.
    Failed(String),
    Cancelled,
}

impl Editor {
    pub fn update(&self, update: SessionUpdate) {
        let notification = SessionNotification::new(self.session.clone(), update);
        drop(self.connection.send_notification(notification));
    }

    /// Asks at once. Dropping the future withdraws the question. Only an offered answer allows
    /// anything.
    pub fn ask(&self, question: Question) -> impl Future<Output = Answer> + Send + use<> {
        let Question { call, once, always, in_project, .. } = question;
        let has_project = in_project.is_some();
        let has_once = once.is_some();
        let has_always = always.is_some();
        let options = [
            (ONCE, once, PermissionOptionKind::AllowOnce),
            (ALWAYS, always, PermissionOptionKind::AllowAlways),
            (IN_PROJECT, in_project, PermissionOptionKind::AllowAlways),
            (REJECT, Some("Reject".into()), PermissionOptionKind::RejectOnce),
        ];
        let options = options
            .into_iter()
            .filter_map(|(id, label, kind)| Some(PermissionOption::new(id, label?, kind)));
        let request = RequestPermissionRequest::new(self.session.clone(), call, options.collect());
        let sent = self.connection.send_request(request);
        async move {
            match sent.block_task().await.map(|response| response.outcome) {
                Ok(RequestPermissionOutcome::Selected(chosen)) => match &*chosen.option_id.0 {
                    ONCE if has_once => Answer::Once,
                    ALWAYS if has_always => Answer::Always,
                    IN_PROJECT if has_project => Answer::AlwaysInProject,
                    _ => Answer::Rejected("the user said no".into()),
                },
                Ok(_) => Answer::Cancelled,
                Err(error) => Answer::Failed(error.message),
            }
        }
    }

    /// Shows the model's questions as a form, at once. Dropping the future withdraws it.
    pub fn ask_in_form(
        &self,
        whose: &str,
        questions: &[gremio_agent::Question],
    ) -> impl Future<Output = Answer> + Send + use<> {
        let count = questions.len();
        let message = match questions {
            [only] => format!("{whose}{}", only.text),
            _ => format!("{whose}The agent has {count} questions."),
        };
        let scope = ElicitationSessionScope::new(self.session.clone());
        let mode = ElicitationFormMode::new(scope, form::schema(questions));
        let sent = self.connection.send_request(CreateElicitationRequest::new(mode, message));
        async move {
            match sent.block_task().await.map(|response| response.action) {
                Ok(ElicitationAction::Accept(filled)) => {
                    Answer::Filled(form::answers(count, &filled.content.unwrap_or_default()))
                }
                Ok(ElicitationAction::Cancel) => Answer::Cancelled,
                Ok(_) => Answer::Filled(Vec::new()),
                Err(error) => Answer::Failed(error.message),
            }
        }
    }
}

pub fn respond(responder: Responder, result: Result<impl serde::Serialize>) {
    let result = result.and_then(|result| serde_json::to_value(result).map_err(failure::failed));
    drop(responder.respond_with_result(result));
}
