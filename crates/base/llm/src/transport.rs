//! One HTTP exchange with a service.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Client, RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

use crate::failure::{Failure, ServerError};
use crate::stream::Reader;
use crate::{ProviderError, Reply};

const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_LIST_BYTES: usize = 16 << 20;
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(5);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a finished reply waits for the end of its HTTP body. See [`release`].
const DRAIN_IN_LINE: Duration = Duration::from_millis(2);
const DRAIN_IN_BACKGROUND: Duration = Duration::from_secs(5);

/// An HTTP client with one service's address and headers.
pub(crate) struct Transport {
    client: Client,
    base: Url,
    headers: HeaderMap,
}

impl Transport {
    pub fn new(base: Url, headers: HeaderMap) -> Result<Self, ProviderError> {
        let builder = gremio_sys::http::client(base.as_str());
        let builder = builder.map_err(|error| ProviderError::Rejected(error.to_string()))?;
        let client = builder.build().map_err(|error| {
            ProviderError::Rejected(format!("cannot set up HTTP: {}", error.without_url()))
        })?;
        Ok(Self { client, base, headers })
    }

    pub fn base(&self) -> &Url {
        &self.base
    }

    /// Posts `body` and reads the reply. `idle` bounds each silence, not the whole exchange.
    /// `arrived` follows the size of the reply so far.
    pub async fn stream(
        &self,
        url: Url,
        body: Vec<u8>,
        mut reader: Reader<'_>,
        idle: Duration,
        arrived: &AtomicUsize,
    ) -> Result<Reply, Failure> {
        let request = self.client.post(url).body(body);
        let request = request.header(CONTENT_TYPE, "application/json");
        let request = request.header(ACCEPT, "text/event-stream, application/json");
        let mut response = self.send(request, idle).await?;
        loop {
            let waited = timeout(idle, response.chunk()).await;
            let Some(chunk) = waited.map_err(|_| Failure::Stalled(idle))?? else { break };
            if reader.feed(&chunk)?.is_break() {
                release(response).await;
                break;
            }
            arrived.store(reader.reply_bytes(), Ordering::Relaxed);
        }
        reader.finish()
    }

    pub async fn get(&self, url: Url) -> Result<Value, Failure> {
        self.json(url, None, LIST_TIMEOUT).await
    }

    /// Gets a JSON document, or posts `posted` and returns the JSON answer.
    pub async fn json(
        &self,
        url: Url,
        posted: Option<&Value>,
        limit: Duration,
    ) -> Result<Value, Failure> {
        let request = match posted {
            Some(posted) => self
                .client
                .post(url)
                .header(CONTENT_TYPE, "application/json")
                .body(posted.to_string()),
            None => self.client.get(url),
        };
        let mut response = self.send(request, limit).await?;
        let mut body = Vec::new();
        let read = timeout(limit, read_into(&mut body, &mut response, MAX_LIST_BYTES));
        read.await.map_err(|_| Failure::Stalled(limit))??;
        let json = serde_json::from_slice(&body)
            .map_err(|_| Failure::Foreign(String::from_utf8_lossy(&body).into()))?;
        match ServerError::found_in(&json) {
            Some(report) => Err(report.into()),
            None => Ok(json),
        }
    }

    async fn send(&self, request: RequestBuilder, idle: Duration) -> Result<Response, Failure> {
        let started = Instant::now();
        let sent = timeout(idle, request.headers(self.headers.clone()).send());
        let mut response = sent.await.map_err(|_| Failure::Stalled(idle))??;
        let status = response.status();
        let elapsed = started.elapsed();
        tracing::debug!(status = status.as_u16(), ?elapsed, "the server answered");
        if status.is_success() {
            return Ok(response);
        }
        if let Some(location) = response.headers().get(LOCATION).filter(|_| status.is_redirection())
        {
            return Err(Failure::Redirected(String::from_utf8_lossy(location.as_bytes()).into()));
        }
        // The status is what matters. A body that breaks off only makes the message shorter.
        let mut body = Vec::new();
        let read = read_into(&mut body, &mut response, MAX_ERROR_BYTES);
        let _ = timeout(idle.min(ERROR_BODY_TIMEOUT), read).await;
        Err(ServerError::from_response(status.as_u16(), response.headers(), &body).into())
    }
}

async fn read_into(
    body: &mut Vec<u8>,
    response: &mut Response,
    limit: usize,
) -> Result<(), Failure> {
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            return Err(Failure::Oversized("16 MiB for a list of models"));
        }
    }
    Ok(())
}

/// Reads the body to its end, without which an HTTP/1 connection is not reused. That end nearly
/// always comes with the last event; when it does not, the reply need not wait for it.
async fn release(mut response: Response) {
    async fn drain(response: &mut Response) {
        while let Ok(Some(_)) = response.chunk().await {}
    }
    if timeout(DRAIN_IN_LINE, drain(&mut response)).await.is_err() {
        tokio::spawn(async move { timeout(DRAIN_IN_BACKGROUND, drain(&mut response)).await });
    }
}
