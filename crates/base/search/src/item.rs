//! What can be found.

use std::borrow::Cow;

pub trait Item {
    fn name(&self) -> &str;

    fn description(&self) -> Cow<'_, str>;

    /// Must change whenever the body does, and be known without reading it.
    fn stamp(&self) -> u64 {
        0
    }

    /// Asked for once for each name, description and stamp, for as long as the cache lasts.
    fn body(&self) -> String {
        String::new()
    }

    /// Whether other matches count for less when this one is better. An item that could never be
    /// offered in their place should say no.
    fn competes(&self) -> bool {
        true
    }
}

/// A name and a description.
impl Item for (&str, &str) {
    fn name(&self) -> &str {
        self.0
    }

    fn description(&self) -> Cow<'_, str> {
        self.1.into()
    }
}
