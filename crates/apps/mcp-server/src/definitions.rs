//! The catalog as a client gets it, kept up to date with the disk and with `gremio trust`.

use std::sync::Arc;
use std::time::Duration;

use gremio_agent::Options;
use gremio_catalog::Catalog;
use gremio_catalog::trust::Trust;
use tokio::sync::Mutex;

const MAX_PROBLEMS_SHOWN: usize = 20;

pub struct Definitions {
    current: Mutex<Current>,
    /// The trust that `--trust` gave.
    given: Option<Trust>,
    has_model: bool,
    note: fn(&str),
}

struct Current {
    options: Options,
    /// The trust file, as the catalog saw it.
    trusted: Vec<u8>,
}

/// Leaves out what the server cannot do, or must not.
pub fn adapt(catalog: &mut Catalog, has_model: bool) {
    // The client has its apps already, and gremio itself may be one of them.
    catalog.apps.clear();
    for agent in &mut catalog.agents {
        agent.apps.clear();
    }
    let own = catalog.agents.iter_mut().flat_map(|agent| &mut agent.own_skills);
    for skill in catalog.skills.iter_mut().chain(&mut catalog.commands).chain(own) {
        skill.apps.clear();
        // With nothing to run a subagent on, the client's model follows the skill itself.
        skill.fork = skill.fork.filter(|_| has_model);
    }
}

fn trusted(catalog: &Catalog) -> Vec<u8> {
    std::fs::read(Trust::file(&catalog.places)).unwrap_or_default()
}

impl Definitions {
    pub fn new(options: Options, given: Option<Trust>, has_model: bool, note: fn(&str)) -> Self {
        let current = Current { trusted: trusted(&options.catalog), options };
        Self { current: current.into(), given, has_model, note }
    }

    /// Reads the catalog again if it has changed, and names its new problems.
    pub async fn fresh(&self) -> Options {
        let mut current = self.current.lock().await;
        let old = current.options.catalog.clone();
        let known = current.trusted.clone();
        let given = self.given.clone();
        let has_model = self.has_model;
        let read = move || {
            let trusted = trusted(&old);
            (trusted != known || old.is_stale(&[])).then(|| {
                let mut catalog = old.reloaded(given.unwrap_or_else(|| Trust::stored(&old.places)));
                adapt(&mut catalog, has_model);
                (catalog, trusted)
            })
        };
        if let Ok(Some((catalog, trusted))) = tokio::task::spawn_blocking(read).await {
            self.report(&catalog, &current.options.catalog);
            // An agent whose file is gone or broken keeps its rules.
            if let Some(agent) = catalog.agent(&current.options.agent.name) {
                current.options.agent = agent.clone();
            }
            current.options.catalog = Arc::new(catalog);
            current.trusted = trusted;
        }
        current.options.clone()
    }

    fn report(&self, catalog: &Catalog, old: &Catalog) {
        let new = catalog
            .problems
            .iter()
            .filter(|problem| problem.code != "shadowed" && !old.problems.contains(problem));
        for problem in new.take(MAX_PROBLEMS_SHOWN) {
            let path = catalog.places.show(&problem.path);
            (self.note)(&format!("{path}:{}: {}", problem.line, problem.message));
        }
    }
}

/// How long an idle server waits between looks at the disk, each of which touches every skill.
pub fn pause(catalog: &Catalog) -> Duration {
    Duration::from_millis(1000 + (catalog.skills.len() + catalog.docs.len()) as u64)
}
