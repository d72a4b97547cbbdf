//! Downloads, within a size limit.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use gremio_sys::text::sha256;
use reqwest::{Client, StatusCode, Url};
use tokio::runtime::{Builder, Runtime};

use crate::address::without_password;
use crate::files::check_size;
use crate::{Error, Market, Result};

const MAX_REDIRECTS: usize = 10;
const SILENCE: Duration = Duration::from_secs(30);

/// Starts nothing until the first download.
#[derive(Default)]
pub(crate) struct Http {
    /// By origin, since each decides once whether to use a proxy.
    clients: Mutex<HashMap<String, Client>>,
    runtime: OnceLock<std::io::Result<Runtime>>,
}

impl Market<'_> {
    /// The bytes and the address that gave them, or `None` if there is nothing there.
    pub(crate) fn get(&self, url: &Url) -> Result<Option<(Vec<u8>, Url)>> {
        let http = &self.opened.http;
        let shown = without_password(url.as_str());
        let failed =
            |cause: String| Error::Unreachable(format!("cannot download {shown}: {cause}"));
        if self.is_offline {
            return Err(failed("gremio is offline".into()));
        }
        let runtime =
            http.runtime.get_or_init(|| Builder::new_current_thread().enable_all().build());
        let runtime = runtime.as_ref().map_err(|error| failed(error.to_string()))?;
        runtime.block_on(async {
            let mut url = url.clone();
            for _ in 0..MAX_REDIRECTS {
                let request = http.client(&url).map_err(failed)?.get(url.clone());
                let mut response = request.send().await.map_err(|error| failed(cause(error)))?;
                let status = response.status();
                let moved = response.headers().get("location");
                if let Some(moved) = moved.filter(|_| status.is_redirection()) {
                    let next = moved.to_str().ok().and_then(|it| url.join(it).ok());
                    let next =
                        next.filter(|it| it.scheme() == "https" || it.scheme() == url.scheme());
                    url = next.ok_or_else(|| {
                        failed("it redirects to an address that is not safe".into())
                    })?;
                    continue;
                }
                if [StatusCode::NOT_FOUND, StatusCode::GONE].contains(&status) {
                    return Ok(None);
                } else if !status.is_success() {
                    return Err(failed(format!("the server answered {status}")));
                }
                check_size(&shown, response.content_length().unwrap_or(0))?;
                let mut bytes = Vec::new();
                while let Some(chunk) =
                    response.chunk().await.map_err(|error| failed(cause(error)))?
                {
                    bytes.extend_from_slice(&chunk);
                    check_size(&shown, bytes.len() as u64)?;
                }
                return Ok(Some((bytes, url)));
            }
            Err(failed("it redirects without end".into()))
        })
    }

    pub(crate) fn download(&self, url: &Url) -> Result<Vec<u8>> {
        let missing = || {
            Error::Unreachable(format!(
                "there is nothing at {}; check the address",
                without_password(url.as_str())
            ))
        };
        Ok(self.get(url)?.ok_or_else(missing)?.0)
    }
}

impl Http {
    fn client(&self, url: &Url) -> std::result::Result<Client, String> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let origin = url.origin().ascii_serialization();
        if !clients.contains_key(&origin) {
            let builder =
                gremio_sys::http::client(url.as_str()).map_err(|error| error.to_string())?;
            clients.insert(origin.clone(), builder.read_timeout(SILENCE).build().map_err(cause)?);
        }
        Ok(clients[&origin].clone())
    }
}

fn cause(error: reqwest::Error) -> String {
    gremio_sys::text::root_cause(error.without_url())
}

pub(crate) fn verify(name: &str, bytes: &[u8], digest: &str) -> Result<()> {
    let stated = digest.trim_start_matches("sha256:").to_lowercase();
    let found = sha256(bytes);
    if stated == found {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "{} has the wrong digest: sha256:{found}, and not sha256:{stated}; it is damaged or was changed, so tell its publisher",
        without_password(name)
    )))
}
