//! `gremio models`

use gremio_catalog::Catalog;
use gremio_host::{Keys, Models};
use gremio_llm::{ModelInfo, SERVICES, Service};
use gremio_session::Embedded;
use gremio_sys::text::size;
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{embedded, screen, setup};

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
    /// List the models that gremio knows, or ask one provider for its own list
    List { provider: Option<String> },
    /// Download an embedded model: a listed name or a Hugging Face repository
    Download {
        #[arg(default_value = "default")]
        name: String,
    },
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = setup::catalog(setup::places()?, false);
    setup::check_settings(&catalog)?;
    let models = Models::new(Keys::load(&catalog.places), &catalog.settings, None)?;
    let ids = match &arguments.command {
        None | Some(Command::List { provider: None }) => {
            return Ok(overview(&catalog, &models, arguments.json));
        }
        Some(Command::Download { name }) => {
            let name = name.trim_start_matches("local/");
            vec![embedded::models().open(name, &catalog.places, &catalog.settings)?.id]
        }
        Some(Command::List { provider: Some(name) }) => {
            let service = Service::find(name).ok_or_else(|| {
                Failure::usage(format!("`{name}` is no provider; see `gremio models`"))
            })?;
            let names = setup::block_on(async {
                models.endpoint(service).models().await.map_err(Failure::unfinished)
            })?;
            names.iter().map(|name| format!("{}/{name}", service.id)).collect()
        }
    };
    if arguments.json {
        screen::json(&json!({"models": ids.iter().map(|id| json!({"id": id})).collect::<Vec<_>>()}))
    } else {
        screen::line(&ids.join("\n"))
    }
    Ok(Exit::Done)
}

fn overview(catalog: &Catalog, models: &Models, as_json: bool) -> Exit {
    let key = |service: &Service| models.key_source(service);
    let address = |service: &'static Service| models.endpoint(service).address();
    let known = || {
        SERVICES
            .iter()
            .flat_map(|service| service.known_models().map(move |model| (service, model)))
    };
    let id = |service: &Service, model: &ModelInfo| format!("{}/{}", service.id, model.id);
    let local = embedded::models().listed(&catalog.places);
    if as_json {
        let price = |model: &ModelInfo| {
            let price = model.price?;
            Some(json!({"input": price.input, "output": price.output, "cached": price.cached}))
        };
        let mut all = Vec::new();
        for (service, model) in known() {
            all.push(
                json!({"id": id(service, model), "window": model.window, "price": price(model)}),
            );
        }
        for model in &local {
            all.push(json!({
                "id": model.id,
                "download_bytes": model.download_bytes,
                "downloaded": model.downloaded,
            }));
        }
        let provider = |service: &'static Service| {
            let key = key(service);
            json!({"id": service.id, "key": key, "address": address(service)})
        };
        let providers: Vec<_> = SERVICES.iter().map(provider).collect();
        screen::json(&json!({"default": models.main.id(), "providers": providers, "models": all}));
        return Exit::Done;
    }
    let provider = |service: &'static Service| {
        let key = match (key(service), service.key_variables.first().filter(|_| service.needs_key))
        {
            (Some(source), _) => source.into(),
            (None, Some(variable)) => {
                format!("none; set {variable} or run `gremio login {}`", service.id)
            }
            (None, None) => "not needed".into(),
        };
        vec![service.id.into(), address(service).unwrap_or_default(), key]
    };
    screen::table(&["PROVIDER", "ADDRESS", "KEY"], SERVICES.iter().map(provider).collect());
    let hosted = known()
        .filter(|(service, _)| !service.is_reseller() || key(service).is_some())
        .map(|(service, model)| {
            let price =
                model.price.map(|price| format!("${} in, ${} out", price.input, price.output));
            vec![id(service, model), model.window.to_string(), price.unwrap_or_default()]
        });
    screen::line("");
    screen::table(&["MODEL", "WINDOW", "PER MILLION TOKENS"], hosted.collect());
    let state = |model: &gremio_session::EmbeddedModel| {
        if model.downloaded { "downloaded" } else { "" }.to_string()
    };
    screen::line("");
    screen::table(
        &["EMBEDDED MODEL", "SIZE", ""],
        local
            .iter()
            .map(|model| vec![model.id.clone(), size(model.download_bytes), state(model)])
            .collect(),
    );
    screen::line(&format!(
        "\nIn use: {}. Set GREMIO_MODEL for another; `gremio models list PROVIDER` asks for \
         all of a provider's.",
        models.main.id()
    ));
    Exit::Done
}
