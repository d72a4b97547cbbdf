//! Asks a SearXNG server, through its JSON format.

use gremio_agent::{ToolContext, ToolError};
use gremio_llm::Source;
use gremio_sys::text;
use reqwest::{StatusCode, Url};
use serde::Deserialize;

use super::{Findings, NAME};
use crate::tools::webfetch::client_for;

const MAX_BYTES: usize = 5 << 20;

#[derive(Deserialize)]
struct Answer {
    results: Vec<Page>,
    /// Each is an engine's name and what went wrong with it.
    #[serde(default)]
    unresponsive_engines: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Page {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
}

/// `url` is the server's address, with or without its `/search`.
pub(super) async fn search(
    mut url: Url,
    query: &str,
    context: &ToolContext,
) -> Result<Findings, ToolError> {
    let base = url.path().trim_end_matches('/');
    let path = format!("{}/search", base.strip_suffix("/search").unwrap_or(base));
    url.set_path(&path);
    // The address may hold a password, which a question about it must not show.
    let mut shown = url.clone();
    let _ = shown.set_password(None);
    shown.set_query(None);
    let client = client_for(NAME, &shown, context).await?;
    url.query_pairs_mut().append_pair("q", query).append_pair("format", "json");
    let mut response = client.get(url).send().await.map_err(unreachable)?;
    match response.status() {
        StatusCode::FORBIDDEN => {
            return Err(failure("answered 403; its `search.formats` must include `json`"));
        }
        status if !status.is_success() => return Err(failure(&format!("answered {status}"))),
        _ => {}
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend(chunk);
        if body.len() > MAX_BYTES {
            return Err(failure("sent more than 5 MiB"));
        }
    }
    let answer: Answer =
        serde_json::from_slice(&body).map_err(|_| failure("did not answer as SearXNG does"))?;
    let source = |page: Page| {
        let title = page.title.unwrap_or_default();
        Some(Source::new(&page.url?, &title, &page.content.unwrap_or_default()))
    };
    let faults: Vec<String> =
        answer.unresponsive_engines.iter().map(|fault| fault.join(": ")).collect();
    Ok(Findings {
        sources: answer.results.into_iter().filter_map(source).collect(),
        digest: String::new(),
        failure: (!faults.is_empty()).then(|| faults.join("; ")),
    })
}

fn unreachable(error: reqwest::Error) -> ToolError {
    failure(&format!("could not be reached: {}", text::root_cause(error.without_url())))
}

fn failure(what: &str) -> ToolError {
    format!("The search failed: the server at `search_url` {what}.").into()
}
