//! The built-in tools that reach files, processes and the network.

mod bash;
mod change;
mod device;
mod edit;
mod former_charset;
mod notebook;
mod read;
mod replace;
mod search;
pub(crate) mod webfetch;
mod white_space;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use gremio_agent::{JudgedByName, Tool, ToolContext};
use gremio_catalog::file_names;
use gremio_catalog::permission::Action;

use crate::Devices;
use crate::runner::Runner;
use crate::undo::Recorder;

pub(crate) use read::document;

/// Every harness's names for a file argument.
const PATH: &[&str] =
    &["path", "file_path", "absolute_path", "file", "filename", "target_file", "notebook_path"];

pub(crate) fn all(
    runner: &Arc<Runner>,
    recorder: &Arc<Recorder>,
    devices: &Arc<dyn Devices>,
) -> Vec<Arc<dyn Tool>> {
    let tools: Vec<Arc<dyn Tool>> = vec![
        Arc::new(read::Read(runner.clone())),
        Arc::new(write::Write { runner: runner.clone(), recorder: recorder.clone() }),
        Arc::new(edit::Edit { runner: runner.clone(), recorder: recorder.clone() }),
        Arc::new(bash::Bash { runner: runner.clone(), recorder: recorder.clone() }),
        Arc::new(search::Grep(runner.clone())),
        Arc::new(search::Glob(runner.clone())),
        Arc::new(webfetch::Webfetch),
        Arc::new(crate::websearch::Websearch),
        Arc::new(device::ReadDevice { devices: devices.clone() }),
        Arc::new(device::WriteDevice { devices: devices.clone() }),
    ];
    tools.into_iter().map(under_rules).collect()
}

/// A tool with a row in the catalog's table names its own actions. Any other is judged by its name.
fn under_rules(tool: Arc<dyn Tool>) -> Arc<dyn Tool> {
    if gremio_catalog::tools::named(tool.name()).is_some() {
        tool
    } else {
        Arc::new(JudgedByName { tool })
    }
}

/// The file that the model means by `written`, and the actions of using it under each of `keys`.
/// A rule may spell an accented name as it is typed or as it is stored, so both are judged.
fn locate(
    runner: &Runner,
    written: &str,
    keys: &[&str],
    context: &ToolContext,
) -> (PathBuf, Vec<Action>) {
    let typed = runner.locate(written, context.places());
    let stored = file_names::on_disk(&typed);
    let mut spellings = vec![&stored, &typed];
    spellings.dedup();
    let actions = keys.iter().flat_map(|key| spellings.iter().map(|path| Action::path(key, path)));
    let actions = actions.collect();
    (stored, actions)
}
