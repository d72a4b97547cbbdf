//! Keeps the editor's menus, selectors and gauges true to the conversation.

use std::sync::{Arc, Weak};

use agent_client_protocol::v1::schema::*;
use gremio_catalog::Catalog;
use gremio_session::Conversation;

use super::Session;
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
    pub fn new(conversation: &Conversation, options: Vec<SessionConfigOption>) -> Self {
        let (catalog, commands, title, usage) = Default::default();
        Self { catalog, commands, mode: conversation.agent().name.clone(), options, title, usage }
    }
}

fn changes<T: Clone + PartialEq>(last: &mut T, now: &T) -> bool {
    *last != *now && {
        last.clone_from(now);
        true
    }
}

impl Session {
    pub(super) fn set_mode(&mut self, mode: &SessionModeId) -> Result<SetSessionModeResponse> {
        self.conversation.set_agent(&mode.0).map_err(failure::of)?;
        self.announce_choice();
        Ok(SetSessionModeResponse::new())
    }

    pub(super) fn set_option(
        &mut self,
        id: &SessionConfigId,
        value: &SessionConfigOptionValue,
    ) -> Result<SetSessionConfigOptionResponse> {
        match (&*id.0, value.as_value_id()) {
            (options::MODE, Some(agent)) => self.conversation.set_agent(&agent.0),
            (options::MODEL, Some(model)) => self.conversation.set_model(&model.0),
            _ => return Err(failure::usage("the options are `mode` and `model`; give one a name")),
        }
        .map_err(failure::of)?;
        self.announce_choice();
        Ok(SetSessionConfigOptionResponse::new(self.announced.options.clone()))
    }

    /// Whoever picks `plan` during a turn must not take the edits to have stopped.
    fn announce_choice(&mut self) {
        if self.conversation.is_busy() {
            self.view.speech.warn("that applies from the next turn; stop this one to use it now");
        }
        self.announce();
    }

    pub(super) fn refresh(&mut self) {
        self.conversation.refresh("");
        self.announce();
    }

    pub(super) fn announce(&mut self) {
        let Self { conversation, editor, announced, .. } = self;
        let catalog = Arc::downgrade(conversation.catalog());
        if !std::mem::replace(&mut announced.catalog, catalog).ptr_eq(&announced.catalog) {
            let now = commands::available(conversation.catalog());
            if changes(&mut announced.commands, &now) {
                editor.update(SessionUpdate::AvailableCommandsUpdate(
                    AvailableCommandsUpdate::new(now),
                ));
            }
        }
        if changes(&mut announced.mode, &conversation.agent().name) {
            editor.update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(
                announced.mode.clone(),
            )));
        }
        let now = options::all(conversation);
        if changes(&mut announced.options, &now) {
            editor.update(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(now)));
        }
        let find =
            || conversation.store().find(Some(&conversation.id().0), &conversation.places().root);
        if let Some(Ok(thread)) = conversation.is_stored().then(find)
            && changes(&mut announced.title, &thread.title)
        {
            editor.update(SessionUpdate::SessionInfoUpdate(
                SessionInfoUpdate::new().title(thread.title),
            ));
        }
    }

    pub(super) fn announce_usage(&mut self) {
        let ledger = self.conversation.ledger();
        let used = ledger.kinds().iter().map(|(_, tokens)| tokens).sum();
        let cost = self.conversation.usage().cost.map(|dollars| Cost::new(dollars, "USD"));
        let usage = UsageUpdate::new(used, ledger.window()).cost(cost);
        if ledger.window() > 0 && changes(&mut self.announced.usage, &Some(usage.clone())) {
            self.editor.update(SessionUpdate::UsageUpdate(usage));
        }
    }
}
