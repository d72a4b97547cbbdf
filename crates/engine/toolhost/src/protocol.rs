//! The lines of JSON between gremio and `js/host.mjs`.
//!
//! A host serves one request at a time and ends it with `described`, `done`, `fetched` or `failed`.
//! During a call it may send `ask` and `fetch`, each of which gets an `answer`.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Contents, Fault};

/// What gremio sends to a host.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Request<'a> {
    /// Loads a module, and asks which tools it has.
    Describe { file: &'a Path, plugin: bool, context: &'a Context },
    /// Runs one tool of a module.
    Call {
        file: &'a Path,
        plugin: bool,
        context: &'a Context,
        key: &'a str,
        arguments: &'a Value,
        online: bool,
    },
    /// Makes the HTTP request that a host without the network sent.
    Fetch { request: &'a Value },
    /// Answers the host's `ask` or `fetch` with this `id`.
    Answer { id: u64, value: Value, error: Option<String> },
    /// Fires the call's `abort` signal.
    Abort,
}

/// The data in a tool's context, under OpenCode's names.
#[derive(Serialize)]
pub struct Context {
    #[serde(rename = "sessionID")]
    pub thread: String,
    #[serde(rename = "messageID")]
    pub message: String,
    #[serde(rename = "callID")]
    pub call: String,
    pub agent: String,
    pub directory: String,
    pub worktree: String,
}

/// What a host sends to gremio.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Message {
    Described(Contents),
    Done(Output),
    Fetched { response: Value },
    Failed { fault: Fault },
    Ask { id: u64, permission: String, patterns: Vec<String> },
    Fetch { id: u64, request: Value },
}

/// The result of a call.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Output {
    pub text: String,
    pub title: Option<String>,
    pub metadata: Value,
    /// Attached files, each in base64.
    pub attachments: Vec<String>,
}
