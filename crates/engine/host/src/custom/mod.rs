//! Custom tools.
//!
//! `cache` turns the catalog's files into tools, asking `describe` about those that are new. A
//! `tool` is then run by `module` or `script`, under the policy that `access` makes of its
//! `caller`'s rules.

mod access;
mod cache;
mod caller;
mod describe;
mod installer;
mod module;
mod pool;
mod script;
mod standalone;
mod tool;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use gremio_agent::{Tool, ToolContext};

use self::cache::ToolCache;
use self::caller::Caller;
pub use self::caller::Person;
use self::installer::Installer;
use self::pool::Pool;
pub use self::standalone::{Listed, Listing, StandaloneTools};
pub use self::tool::{CallError, Reply};
use crate::runner::Runner;
use crate::undo::Recorder;
use gremio_sys::lock;

/// What all of a run's custom tools share.
struct Shared {
    hosts: Pool,
    installer: Installer,
    recorder: Arc<Recorder>,
    runner: Arc<Runner>,
}

pub(crate) struct CustomTools {
    cache: ToolCache,
    announced: Mutex<HashSet<String>>,
}

impl CustomTools {
    pub fn new(runner: &Arc<Runner>, recorder: &Arc<Recorder>) -> Self {
        let shared = Shared {
            hosts: Pool::default(),
            installer: Installer::default(),
            recorder: recorder.clone(),
            runner: runner.clone(),
        };
        Self { cache: ToolCache::new(shared), announced: Mutex::default() }
    }

    /// Sorted by name. A tool whose name, description and schema are unchanged is the same `Arc`.
    pub async fn tools(&self, context: &ToolContext) -> Vec<Arc<dyn Tool>> {
        let catalog = context.catalog();
        let skills = context.active_skills();
        let agents =
            catalog.agent(&context.agent().name).into_iter().flat_map(|agent| &agent.own_tools);
        let own = agents.chain(&catalog.tools).map(|file| (file, None));
        let carried = skills.iter().flat_map(cache::files_of);
        // The catalog has already said which files wait for trust.
        let files: Vec<_> = own.chain(carried).filter(|(file, _)| file.trusted).collect();
        let (tools, problems) = self.cache.load(&files, Caller::Agent(context)).await;
        for problem in problems {
            let place = context.places().show(&problem.path);
            let message = format!("{place}:{}: {}", problem.line, problem.message);
            if lock(&self.announced).insert(message.clone()) {
                context.notice(&message).await;
            }
        }
        tools.into_iter().map(|tool| tool as Arc<dyn Tool>).collect()
    }
}
