//! Why a model could not be found, downloaded, loaded or run.

use std::error::Error;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use gremio_llm::ProviderError;
use gremio_sys::text::root_cause;

use crate::SHORT_LIST;

/// An error of one of the many libraries that read and run models.
pub(crate) type Cause = Box<dyn Error + Send + Sync>;

/// Why a model could not be found, downloaded, loaded or run. Each message says what to do.
#[derive(Debug, thiserror::Error)]
pub enum LocalError {
    #[error(
        "there is no local model called `{choice}`; name one of {}, a Hugging Face \
         `owner/repository`, a folder or a .gguf file",
        listed_names()
    )]
    Unknown { choice: String },

    /// `reasons` holds a name and a reason for each model on the short list.
    #[error(
        "no embedded model that can change files is usable ({}); {fix}, or name a model on disk \
         with GREMIO_MODEL=local/PATH",
        joined(.reasons)
    )]
    NoneUsable { reasons: Vec<(String, String)>, fix: String },

    #[error(
        "{name} is not in the cache and {variable} forbids downloads; unset it, or name a model on \
         disk with GREMIO_MODEL=local/PATH"
    )]
    Offline { name: String, variable: &'static str },

    #[error(
        "the embedding model {name} cannot be used: {cause}; {fix}, or name a folder with \
         `gremio index --model PATH`"
    )]
    NoEncoder { name: String, cause: String, fix: &'static str },

    #[error(
        "the speech model {name} cannot be used: {cause}; {fix}, or set voice_url to a \
         transcription endpoint"
    )]
    NoWhisper { name: String, cause: String, fix: &'static str },

    #[error("Whisper knows no language `{code}`; use en, es, auto or another ISO 639-1 code")]
    UnknownLanguage { code: String },

    #[error("there is no folder to keep models in; set HF_HOME or HOME")]
    NoCache,

    #[error(
        "{repository} cannot be downloaded: {cause}; check the name, and set HF_TOKEN if the \
         repository is private or gated"
    )]
    Refused { repository: String, cause: String },

    #[error(
        "cannot reach {endpoint}: {}; check the connection and HF_ENDPOINT, or name a model on \
         disk with GREMIO_MODEL=local/PATH",
        root_cause(&**.source)
    )]
    Unreachable { endpoint: String, source: Cause },

    #[error(
        "the download of {repository} was interrupted: {}; run the command again",
        root_cause(&**.source)
    )]
    Interrupted { repository: String, source: Cause },

    #[error("cannot write to {}: {source}; make room there, or set HF_HOME", .cache.display())]
    Unwritable { cache: PathBuf, source: io::Error },

    #[error("{} is missing; {}", .path.display(), replacement(.path))]
    Missing { path: PathBuf },

    #[error("cannot read {}: {}; {}", .path.display(), first_line(.source), replacement(.path))]
    Unreadable { path: PathBuf, source: Cause },

    #[error(
        "{model} cannot be used: {cause}; choose an instruction-tuned Llama or Qwen3 model in \
         safetensors or GGUF form"
    )]
    Unsupported { model: String, cause: String },

    #[error(
        "the request takes {tokens} tokens, which leaves no room to answer in the model's window \
         of {window}"
    )]
    Overflow { tokens: usize, window: usize },

    #[error("the model's chat template failed: {0}; try another model")]
    Template(#[from] minijinja::Error),

    #[error(
        "the answer's format cannot be enforced: {}; correct the pattern or the schema",
        first_line(.0)
    )]
    Format(#[source] Cause),

    #[error("the embedded model failed: {}; try another model", first_line(.0))]
    Inference(#[source] Cause),

    /// The caller left, so nobody reads this.
    #[error("the request was cancelled")]
    Cancelled,
}

impl LocalError {
    pub(crate) fn unreadable(path: &Path, cause: impl Into<Cause>) -> Self {
        match path.try_exists() {
            Ok(false) => Self::Missing { path: path.into() },
            _ => Self::Unreadable { path: path.into(), source: cause.into() },
        }
    }

    pub(crate) fn unsupported(path: &Path, cause: impl Into<String>) -> Self {
        Self::Unsupported { model: path.display().to_string(), cause: cause.into() }
    }

    pub(crate) fn inference(cause: impl Into<Cause>) -> Self {
        Self::Inference(cause.into())
    }
}

impl From<candle_core::Error> for LocalError {
    fn from(error: candle_core::Error) -> Self {
        Self::inference(error)
    }
}

impl From<LocalError> for ProviderError {
    fn from(error: LocalError) -> Self {
        match error {
            LocalError::Overflow { .. } => Self::ContextOverflow(error.to_string()),
            _ => Self::Rejected(error.to_string()),
        }
    }
}

/// Cuts a message short, since candle appends a backtrace to its own, and llguidance the whole
/// grammar.
fn first_line(cause: impl Display) -> String {
    cause.to_string().lines().next().unwrap_or_default().trim_end_matches(':').into()
}

fn listed_names() -> String {
    SHORT_LIST.iter().map(|listed| listed.name).collect::<Vec<_>>().join(", ")
}

fn joined(reasons: &[(String, String)]) -> String {
    let reasons = reasons.iter().map(|(name, reason)| format!("{name}: {reason}"));
    reasons.collect::<Vec<_>>().join("; ")
}

/// Says how to replace a damaged file. A cached file is a link to a blob, so deleting the file
/// alone would bring the same bytes back.
fn replacement(path: &Path) -> String {
    let is_repository = |folder: &&Path| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("models--"))
    };
    match path.ancestors().find(is_repository) {
        Some(folder) => format!("delete {} and download the model again", folder.display()),
        None => "check the path, or copy the model there again".into(),
    }
}
