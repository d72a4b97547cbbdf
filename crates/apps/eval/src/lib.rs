//! Evals: whether a skill fires, helps and pays for itself. It prints nothing.
//!
//! [`suite`] finds and reads the cases. An [`Experiment`] crosses them with [`Variant`]s, and a [`Runner`]
//! runs each trial in a fresh copy of the project. Trials are kept in a folder of [`Results`], and a
//! [`report`] is a function of that folder alone, so that shards merge and runs resume.

pub mod author;
mod choice;
mod copy;
mod delivery;
mod experiment;
mod grade;
mod lab;
mod meter;
mod play;
mod replay;
pub mod report;
mod results;
pub mod suite;
mod trial;

use std::path::Path;

pub use delivery::{Delivery, Variant};
pub use experiment::{Design, Experiment, Shard};

pub use lab::{Progress, Runner, Settings};
pub use meter::{Limits, Stop};
pub use play::Harness;
pub use results::Results;

/// Why an eval could not be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The person can put it right.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Session(#[from] gremio_session::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether the request or the settings are at fault, so that trying again would not help.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Usage(_) => true,
            Self::Failed(_) => false,
            Self::Session(error) => error.is_usage(),
        }
    }
}

impl From<gremio_session::AgentError> for Error {
    fn from(error: gremio_session::AgentError) -> Self {
        Self::Session(error.into())
    }
}

impl From<gremio_agent::StoreError> for Error {
    fn from(error: gremio_agent::StoreError) -> Self {
        Self::Session(error.into())
    }
}

/// Of every file that a run or a baseline stores.
const FORMAT: u32 = 1;

fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    gremio_sys::text::fingerprint(parts, 16)
}

/// For `map_err`.
fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl FnOnce(std::io::Error) -> Error + 'a {
    move |error| Error::Failed(format!("cannot {verb} {}: {error}", path.display()))
}

/// Replaces a file whole, so that a crash leaves the old one or the new.
fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn std::io::Write) -> std::io::Result<()>,
) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mode = std::fs::Permissions::from_mode(0o666);
        let file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
        let mut out = std::io::BufWriter::new(file);
        fill(&mut out)?;
        out.into_inner()?.persist(path)?;
        Ok(())
    };
    write().map_err(cannot("write", path))
}

fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    write_file(path, |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// A name that is safe as one component of a path.
fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
    let slug: String = words.collect::<Vec<_>>().join("-").chars().take(48).collect();
    if slug.is_empty() { digest([name]) } else { slug }
}
