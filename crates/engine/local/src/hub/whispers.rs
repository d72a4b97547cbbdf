//! The sizes of Whisper that gremio offers.

use std::path::PathBuf;

use super::{Hub, Listed, Report, expand};
use crate::LocalError;

const FILES: &[&str] = &["config.json", "tokenizer.json", "model.safetensors"];

const WHISPERS: &[Listed] = &[
    Listed {
        name: "tiny",
        repository: "openai/whisper-tiny",
        parameters: 37_760_640,
        download_bytes: 153_544_121,
        memory_bytes: 400_000_000,
        files: FILES,
    },
    Listed {
        name: "base",
        repository: "openai/whisper-base",
        parameters: 72_593_920,
        download_bytes: 292_886_385,
        memory_bytes: 700_000_000,
        files: FILES,
    },
    Listed {
        name: "small",
        repository: "openai/whisper-small",
        parameters: 241_734_912,
        download_bytes: 969_477_513,
        memory_bytes: 2_000_000_000,
        files: FILES,
    },
];

impl Hub {
    /// Returns the folder of a Whisper model, and blocks to download it if it is missing. `choice`
    /// is `tiny`, `base`, `small` or a folder.
    pub fn fetch_whisper(&self, choice: &str, report: Report) -> Result<PathBuf, LocalError> {
        let unusable =
            |cause: String, fix| LocalError::NoWhisper { name: choice.into(), cause, fix };
        let size = choice.to_lowercase();
        let size = size.trim_start_matches("openai/").trim_start_matches("whisper-");
        let Some(listed) = WHISPERS.iter().find(|listed| listed.name == size) else {
            let folder = expand(choice, self.home.as_deref());
            if folder.is_dir() {
                return Ok(folder);
            }
            let cause = "there is no such size or folder".into();
            return Err(unusable(cause, "set voice_model to tiny, base or small"));
        };
        if let Some(folder) = self.cached(listed) {
            return Ok(folder);
        }
        self.download_other(choice, listed, &report, unusable)
    }
}
