//! The embedding models that gremio offers.

use std::path::PathBuf;

use super::{Hub, Listed, Report, expand};
use crate::LocalError;

const FILES: &[&str] = &["config.json", "tokenizer.json", "model.safetensors"];

const ENCODERS: &[Listed] = &[
    Listed {
        name: "multilingual",
        repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        parameters: 117_654_272,
        download_bytes: 479_723_763,
        memory_bytes: 500_000_000,
        files: FILES,
    },
    Listed {
        name: "english",
        repository: "sentence-transformers/all-MiniLM-L6-v2",
        parameters: 22_713_728,
        download_bytes: 91_335_235,
        memory_bytes: 120_000_000,
        files: FILES,
    },
];

impl Hub {
    /// The folder of an embedding model that is on disk already. `choice` is `multilingual`,
    /// `english` or a folder.
    pub fn find_encoder(&self, choice: &str) -> Result<PathBuf, LocalError> {
        let folder = expand(choice, self.home.as_deref());
        match listed(choice) {
            Some(listed) => self.cached(listed).ok_or_else(|| {
                unusable(choice, "it is not in the Hugging Face cache", "run `gremio index`")
            }),
            None if folder.is_dir() => Ok(folder),
            None => Err(unusable(
                choice,
                "there is no such model or folder",
                "choose `multilingual` or `english`",
            )),
        }
    }

    /// Does what [`Self::find_encoder`] does, but downloads a listed model that is missing. It
    /// blocks.
    pub fn fetch_encoder(&self, choice: &str, report: Report) -> Result<PathBuf, LocalError> {
        let Some(listed) = listed(choice).filter(|listed| !self.is_cached(listed)) else {
            return self.find_encoder(choice);
        };
        self.download_other(choice, listed, &report, |cause, fix| unusable(choice, &cause, fix))
    }
}

fn listed(choice: &str) -> Option<&'static Listed> {
    ENCODERS.iter().find(|listed| listed.name == choice)
}

fn unusable(name: &str, cause: &str, fix: &'static str) -> LocalError {
    LocalError::NoEncoder { name: name.into(), cause: cause.into(), fix }
}
