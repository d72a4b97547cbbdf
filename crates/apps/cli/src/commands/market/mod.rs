//! The marketplace: `add`, `fork`, `update`, `remove`, `publish`, `search` and `market`.

pub mod add;
mod consent;
pub mod fork;
mod options;
mod preview;
pub mod publish;
pub mod search;
pub mod update;

use std::path::PathBuf;

use gremio_catalog::Catalog;
use gremio_market::{Error, Library, Market, Source, set_marketplace};
use options::ScopeFlags;
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the configured marketplaces (the default)
    List,
    /// Name a marketplace in the settings, so that `search` covers it
    Add {
        name: String,
        source: String,
        #[command(flatten)]
        place: ScopeFlags,
    },
    /// Take a marketplace out of the settings
    Remove {
        name: String,
        #[command(flatten)]
        place: ScopeFlags,
    },
    /// Show what was added, from where, and whether it has been edited
    Installed {
        #[command(flatten)]
        place: ScopeFlags,
    },
    /// Build a static site of a marketplace
    Site {
        /// A marketplace's name, or any source
        #[arg(default_value = ".")]
        source: String,
        /// The folder to write
        #[arg(long, short, visible_alias = "output", default_value = "site", value_name = "DIR")]
        out: PathBuf,
        /// Its heading [default: the marketplace's name]
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
        /// The source that its install commands name [default: wherever it is served]
        #[arg(long)]
        url: Option<String>,
    },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let exit = match error {
            Error::Usage(_) => Exit::Usage,
            Error::Refused(_) => Exit::Fail,
            Error::Unreachable(_) | Error::Disk { .. } => Exit::Unfinished,
        };
        Self { exit, message: error.to_string() }
    }
}

fn open(place: &ScopeFlags) -> Result<(Catalog, Library)> {
    let catalog = setup::catalog(setup::places()?, false);
    let library = Library::open(&catalog.places, place.scope())?;
    Ok((catalog, library))
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = setup::catalog(setup::places()?, false);
    let json = arguments.json;
    let market = Market::new(&catalog)?;
    let places = &catalog.places;
    let set = |name: &str, place: &ScopeFlags, source: Option<&Source>| -> Result {
        let file = set_marketplace(places, place.scope(), name, source)?;
        match (json, source) {
            (true, _) => screen::json(
                &json!({"name": name, "source": source.map(Source::to_string), "path": file}),
            ),
            (_, Some(source)) => {
                screen::line(&format!("{} now names {source} as `{name}`.", places.show(&file)))
            }
            (_, None) => screen::line(&format!("{} no longer names `{name}`.", places.show(&file))),
        }
        Ok(Exit::Done)
    };
    match arguments.command.as_ref().unwrap_or(&Command::List) {
        Command::List => list(&market, json),
        Command::Add { name, source, place } => {
            let source = Source::parse(source, &places.cwd, places)?;
            market.settings.admit(name, &source, place.scope())?;
            set(name, place, Some(&source))
        }
        Command::Remove { name, place } => set(name, place, None),
        Command::Installed { place } => {
            let library = Library::open(places, place.scope())?;
            let all = if library.lock()?.entries.is_empty() {
                Vec::new()
            } else {
                market.verify(&library)?
            };
            add::print_statuses(&all, json);
            Ok(Exit::Done)
        }
        Command::Site { source, out, title, url } => {
            let site = market.site(&market.source(source)?, title.as_deref(), url.as_deref())?;
            site.write(&places.cwd.join(out))?;
            if json {
                screen::json(&site);
            } else {
                let skills = screen::count(site.skills, "skill");
                let agents = screen::count(site.agents, "agent");
                screen::line(&format!(
                    "Wrote {skills} and {agents} to {}, ready for any static host.",
                    out.display()
                ));
            }
            Ok(consent::report_refusals(&site.refused))
        }
    }
}

fn list(market: &Market, json: bool) -> Result {
    let all = market.settings.marketplaces.iter();
    if json {
        let row = |marketplace: &gremio_market::Marketplace| {
            let source = marketplace.source.as_ref().ok().map(Source::to_string);
            let problem = marketplace.source.as_ref().err().map(ToString::to_string);
            json!({
                "name": marketplace.name,
                "scope": marketplace.scope,
                "source": source,
                "problem": problem,
            })
        };
        screen::json(&json!({"marketplaces": all.map(row).collect::<Vec<_>>()}));
    } else if all.len() == 0 {
        screen::note(search::NONE_CONFIGURED);
    } else {
        let rows = all.map(|marketplace| {
            vec![
                marketplace.name.clone(),
                marketplace.scope.as_str().into(),
                marketplace.source.as_ref().map_or_else(ToString::to_string, Source::to_string),
            ]
        });
        screen::table(&["NAME", "SCOPE", "SOURCE"], rows.collect());
    }
    Ok(Exit::Done)
}
