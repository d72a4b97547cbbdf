//! The catalog's entries, as the matcher's items.

use std::borrow::Cow;

use gremio_catalog::{Catalog, Findable, Scope};
use gremio_search::Item;

pub(super) struct CatalogItem<'a> {
    findable: Findable<'a>,
}

pub(super) fn all(catalog: &Catalog) -> Vec<CatalogItem<'_>> {
    catalog.findable().map(|findable| CatalogItem { findable }).collect()
}

pub(super) fn scope(entry: Findable) -> Scope {
    match entry {
        Findable::Skill(skill) => skill.origin.scope,
        Findable::Agent(agent) => agent.origin.scope,
    }
}

impl Item for CatalogItem<'_> {
    fn name(&self) -> &str {
        self.findable.name()
    }

    fn description(&self) -> Cow<'_, str> {
        match self.findable.description() {
            [what, ""] => what.into(),
            both => both.join(" ").into(),
        }
    }

    fn stamp(&self) -> u64 {
        self.findable.stamp()
    }

    fn body(&self) -> String {
        self.findable.body()
    }

    fn competes(&self) -> bool {
        matches!(self.findable, Findable::Skill(skill) if skill.model_invocable)
    }
}
