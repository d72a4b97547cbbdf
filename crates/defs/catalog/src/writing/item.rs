//! One definition on its way to one harness: what to write for it, and what is lost.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::exported::{digest, entry_digest};

/// What export makes of one definition. Every path is relative to the project's root.
#[derive(Debug, Serialize)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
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
    pub joined: Vec<PathBuf>,
    /// What to write for it.
    #[serde(skip)]
    pub outputs: Vec<Output>,
}

/// What an item's source is, whatever it becomes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ItemKind {
    Skill,
    Command,
    Agent,
    Rule,
    Doc,
    App,
    Permissions,
    Hooks,
    Tool,
}

impl fmt::Display for ItemKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Serialize for ItemKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How the harness comes by an item.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Exported,
    /// The harness reads the source itself.
    InPlace,
    LeftOut,
}

/// A file to write, or one entry to put in a settings file.
#[derive(Debug)]
pub struct Output {
    pub path: PathBuf,
    /// The keys that lead to the entry. A whole file has none.
    pub key: Vec<String>,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    /// A whole file. With no `mode`, it keeps the permissions that it has.
    File { bytes: Vec<u8>, mode: Option<u32> },
    /// The value of an entry.
    Entry(Value),
    /// An item of a list, which is also the last part of the key.
    Listed(Value),
}

impl Content {
    /// The digest by which the manifest records it.
    pub fn digest(&self) -> String {
        match self {
            Self::File { bytes, .. } => digest(bytes),
            Self::Entry(value) | Self::Listed(value) => entry_digest(value),
        }
    }
}

impl Item {
    pub(super) fn new(kind: ItemKind, name: &str, source: &Path) -> Self {
        Self {
            kind,
            name: name.into(),
            source: source.into(),
            state: State::Exported,
            losses: Vec::new(),
            wider: Vec::new(),
            notes: Vec::new(),
            joined: Vec::new(),
            outputs: Vec::new(),
        }
    }

    /// Records a part of its meaning that the harness will not have.
    pub fn lose(&mut self, loss: impl Into<String>) {
        push_once(&mut self.losses, loss.into());
    }

    /// Records a limit that the harness will not keep.
    pub fn widen(&mut self, limit: impl Into<String>) {
        push_once(&mut self.wider, limit.into());
    }

    pub fn note(&mut self, note: impl Into<String>) {
        push_once(&mut self.notes, note.into());
    }

    /// Drops all that was to be written for it, and says why.
    pub fn leave_out(&mut self, reason: impl Into<String>) {
        self.state = State::LeftOut;
        self.losses = vec![reason.into()];
        self.outputs.clear();
        self.notes.clear();
    }

    pub fn write_file(&mut self, path: impl Into<PathBuf>, text: String) {
        let content = Content::File { bytes: text.into_bytes(), mode: None };
        self.outputs.push(Output { path: path.into(), key: Vec::new(), content });
    }

    /// Sets the entry that `key` leads to in a settings file.
    pub(crate) fn set_entry(&mut self, file: &str, key: &[&str], value: Value) {
        self.add_setting(file, key, Content::Entry(value));
    }

    /// Adds a text to the list that `key` leads to in a settings file.
    pub(crate) fn add_to_list(&mut self, file: &str, key: &[&str], text: &str) {
        self.add_setting(file, &[key, &[text]].concat(), Content::Listed(text.into()));
    }

    fn add_setting(&mut self, file: &str, key: &[&str], content: Content) {
        let key = key.iter().map(ToString::to_string).collect();
        self.outputs.push(Output { path: file.into(), key, content });
    }
}

fn push_once(texts: &mut Vec<String>, text: String) {
    if !texts.contains(&text) {
        texts.push(text);
    }
}
