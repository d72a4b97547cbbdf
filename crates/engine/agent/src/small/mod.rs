//! Help for small models, which can write a file but cannot find their way to it.
//!
//! `intent` reads what a request asks for, and `selection` finds the files that it is about.
//! `briefing` brings those files with the message. `guide` then steers the turn: it asks for each
//! file as plain text (`whole_file`), and rules out the calls that cannot help.

mod annotations;
mod briefing;
mod guide;
mod imports;
mod intent;
mod selection;
mod whole_file;
mod words;

pub(crate) use briefing::Assignment;
use gremio_catalog::tools::{self, BuiltinTool, OfferedTo};
use gremio_llm::ModelSize;
pub(crate) use guide::Guide;

use crate::history::Body;
use crate::{Tool, Turn};

impl Turn {
    /// Tiny models are small too.
    pub(crate) fn is_small(&self) -> bool {
        self.model.size() < ModelSize::Large
    }

    pub(crate) fn is_tiny(&self) -> bool {
        self.model.size() == ModelSize::Tiny
    }

    /// Whether the tool is refused even if the model calls it.
    pub(crate) fn is_too_small_for(&self, tool: &dyn Tool) -> bool {
        self.is_tiny()
            && tools::named(tool.name()).is_some_and(BuiltinTool::can_change_files)
            && !self.catalog().settings.all_tools
    }

    /// Whether the tool is left out of the request, as it would only lead this model astray.
    pub(crate) fn would_distract(&self, tool: &dyn Tool) -> bool {
        let name = tool.name();
        let offered_to = tools::named(name).map_or(OfferedTo::TinyModels, |row| row.offered_to);
        if self.is_tiny() {
            return offered_to != OfferedTo::TinyModels;
        }
        let is_asked_for = self.agent.tools.iter().flatten().any(|listed| listed == name);
        if !self.is_small() || is_asked_for || self.catalog().settings.all_tools {
            return false;
        }
        match offered_to {
            OfferedTo::TinyModels | OfferedTo::SmallModels => false,
            OfferedTo::SmallModelsGivenUrl => !self.has_seen_an_address(),
            OfferedTo::LargeModels => true,
        }
    }

    fn has_seen_an_address(&self) -> bool {
        let history = self.journal.history();
        let mut inputs =
            history.items.iter().filter(|item| matches!(item.body, Body::Input { .. }));
        inputs.any(|input| input.text().contains("://"))
    }
}
