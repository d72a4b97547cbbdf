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
    // Loaded as if trusted, so that what one power leads to, such as an import's imports, shows too.
    let catalog = setup::catalog(setup::places()?, true);
    let places = &catalog.places;
    let powers = catalog.trust_items();
    let before = Trust::stored(places);
    match arguments {
        Arguments { show: true, .. } => Ok(()),
        Arguments { revoke: true, .. } => Trust::revoke(places),
        _ => Trust::grant(places, &powers),
    }
    .map_err(Failure::writing(&Trust::file(places)))?;
    let now = Trust::stored(places);
    if arguments.json {
        let power = |power: &TrustItem| json!({"path": power.path, "what": power.what, "trusted": now.covers(power)});
        screen::json(
            &json!({"project": places.project(), "powers": powers.iter().map(power).collect::<Vec<_>>()}),
        );
        return Ok(Exit::Done);
    }
    for power in &powers {
        let state = match (before.covers(power), now.covers(power)) {
            (false, true) => "new    ",
            (true, true) => "trusted",
            (_, false) => "waiting",
        };
        screen::line(&format!("{state}  {} {}", places.show(&power.path), power.what));
    }
    let project = places.project().display();
    screen::line(&match arguments {
        Arguments { revoke: true, .. } => format!("{project} is no longer trusted."),
        _ if powers.is_empty() => format!("Nothing in {project} needs trust."),
        Arguments { show: true, .. } => "`gremio trust` trusts all of these.".into(),
        _ => format!(
            "{project} is trusted with these. Any that is added or changed will wait again."
        ),
    });
    Ok(Exit::Done)
}
