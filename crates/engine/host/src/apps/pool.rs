//! Decides which instance of an app a turn gets.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex};

use super::AppError;
use gremio_agent::ToolContext;
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{App, Catalog, Transport, find, near_misses};
use gremio_sandbox::Backend;

use super::launch::untrusted;
use super::listing::Listing;
use super::server::Server;
use crate::Keys;
use crate::runner::Runner;
use gremio_sys::lock;

/// Past this many sandboxed instances, the one unused for longest is stopped.
const MAX_CONFINED: usize = 16;

pub(super) struct Pool {
    shared: Mutex<HashMap<String, Arc<Server>>>,
    /// There is one for each turn, since a sandbox's view of the project does not follow later
    /// edits.
    confined: Mutex<VecDeque<(String, Arc<Server>)>>,
    reported: Mutex<HashSet<String>>,
    runner: Arc<Runner>,
    keys: Keys,
}

impl Pool {
    pub fn new(runner: &Arc<Runner>, keys: &Keys) -> Self {
        Self {
            shared: Mutex::default(),
            confined: Mutex::default(),
            reported: Mutex::default(),
            runner: runner.clone(),
            keys: keys.clone(),
        }
    }

    /// Tells the person of a failure, unless they have been told.
    pub async fn report(&self, context: &ToolContext, failure: &str) {
        if lock(&self.reported).insert(failure.into()) {
            context.notice(failure).await;
        }
    }

    /// Starts the app, so that `app_search` can list its tools.
    pub async fn start(&self, context: &ToolContext, name: &str) -> Result<Arc<Listing>, AppError> {
        let started = self.server(context, name)?.connect().await;
        if let Err(failure) = &started {
            self.report(context, &failure.to_string()).await;
        }
        started.map(|(_, listing)| listing)
    }

    /// Every instance of an app that a turn has used.
    pub fn instances(&self, name: &str) -> Vec<Arc<Server>> {
        let mut all: Vec<_> = lock(&self.shared).values().cloned().collect();
        all.extend(lock(&self.confined).iter().map(|(_, server)| server.clone()));
        all.retain(|server| server.app.name == name);
        all
    }

    /// The instance that this turn uses. It starts nothing.
    pub fn server(&self, context: &ToolContext, name: &str) -> Result<Arc<Server>, AppError> {
        let catalog = context.catalog();
        let places = context.places();
        let app = named(&catalog, name)?;
        if !app.trusted {
            return Err(untrusted(app, places));
        }
        let identity = format!("{app:?} {:?}", places.cwd);
        let create = |policy| Server::new(app, &catalog, &self.runner, &self.keys, policy);
        // In a room, an app that reads files runs in the sandbox, or any member could have it read
        // the files of the machine that serves the room.
        let edits = edit_verdict(context) != Verdict::Deny;
        let is_in_room = places.library().is_some();
        if !is_local(app) || (edits && !is_in_room) {
            let mut shared = lock(&self.shared);
            if let Some(server) = shared.get(&identity) {
                return Ok(server.clone());
            }
            return Ok(shared.entry(identity).or_insert(Arc::new(create(None)?)).clone());
        }
        if self.runner.sandbox.backend() == Backend::None {
            return Err(AppError::NoSandbox {
                app: name.into(),
                agent: context.agent().name.clone(),
                reason: if edits {
                    "since nothing would keep it from the server's files"
                } else {
                    "whose edits are denied, since nothing would keep it from the project's files"
                },
                caveat: self.runner.sandbox.caveat().unwrap_or_default(),
            });
        }
        let identity =
            format!("{identity} {} {:?}", context.thread(), context.undo_id().map(|turn| turn.seq));
        let mut confined = lock(&self.confined);
        let place = confined.iter().position(|(known, _)| *known == identity);
        let server = match place.and_then(|place| confined.remove(place)) {
            Some((_, server)) => server,
            None => {
                let (denied, _) = self.runner.confinement.denied(&context.policy(), places, edits);
                let network = true;
                let policy = self.runner.confinement.policy(places, denied, edits, network);
                Arc::new(create(Some(policy))?)
            }
        };
        confined.push_front((identity, server.clone()));
        confined.truncate(MAX_CONFINED);
        Ok(server)
    }
}

pub(super) fn named<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a App, AppError> {
    let apps = &catalog.apps;
    find(apps, name).ok_or_else(|| {
        if let Some(disabled) = catalog.disabled_apps.iter().find(|off| off.app.name == name) {
            return AppError::Disabled(disabled.message());
        }
        match near_misses(apps.iter().map(|app| app.name.as_str()), name).first() {
            Some(near) => AppError::Misspelt { name: name.into(), near: near.to_string() },
            None => AppError::Unknown(name.into()),
        }
    })
}

pub(super) fn is_local(app: &App) -> bool {
    matches!(app.transport, Transport::Stdio { .. })
}

pub(super) fn edit_verdict(context: &ToolContext) -> Verdict {
    context.policy().judge(&Action::whole("edit")).verdict
}
