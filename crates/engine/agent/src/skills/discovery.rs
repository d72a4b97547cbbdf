//! The skills and agents that the model can reach: those in its prompt, and those found by search.

use std::sync::{Arc, Mutex};

use gremio_catalog::{Agent, Catalog, Findable};
use gremio_sys::lock;

use super::SkillAccess;
use super::listing::{self, CatalogItem, Listing};
use crate::scope::TurnScope;
use crate::tool_set::ToolFilter;
use crate::{Effort, Host, Strength, Tool, subagents};

/// Past this length a message is mostly material, such as a pasted log.
const MAX_QUERY_BYTES: usize = 8000;

/// Skills are of use only with the `skill` tool, and agents only with `task`, so this holds both.
pub(crate) struct Discovery {
    pub host: Arc<dyn Host>,
    pub scope: Arc<TurnScope>,
    pub access: SkillAccess,
    pub filter: ToolFilter,
    pub skill_tool: Arc<dyn Tool>,
    pub task_tool: Option<Arc<dyn Tool>>,
    /// The listing is kept while nothing that it depends on changes.
    pub listing: Mutex<Option<Arc<Listing>>>,
}

impl Discovery {
    /// How many tokens the listing may take.
    pub fn budget(&self) -> u64 {
        listing::budget(self.scope.model.window, &self.scope.catalog().settings)
    }

    /// The catalog as the system prompt lists it.
    pub fn listing(&self) -> Arc<Listing> {
        lock(&self.listing).get_or_insert_with(|| Arc::new(self.list())).clone()
    }

    pub fn forget_listing(&self) {
        *lock(&self.listing) = None;
    }

    fn list(&self) -> Listing {
        let catalog = self.scope.catalog();
        let mut skills = Vec::new();
        if self.filter.offers(&*self.skill_tool) {
            skills.extend(self.access.loadable(&catalog).filter(|skill| skill.is_listed));
        }
        Listing::new(&skills, &self.agents(&catalog), self.budget())
    }

    fn agents<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Agent> {
        match &self.task_tool {
            Some(task) if self.filter.offers(&**task) => {
                subagents::callable(catalog, &self.scope.policy(), self.scope.lineage.depth)
            }
            _ => Vec::new(),
        }
    }

    /// The best matches for `query` that the model may use, best first, up to `limit` of them.
    pub async fn search<'a>(
        &'a self,
        catalog: &'a Arc<Catalog>,
        query: &str,
        effort: Effort,
        limit: usize,
    ) -> Vec<(CatalogItem<'a>, Strength)> {
        let query = &query[..query.floor_char_boundary(MAX_QUERY_BYTES)];
        let mut matches = self.host.find(catalog, query, effort).await;
        if effort == Effort::Instant {
            // Hints look no further than the strong ones.
            matches.retain(|found| found.strength > Strength::Weak);
        }
        let agents = self.agents(catalog);
        let usable = matches.into_iter().filter_map(|found| {
            let item = self.usable(catalog, catalog.entry(found.entry)?, &agents)?;
            Some((item, found.strength))
        });
        usable.take(limit).collect()
    }

    fn usable<'a>(
        &'a self,
        catalog: &'a Catalog,
        found: Findable<'a>,
        agents: &[&'a Agent],
    ) -> Option<CatalogItem<'a>> {
        match found {
            Findable::Skill(skill) => {
                // By its name the model would get whichever wins here, and no other of that name.
                let meant = self.access.find(catalog, &skill.name)?;
                let is_usable = meant.origin == skill.origin && self.access.may_load(meant);
                is_usable.then_some(CatalogItem::Skill(meant))
            }
            Findable::Agent(agent) => {
                let callable = agents.iter().find(|callable| callable.name == agent.name)?;
                Some(CatalogItem::Agent(callable))
            }
        }
    }
}
