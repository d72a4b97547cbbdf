//! `gremio search`

use gremio_catalog::Scope;
use gremio_market::{Hit, Kind, Market, Marketplace};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{embedded, screen, setup};

pub const NONE_CONFIGURED: &str =
    "no marketplace is configured; add one with `gremio market add NAME SOURCE`";

#[derive(clap::Args)]
pub struct Arguments {
    /// What you need done [default: list everything]
    query: Vec<String>,
    /// Search only this marketplace, or any source; may be repeated
    #[arg(long = "in", alias = "from", value_name = "SOURCE")]
    sources: Vec<String>,
    /// Only skills, or only agents
    #[arg(long, value_parser = ["skill", "agent"])]
    kind: Option<String>,
    /// Show at most this many [default: 10 for a query]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Use the cache, and contact nothing
    #[arg(long)]
    offline: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = setup::catalog(setup::places()?, false);
    let mut market = Market::new(&catalog)?;
    market.is_offline |= arguments.offline;
    let named = |name: &String| {
        Ok(Marketplace {
            name: name.clone(),
            scope: Scope::Project,
            source: Ok(market.source(name)?),
        })
    };
    let only = arguments.sources.iter().map(named).collect::<Result<Vec<_>>>()?;
    if only.is_empty() && market.settings.marketplaces.is_empty() {
        return Err(Failure::usage(format!("{NONE_CONFIGURED}, or search one with `--in SOURCE`")));
    }
    let listings = market.listings(&only);
    let query = arguments.query.join(" ");
    listings.warnings.iter().for_each(|warning| screen::note(&format!("warning: {warning}")));
    if listings.answered == 0 {
        return Err(Failure::unfinished("no marketplace could be read"));
    }
    let is_query = !query.trim().is_empty();
    let compare = || {
        let finder = embedded::finder(&catalog.places);
        let compared = embedded::with_bar("Indexing", |report| {
            finder.similarities(&catalog, &listings.all, &query, report)
        });
        compared
            .map_err(|fault| screen::note(&format!("warning: matching by words alone: {fault}")))
            .ok()?
    };
    let similarities = is_query.then(compare).flatten();
    let kind =
        arguments.kind.as_ref().map(|kind| if kind == "agent" { Kind::Agent } else { Kind::Skill });
    let limit = arguments.limit.unwrap_or(if is_query { 10 } else { usize::MAX });
    let hits = listings.search(&query, similarities.as_deref(), kind, limit);
    let source = |hit: &Hit| {
        let name = &hit.listed.marketplace;
        match market.settings.marketplace(name) {
            Some(_) => format!("{}@{name}", hit.listed.name),
            None => format!(
                "{}@{}",
                only.iter()
                    .filter(|marketplace| marketplace.name == *name)
                    .flat_map(|marketplace| &marketplace.source)
                    .map(|source| source.to_string())
                    .collect::<String>(),
                hit.listed.name
            ),
        }
    };
    if arguments.json {
        let result = |hit: &Hit| {
            let listed = hit.listed;
            let score = (f64::from(hit.score) * 1e4).round() / 1e4;
            json!({
                "name": listed.name,
                "score": score,
                "kind": listed.kind,
                "version": listed.version,
                "description": listed.description,
                "marketplace": listed.marketplace,
                "source": source(hit),
            })
        };
        screen::json(&json!({"results": hits.iter().map(result).collect::<Vec<_>>()}));
    } else if let Some(best) = hits.first() {
        let row = |Hit { listed, .. }: &Hit| {
            vec![
                listed.name.clone(),
                listed.kind.clone(),
                listed.version.clone().unwrap_or_default(),
                listed.marketplace.clone(),
                listed.description.clone(),
            ]
        };
        screen::table(
            &["NAME", "KIND", "VERSION", "MARKETPLACE", "DESCRIPTION"],
            hits.iter().map(row).collect(),
        );
        screen::note(&format!(
            "To see the first and install it: gremio add {}",
            super::preview::flat(&source(best))
        ));
    } else {
        screen::note("Nothing matches.");
    }
    Ok(Exit::Done)
}
