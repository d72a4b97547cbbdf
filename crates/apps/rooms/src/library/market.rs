//! The marketplaces, for a member. They are reached with the server's git, so only those that the
//! server's settings name can be used.

use std::sync::Arc;

use gremio_catalog::{Catalog, Scope};
use gremio_host::Finder;
use gremio_market::{Bump, CapabilityKind, Library, Market, Plan, Selection, Source};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::definitions::own_file;
use super::drafts::{Afterwards, hide_draft};
use super::preview::PlannedChange;
use super::{Catalogs, DefinitionKind, Drafts, Preview};
use crate::{Error, Person, Result, blocking};

const MAX_LISTED: usize = 100;
const INERT_CAPABILITIES: &str =
    "from a personal library, apps and hooks do not run, and no permission is widened";

/// What a search of the marketplaces found.
#[derive(Serialize, ToSchema)]
#[schema(as = Stock)]
pub struct MarketResults {
    results: Vec<Listing>,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Listing {
    /// One of `skill`, `agent` and `plugin`.
    kind: String,
    name: String,
    description: String,
    #[schema(required)]
    version: Option<String>,
    marketplace: String,
}

/// What to add, fork, update or publish.
#[derive(Deserialize, ToSchema)]
#[schema(as = Order)]
pub struct MarketRequest {
    /// Its kind, as a search's results or your library give it.
    kind: String,
    name: String,
    /// Where it comes from, or goes to. A fork with none copies the one that you use now.
    marketplace: Option<String>,
    /// A fork's new name.
    rename: Option<String>,
    /// Unless this is true, nothing changes, and the answer shows what would.
    #[serde(default)]
    apply: bool,
}

impl MarketRequest {
    fn definition_kind(&self) -> Result<DefinitionKind> {
        DefinitionKind::parse(&self.kind)
            .ok_or_else(|| Error::invalid("`kind` is skill, agent or command"))
    }

    fn source(&self, market: &Market) -> Result<Source> {
        let name = self.marketplace.as_deref();
        let Some(marketplace) = name.and_then(|name| market.settings.marketplace(name)) else {
            return Err(Error::invalid(
                "`marketplace` must be one that the server's settings name",
            ));
        };
        marketplace.source.clone().map_err(Error::unavailable)
    }

    fn choice(&self, market: &Market) -> Result<gremio_market::Choice> {
        let mut selection = Selection::default();
        let names = match self.kind.as_str() {
            "agent" => &mut selection.agents,
            "plugin" => &mut selection.plugins,
            _ => &mut selection.skills,
        };
        names.push(self.name.clone());
        Ok(market.choose(&self.source(market)?, &selection)?)
    }
}

/// Searches the marketplaces, and moves definitions between them and members' libraries.
pub struct Marketplaces {
    pub(crate) catalogs: Arc<Catalogs>,
    pub(crate) drafts: Drafts,
    pub(crate) finder: Arc<Finder>,
}

impl Marketplaces {
    /// An empty `query` lists what there is.
    pub async fn search(&self, person: &Person, query: &str) -> Result<MarketResults> {
        let catalog = self.catalogs.of(&person.name).await?;
        let query = query.to_string();
        let finder = self.finder.clone();
        blocking(move || {
            let listings = Market::new(&catalog)?.listings(&[]);
            let similarities = if query.trim().is_empty() {
                None
            } else {
                // With no embedding model, the search goes by words alone.
                finder.similarities(&catalog, &listings.all, &query, &|_, _| {}).ok().flatten()
            };
            let mut results = Vec::new();
            for hit in listings.search(&query, similarities.as_deref(), None, MAX_LISTED) {
                results.push(Listing {
                    kind: hit.listed.kind.clone(),
                    name: hit.listed.name.clone(),
                    description: hit.listed.description.clone(),
                    version: hit.listed.version.clone(),
                    marketplace: hit.listed.marketplace.clone(),
                });
            }
            Ok(MarketResults { results, warnings: listings.warnings })
        })
        .await
    }

    /// Adds from a marketplace to a person's library.
    pub async fn add(&self, person: &Person, request: MarketRequest) -> Result<Preview> {
        self.change_library(person, request, |market, library, request| {
            Ok(market.plan_add(library, request.choice(market)?, false)?)
        })
        .await
    }

    /// Gives a person their own copy, from a marketplace or from what they use now.
    pub async fn fork(&self, person: &Person, request: MarketRequest) -> Result<Preview> {
        self.change_library(person, request, |market, library, request| {
            let new_name = request.rename.as_deref();
            if request.marketplace.is_some() {
                return Ok(market.plan_fork(library, request.choice(market)?, new_name)?);
            }
            let kind = request.definition_kind()?.into();
            Ok(market.plan_fork_local(library, Some(kind), &request.name, new_name)?)
        })
        .await
    }

    /// Brings what a person added up to date, keeping their edits.
    pub async fn update(&self, person: &Person, request: MarketRequest) -> Result<Preview> {
        self.change_library(person, request, |market, library, request| {
            let names = [format!("{}:{}", request.kind, request.name)];
            Ok(market.plan_update(library, &names, false)?)
        })
        .await
    }

    /// Publishes a definition of a person's own library.
    pub async fn publish(&self, person: &Person, request: MarketRequest) -> Result<Preview> {
        let publish = move |catalog: &Catalog| {
            let market = Market::new(catalog)?;
            let kind = request.definition_kind()?;
            require_own(catalog, kind, &request.name)?;
            let source = request.source(&market)?;
            let bump = Bump::default();
            let mut release =
                market.plan_publish(Some(kind.into()), &request.name, &source, bump, None)?;
            if request.apply && release.has_news() {
                release.send()?;
            }
            let changes = release.artifacts.into_iter().map(PlannedChange::of_release);
            Ok(Preview {
                warnings: release.warnings.iter().map(|line| hide_draft(catalog, line)).collect(),
                changes: changes.collect::<Result<_>>()?,
                refused: Vec::new(),
                applied: request.apply,
            })
        };
        self.drafts.work_on(person, Afterwards::Discard, publish).await
    }

    async fn change_library(
        &self,
        person: &Person,
        request: MarketRequest,
        make_plan: fn(&Market, &Library, &MarketRequest) -> Result<Plan>,
    ) -> Result<Preview> {
        let afterwards = if request.apply { Afterwards::Save } else { Afterwards::Discard };
        let change = move |catalog: &Catalog| {
            let market = Market::new(catalog)?;
            let library = Library::open(&catalog.places, Scope::User)?;
            let mut plan = make_plan(&market, &library, &request)?;
            if request.apply {
                market.apply(&plan)?;
            }
            if has_inert_capabilities(&plan) {
                plan.warnings.push(INERT_CAPABILITIES.into());
            }
            let refused = plan.refused.iter().map(|refused| {
                hide_draft(catalog, &format!("{}: {}", refused.name, refused.reason))
            });
            let changes = plan.changes.into_iter().map(PlannedChange::of_library_change);
            Ok(Preview {
                refused: refused.collect(),
                warnings: plan.warnings.iter().map(|line| hide_draft(catalog, line)).collect(),
                changes: changes.collect::<Result<_>>()?,
                applied: request.apply,
            })
        };
        self.drafts.work_on(person, afterwards, change).await
    }
}

/// Whether a plan brings anything that has no effect in a member's library.
fn has_inert_capabilities(plan: &Plan) -> bool {
    let reviews = plan.changes.iter().flat_map(|change| &change.review);
    reviews.flat_map(|review| &review.powers).any(|capability| {
        matches!(
            capability.kind,
            CapabilityKind::App | CapabilityKind::Hook | CapabilityKind::Permission
        )
    })
}

/// Fails unless the definition in use under this name is the one in the person's own library.
fn require_own(catalog: &Catalog, kind: DefinitionKind, name: &str) -> Result<()> {
    let scope = match kind {
        DefinitionKind::Agent => catalog.agent(name).map(|agent| agent.origin.scope),
        DefinitionKind::Skill | DefinitionKind::Command => {
            gremio_catalog::find(&catalog.skills, name).map(|skill| skill.origin.scope)
        }
    };
    if own_file(catalog, kind, name)?.exists() && scope == Some(Scope::User) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "`{name}` is not your library's own; fork it under another name, and publish that"
    )))
}
