//! The built-in tools that reach files, processes and the network.

mod bash;
mod change;
mod edit;
mod read;
mod replace;
mod search;
mod webfetch;
mod write;

use std::sync::Arc;

use gremio_agent::Tool;

use crate::runner::Runner;
use crate::undo::Recorder;

/// Every harness's names for a file argument.
const PATH: &[&str] = &["path", "file_path", "absolute_path", "file", "filename", "target_file"];

pub(crate) fn all(runner: &Arc<Runner>, recorder: &Arc<Recorder>) -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(read::Read(runner.clone())),
        Arc::new(write::Write(runner.clone(), recorder.clone())),
        Arc::new(edit::Edit(runner.clone(), recorder.clone())),
        Arc::new(bash::Bash(runner.clone(), recorder.clone())),
        Arc::new(search::Grep(runner.clone())),
        Arc::new(search::Glob(runner.clone())),
        Arc::new(webfetch::Webfetch),
    ]
}
