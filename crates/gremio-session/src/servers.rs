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
        let (service, port) =
            if address == ollama { ("ollama", ":11434") } else { ("openai-compatible", "") };
        let address = format!("{address}{}", if address.contains(':') { "" } else { port });
        // Whatever listens there was not chosen, so it is shown no key.
        async move { tokio::time::timeout(PATIENCE, list(&address, service, None)).await.ok()?.ok() }
    };
    join_all(addresses.into_iter().map(ask)).await.into_iter().flatten().flatten().collect()
}

/// Those of a server that a person named. Fails with why it cannot say.
pub async fn models_at(address: &str, places: &Places) -> Result<Vec<LocalModel>, String> {
    let asked =
        list(address, "openai-compatible", places.variable("GREMIO_API_KEY").map(Secret::new));
    tokio::time::timeout(10 * PATIENCE, asked).await.map_err(|_| "It does not answer.")?
}

async fn list(
    address: &str,
    service: &str,
    key: Option<Secret>,
) -> Result<Vec<LocalModel>, String> {
    let service = Service::find(service).ok_or("there is no such provider")?;
    let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
    let rest = rest.trim_end_matches('/');
    let url = format!("{scheme}://{rest}{}", if rest.contains('/') { "" } else { "/v1" });
    let names = Endpoint { service, base_url: Some(url.clone()), key }
        .models()
        .await
        .map_err(|error| error.to_string())?;
    let base_url = Some(url).filter(|url| service.base_url != Some(url));
    let model = |name: &String| LocalModel {
        id: format!("{}/{name}", service.id),
        base_url: base_url.clone(),
    };
    Ok(names.iter().filter(|name| !name.contains("embed")).map(model).collect())
}
