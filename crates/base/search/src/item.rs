//! What can be found.

use std::borrow::Cow;

/// Something that a search can find, such as a skill, a doc or a tool.
pub trait Item {
    fn name(&self) -> &str;

    fn description(&self) -> Cow<'_, str>;

    /// A number that changes whenever the body does, and is known without reading the body.
    fn stamp(&self) -> u64 {
        0
    }

    /// The item's whole text. It is read once for each name, description and stamp, for as long as
    /// the cache lasts.
    fn body(&self) -> String {
        String::new()
    }

    /// Whether other matches count for less when this one is better. An item that could never be
    /// offered in their place should say no.
    fn competes(&self) -> bool {
        true
    }
}

/// A pair of a name and a description is an item with no body.
impl Item for (&str, &str) {
    fn name(&self) -> &str {
        let (name, _) = *self;
        name
    }

    fn description(&self) -> Cow<'_, str> {
        let (_, description) = *self;
        description.into()
    }
}
