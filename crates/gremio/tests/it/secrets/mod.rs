//! With default settings, no secret reaches the model or the log, and no restriction lapses.
//! Every secret here is made up, and planted by its test.

mod credentials;
mod denials;
mod git_history;
mod home;
mod masking;
mod settings_files;
mod worktrees;

use crate::sandbox::{backends, script};
use crate::world::*;

const USER_SETTINGS: &str = "~/.config/gremio/gremio.toml";

fn bash_with(access: &str, command: &str) -> Response {
    call("bash", json!({"command": command, "access": access}))
}

/// The events of one type that `run --json` printed.
fn events_of(run: &Run, kind: &str) -> Vec<Value> {
    run.events().into_iter().filter(|event| event["type"] == kind).collect()
}
