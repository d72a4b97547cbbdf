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

pub(crate) use briefing::{Assignment, Briefer, inline_side_files};
use gremio_catalog::tools::{self, BuiltinTool, OfferedTo};
pub(crate) use guide::Guide;

use crate::Tool;
use crate::journal::Journal;
use crate::scope::TurnScope;

/// Whether the tool is refused even if the model calls it.
pub(crate) fn is_too_small_for(scope: &TurnScope, tool: &dyn Tool) -> bool {
    scope.model.is_tiny()
        && tools::named(tool.name()).is_some_and(BuiltinTool::can_change_files)
        && !scope.catalog().settings.all_tools
}

/// Whether the tool is left out of the request, as it would only lead this model astray.
pub(crate) fn would_distract(scope: &TurnScope, journal: &Journal, tool: &dyn Tool) -> bool {
    let name = tool.name();
    let offered_to = tools::named(name).map_or(OfferedTo::EveryModel, |row| row.offered_to);
    if scope.model.is_tiny() {
        return offered_to != OfferedTo::EveryModel;
    }
    let is_asked_for = scope.agent.tools.iter().flatten().any(|listed| listed == name);
    if !scope.model.is_small() || is_asked_for || scope.catalog().settings.all_tools {
        return false;
    }
    match offered_to {
        OfferedTo::EveryModel | OfferedTo::SmallModels => false,
        OfferedTo::SmallModelsGivenUrl => !has_seen_an_address(journal),
        OfferedTo::LargeModels => true,
    }
}

/// Whether the next message may be the one that makes the tool worth offering to this model.
pub(crate) fn waits_for_an_address(scope: &TurnScope, tool: &dyn Tool) -> bool {
    let row = tools::named(tool.name());
    scope.model.is_small()
        && row.is_some_and(|row| row.offered_to == OfferedTo::SmallModelsGivenUrl)
}

fn has_seen_an_address(journal: &Journal) -> bool {
    journal.history().items.iter().any(|item| item.is_input() && item.text().contains("://"))
}
