//! Custom tools.
//!
//! `shelf` turns the catalog's files into tools, asking `describe` about those that are new. A `tool`
//! is then run by `module` or `script`, under the policy that `access` makes of its `caller`'s rules.

mod access;
mod caller;
mod describe;
mod module;
mod pool;
mod script;
mod shelf;
mod supplies;
mod tool;
mod workbench;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use gremio_agent::{Tool, ToolContext};

use self::caller::Caller;
pub use self::caller::Person;
use self::pool::Pool;
use self::shelf::ToolCache;
use self::supplies::Supplies;
pub use self::tool::{CallError, Reply};
pub use self::workbench::{Listed, Listing, Workbench};
use crate::runner::{Runner, lock};
use crate::undo::Recorder;

/// What all of a run's custom tools share.
struct Workshop {
    hosts: Pool,
    supplies: Supplies,
    recorder: Arc<Recorder>,
    runner: Arc<Runner>,
}

pub(crate) struct CustomTools {
    shelf: ToolCache,
    announced: Mutex<HashSet<String>>,
}

impl CustomTools {
    pub fn new(runner: &Arc<Runner>, recorder: &Arc<Recorder>) -> Self {
        let workshop = Workshop {
            hosts: Pool::default(),
            supplies: Supplies::default(),
            recorder: recorder.clone(),
            runner: runner.clone(),
        };
        Self { shelf: ToolCache::new(workshop), announced: Mutex::default() }
    }

    /// Sorted by name. A tool whose name, description and schema are unchanged is the same `Arc`.
    pub async fn tools(&self, context: &ToolContext) -> Vec<Arc<dyn Tool>> {
        let catalog = context.catalog();
        let skills = context.active_skills();
        let agents = catalog.agent(&context.agent().name).into_iter().flat_map(|it| &it.own_tools);
        let own = agents.chain(&catalog.tools).map(|file| (file, None));
        let carried = skills.iter().flat_map(shelf::files_of);
        // The catalog has already said which files wait for trust.
        let files: Vec<_> = own.chain(carried).filter(|(file, _)| file.trusted).collect();
        let (tools, problems) = self.shelf.stock(&files, Caller::Agent(context)).await;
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
