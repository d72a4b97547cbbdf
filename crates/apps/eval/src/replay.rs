//! The replies that an unfinished trial has paid for. When it is run again, its tools run again and
//! its model is asked only from where it stopped.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gremio_llm::{Content, Message, Reply, Request, Usage};
use gremio_sys::lock;
use serde::{Deserialize, Serialize};

use crate::names::digest;

pub(crate) const REPLIES_FILE: &str = "replies.jsonl";
/// This stands for the root of the project's copy, which may be another the next time.
const ROOT_PLACEHOLDER: &str = "{{gremio-trial}}";

/// The default replay keeps nothing, which suits requests that belong to no trial.
#[derive(Default)]
pub(crate) struct Replay {
    file: Option<PathBuf>,
    trial_key: String,
    root: String,
    earlier: Mutex<Vec<PaidReply>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PaidReply {
    key: String,
    /// How long the reply took.
    pub seconds: f64,
    pub reply: Reply,
}

fn read_replies(folder: &Path, root: &str) -> Vec<PaidReply> {
    let text = fs::read_to_string(folder.join(REPLIES_FILE))
        .unwrap_or_default()
        .replace(ROOT_PLACEHOLDER, root);
    // A crash may have cut the last line.
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// What the unfinished trial in `folder` has cost.
pub(crate) fn paid_usage(folder: &Path) -> Usage {
    let mut usage = Usage::default();
    for earlier in read_replies(folder, "") {
        usage += earlier.reply.usage;
    }
    usage
}

impl Replay {
    pub fn open(folder: &Path, trial_key: String, root: &Path) -> Self {
        let root = root.to_string_lossy().into_owned();
        Self {
            file: Some(folder.join(REPLIES_FILE)),
            trial_key,
            earlier: read_replies(folder, &root).into(),
            root,
        }
    }

    /// The digest of a request. Tools' results are left out, as they hold times and the like.
    pub fn key(&self, model: &str, request: &Request) -> String {
        let parts = request.messages.iter().map(|message| match message {
            Message::User(content) => content.iter().filter_map(Content::as_text).collect(),
            Message::Assistant(reply) => {
                reply.calls().fold(reply.text(), |text, call| text + &call.id)
            }
            Message::Tool(result) => result.is_error.to_string(),
        });
        let parts = parts.map(|text| {
            if self.root.is_empty() { text } else { text.replace(&self.root, ROOT_PLACEHOLDER) }
        });
        digest(parts.chain([self.trial_key.clone(), model.into()]))
    }

    /// The stored reply to the request with this key. Each is given out once.
    pub fn take(&self, key: &str) -> Option<PaidReply> {
        let mut earlier = lock(&self.earlier);
        let position = earlier.iter().position(|reply| reply.key == key)?;
        Some(earlier.remove(position))
    }

    /// Stores a reply. A failure to do so only means that the reply is paid for again.
    pub fn keep(&self, key: &str, reply: &Reply, seconds: f64) {
        let Some(file) = &self.file else { return };
        let line = serde_json::json!(PaidReply { key: key.into(), seconds, reply: reply.clone() });
        // The line feed comes first, to end a line that a crash has cut.
        let line = format!("\n{}", line.to_string().replace(&self.root, ROOT_PLACEHOLDER));
        let file = OpenOptions::new().create(true).append(true).open(file);
        let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
    }
}
