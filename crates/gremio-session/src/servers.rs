//! Finds the model servers that are running on this machine.

use std::time::Duration;

use futures_util::future::join_all;
use gremio_catalog::Places;
use gremio_llm::{Endpoint, Service};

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
    let ask = async |address: &str| {
        let service =
            Service::find(if address == ollama { "ollama" } else { "openai-compatible" })?;
        let (scheme, host) = address.split_once("://").unwrap_or(("http", address));
        let host = host.trim_end_matches('/').trim_end_matches("/v1");
        let port = if address == ollama && !host.contains(':') && scheme == "http" {
            ":11434"
        } else {
            ""
        };
        let url = format!("{scheme}://{host}{port}/v1");
        let endpoint = Endpoint { service, base_url: Some(url.clone()), key: None };
        let names = tokio::time::timeout(PATIENCE, endpoint.models()).await.ok()?.ok()?;
        let base_url = Some(url).filter(|url| service.base_url != Some(url));
        let model = |name: &String| LocalModel {
            id: format!("{}/{name}", service.id),
            base_url: base_url.clone(),
        };
        Some(names.iter().filter(|name| !name.contains("embed")).map(model).collect::<Vec<_>>())
    };
    join_all(addresses.into_iter().map(ask)).await.into_iter().flatten().flatten().collect()
}
