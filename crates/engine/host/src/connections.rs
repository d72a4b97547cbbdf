//! Puts a command's connections to the rules and to a person, as they are made.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use async_trait::async_trait;
use gremio_agent::ThreadLink;
use gremio_catalog::permission::{Action, NETWORK, Policy, Verdict};
use gremio_sandbox::{Destination, Gatekeeper, Refusal};
use gremio_sys::{lock, text};
use tokio::sync::watch;

/// A program that tries host after host gets no more questions, and no more notes, than this.
const MAX_REFUSALS: usize = 10;

/// The gatekeeper of one of an agent's commands.
pub(crate) struct Connections {
    link: ThreadLink,
    command: String,
    /// Whether the whole network has been approved, so that only a rule about a host still counts.
    is_approved: bool,
    /// The hosts that the call asked for, which were allowed together with it.
    named: Vec<Destination>,
    /// The lock is held while a person is asked, so that one answer serves all that wait for it.
    refused: tokio::sync::Mutex<HashMap<Destination, Refusal>>,
    is_asking: watch::Sender<bool>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    all: Vec<String>,
    taken: usize,
}

impl Connections {
    pub fn new(
        link: ThreadLink,
        command: &str,
        is_approved: bool,
        named: Vec<Destination>,
    ) -> Self {
        Self {
            link,
            command: command.into(),
            is_approved,
            named,
            refused: Default::default(),
            is_asking: watch::Sender::new(false),
            notes: Mutex::default(),
        }
    }

    pub fn link(&self) -> ThreadLink {
        self.link.clone()
    }

    /// Follows whether a question is waiting for a person.
    pub fn asking(&self) -> watch::Receiver<bool> {
        self.is_asking.subscribe()
    }

    /// What has been refused or has failed since the last call, for the model.
    pub fn take_notes(&self) -> Vec<String> {
        let notes = &mut *lock(&self.notes);
        notes.all[std::mem::replace(&mut notes.taken, notes.all.len())..].to_vec()
    }

    fn note(&self, note: String) {
        let mut notes = lock(&self.notes);
        if notes.all.len() < MAX_REFUSALS && !notes.all.contains(&note) {
            notes.all.push(note);
        }
    }

    fn allows(&self, action: &Action) -> bool {
        let is_covered = || {
            let rules = self.link.policy();
            let ruling = rules.judge(action);
            ruling.verdict == Verdict::Ask && ruling == rules.judge(&Action::whole(NETWORK))
        };
        (self.is_approved && is_covered()) || self.link.allows(action)
    }
}

impl fmt::Debug for Connections {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Connections")
    }
}

#[async_trait]
impl Gatekeeper for Connections {
    async fn admit(&self, destination: &Destination, name: Option<&str>) -> Result<(), Refusal> {
        if self.has_admitted(destination) {
            return Ok(());
        }
        let action = action_of(destination);
        let mut refused = self.refused.lock().await;
        if let Some(refusal) = refused.get(destination) {
            return Err(refusal.clone());
        }
        if refused.len() >= MAX_REFUSALS {
            return Err(Refusal("This command has been refused too many hosts.".into()));
        }
        let sentence = match name {
            Some(name) => leads_there(name),
            None if destination.is_local() => gremio_sandbox::program_on(destination.port)
                .filter(|program| program != gremio_sandbox::UNKNOWN_PROGRAM)
                .map(|program| format!("The program there is {program}."))
                .unwrap_or_default(),
            None => String::new(),
        };
        self.is_asking.send_replace(true);
        let answer = self.link.authorize("bash", &self.command, &action, &sentence).await;
        self.is_asking.send_replace(false);
        answer.map_err(|refusal| {
            self.note(refusal.to_string());
            refused.entry(destination.clone()).or_insert(Refusal(refusal.to_string())).clone()
        })
    }

    fn has_admitted(&self, destination: &Destination) -> bool {
        self.named.contains(destination) || self.allows(&action_of(destination))
    }

    fn failed(&self, destination: &Destination, cause: &io::Error) {
        let cause = text::one_line(&cause.to_string(), 200);
        self.note(format!("{destination} is allowed, but cannot be reached: {cause}"));
    }
}

/// The gatekeeper of a process that has been given the whole network, where some hosts are denied.
#[derive(Debug)]
pub(crate) struct AllButDenied(Policy);

impl AllButDenied {
    /// Returns `None` if the rules deny no host, so that the process needs no proxy.
    pub fn under(rules: &Policy) -> Option<Arc<dyn Gatekeeper>> {
        rules.denied_host()?;
        Some(Arc::new(Self(rules.clone())))
    }
}

#[async_trait]
impl Gatekeeper for AllButDenied {
    async fn admit(&self, destination: &Destination, _name: Option<&str>) -> Result<(), Refusal> {
        let ruling = self.0.judge(&action_of(destination));
        if ruling.verdict == Verdict::Deny {
            return Err(Refusal(format!("{destination} is refused by {}.", ruling.reason)));
        }
        Ok(())
    }

    fn has_admitted(&self, destination: &Destination) -> bool {
        self.0.judge(&action_of(destination)).verdict != Verdict::Deny
    }
}

/// Why a person is asked about an address that no one has named.
pub(crate) fn leads_there(name: &str) -> String {
    format!("{name} leads there, and it is not on the public internet.")
}

pub(crate) fn action_of(destination: &Destination) -> Action {
    Action::text(NETWORK, &destination.to_string())
}
