//! `gremio add`

use gremio_market::{InstalledStatus, Market, State};
use serde_json::json;

use super::consent::confirm_and_apply;
use super::options::{Consent, ScopeFlags, SelectionFlags};
use crate::failure::{Exit, Failure, Result};
use crate::screen;

#[derive(clap::Args)]
pub struct Arguments {
    /// `owner/repo`, a git URL with `#REF:FOLDER`, a folder, an archive, a site, or a name from
    /// `search` [default: restore what the lock file pins]
    source: Option<String>,
    #[command(flatten)]
    wanted: SelectionFlags,
    /// Change nothing, and exit with 1 unless the files are what the lock file pins
    #[arg(long, conflicts_with_all = ["source", "force"])]
    frozen: bool,
    /// Replace what is in the way, local edits included
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    place: ScopeFlags,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(Arguments { source, wanted, frozen, force, place, consent }: &Arguments) -> Result {
    let (catalog, library) = super::open(place)?;
    let market = Market::new(&catalog)?;
    if let Some(source) = source {
        let Some(choice) = wanted.choose(&market, source, consent)? else { return Ok(Exit::Done) };
        let mut plan = market.plan_add(&library, choice, *force)?;
        wanted.equip.iter().try_for_each(|agent| market.equip(&mut plan, agent))?;
        return confirm_and_apply(&market, &plan, consent, Some("Install?"));
    }
    if wanted.needs_source()
        || [&wanted.skill, &wanted.agent, &wanted.equip].iter().any(|names| !names.is_empty())
    {
        return Err(Failure::usage(
            "name the source too; with none, `gremio add` restores the whole lock file",
        ));
    }
    if !frozen {
        let plan = market.plan_restore(&library, *force)?;
        let question = plan.widens_access().then_some("Install?");
        return confirm_and_apply(&market, &plan, consent, question);
    }
    let all = market.verify(&library)?;
    print_statuses(&all, consent.json);
    let drifted: Vec<&InstalledStatus> =
        all.iter().filter(|status| status.state != State::Intact).collect();
    for InstalledStatus { kind, name, state, differing, .. } in &drifted {
        let what = match state {
            State::Missing => "is missing; `gremio add` restores it".into(),
            State::Forbidden => "comes from a source that the settings forbid; remove it".into(),
            _ if differing.is_empty() => {
                "is not what the lock file pins; `gremio add --force` restores it".into()
            }
            _ => format!(
                "differs from the lock file in {}; `gremio add --force` restores it",
                differing.join(", ")
            ),
        };
        screen::note(&format!("error: {} {what}", library.show(&kind.place(name))));
    }
    Ok(if drifted.is_empty() { Exit::Done } else { Exit::Fail })
}

pub fn print_statuses(all: &[InstalledStatus], json: bool) {
    if json {
        return screen::json(&json!({"installed": all}));
    }
    let row = |status: &InstalledStatus| {
        let state = json!(status.state).as_str().unwrap_or_default().into();
        vec![
            status.name.clone(),
            status.kind.to_string(),
            status.entry.version.clone().unwrap_or_default(),
            state,
            status.entry.source.clone(),
        ]
    };
    screen::table(&["NAME", "KIND", "VERSION", "STATE", "SOURCE"], all.iter().map(row).collect());
    if all.is_empty() {
        screen::note("Nothing has been added here.");
    }
}
