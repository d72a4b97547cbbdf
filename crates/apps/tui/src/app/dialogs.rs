//! The questions that take the composer's place, and what their answers do.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gremio_agent::composer::Ambiguity;
use gremio_agent::{Change, Decision, Event, EventKind, ThreadId};
use gremio_catalog::trust::TrustItem;
use gremio_session::Choice;
use gremio_session::verbs::OWN;
use gremio_sys::text::one_line;
use gremio_widgets::Line;

use super::App;
use crate::first_run;
use crate::form::{Filled, Form};
use crate::look::Look;
use crate::picker::{Picked, Picker, PickerKind};
use crate::terminal::Input;
use crate::thread::{self, Spacing, Tone};

/// No key that is meant for a message may answer an approval. So one opens by itself only over an
/// empty composer, and this long after the last key.
const TYPING: Duration = Duration::from_millis(400);

#[expect(clippy::large_enum_variant, reason = "there is only ever one dialog")]
pub(super) enum Dialog {
    Picker { picker: Picker, purpose: Purpose },
    Questions(Questions),
}

impl Dialog {
    pub fn view(&self, look: Look) -> (Vec<Line>, Option<(usize, usize)>) {
        match self {
            Self::Picker { picker, .. } => picker.view(look),
            Self::Questions(questions) => questions.form.view(look),
        }
    }
}

/// What an agent waits for a person to answer.
pub(super) enum Waiting {
    Approval(Approval),
    Questions(Questions),
}

/// The questions of one of the model's calls.
pub(super) struct Questions {
    id: String,
    thread: ThreadId,
    /// The text of the first.
    first: String,
    form: Box<Form>,
}

impl Waiting {
    /// `task` is that of the subagent that asks, if one does.
    pub fn of(event: &Event, task: Option<&str>) -> Option<Self> {
        let agent = task.map(|task| format!("{} ({})", event.actor.name(), one_line(task, 40)));
        let EventKind::QuestionAsked { question, questions, plan } = &event.kind else {
            return Approval::of(event, agent).map(Self::Approval);
        };
        let first = questions.first()?.text.clone();
        let form = Box::new(Form::new(questions.clone(), plan.is_some(), agent));
        let thread = event.thread.clone();
        Some(Self::Questions(Questions { id: question.clone(), thread, first, form }))
    }

    pub fn question(&self) -> &str {
        match self {
            Self::Approval(approval) => &approval.reason,
            Self::Questions(questions) => &questions.first,
        }
    }

    pub fn notice(&self) -> &'static str {
        match self {
            Self::Approval(_) => "An approval is waiting",
            Self::Questions(_) => "A question is waiting",
        }
    }
}

pub(super) enum Purpose {
    Approve(Approval),
    /// The person refused, and is asked why.
    Refuse(Approval),
    /// Each choice is a message to send. Among models, anything that is typed may be one too.
    Choose {
        choices: Vec<Choice>,
        is_model: bool,
    },
    Recall(Vec<String>),
    /// A mention has several meanings. The message starts at `start` in the draft.
    Clarify {
        ambiguity: Ambiguity,
        start: usize,
    },
    Trust(Vec<TrustItem>),
}

pub(super) struct Approval {
    id: String,
    thread: ThreadId,
    /// The name and the task of the subagent that asks, if one does.
    agent: Option<String>,
    is_printed: bool,
    tool: String,
    summary: String,
    reason: String,
    change: Option<Change>,
    /// What "always" would let through.
    always: Option<String>,
    /// Whether a plain yes lets the same through until the thread is left.
    yes_lasts: bool,
    /// Whether it stands when the turn ends.
    outlives_turn: bool,
}

impl Approval {
    fn of(event: &Event, agent: Option<String>) -> Option<Self> {
        let EventKind::ApprovalAsked {
            approval,
            tool,
            summary,
            reason,
            change,
            grants,
            yes_lasts,
            outlives_turn,
            ..
        } = event.kind.clone()
        else {
            return None;
        };
        let always = (!grants.is_empty())
            .then(|| grants.iter().map(|grant| &*grant.what).collect::<Vec<_>>().join("; "));
        Some(Self {
            id: approval,
            thread: event.thread.clone(),
            agent,
            is_printed: false,
            tool,
            summary,
            reason,
            change,
            always,
            yes_lasts,
            outlives_turn,
        })
    }

    /// The answers that allow it, in the order in which they are offered. The next one refuses.
    fn answers(&self) -> Vec<(Decision, (&str, &str))> {
        let yes = if self.yes_lasts { "Yes, until I leave this thread" } else { "Yes, once" };
        let mut answers = vec![(Decision::Allow, (yes, ""))];
        if let Some(what) = &self.always {
            answers.push((Decision::Always, ("Always in this thread", what)));
            answers.push((Decision::AlwaysInProject, ("Always in this project", "")));
        }
        answers
    }

    fn question(self) -> Dialog {
        let mut labels: Vec<_> = self.answers().into_iter().map(|(_, label)| label).collect();
        labels.push(("No", "and say why"));
        let mut picker = Picker::numbered(&self.reason, &labels);
        if let Some(agent) = &self.agent {
            picker.note = format!("It is the subagent {agent} that asks.");
        }
        Dialog::Picker { picker, purpose: Purpose::Approve(self) }
    }
}

impl App {
    /// Opens what waits next when that is safe, or at once if the person `asks` for it.
    pub(super) fn show_approval(&mut self, asks: bool) {
        let is_safe = self.prompt.editor.is_empty() && self.last_key.elapsed() >= TYPING;
        let is_free = self.dialog.is_none() && self.pager.is_none();
        if !is_free || !(asks || is_safe) {
            return;
        }
        let mut approval = match self.approvals.pop_front() {
            Some(Waiting::Approval(approval)) => approval,
            Some(Waiting::Questions(questions)) => {
                self.dialog = Some(Dialog::Questions(questions));
                return;
            }
            None => return,
        };
        if !std::mem::replace(&mut approval.is_printed, true) {
            // The call is printed into the scrollback, since it may be longer than the screen.
            let lines = thread::asked(
                &approval.tool,
                &approval.summary,
                approval.change.as_ref(),
                self.feed.look,
            );
            self.feed.print(lines, Spacing::Apart);
        }
        self.dialog = Some(approval.question());
    }

    /// Text that is typed at an approval is a message, and the approval waits until it is sent.
    pub(super) fn put_approval_aside(&mut self, input: &Input) {
        let is_text = match input {
            Input::Key(KeyEvent { code: KeyCode::Char(letter), modifiers, .. }) => {
                !letter.is_ascii_digit() && !modifiers.contains(KeyModifiers::CONTROL)
            }
            other => matches!(other, Input::Paste(_)),
        };
        if let Some(Dialog::Picker { purpose: Purpose::Approve(approval), .. }) =
            self.dialog.take_if(|dialog| {
                is_text && matches!(dialog, Dialog::Picker { purpose: Purpose::Approve(_), .. })
            })
        {
            self.approvals.push_front(Waiting::Approval(approval));
        }
    }

    /// Withdraws what a thread whose turn has ended asked, or with `None` what any thread did.
    pub(super) fn withdraw_approvals(&mut self, thread: Option<&ThreadId>) {
        let has_ended = |asker: &ThreadId| thread.is_none_or(|thread| thread == asker);
        self.withdraw(
            |approval| !approval.outlives_turn && has_ended(&approval.thread),
            |questions| has_ended(&questions.thread),
        );
    }

    /// Withdraws an approval that has its answer, which may be gremio's own.
    pub(super) fn withdraw_approval(&mut self, id: &str) {
        self.withdraw(|approval| approval.id == id, |_| false);
    }

    fn withdraw(
        &mut self,
        is_over: impl Fn(&Approval) -> bool,
        are_over: impl Fn(&Questions) -> bool,
    ) {
        self.approvals.retain(|waiting| match waiting {
            Waiting::Approval(approval) => !is_over(approval),
            Waiting::Questions(questions) => !are_over(questions),
        });
        self.dialog.take_if(|dialog| match dialog {
            Dialog::Picker {
                purpose: Purpose::Approve(approval) | Purpose::Refuse(approval),
                ..
            } => is_over(approval),
            Dialog::Picker { .. } => false,
            Dialog::Questions(questions) => are_over(questions),
        });
    }

    pub(super) fn ask_to_choose(&mut self, title: &str, choices: Vec<Choice>, is_model: bool) {
        let option = |choice: &Choice| {
            (
                choice.label.clone(),
                format!("{}{}", if choice.is_current { "(current) " } else { "" }, choice.about),
            )
        };
        let mut picker =
            Picker::new(PickerKind::Filtered, title, choices.iter().map(option).collect());
        picker.note = if is_model { "Or type any provider/model." } else { "" }.into();
        self.dialog =
            Some(Dialog::Picker { picker, purpose: Purpose::Choose { choices, is_model } });
    }

    pub(super) fn search_history(&mut self) {
        let mut seen = std::collections::HashSet::new();
        let all: Vec<String> =
            self.prompt.history.iter().rev().filter(|text| seen.insert(*text)).cloned().collect();
        let option = |text: &String| (one_line(text, 1000), String::new());
        let picker = Picker::new(PickerKind::Filtered, "History", all.iter().map(option).collect());
        self.dialog = Some(Dialog::Picker { picker, purpose: Purpose::Recall(all) });
    }

    pub(super) fn ask_which(&mut self, ambiguity: Ambiguity, start: usize) {
        let options = ambiguity
            .choices
            .iter()
            .map(|(kind, mention)| (format!("The {kind}"), mention.clone()));
        let picker = Picker::new(
            PickerKind::Numbered,
            &format!("Which @{} do you mean?", ambiguity.word),
            options.collect(),
        );
        self.dialog =
            Some(Dialog::Picker { picker, purpose: Purpose::Clarify { ambiguity, start } });
    }

    pub(super) fn ask_for_trust(&mut self, items: Vec<TrustItem>) {
        self.feed.print(
            first_run::trust_lines(&items, self.session.places(), self.feed.look),
            Spacing::Apart,
        );
        self.dialog = Some(Dialog::Picker {
            picker: first_run::trust_question(),
            purpose: Purpose::Trust(items),
        });
    }

    fn take_in_form(&mut self, mut questions: Questions, input: &Input) {
        match questions.form.take(input, self.feed.look) {
            None => self.dialog = Some(Dialog::Questions(questions)),
            Some(Filled::Answers(answers)) => self.session.turn().reply(&questions.id, answers),
            Some(Filled::Dismissed) => {
                self.interrupt();
                self.withdraw_approvals(None);
            }
        }
    }

    pub(super) async fn take_in_dialog(&mut self, input: &Input) {
        let (mut picker, purpose) = match self.dialog.take() {
            Some(Dialog::Picker { picker, purpose }) => (picker, purpose),
            Some(Dialog::Questions(questions)) => return self.take_in_form(questions, input),
            None => return,
        };
        let Some(picked) = picker.take(input, self.feed.look) else {
            self.dialog = Some(Dialog::Picker { picker, purpose });
            return;
        };
        match (purpose, picked) {
            (Purpose::Approve(approval), Picked::Option(at)) if at < approval.answers().len() => {
                let (decision, _) = approval.answers().swap_remove(at);
                let is_lasting = decision != Decision::Allow || approval.yes_lasts;
                self.session.turn().answer(&approval.id, decision);
                // Calls that were made beside this one asked before the answer was given.
                self.approvals.retain(|waiting| {
                    let Waiting::Approval(other) = waiting else { return true };
                    let is_same =
                        other.always == approval.always && other.reason == approval.reason;
                    if is_lasting && is_same {
                        self.session.turn().answer(&other.id, Decision::Allow);
                    }
                    !(is_lasting && is_same)
                });
            }
            (Purpose::Approve(approval), Picked::Option(_)) => {
                let mut picker = Picker::new(
                    PickerKind::Text,
                    "Why not, or what instead? The model is told.",
                    Vec::new(),
                );
                picker.note = one_line(&format!("{} {}", approval.tool, approval.summary), 120);
                self.dialog = Some(Dialog::Picker { picker, purpose: Purpose::Refuse(approval) });
            }
            (Purpose::Approve(approval), _) => {
                self.interrupt();
                self.withdraw_approvals(None);
                if approval.outlives_turn {
                    let reason = "the user refused".into();
                    self.session.turn().answer(&approval.id, Decision::Refuse { reason });
                }
            }
            (Purpose::Refuse(approval), Picked::Text(why)) => {
                let reason = if why.is_empty() {
                    "the user refused".into()
                } else {
                    format!("the user refused, saying: {why}")
                };
                self.session.turn().answer(&approval.id, Decision::Refuse { reason });
            }
            (Purpose::Refuse(approval), _) => self.dialog = Some(approval.question()),
            (Purpose::Choose { choices, .. }, Picked::Option(at)) => {
                self.send_text(&choices[at].message).await
            }
            (Purpose::Choose { is_model: true, .. }, Picked::Text(id)) => {
                self.send_text(&format!("/{OWN}model {id}")).await
            }
            (Purpose::Recall(all), Picked::Option(at)) => self.prompt.set(&all[at]),
            (Purpose::Clarify { ambiguity, start }, Picked::Option(at)) => {
                let Ambiguity { range, choices, .. } = ambiguity;
                let (_, mention) = &choices[at];
                self.prompt.editor.replace(start + range.start..start + range.end, mention);
                self.send_draft().await;
            }
            (Purpose::Trust(items), Picked::Option(1)) => {
                match self.session.trust(&items).await {
                    Ok(()) => self.feed.say(Tone::Plain, "Trusted."),
                    Err(error) => self.feed.say(Tone::Error, &error.to_string()),
                }
                self.feed.logs[0].thread = self.session.id().clone();
                self.follow_session();
            }
            _ => {}
        }
    }
}
