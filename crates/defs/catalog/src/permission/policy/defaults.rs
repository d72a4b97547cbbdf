//! What happens to an action that no rule is about.

use super::Ruling;
use crate::permission::{APP_SEARCH, CREDENTIAL, NETWORK, OUTSIDE, Subject, UNSANDBOXED, Verdict};
use crate::tools::{self, ByDefault};

pub(super) fn ruling(key: &str, subject: &Subject) -> Ruling {
    match default_of(key, subject) {
        ByDefault::Allow => Ruling::without_rule(Verdict::Allow, "the default"),
        ByDefault::Ask(reason) => Ruling::without_rule(Verdict::Ask, reason),
    }
}

fn default_of(key: &str, subject: &Subject) -> ByDefault {
    if let Some(tool) = tools::of_key(key) {
        return tool.by_default;
    }
    match key {
        OUTSIDE => ByDefault::Ask("the default for places outside the project"),
        NETWORK => ByDefault::Ask("the default for the network"),
        UNSANDBOXED => ByDefault::Ask("the default for leaving the sandbox"),
        CREDENTIAL => ByDefault::Ask("the default for credentials"),
        APP_SEARCH => ByDefault::Allow,
        _ if *subject == Subject::Tool => ByDefault::Allow,
        _ => ByDefault::Ask("the default for a permission that gremio does not know"),
    }
}
