//! Helps people write cases and descriptions.

mod add;
mod init;
mod tune;

use std::path::PathBuf;

pub use add::{AppendError, add};
use gremio_agent::ThreadId;
pub use init::init;
pub(crate) use tune::with_description;
pub use tune::{ScoredDescription, Search, Tuning, tune};

/// A model that writes cases or descriptions is shown no more of a skill than this, in bytes.
const MAX_SHOWN_BYTES: u64 = 20_000;

/// Why a case or a description cannot be written. A `path` is as the person is shown it.
#[derive(Debug, thiserror::Error)]
pub enum AuthorError {
    #[error("thread {thread} is of {}; run this there", .root.display())]
    ThreadOfAnotherProject { thread: ThreadId, root: PathBuf },
    #[error("thread {thread} has no answered message; name another with --thread")]
    NothingAnswered { thread: ThreadId },
    #[error("{path}: {source}")]
    Append { path: String, source: AppendError },
    #[error("{path} has its suites already; edit them, or remove one to have it drafted again")]
    SuitesExist { path: String },
    #[error("`{name}` has no Markdown file whose description could change")]
    NoMarkdownFile { name: String },
    #[error(
        "{path} has too few queries to hold some out; write at least two of each kind, and \
         ten is better"
    )]
    TooFewQueries { path: String },
}
