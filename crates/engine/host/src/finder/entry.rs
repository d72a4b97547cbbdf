//! The catalog's entries, as the matcher's items.

use std::borrow::Cow;

use gremio_catalog::{Catalog, Findable, Scope};
use gremio_search::Item;

pub(super) struct Entry<'a>(Findable<'a>);

pub(super) fn all(catalog: &Catalog) -> Vec<Entry<'_>> {
    catalog.findable().map(Entry).collect()
}

pub(super) fn scope(entry: Findable) -> Scope {
    match entry {
        Findable::Skill(skill) => skill.origin.scope,
        Findable::Agent(agent) => agent.origin.scope,
    }
}

impl Item for Entry<'_> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn description(&self) -> Cow<'_, str> {
        match self.0.description() {
            [what, ""] => what.into(),
            both => both.join(" ").into(),
        }
    }

    fn stamp(&self) -> u64 {
        self.0.stamp()
    }

    fn body(&self) -> String {
        self.0.body()
    }

    fn competes(&self) -> bool {
        matches!(self.0, Findable::Skill(skill) if skill.model_invocable)
    }
}
