//! The replies that an unfinished trial has paid for. When it is run again, its tools run again and
//! its model is asked only from where it stopped.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gremio_llm::{Content, Message, Reply, Request, Usage};
use gremio_sys::lock;
use serde::{Deserialize, Serialize};

pub(crate) const FILE: &str = "replies.jsonl";
/// Stands for the copy's folder, which may be another the next time.
const ROOT: &str = "{{gremio-trial}}";

#[derive(Default)]
pub(crate) struct Replay {
    file: Option<PathBuf>,
    trial: String,
    root: String,
    earlier: Mutex<Vec<Paid>>,
}

#[derive(Serialize, Deserialize)]
struct Paid {
    key: String,
    seconds: f64,
    reply: Reply,
}

fn read(folder: &Path, root: &str) -> Vec<Paid> {
    let text = fs::read_to_string(folder.join(FILE)).unwrap_or_default().replace(ROOT, root);
    // A crash may have cut the last line.
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// What the unfinished trial in `folder` has cost.
pub(crate) fn paid(folder: &Path) -> Usage {
    let mut usage = Usage::default();
    read(folder, "").iter().for_each(|it| usage += it.reply.usage);
    usage
}

impl Replay {
    pub fn open(folder: &Path, trial: String, root: &Path) -> Self {
        let root = root.to_string_lossy().into_owned();
        Self { file: Some(folder.join(FILE)), trial, earlier: read(folder, &root).into(), root }
    }

    /// Tools' results are left out, as they hold times and the like.
    pub fn key(&self, model: &str, request: &Request) -> String {
        let said = request.messages.iter().map(|message| match message {
            Message::User(content) => content.iter().filter_map(Content::as_text).collect(),
            Message::Assistant(reply) => {
                reply.calls().fold(reply.text(), |text, call| text + &call.id)
            }
            Message::Tool(result) => result.is_error.to_string(),
        });
        let said = said
            .map(|text| if self.root.is_empty() { text } else { text.replace(&self.root, ROOT) });
        crate::digest(said.chain([self.trial.clone(), model.into()]))
    }

    pub fn take(&self, key: &str) -> Option<(Reply, f64)> {
        let mut earlier = lock(&self.earlier);
        let at = earlier.iter().position(|it| it.key == key)?;
        let Paid { reply, seconds, .. } = earlier.remove(at);
        Some((reply, seconds))
    }

    /// A failure only means that the reply is paid for again.
    pub fn keep(&self, key: &str, reply: &Reply, seconds: f64) {
        let Some(file) = &self.file else { return };
        let line = serde_json::json!(Paid { key: key.into(), seconds, reply: reply.clone() });
        let line = format!("\n{}", line.to_string().replace(&self.root, ROOT));
        let file = OpenOptions::new().create(true).append(true).open(file);
        let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
    }
}
