//! Downloads, within a size limit.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use gremio_sys::text::{root_cause, sha256};
use reqwest::{Client, Response, StatusCode, Url};
use tokio::runtime::{Builder, Runtime};

use crate::address::without_password;
use crate::error::{RefusedError, UnreachableError};
use crate::files::check_size;
use crate::{Market, Result};

const MAX_REDIRECTS: usize = 10;
/// A server that sends nothing for this long has failed.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// Why a download failed. No message holds the address.
#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("gremio is offline")]
    Offline,
    #[error(transparent)]
    Runtime(std::sync::Arc<std::io::Error>),
    #[error(transparent)]
    Client(Box<gremio_sys::http::ClientError>),
    #[error("{}", root_cause(.0))]
    Request(#[source] reqwest::Error),
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error("it redirects to an address that is not safe")]
    UnsafeRedirect,
    #[error("it redirects without end")]
    EndlessRedirects,
}

impl From<reqwest::Error> for DownloadError {
    fn from(error: reqwest::Error) -> Self {
        Self::Request(error.without_url())
    }
}

/// The clients and their runtime, none of which starts before the first download.
#[derive(Default)]
pub(crate) struct Http {
    /// There is one client for each origin, since each decides once whether to use a proxy.
    clients: Mutex<HashMap<String, Client>>,
    runtime: OnceLock<Result<Runtime, std::sync::Arc<std::io::Error>>>,
}

impl Market<'_> {
    /// The bytes and the address that gave them, or `None` if there is nothing there.
    pub(crate) fn get(&self, url: &Url) -> Result<Option<(Vec<u8>, Url)>> {
        let http = &self.opened.http;
        let address = without_password(url.as_str());
        let failed = |source| UnreachableError::Download { address: address.clone(), source };
        if self.is_offline {
            return Err(failed(DownloadError::Offline).into());
        }
        http.runtime().map_err(failed)?.block_on(async {
            let Some((mut response, found_at)) =
                http.follow_redirects(url).await.map_err(failed)?
            else {
                return Ok(None);
            };
            check_size(&address, response.content_length().unwrap_or(0))?;
            let mut bytes = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(|error| failed(error.into()))? {
                bytes.extend_from_slice(&chunk);
                check_size(&address, bytes.len() as u64)?;
            }
            Ok(Some((bytes, found_at)))
        })
    }

    pub(crate) fn download(&self, url: &Url) -> Result<Vec<u8>> {
        match self.get(url)? {
            Some((bytes, _)) => Ok(bytes),
            None => {
                Err(UnreachableError::NothingAt { address: without_password(url.as_str()) }.into())
            }
        }
    }
}

impl Http {
    fn runtime(&self) -> Result<&Runtime, DownloadError> {
        let start = || Builder::new_current_thread().enable_all().build().map_err(Into::into);
        self.runtime
            .get_or_init(start)
            .as_ref()
            .map_err(|error| DownloadError::Runtime(error.clone()))
    }

    /// The successful response and the address that gave it, or `None` if there is nothing there.
    async fn follow_redirects(&self, url: &Url) -> Result<Option<(Response, Url)>, DownloadError> {
        let mut url = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let response = self.client(&url)?.get(url.clone()).send().await?;
            let status = response.status();
            tracing::debug!(host = url.host_str(), %status, "a server answered");
            if status.is_redirection()
                && let Some(location) = response.headers().get("location")
            {
                let next = location.to_str().ok().and_then(|location| url.join(location).ok());
                let is_safe =
                    |next: &Url| next.scheme() == "https" || next.scheme() == url.scheme();
                url = next.filter(is_safe).ok_or(DownloadError::UnsafeRedirect)?;
                continue;
            }
            return match status {
                StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
                _ if status.is_success() => Ok(Some((response, url))),
                _ => Err(DownloadError::Status(status)),
            };
        }
        Err(DownloadError::EndlessRedirects)
    }

    fn client(&self, url: &Url) -> Result<Client, DownloadError> {
        let mut clients = gremio_sys::lock(&self.clients);
        let origin = url.origin().ascii_serialization();
        if !clients.contains_key(&origin) {
            let builder = gremio_sys::http::client(url.as_str())
                .map_err(|error| DownloadError::Client(error.into()))?;
            clients.insert(origin.clone(), builder.read_timeout(READ_TIMEOUT).build()?);
        }
        Ok(clients[&origin].clone())
    }
}

/// Fails unless the bytes that came from `name` have this SHA-256.
pub(crate) fn verify(name: &str, bytes: &[u8], digest: &str) -> Result<()> {
    let stated = digest.trim_start_matches("sha256:").to_lowercase();
    let found = sha256(bytes);
    if stated != found {
        return Err(
            RefusedError::WrongDigest { address: without_password(name), found, stated }.into()
        );
    }
    Ok(())
}
