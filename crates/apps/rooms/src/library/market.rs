//! The marketplaces, for a member. They are reached with the server's git, so only those that its
//! settings name can be.

use gremio_catalog::{Catalog, Scope};
use gremio_market::{Bump, Library, Market, Outcome, Plan, PowerKind, Selection, Source};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::Sort;
use super::shelf::own_file;
use crate::{Error, Person, Result, Rooms, blocking};

const MOST_LISTED: usize = 100;

#[derive(Serialize, ToSchema)]
pub struct Stock {
    results: Vec<Listing>,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Listing {
    /// `skill`, `agent` or `plugin`.
    kind: String,
    name: String,
    description: String,
    version: Option<String>,
    marketplace: String,
}

#[derive(Deserialize, ToSchema)]
pub struct Order {
    /// As in a search's results, or in your library.
    kind: String,
    name: String,
    /// Where it comes from, or goes to. A fork with none copies from your cascade.
    marketplace: Option<String>,
    /// A fork's new name.
    rename: Option<String>,
    /// Without it, nothing changes, and the answer shows what would.
    #[serde(default)]
    apply: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Preview {
    changes: Vec<Planned>,
    /// What was wanted and is left out, with the reason.
    refused: Vec<String>,
    warnings: Vec<String>,
    applied: bool,
}

#[derive(Serialize, ToSchema)]
struct Planned {
    kind: Sort,
    name: String,
    /// `added`, `updated`, `merged`, `forked`, `removed`, `published` or `unchanged`.
    #[schema(value_type = String)]
    outcome: Value,
    version: Option<String>,
    /// Its licence, token cost, findings, claimed results and all that could run, as in `gremio add --json`.
    #[schema(value_type = Option<Object>)]
    review: Value,
    #[schema(value_type = Vec<Object>)]
    new_powers: Value,
    diff: Option<String>,
}

impl Order {
    fn sort(&self) -> Result<Sort> {
        serde_json::from_value(json!(self.kind))
            .map_err(|_| Error::invalid("`kind` is skill, agent or command"))
    }

    fn source(&self, market: &Market) -> Result<Source> {
        let named = self
            .marketplace
            .as_deref()
            .and_then(|marketplace| market.settings.marketplace(marketplace));
        let named = named.ok_or_else(|| {
            Error::invalid("`marketplace` must be one that the server's settings name")
        })?;
        named.source.clone().map_err(Error::Unavailable)
    }

    fn choice(&self, market: &Market) -> Result<gremio_market::Choice> {
        let mut selection = Selection::default();
        match &*self.kind {
            "agent" => &mut selection.agents,
            "plugin" => &mut selection.plugins,
            _ => &mut selection.skills,
        }
        .push(self.name.clone());
        Ok(market.choose(&self.source(market)?, &selection)?)
    }
}

impl Rooms {
    /// An empty `query` lists.
    pub async fn stock(&self, person: &Person, query: &str) -> Result<Stock> {
        let catalog = self.catalog_of(&person.name).await?;
        let query = query.to_string();
        let finder = self.workspace.finder.clone();
        blocking(move || {
            let listings = Market::new(&catalog)?.listings(&[]);
            let compare =
                || finder.similarities(&catalog, &listings.all, &query, &|_, _| {}).ok()?;
            let similarities = (!query.trim().is_empty()).then(compare).flatten();
            let results = listings
                .search(&query, similarities.as_deref(), None, MOST_LISTED)
                .into_iter()
                .map(|hit| {
                    let it = hit.listed;
                    Listing {
                        kind: it.kind.clone(),
                        name: it.name.clone(),
                        description: it.description.clone(),
                        version: it.version.clone(),
                        marketplace: it.marketplace.clone(),
                    }
                });
            Ok(Stock { results: results.collect(), warnings: listings.warnings })
        })
        .await
    }

    pub async fn add(&self, person: &Person, order: Order) -> Result<Preview> {
        self.settle(person, order, |market, library, order| {
            Ok(market.plan_add(library, order.choice(market)?, false)?)
        })
        .await
    }

    pub async fn fork_definition(&self, person: &Person, order: Order) -> Result<Preview> {
        self.settle(person, order, |market, library, order| {
            Ok(match order.marketplace {
                Some(_) => {
                    market.plan_fork(library, order.choice(market)?, order.rename.as_deref())?
                }
                None => market.plan_fork_own(
                    library,
                    Some(order.sort()?.into()),
                    &order.name,
                    order.rename.as_deref(),
                )?,
            })
        })
        .await
    }

    pub async fn update(&self, person: &Person, order: Order) -> Result<Preview> {
        self.settle(person, order, |market, library, order| {
            Ok(market.plan_update(library, &[format!("{}:{}", order.kind, order.name)], false)?)
        })
        .await
    }

    async fn settle(
        &self,
        person: &Person,
        order: Order,
        plan: fn(&Market, &Library, &Order) -> Result<Plan>,
    ) -> Result<Preview> {
        self.with_draft(person, order.apply, move |catalog| {
            let market = Market::new(catalog)?;
            let mut plan = plan(&market, &Library::open(&catalog.places, Scope::User)?, &order)?;
            if order.apply {
                market.apply(&plan)?;
            }
            let mut powers = plan.changes.iter().flat_map(|change| &change.review).flat_map(|it| &it.powers);
            if powers.any(|it| matches!(it.kind, PowerKind::App | PowerKind::Hook | PowerKind::Permission)) {
                plan.warnings.push("from a personal library, apps and hooks do not run, and no permission is widened".into());
            }
            let planned = |it: gremio_market::Change| Planned {
                kind: it.kind.into(),
                name: it.name,
                outcome: json!(it.outcome),
                version: it.entry.and_then(|entry| entry.version),
                review: json!(it.review),
                new_powers: json!(it.new_powers),
                diff: it.diff,
            };
            let refused = plan.refused.iter().map(|it| format!("{}: {}", it.name, it.reason));
            let refused = tidied(catalog, refused);
let warnings = tidied(catalog, plan.warnings);
            Ok(Preview {
                changes: plan.changes.into_iter().map(planned).collect(),
                refused,
                warnings,
                applied: order.apply,
            })
        })
        .await
    }

    /// Only what is in their own library.
    pub async fn publish(&self, person: &Person, order: Order) -> Result<Preview> {
        self.with_draft(person, false, move |catalog| {
            let market = Market::new(catalog)?;
            let sort = order.sort()?;
            let origin = match sort {
                Sort::Agent => catalog.agent(&order.name).map(|it| &it.origin),
                _ => gremio_catalog::find(&catalog.skills, &order.name).map(|it| &it.origin),
            };
            if !own_file(catalog, sort, &order.name)?.exists()
                || origin.is_none_or(|origin| origin.scope != Scope::User)
            {
                return Err(Error::Invalid(format!(
                    "`{}` is not your library's own; fork it under another name, and publish that",
                    order.name
                )));
            }
            let mut release = market.plan_publish(
                Some(sort.into()),
                &order.name,
                &order.source(&market)?,
                Bump::default(),
                None,
            )?;
            if order.apply && release.has_news() {
                release.send()?;
            }
            let planned = |it: gremio_market::Published| Planned {
                kind: it.kind.into(),
                name: it.name,
                outcome: if it.is_new { json!("published") } else { json!(Outcome::Unchanged) },
                version: Some(it.version),
                review: json!(it.review),
                new_powers: json!([]),
                diff: None,
            };
            let warnings = tidied(catalog, release.warnings);
            Ok(Preview {
                changes: release.artifacts.into_iter().map(planned).collect(),
                refused: Vec::new(),
                warnings,
                applied: order.apply,
            })
        })
        .await
    }
}

/// With `~` for the draft's folder.
fn tidied(catalog: &Catalog, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let draft = catalog.places.show(catalog.places.user_scope());
    lines.into_iter().map(|line| line.replace(&draft, "~")).collect()
}
