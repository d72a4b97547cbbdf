//! Matches requests against the catalog.

use gremio_agent::{Effort, Match, Strength};
use gremio_catalog::{Catalog, search};

pub(crate) fn find(catalog: &Catalog, query: &str, _: Effort) -> Vec<Match> {
    let texts: Vec<_> =
        catalog.findable().map(|it| (it.name(), it.description().join(" "))).collect();
    let all: Vec<(&str, &str)> = texts.iter().map(|(name, text)| (*name, &**text)).collect();
    let found = search::rank(&all, query).into_iter().enumerate();
    let strength = |rank| if rank == 0 { Strength::Confident } else { Strength::Weak };
    found
        .map(|(rank, entry)| Match {
            entry,
            score: 1.0 / (1.0 + rank as f32),
            strength: strength(rank),
        })
        .collect()
}
