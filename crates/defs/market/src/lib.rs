//! Adds, forks, publishes and searches skills and agents.
//!
//! A [`Source`] is opened into [`Offer`]s, and each of those is read as an [`Artifact`], in memory.
//! Every change is first a [`Plan`] or a [`Release`], which can be shown and writes nothing of the
//! user's until it is applied. The only program that runs is git. All calls block.

mod address;
mod archive;
mod artifact;
mod credit;
mod error;
mod files;
mod fork;
mod frontmatter;
mod git;
mod install;
mod origin;
mod own;
mod publish;
mod review;
mod search;
mod settings;
mod site;
mod source;
mod transaction;

pub use artifact::{About, Artifact, Kind};
pub use error::{Error, Result};
pub use files::{File, Files};
use gremio_catalog::{Catalog, Places};
pub use install::{Change, Entry, Library, Lock, Outcome, Plan, Refusal, Standing, State};
pub use origin::{Choice, Offer, Selection};
pub use publish::{Bump, Published, Release};
pub use review::{Capability, Claim, Finding, Outside, PowerKind, Review, Tokens};
pub use search::{Hit, Listed, Listings};
pub use settings::{Marketplace, Settings, set_marketplace};
pub use site::Site;
pub use source::{Source, Via};

/// The way in. It remembers each source that it has opened, so make one for each request.
pub struct Market<'a> {
    catalog: &'a Catalog,
    pub settings: Settings,
    opened: origin::Memory,
    /// Whether sources on other machines come from the cache alone.
    pub is_offline: bool,
}

impl<'a> Market<'a> {
    pub fn new(catalog: &'a Catalog) -> Result<Self> {
        if let Some(error) = &catalog.settings_error {
            return Err(Error::Usage(error.to_string()));
        }
        let offline = catalog.places.variable("GREMIO_OFFLINE");
        let is_offline = offline.is_some_and(|offline| !["0", "false"].contains(&offline));
        Ok(Self {
            catalog,
            settings: Settings::read(catalog)?,
            opened: Default::default(),
            is_offline,
        })
    }

    fn places(&self) -> &'a Places {
        &self.catalog.places
    }

    fn cache(&self, part: &str) -> std::path::PathBuf {
        self.places().cache.join("market").join(part)
    }
}
