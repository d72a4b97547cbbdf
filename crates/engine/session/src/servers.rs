//! Finds the model servers that are running on this machine.

use std::time::Duration;

use futures_util::future::join_all;
use gremio_catalog::Places;
use gremio_llm::{Endpoint, Secret, Service};

const OLLAMA: &str = "127.0.0.1:11434";
/// `llama-server` and LM Studio.
const OTHERS: [&str; 2] = ["127.0.0.1:8080", "127.0.0.1:1234"];
const PATIENCE: Duration = Duration::from_millis(700);

#[derive(Clone, Debug)]
pub struct LocalModel {
    pub id: String,
    /// `None` where its provider is looked for anyway.
    pub base_url: Option<String>,
}

/// `GREMIO_LOCAL_SERVERS` lists the addresses to try in place of the usual ones, or is `none`.
pub async fn local_models(places: &Places) -> Vec<LocalModel> {
    let ollama = places.variable("OLLAMA_HOST").unwrap_or(OLLAMA);
    let addresses: Vec<&str> = match places.variable("GREMIO_LOCAL_SERVERS") {
        Some(list) => list.split([',', ' ']).filter(|it| !["", "none"].contains(it)).collect(),
        None => [ollama].into_iter().chain(OTHERS).collect(),
    };
    let ask = |address: &str| {
        // Whatever listens there was not chosen, so it is shown no key.
        let endpoint =
            if address == ollama { ollama_at(address) } else { compatible_at(address, None) };
        async move { tokio::time::timeout(PATIENCE, list(endpoint)).await.ok()?.ok() }
    };
    join_all(addresses.into_iter().map(ask)).await.into_iter().flatten().flatten().collect()
}

/// Those of a server that a person named. Fails with why it cannot say.
pub async fn models_at(address: &str, places: &Places) -> Result<Vec<LocalModel>, String> {
    let asked = list(compatible_at(address, places.variable("GREMIO_API_KEY").map(Secret::new)));
    tokio::time::timeout(10 * PATIENCE, asked).await.map_err(|_| "It does not answer.")?
}

/// `address` is written as in `OLLAMA_HOST`.
fn ollama_at(address: &str) -> Option<Endpoint> {
    let endpoint = Endpoint::new(Service::find("ollama")?);
    Some(Endpoint { base_url: Some(address.into()), is_from_service_variable: true, ..endpoint })
}

fn compatible_at(address: &str, key: Option<Secret>) -> Option<Endpoint> {
    let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
    let rest = rest.trim_end_matches('/');
    let url = format!("{scheme}://{rest}{}", if rest.contains('/') { "" } else { "/v1" });
    Some(Endpoint {
        base_url: Some(url),
        key,
        ..Endpoint::new(Service::find("openai-compatible")?)
    })
}

async fn list(endpoint: Option<Endpoint>) -> Result<Vec<LocalModel>, String> {
    let endpoint = endpoint.ok_or("there is no such provider")?;
    let names = endpoint.models().await.map_err(|error| error.to_string())?;
    let base_url = endpoint.base_url.filter(|_| !endpoint.is_from_service_variable);
    let model = |name: &String| LocalModel {
        id: format!("{}/{name}", endpoint.service.id),
        base_url: base_url.clone(),
    };
    Ok(names.iter().filter(|name| !name.contains("embed")).map(model).collect())
}
