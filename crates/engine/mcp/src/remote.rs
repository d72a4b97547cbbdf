//! Servers that are reached over streamable HTTP.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};

use crate::error::causes;
use crate::session::SessionGuard;
use crate::tokens::TokenFile;
use crate::{Client, Error, Handshake, Secrets};

/// The transport sets these itself.
const OWN_HEADERS: [&str; 2] = ["accept", "content-type"];

/// Where a server is, and what it takes to be let in.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    /// Where its OAuth tokens are kept, if it uses OAuth. The file need not exist.
    pub token_file: Option<PathBuf>,
}

impl Remote {
    pub async fn connect(&self, handshake: Handshake, secrets: &Secrets) -> Result<Client, Error> {
        let builder = gremio_sys::http::client(&self.url);
        let builder = builder.map_err(|error| Error::Unreachable(error.to_string()))?;
        let http = builder.build().map_err(|error| Error::Unreachable(causes(&error)))?;
        let settings = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .custom_headers(self.header_map()?);
        let Some(path) = self.token_file.as_ref().filter(|path| path.exists()) else {
            let transport = StreamableHttpClientTransport::with_client(http, settings);
            return Client::over(SessionGuard::new(transport), handshake, secrets).await;
        };
        let manager = TokenFile::new(path, secrets).manager(&self.url).await;
        let manager = manager.map_err(|error| Error::of_sign_in(error).redacted(secrets))?;
        let http = AuthClient::new(http, manager);
        let transport = StreamableHttpClientTransport::with_client(http, settings);
        Client::over(SessionGuard::new(transport), handshake, secrets).await
    }

    fn header_map(&self) -> Result<HashMap<HeaderName, HeaderValue>, Error> {
        let mut headers = HashMap::new();
        for (name, value) in &self.headers {
            if OWN_HEADERS.contains(&name.to_lowercase().as_str()) {
                continue;
            }
            let invalid =
                || Error::Unreachable(format!("the header `{name}` is not valid HTTP; correct it"));
            let name: HeaderName = name.parse().map_err(|_| invalid())?;
            let mut value = HeaderValue::from_str(value.trim()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

/// Puts a transport's failure in words. Where it can, it leaves out the URL, which may hold a key.
pub(crate) fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => {
            let url = error.url().map(|url| format!(" for url ({url})")).unwrap_or_default();
            causes(error).replace(&url, "")
        }
        _ => causes(error),
    }
}
