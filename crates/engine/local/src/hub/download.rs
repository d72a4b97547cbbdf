//! Downloads one model into the cache, with progress and a limit on silence.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, panic, thread};

use gremio_sys::http;
use reqwest::{Method, Response, Url};
use serde::Deserialize;

use super::cache::CachedRepository;
use super::{Listed, Progress, Report};
use crate::error::Cause;
use crate::network::Dimensions;
use crate::{LocalError, files};

const MOST_REDIRECTS: usize = 10;
/// How often a request is sent when the hub answers that it is busy.
const ATTEMPTS: u64 = 3;

/// A hub to download from, and the cache to download into.
pub(super) struct Remote {
    pub cache: PathBuf,
    pub endpoint: String,
    pub token: Option<String>,
    /// How long the hub may stay silent.
    pub timeout: Duration,
}

/// Which files of a repository to download.
pub(super) enum Wanted {
    /// The files of a chat model on the short list.
    Listed(Listed),
    /// The files of an embedding or speech model.
    Other(Listed),
    /// Whichever files of the repository make up a model.
    Model,
}

impl Remote {
    /// Downloads what is `wanted`, and returns the folder that holds the files.
    pub fn download(
        &self,
        repository: &str,
        wanted: Wanted,
        report: &Report,
    ) -> Result<PathBuf, LocalError> {
        let mut download = Download {
            remote: self,
            repository,
            cached: CachedRepository::new(&self.cache, repository),
            report,
            announcement: None,
            bytes: None,
        };
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map_err(|error| download.failure(error))?.block_on(download.run(wanted))
        };
        // A runtime cannot start on a thread that is already inside one, as the caller's may be.
        let outcome = thread::scope(|scope| scope.spawn(run).join());
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

struct Download<'a> {
    remote: &'a Remote,
    repository: &'a str,
    cached: CachedRepository,
    report: &'a Report,
    /// This is held back until the hub agrees, so that a refused model shows no bar.
    announcement: Option<Progress>,
    /// The bytes that have come over all files, once the hub has agreed to send any.
    bytes: Option<u64>,
}

/// What the hub calls the present version of a file.
struct Version {
    commit: String,
    etag: String,
}

#[derive(Deserialize)]
struct TreeEntry {
    #[serde(rename = "type")]
    kind: String,
    path: String,
    #[serde(default)]
    size: u64,
}

impl Download<'_> {
    async fn run(&mut self, wanted: Wanted) -> Result<PathBuf, LocalError> {
        let is_decoder = !matches!(wanted, Wanted::Other(_));
        let (name, files, bytes) = match wanted {
            Wanted::Listed(listed) | Wanted::Other(listed) => {
                let files = listed.files.iter().map(|file| file.to_string());
                (listed.name, files.collect(), listed.download_bytes)
            }
            Wanted::Model => {
                let (files, bytes) = self.select().await?;
                (self.repository, files, bytes)
            }
        };
        self.announcement = Some(Progress::Downloading { name: name.into(), bytes });
        let mut folder = PathBuf::new();
        for file in files {
            let path = self.fetch(&file).await?;
            if is_decoder && file == "config.json" {
                // An unsupported model is turned down before its weights are downloaded.
                Dimensions::from_config(&path)?;
            }
            folder = path.parent().map(Path::to_path_buf).unwrap_or_default();
        }
        Ok(folder)
    }

    /// The files of the repository's model, and their total size.
    async fn select(&self) -> Result<(Vec<String>, u64), LocalError> {
        let url = self.url(&["api", "models"], &["tree", "main"])?;
        let response = self.follow(Method::GET, url, "such repository", |_| false).await?;
        let body = response.bytes().await.map_err(|error| self.http_failure(error))?;
        let mut entries: Vec<TreeEntry> = serde_json::from_slice(&body)
            .map_err(|error| self.failure(format!("its list of files is not valid ({error})")))?;
        entries.retain(|entry| entry.kind == "file" && !entry.path.contains(['/', '\\']));
        let names: Vec<String> = entries.iter().map(|entry| entry.path.clone()).collect();
        let files = files::needed(&names).ok_or_else(|| LocalError::Unsupported {
            model: self.repository.into(),
            cause: "it holds neither model.safetensors nor a single-file GGUF".into(),
        })?;
        entries.retain(|entry| files.contains(&entry.path));
        Ok((files, entries.iter().map(|entry| entry.size).sum()))
    }

    /// Puts one file in the cache, unless its content is there, and returns its path.
    async fn fetch(&mut self, file: &str) -> Result<PathBuf, LocalError> {
        let remote = self.remote;
        let unwritable =
            |source: io::Error| LocalError::Unwritable { cache: remote.cache.clone(), source };
        let url = self.url(&[], &["resolve", "main", file])?;
        let missing = format!("{file} there");
        let has_version = |response: &Response| version_in(response).is_some();
        let head = self.follow(Method::HEAD, url.clone(), &missing, has_version).await?;
        let Version { commit, etag } = version_in(&head)
            .ok_or_else(|| self.failure("it does not answer as a Hugging Face hub"))?;

        let _lock = self.cached.lock(&etag).map_err(unwritable)?;
        let was_cached = self.cached.has_blob(&etag);
        tracing::debug!(repository = self.repository, file, was_cached, "fetching a file");
        if !was_cached {
            let mut response = self.follow(Method::GET, url, &missing, |_| false).await?;
            self.advance(0);
            let mut draft = self.cached.draft_blob(&etag).map_err(unwritable)?;
            while let Some(chunk) =
                response.chunk().await.map_err(|error| self.http_failure(error))?
            {
                draft.write_all(&chunk).map_err(unwritable)?;
                self.advance(chunk.len() as u64);
            }
            draft.commit().map_err(unwritable)?;
        }
        let path = self.cached.link(&commit, file, &etag).map_err(unwritable)?;
        if was_cached {
            self.advance(fs::metadata(&path).map_or(0, |blob| blob.len()));
        }
        Ok(path)
    }

    /// The endpoint, then `before`, the repository and `after`.
    fn url(&self, before: &[&str], after: &[&str]) -> Result<Url, LocalError> {
        let url = http::parse_url(&self.remote.endpoint);
        let mut url = url.map_err(|error| self.failure(format!("the URL {error}")))?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(before).extend(self.repository.split('/'));
            path.extend(after.iter().flat_map(|part| part.split('/')));
        }
        Ok(url)
    }

    /// Follows redirects, up to a response that `is_enough`. `missing` completes "the hub has no".
    async fn follow(
        &self,
        method: Method,
        mut url: Url,
        missing: &str,
        is_enough: impl Fn(&Response) -> bool,
    ) -> Result<Response, LocalError> {
        let hub = url.origin();
        for _ in 0..MOST_REDIRECTS {
            // The token is for the hub alone, and not for the storage that it sends us to.
            let token = self.remote.token.as_deref().filter(|_| url.origin() == hub);
            let response = self.send(&method, &url, token).await?;
            let status = response.status();
            if status.is_success() || (status.is_redirection() && is_enough(&response)) {
                return Ok(response);
            }
            let next = header(&response, "location").and_then(|next| url.join(next).ok());
            let Some(next) = next.filter(|_| status.is_redirection()) else {
                let cause = match (status.as_u16(), header(&response, "x-error-code")) {
                    (404, Some("RepoNotFound")) => "the hub has no such repository".into(),
                    (404, _) => format!("the hub has no {missing}"),
                    _ => format!("the hub answered {status}"),
                };
                return Err(LocalError::Refused { repository: self.repository.into(), cause });
            };
            url = next;
        }
        Err(self.failure("it redirects without end"))
    }

    /// Sends one request, and sends it again while the hub says that it is busy.
    async fn send(
        &self,
        method: &Method,
        url: &Url,
        token: Option<&str>,
    ) -> Result<Response, LocalError> {
        let client = http::client(url.as_str()).map_err(|error| self.failure(error.to_string()))?;
        let client = client.read_timeout(self.remote.timeout).build();
        let client = client.map_err(|error| self.http_failure(error))?;
        let mut attempt = 1;
        loop {
            let mut request = client.request(method.clone(), url.clone());
            if let Some(token) = token {
                request = request.bearer_auth(token);
            }
            let response = request.send().await.map_err(|error| self.http_failure(error))?;
            let status = response.status();
            tracing::debug!(%method, host = url.host_str(), %status, "the hub answered");
            if attempt == ATTEMPTS || !(status.is_server_error() || status == 429) {
                return Ok(response);
            }
            tokio::time::sleep(Duration::from_secs(attempt)).await;
            attempt += 1;
        }
    }

    /// Reports that `more` bytes have come.
    fn advance(&mut self, more: u64) {
        if let Some(announcement) = self.announcement.take() {
            (self.report)(announcement);
        }
        let bytes = self.bytes.unwrap_or(0) + more;
        self.bytes = Some(bytes);
        if more > 0 {
            (self.report)(Progress::Downloaded { bytes });
        }
    }

    fn http_failure(&self, error: reqwest::Error) -> LocalError {
        if error.is_timeout() && !error.is_connect() {
            return self
                .failure(format!("nothing arrived for {} s", self.remote.timeout.as_secs()));
        }
        self.failure(error.without_url())
    }

    /// A failure is an interruption once the hub has begun to send, and a lack of contact before.
    fn failure(&self, cause: impl Into<Cause>) -> LocalError {
        let source = cause.into();
        if self.bytes.is_some() {
            LocalError::Interrupted { repository: self.repository.into(), source }
        } else {
            LocalError::Unreachable { endpoint: self.remote.endpoint.clone(), source }
        }
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Reads a file's version from the headers. Both parts become names in the cache, so they may hold
/// only letters, digits and hyphens.
fn version_in(response: &Response) -> Option<Version> {
    let name = |header_name| {
        let value = header(response, header_name)?.trim_start_matches("W/").trim_matches('"');
        let is_safe = value.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        (is_safe && !value.is_empty()).then(|| value.to_string())
    };
    // On a redirect, a plain `etag` describes the redirect and not the file.
    let own_etag = || name("etag").filter(|_| response.status().is_success());
    let etag = name("x-linked-etag").or_else(own_etag)?;
    Some(Version { commit: name("x-repo-commit")?, etag })
}
