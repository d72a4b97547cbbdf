//! Permission keys: what a rule is about. Most are a built-in tool's name.

use std::sync::LazyLock;

use crate::builtin_tools;
use crate::fields::same_key;
use crate::tools::{self, Target};

/// The key of using a path outside the project.
pub const OUTSIDE: &str = "external_directory";
/// The key of giving a command the network.
pub const NETWORK: &str = "network";
/// The key of running a command outside the sandbox.
pub const UNSANDBOXED: &str = "unsandboxed";
/// The key, and the name, of the tool that writes to a device.
pub const DEVICE_WRITE: &str = "device_write";
/// The key of using a [store](crate::credentials) or a withheld variable, named by the subject.
pub const CREDENTIAL: &str = "credential";
/// The key, and the name, of the tool that finds apps' tools. It is there only where apps are.
pub const APP_SEARCH: &str = "app_search";

/// The keys that people write rules about, in the order in which they are shown.
pub(super) static KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut tools: Vec<_> =
        tools::with_own_key().filter(|tool| tool.target != Target::Other).collect();
    tools.sort_by_key(|tool| tool.activity);
    let others = [OUTSIDE, NETWORK, CREDENTIAL, UNSANDBOXED, DEVICE_WRITE];
    tools.iter().map(|tool| tool.name).chain(others).collect()
});

/// The key that any harness's name for a tool or a permission is read as.
pub(crate) fn permission_key(written: &str) -> String {
    // These are tools of their own in OpenCode, and denying one must not take another away.
    if ["list", "todoread"].contains(&written) {
        return written.into();
    }
    let key = match builtin_tools(written) {
        ["edit", ..] => Some("edit"),
        ["webfetch", ..] => Some("webfetch"),
        [name] => tools::named(name).map(|tool| tool.key()),
        _ => KEYS.iter().copied().find(|key| same_key(written, key)),
    };
    key.unwrap_or(written).into()
}
