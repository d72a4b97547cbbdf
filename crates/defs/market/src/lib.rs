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
mod fetch;
mod files;
mod fork;
mod frontmatter;
mod git;
mod install;
mod local_definition;
mod publish;
mod review;
mod search;
mod settings;
mod site;
mod source;
mod transaction;

pub use artifact::{About, Artifact, Kind};
pub use error::{Error, MergeObstacle, RefusedError, Result, UnreachableError, UsageError};
pub use fetch::{Choice, DownloadError, Offer, Selection};
pub use files::{File, Files};
pub use git::GitError;
use gremio_catalog::{Catalog, Places};
pub use install::{
    ArtifactKey, Change, InstalledStatus, Library, Lock, LockEntry, Outcome, Plan, Refusal, State,
};
pub use publish::{Bump, InvalidBump, Published, Release};
pub use review::{Capability, CapabilityKind, Claim, Finding, OutsideReference, Review, Tokens};
pub use search::{Hit, Listed, Listings};
pub use settings::{Marketplace, Settings, set_marketplace};
pub use site::Site;
pub use source::{Source, Via};

/// The crate's entry point. It remembers each source that it has opened, so make one per request.
pub struct Market<'a> {
    catalog: &'a Catalog,
    pub settings: Settings,
    opened: fetch::OpenedSources,
    /// Whether sources on other machines come from the cache alone.
    pub is_offline: bool,
}

impl<'a> Market<'a> {
    pub fn new(catalog: &'a Catalog) -> Result<Self> {
        if let Some(error) = &catalog.settings_error {
            return Err(UsageError::Settings(error.clone()).into());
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
