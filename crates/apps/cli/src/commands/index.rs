//! `gremio index`

use std::sync::Arc;

use gremio_catalog::{Catalog, Places};
use gremio_host::IndexedModels;
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{embedded, screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// Use only this model from now on: `multilingual`, `english` or a folder. `auto` is the first,
    /// and the second too if the skills are in English
    #[arg(long, value_name = "MODEL")]
    model: Option<String>,
    /// Delete every project's index, and go back to matching by words
    #[arg(long, conflicts_with = "model")]
    drop: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    if arguments.drop {
        return remove(&setup::places()?, arguments.json);
    }
    let catalog = Arc::new(setup::catalog(setup::places()?, false));
    setup::check_settings(&catalog)?;
    let places = &catalog.places;
    let mut kept = IndexedModels::load(places);
    let IndexedModels(models) = wanted(arguments, &catalog, &kept)?;
    let finder = embedded::finder(places);
    let mut reports = Vec::new();
    for model in &models {
        embedded::models().fetch_encoder(model, places)?;
        let encoded = embedded::with_bar(model, |report| finder.index(&catalog, model, report));
        let encoded = encoded.map_err(Failure::unfinished)?;
        reports.push(json!({"name": model, "entries": encoded.entries, "new": encoded.new}));
        if !arguments.json {
            let vectors = screen::count(encoded.entries, "vector");
            screen::line(&format!("{model}: {vectors}, {} new", encoded.new));
        }
    }
    // The models are listed only now, so that no search has to finish an interrupted first run.
    kept.0.retain(|known| arguments.model.is_none() && !models.contains(known));
    kept.0.splice(..0, models);
    kept.save(places).map_err(Failure::writing(&IndexedModels::file(places)))?;
    if arguments.json {
        screen::json(&json!({"models": reports}));
    }
    Ok(Exit::Done)
}

fn wanted(arguments: &Arguments, catalog: &Catalog, kept: &IndexedModels) -> Result<IndexedModels> {
    let places = &catalog.places;
    let base = if arguments.model.is_some() { &places.cwd } else { &places.root };
    let choice = arguments.model.as_ref().or(catalog.settings.embedding_model.as_ref());
    let model = match choice.map(String::as_str) {
        // An earlier `--model` stands.
        None if kept.0.len() == 1 && kept.0[0] != "multilingual" => kept.0[0].clone(),
        None | Some("auto") => return Ok(IndexedModels::automatic(catalog)),
        Some("none") => {
            return Err(Failure::usage(
                "the embedding model is `none`; choose one with --model, or delete the \
                 index with --drop",
            ));
        }
        Some(listed @ ("multilingual" | "english")) => listed.into(),
        Some(folder) if places.absolute(folder, base).is_dir() => {
            places.absolute(folder, base).display().to_string()
        }
        Some(other) => {
            return Err(Failure::usage(format!(
                "`{other}` is no embedding model; choose `auto`, `multilingual`, `english` \
                 or a folder"
            )));
        }
    };
    Ok(IndexedModels(vec![model]))
}

fn remove(places: &Places, as_json: bool) -> Result {
    let dropped = IndexedModels::remove_all(places).map_err(|error| {
        let cache = places.show(&places.cache);
        Failure::unfinished(format!("cannot delete the index in {cache}: {error}"))
    })?;
    if as_json {
        screen::json(&json!({"dropped": dropped}));
    } else if dropped {
        screen::line("Dropped the index. Models stay in the Hugging Face cache.");
    } else {
        screen::line("There is no index.");
    }
    Ok(Exit::Done)
}
