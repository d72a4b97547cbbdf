//! One definition on its way to one harness.

use std::path::PathBuf;

use gremio_catalog::exported::{digest, entry_digest};
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Serialize)]
pub struct Item {
    pub kind: &'static str,
    pub name: String,
    /// Relative to the project's root, like every path here.
    pub source: PathBuf,
    pub state: State,
    /// What it does not mean in that harness, or why it is left out.
    pub losses: Vec<String>,
    /// The limits on it that the harness would not keep.
    pub wider: Vec<String>,
    /// What else to know, though its meaning is kept.
    pub notes: Vec<String>,
    /// The other sources, where one text holds several.
    #[serde(skip)]
    pub(crate) joined: Vec<PathBuf>,
    #[serde(skip)]
    pub(crate) outputs: Vec<Output>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Exported,
    /// The harness reads the source itself.
    InPlace,
    LeftOut,
}

#[derive(Debug)]
pub(crate) struct Output {
    pub path: PathBuf,
    /// Leads to an entry of a settings file; empty for a whole file.
    pub key: Vec<String>,
    pub content: Content,
}

#[derive(Debug)]
pub(crate) enum Content {
    File {
        bytes: Vec<u8>,
        mode: Option<u32>,
    },
    Entry(Value),
    /// The last part of the key, as an item of a list.
    Listed(Value),
}

impl Content {
    /// As the manifest records it.
    pub fn digest(&self) -> String {
        match self {
            Self::File { bytes, .. } => digest(bytes),
            Self::Entry(value) | Self::Listed(value) => entry_digest(value),
        }
    }
}

impl Item {
    pub(crate) fn lose(&mut self, loss: impl Into<String>) {
        add(&mut self.losses, loss.into());
    }

    pub(crate) fn widen(&mut self, limit: impl Into<String>) {
        add(&mut self.wider, limit.into());
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        add(&mut self.notes, note.into());
    }

    pub(crate) fn leave_out(&mut self, reason: impl Into<String>) {
        (self.state, self.losses) = (State::LeftOut, vec![reason.into()]);
        self.outputs.clear();
        self.notes.clear();
    }

    pub(crate) fn write(&mut self, path: impl Into<PathBuf>, text: String) {
        let content = Content::File { bytes: text.into_bytes(), mode: None };
        self.outputs.push(Output { path: path.into(), key: Vec::new(), content });
    }

    pub(crate) fn set(&mut self, file: &str, key: &[&str], value: Value) {
        self.add_setting(file, key, Content::Entry(value));
    }

    pub(crate) fn list(&mut self, file: &str, key: &[&str], item: &str) {
        self.add_setting(file, &[key, &[item]].concat(), Content::Listed(item.into()));
    }

    fn add_setting(&mut self, file: &str, key: &[&str], content: Content) {
        let key = key.iter().map(ToString::to_string).collect();
        self.outputs.push(Output { path: file.into(), key, content });
    }
}

fn add(all: &mut Vec<String>, text: String) {
    if !all.contains(&text) {
        all.push(text);
    }
}
