//! Finds the model servers that are running on this machine.

use std::time::Duration;

use futures_util::future::join_all;
use gremio_catalog::Places;
use gremio_llm::{Endpoint, ProviderError, Secret, Service};

const OLLAMA: &str = "127.0.0.1:11434";
/// The usual addresses of `llama-server` and LM Studio.
const OTHERS: [&str; 2] = ["127.0.0.1:8080", "127.0.0.1:1234"];
const TIMEOUT: Duration = Duration::from_millis(700);

/// A model that a server says it has.
#[derive(Clone, Debug)]
pub struct LocalModel {
    /// Its id, as `provider/name`.
    pub id: String,
    /// The server's address, unless that is where its provider is looked for anyway.
    pub base_url: Option<String>,
}

/// Why a server did not list its models.
#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    /// The server took too long.
    #[error("It does not answer.")]
    Timeout,
    /// Gremio has no provider for that kind of server.
    #[error("there is no such provider")]
    NoProvider,
    /// The server could not be reached, or refused.
    #[error(transparent)]
    Provider(#[from] ProviderError),
}

/// The models of the servers on this machine. `GREMIO_LOCAL_SERVERS` lists the addresses to try in
/// place of the usual ones, or is `none`.
pub async fn local_models(places: &Places) -> Vec<LocalModel> {
    let ollama = places.variable("OLLAMA_HOST").unwrap_or(OLLAMA);
    let addresses: Vec<&str> = match places.variable("GREMIO_LOCAL_SERVERS") {
        Some(list) => list.split([',', ' ']).filter(|word| !["", "none"].contains(word)).collect(),
        None => [ollama].into_iter().chain(OTHERS).collect(),
    };
    let ask = |address: &str| {
        // Whatever listens there was not chosen, so it is shown no key.
        let endpoint =
            if address == ollama { ollama_at(address) } else { compatible_at(address, None) };
        async move { tokio::time::timeout(TIMEOUT, list(endpoint)).await.ok()?.ok() }
    };
    join_all(addresses.into_iter().map(ask)).await.into_iter().flatten().flatten().collect()
}

/// The models of a server that a person named.
pub async fn models_at(address: &str, places: &Places) -> Result<Vec<LocalModel>, ServerError> {
    let asked = list(compatible_at(address, places.variable("GREMIO_API_KEY").map(Secret::new)));
    tokio::time::timeout(10 * TIMEOUT, asked).await.map_err(|_| ServerError::Timeout)?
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

async fn list(endpoint: Option<Endpoint>) -> Result<Vec<LocalModel>, ServerError> {
    let endpoint = endpoint.ok_or(ServerError::NoProvider)?;
    let names = endpoint.models().await?;
    let base_url = endpoint.base_url.filter(|_| !endpoint.is_from_service_variable);
    let model = |name: &String| LocalModel {
        id: format!("{}/{name}", endpoint.service.id),
        base_url: base_url.clone(),
    };
    Ok(names.iter().filter(|name| !name.contains("embed")).map(model).collect())
}
