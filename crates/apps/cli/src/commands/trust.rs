//! `gremio trust`

use gremio_catalog::trust::{Trust, TrustItem};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only show what needs trust
    #[arg(long, conflicts_with = "revoke")]
    show: bool,
    /// Withdraw all trust from this project
    #[arg(long)]
    revoke: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Accepted for scripts; nothing is asked
    #[arg(long, short, hide = true)]
    yes: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    // The catalog is loaded as if trusted, so that what one item leads to, such as an import's
    // imports, shows too.
    let catalog = setup::catalog(setup::places()?, true);
    let places = &catalog.places;
    let items = catalog.trust_items();
    let before = Trust::stored(places);
    if !arguments.show {
        let saved =
            if arguments.revoke { Trust::revoke(places) } else { Trust::grant(places, &items) };
        saved.map_err(Failure::writing(&Trust::file(places)))?;
    }
    let now = Trust::stored(places);
    if arguments.json {
        let describe = |item: &TrustItem| {
            let trusted = now.covers(item);
            json!({"path": item.path, "what": item.what, "trusted": trusted})
        };
        let described: Vec<_> = items.iter().map(describe).collect();
        screen::json(&json!({"project": places.project(), "powers": described}));
        return Ok(Exit::Done);
    }
    for item in &items {
        let state = match (before.covers(item), now.covers(item)) {
            (false, true) => "new    ",
            (true, true) => "trusted",
            (_, false) => "waiting",
        };
        screen::line(&format!("{state}  {} {}", places.show(&item.path), item.what));
    }
    let project = places.project().display();
    screen::line(&match arguments {
        Arguments { revoke: true, .. } => format!("{project} is no longer trusted."),
        Arguments { show: true, .. } if items.is_empty() => {
            format!("Nothing in {project} needs trust.")
        }
        _ if items.is_empty() => format!("{project} is trusted. No file in it waits."),
        Arguments { show: true, .. } => "`gremio trust` trusts all of these.".into(),
        _ => format!(
            "{project} is trusted with these. Any that is added or changed will wait again."
        ),
    });
    Ok(Exit::Done)
}
