//! Keeps the editor's menus, selectors and gauges true to the session.

use std::sync::{Arc, Weak};

use agent_client_protocol::v1::schema::*;
use gremio_catalog::Catalog;
use gremio_session::Session;

use super::SessionTask;
use crate::failure::{self, Result};
use crate::{commands, options};

/// What the editor was last told, so that it hears only of changes.
pub(super) struct Announced {
    catalog: Weak<Catalog>,
    commands: Vec<AvailableCommand>,
    mode: String,
    options: Vec<SessionConfigOption>,
    title: String,
    usage: Option<UsageUpdate>,
}

impl Announced {
    pub fn new(session: &Session, options: Vec<SessionConfigOption>) -> Self {
        Self {
            catalog: Weak::new(),
            commands: Vec::new(),
            mode: session.agent().name.clone(),
            options,
            title: String::new(),
            usage: None,
        }
    }
}

/// Brings `last` up to `now`, and returns whether that changed it.
fn changes<T: Clone + PartialEq>(last: &mut T, now: &T) -> bool {
    if last == now {
        return false;
    }
    last.clone_from(now);
    true
}

impl SessionTask {
    pub(super) fn set_mode(&mut self, mode: &SessionModeId) -> Result<SetSessionModeResponse> {
        self.session.set_agent(&mode.0).map_err(failure::of)?;
        self.announce_choice();
        Ok(SetSessionModeResponse::new())
    }

    pub(super) fn set_option(
        &mut self,
        id: &SessionConfigId,
        value: &SessionConfigOptionValue,
    ) -> Result<SetSessionConfigOptionResponse> {
        match (&*id.0, value.as_value_id()) {
            (options::MODE, Some(agent)) => self.session.set_agent(&agent.0),
            (options::MODEL, Some(model)) => self.session.set_model(&model.0),
            _ => return Err(failure::usage("the options are `mode` and `model`; give one a name")),
        }
        .map_err(failure::of)?;
        self.announce_choice();
        Ok(SetSessionConfigOptionResponse::new(self.announced.options.clone()))
    }

    /// Whoever picks `plan` during a turn must not take the edits to have stopped.
    fn announce_choice(&mut self) {
        if self.session.is_busy() {
            self.view.speech.warn("that applies from the next turn; stop this one to use it now");
        }
        self.announce();
    }

    pub(super) fn refresh(&mut self) {
        self.session.refresh("");
        self.announce();
    }

    pub(super) fn announce(&mut self) {
        let Self { session, editor, announced, .. } = self;
        let catalog = Arc::downgrade(session.catalog());
        if !std::mem::replace(&mut announced.catalog, catalog).ptr_eq(&announced.catalog) {
            let now = commands::available(session.catalog());
            if changes(&mut announced.commands, &now) {
                editor.update(SessionUpdate::AvailableCommandsUpdate(
                    AvailableCommandsUpdate::new(now),
                ));
            }
        }
        if changes(&mut announced.mode, &session.agent().name) {
            editor.update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(
                announced.mode.clone(),
            )));
        }
        let now = options::all(session);
        if changes(&mut announced.options, &now) {
            editor.update(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(now)));
        }
        if session.is_stored()
            && let Ok(store) = session.sqlite()
            && let Ok(thread) = store.find(Some(&session.id().0), &session.places().root)
            && changes(&mut announced.title, &thread.title)
        {
            editor.update(SessionUpdate::SessionInfoUpdate(
                SessionInfoUpdate::new().title(thread.title),
            ));
        }
    }

    pub(super) fn announce_usage(&mut self) {
        let ledger = self.session.ledger();
        let used = ledger.kinds().iter().map(|(_, tokens)| tokens).sum();
        let cost = self.session.usage().cost.map(|dollars| Cost::new(dollars, "USD"));
        let usage = UsageUpdate::new(used, ledger.window()).cost(cost);
        if ledger.window() > 0 && changes(&mut self.announced.usage, &Some(usage.clone())) {
            self.editor.update(SessionUpdate::UsageUpdate(usage));
        }
    }
}
