//! From what follows `local/` to files on disk, by way of the Hugging Face cache.

mod cache;
mod download;
mod encoders;
mod memory;
mod short_list;
mod whispers;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cache::CachedRepository;
use download::{Remote, Wanted};
use gremio_sys::text::root_cause;
pub use short_list::{Listed, SHORT_LIST};

use crate::{LocalError, ModelFiles};

/// What happens while a model is found and downloaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// A model on the short list was passed over.
    Skipped { name: String, reason: String },
    /// The hub agreed to send a model of this size.
    Downloading { name: String, bytes: u64 },
    /// This many bytes have come so far, over all of the model's files.
    Downloaded { bytes: u64 },
}

type Report = Arc<dyn Fn(Progress) + Send + Sync>;

/// Finds models on disk, and downloads them from Hugging Face.
#[derive(Clone)]
pub struct Hub {
    home: Option<PathBuf>,
    cache: Option<PathBuf>,
    /// Where Hugging Face's clients keep what they derive from a model.
    assets: Option<PathBuf>,
    endpoint: String,
    token: Option<String>,
    token_file: Option<PathBuf>,
    /// The variable that forbids downloads, if one does.
    offline: Option<&'static str>,
    /// How long a download may stay silent.
    timeout: Duration,
    /// The free memory to assume, in place of what the system says.
    memory: Option<u64>,
}

impl Hub {
    /// Reads the variables that Hugging Face's own clients read, and does no I/O.
    pub fn new(variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let text = |name: &str| variable(name).filter(|value| !value.is_empty());
        let home = text("HOME").or_else(|| text("USERPROFILE")).map(PathBuf::from);
        let path = |name: &str| text(name).map(|value| expand(&value, home.as_deref()));
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(home.as_ref()?.join(".cache")));
        let hf_home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
        let is_on = |name: &&str| {
            let off = ["0", "false", "no", "off"];
            text(name).is_some_and(|value| !off.contains(&value.to_lowercase().as_str()))
        };
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse().ok());
        Self {
            cache: path("HF_HUB_CACHE").or_else(|| Some(hf_home.as_ref()?.join("hub"))),
            assets: path("HF_ASSETS_CACHE").or_else(|| Some(hf_home.as_ref()?.join("assets"))),
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: text("HF_TOKEN"),
            token_file: path("HF_TOKEN_PATH").or_else(|| Some(hf_home?.join("token"))),
            offline: ["GREMIO_OFFLINE", "HF_HUB_OFFLINE"].into_iter().find(is_on),
            timeout: Duration::from_secs(seconds.unwrap_or(60).max(1)),
            memory: None,
            home,
        }
    }

    /// Chooses the default as if this many bytes were free, instead of asking the system.
    pub fn with_memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    pub fn cache_folder(&self) -> Option<&Path> {
        self.cache.as_deref()
    }

    pub fn is_cached(&self, listed: &Listed) -> bool {
        self.cached(listed).is_some()
    }

    /// Finds a model, and downloads it unless it is on disk. Blocks; safe to call from any thread.
    ///
    /// `choice` is what follows `local/`: `default` (or `auto`, or nothing), a name on the
    /// short list in any letter case, a folder or `.gguf` file, or `owner/repository`, in that
    /// order. Only the default is checked against free memory.
    pub fn fetch(&self, choice: &str, report: Report) -> Result<ModelFiles, LocalError> {
        let mut files = self.find_or_download(choice, report)?;
        files.quantised_folder = self.assets.as_ref().map(|assets| assets.join("gremio/q8_0"));
        Ok(files)
    }

    fn find_or_download(&self, choice: &str, report: Report) -> Result<ModelFiles, LocalError> {
        let is_chosen = |name: &str| name.eq_ignore_ascii_case(choice);
        if ["", "default", "auto"].into_iter().any(is_chosen) {
            return self.fetch_default(&report);
        }
        if let Some(listed) =
            SHORT_LIST.iter().find(|listed| is_chosen(listed.name) || is_chosen(listed.repository))
        {
            return self.fetch_listed(listed, &report);
        }
        let path = expand(choice, self.home.as_deref());
        let is_path = path.is_absolute() || choice.starts_with('.') || choice.ends_with(".gguf");
        if is_path || path.exists() {
            return ModelFiles::inspect(choice, &path);
        }
        if !is_repository(choice) {
            return Err(LocalError::Unknown { choice: choice.into() });
        }
        match self.snapshot(choice).map(|folder| ModelFiles::inspect(choice, &folder)) {
            None | Some(Err(LocalError::Missing { .. })) => {
                let folder = self.remote(choice)?.download(choice, Wanted::Model, &report)?;
                ModelFiles::inspect(choice, &folder)
            }
            Some(cached) => cached,
        }
    }

    /// Takes the best listed model that is cached and fits in memory, or else the best that fits
    /// and can be downloaded.
    fn fetch_default(&self, report: &Report) -> Result<ModelFiles, LocalError> {
        let free = self.memory.or_else(memory::available).unwrap_or(u64::MAX);
        let fits = |listed: &Listed| listed.memory_bytes <= free;
        let candidates = SHORT_LIST.iter().filter(|listed| listed.can_change_files());
        if let Some(listed) =
            candidates.clone().find(|listed| fits(listed) && self.is_cached(listed))
        {
            return self.fetch_listed(listed, report);
        }
        tracing::debug!(free_bytes = free, "no cached model can be the default");
        let mut reasons = Vec::new();
        let mut last_fix = "";
        for listed in candidates {
            let (reason, fix) = if fits(listed) {
                match self.fetch_listed(listed, report) {
                    Err(LocalError::Refused { cause, .. }) => {
                        (cause, "check HF_ENDPOINT and HF_TOKEN")
                    }
                    Err(LocalError::Offline { variable, .. }) => (
                        format!("it is not in the cache and {variable} forbids downloads"),
                        "unset that variable",
                    ),
                    Err(LocalError::Unwritable { source, .. })
                        if source.kind() == std::io::ErrorKind::StorageFull =>
                    {
                        ("the disk has no room for it".into(), "make room or set HF_HOME")
                    }
                    // Any other failure would repeat, or would swap in a worse model for good.
                    outcome => return outcome,
                }
            } else {
                let needed = listed.memory_bytes as f64 / 1e9;
                let free = free as f64 / 1e9;
                let reason = format!("it needs {needed:.1} GB of memory and {free:.1} GB is free");
                (reason, "free some memory")
            };
            report(Progress::Skipped { name: listed.name.into(), reason: reason.clone() });
            reasons.push((listed.name.into(), reason));
            last_fix = fix;
        }
        Err(LocalError::NoneUsable { reasons, fix: last_fix.into() })
    }

    fn fetch_listed(&self, listed: &Listed, report: &Report) -> Result<ModelFiles, LocalError> {
        let folder = match self.cached(listed) {
            Some(folder) => folder,
            None => {
                let remote = self.remote(listed.name)?;
                remote.download(listed.repository, Wanted::Listed(*listed), report)?
            }
        };
        match listed.files {
            [gguf] => ModelFiles::inspect(listed.name, &folder.join(gguf)),
            _ => ModelFiles::inspect(listed.name, &folder),
        }
    }

    /// Downloads an embedding or speech model. The usual advice in errors is about chat models, so
    /// `unusable` makes an error out of a cause and a fix.
    fn download_other(
        &self,
        choice: &str,
        listed: &Listed,
        report: &Report,
        unusable: impl Fn(String, &'static str) -> LocalError,
    ) -> Result<PathBuf, LocalError> {
        let wanted = Wanted::Other(Listed { name: listed.repository, ..*listed });
        let remote = self.remote(choice);
        let fetched = remote.and_then(|remote| remote.download(listed.repository, wanted, report));
        fetched.map_err(|error| match error {
            LocalError::Offline { variable, .. } => unusable(
                format!("it is not in the cache and {variable} forbids downloads"),
                "unset that",
            ),
            LocalError::Unreachable { endpoint, source } => unusable(
                format!("cannot reach {endpoint}: {}", root_cause(&*source)),
                "check the connection and HF_ENDPOINT",
            ),
            other => other,
        })
    }

    /// The folder of a listed model, if all its files are in the cache.
    fn cached(&self, listed: &Listed) -> Option<PathBuf> {
        let is_whole =
            |folder: &PathBuf| listed.files.iter().all(|file| folder.join(file).exists());
        self.snapshot(listed.repository).filter(is_whole)
    }

    /// The cached folder of a repository's main branch, which may hold only some of its files.
    fn snapshot(&self, repository: &str) -> Option<PathBuf> {
        CachedRepository::new(self.cache.as_ref()?, repository).main_snapshot()
    }

    fn remote(&self, name: &str) -> Result<Remote, LocalError> {
        if let Some(variable) = self.offline {
            return Err(LocalError::Offline { name: name.into(), variable });
        }
        let stored = || fs::read_to_string(self.token_file.as_ref()?).ok();
        let token = self.token.clone().or_else(stored).map(|token| token.trim().to_string());
        Ok(Remote {
            cache: self.cache.clone().ok_or(LocalError::NoCache)?,
            endpoint: self.endpoint.clone(),
            token: token.filter(|token| !token.is_empty()),
            timeout: self.timeout,
        })
    }
}

fn is_repository(choice: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    choice.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name))
}

/// Expands a leading `~`, since no shell does so in `local/~/model`.
fn expand(path: &str, home: Option<&Path>) -> PathBuf {
    if let Some(rest) = path.strip_prefix("~/")
        && let Some(home) = home
    {
        return home.join(rest);
    }
    path.into()
}
