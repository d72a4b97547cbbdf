//! Asks one language server which errors a change has brought.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::connection::{Connection, Published, ServerError};
use super::watcher::Watcher;
use crate::checks::programs::Program;
use crate::checks::{Edited, Fault};
use crate::machine::blocking;

/// A server may send a file's errors in several rounds. After this pause, it is taken to be done.
const PAUSE: Duration = Duration::from_millis(300);
/// The pause for a file's old text, when it has just been opened. A first round may be a blank
/// one, and an old error that is missed would pass for new.
const FIRST_PAUSE: Duration = Duration::from_millis(1200);
/// Some servers send nothing if a file's errors stay the same. This is how long that takes to tell.
const SILENCE: Duration = Duration::from_secs(20);
/// It gives what typescript-language-server otherwise sends in rounds that have no known end.
const TSSERVER: &str = "typescript.tsserverRequest";

/// The one file that the server has from gremio. It reads the rest from the disk.
struct Document {
    path: PathBuf,
    text: String,
    faults: Vec<Fault>,
    /// The errors that are no news: those of this text so far, and those of the one before.
    accounted: Vec<Fault>,
}

pub(super) struct Client {
    pub connection: Connection,
    watcher: Watcher,
    has_tsserver: bool,
    wants_saves: bool,
    version: i64,
    open: Option<Document>,
}

impl Client {
    pub async fn start(
        mut connection: Connection,
        program: &Program,
        mut watcher: Watcher,
    ) -> Result<Self, ServerError> {
        let watcher = blocking(move || {
            watcher.changes();
            watcher
        });
        let watcher = watcher.await;
        let root = uri(&program.folder);
        let name = program.folder.file_name().unwrap_or_default().to_string_lossy();
        let params = json!({
            // In the sandbox, gremio's number would be no process, and the server would exit.
            "processId": null,
            "clientInfo": {"name": "gremio"},
            "rootUri": root,
            "workspaceFolders": [{"uri": root, "name": name}],
            "initializationOptions": program.initialization,
            "capabilities": {
                "textDocument": {
                    "synchronization": {"didSave": true},
                    "publishDiagnostics": {"versionSupport": true},
                    "diagnostic": {"dynamicRegistration": true},
                },
                "workspace": {
                    "configuration": true,
                    "didChangeWatchedFiles": {"dynamicRegistration": true},
                },
                "experimental": {"serverStatusNotification": true},
            },
        });
        let answer = connection.request("initialize", params).await?;
        let abilities = &answer["capabilities"];
        connection.can_be_asked |= abilities["diagnosticProvider"].is_object();
        connection.is_loading = answer["serverInfo"]["name"] == "rust-analyzer";
        connection.notify("initialized", json!({}));
        if !program.settings.is_null() {
            let params = json!({"settings": program.settings});
            connection.notify("workspace/didChangeConfiguration", params);
        }
        let commands = abilities["executeCommandProvider"]["commands"].as_array();
        let has_tsserver = commands.is_some_and(|commands| commands.contains(&TSSERVER.into()));
        let save = &abilities["textDocumentSync"]["save"];
        let wants_saves = save.is_object() || *save == true;
        Ok(Self { connection, watcher, has_tsserver, wants_saves, version: 0, open: None })
    }

    /// The errors of the new text that the old one does not have, in the project as it is now.
    pub async fn check(
        &mut self,
        edited: &Edited,
        language: &str,
    ) -> Result<Vec<Fault>, ServerError> {
        let path = &edited.real;
        let have_others_changed = self.tell_of_changes(path).await;
        let old = edited.old.as_deref().unwrap_or_default();
        let known = self.open.as_ref().filter(|open| open.path == *path && open.text == old);
        let before = match known {
            _ if old.is_empty() => Vec::new(),
            Some(open) if !have_others_changed => open.faults.clone(),
            _ => self.faults_of(path, old, language, false).await?,
        };
        let after = self.faults_of(path, &edited.new, language, true).await?;
        let brought = new_faults(before.clone(), old, after.clone(), &edited.new);
        if let Some(open) = &mut self.open {
            open.accounted = new_faults(after.clone(), &edited.new, before, old);
            open.accounted.extend(after);
        }
        Ok(brought)
    }

    /// The new errors of a round that comes after [`Self::check`] has returned.
    pub fn revise(&mut self, published: &Published) -> Vec<Fault> {
        let was_asked = self.has_tsserver || self.connection.can_be_asked;
        let is_wanted =
            |open: &&mut Document| !was_asked && published.is_of(&open.path, self.version);
        let Some(open) = self.open.as_mut().filter(is_wanted) else { return Vec::new() };
        open.faults = errors_in(&published.diagnostics);
        let more = new_faults(open.accounted.clone(), &open.text, open.faults.clone(), &open.text);
        open.accounted.extend(more.clone());
        more
    }

    /// Returns whether any file but `edited` has changed.
    async fn tell_of_changes(&mut self, edited: &Path) -> bool {
        let mut watcher = self.watcher.clone();
        let (changes, watcher) = blocking(move || (watcher.changes(), watcher)).await;
        self.watcher = watcher;
        let events =
            changes.iter().map(|(path, how)| json!({"uri": uri(path), "type": *how as u8}));
        let params = json!({"changes": events.collect::<Vec<_>>()});
        self.connection.notify("workspace/didChangeWatchedFiles", params);
        changes.iter().any(|(path, _)| path != edited)
    }

    async fn faults_of(
        &mut self,
        path: &Path,
        text: &str,
        language: &str,
        is_saved: bool,
    ) -> Result<Vec<Fault>, ServerError> {
        let is_open = self.open.as_ref().is_some_and(|open| open.path == path);
        let pause = if is_open || is_saved { PAUSE } else { FIRST_PAUSE };
        let earlier = self.show(path, text, language);
        if is_saved && self.wants_saves {
            let params = json!({"textDocument": {"uri": uri(path)}, "text": text});
            self.connection.notify("textDocument/didSave", params);
        }
        while self.connection.is_loading {
            self.connection.listen().await?;
        }
        let faults = if self.has_tsserver {
            self.ask_tsserver(path).await?
        } else {
            self.ask_or_listen(path, pause).await?.unwrap_or(earlier)
        };
        self.open = Some(Document {
            path: path.into(),
            text: text.into(),
            faults: faults.clone(),
            accounted: Vec::new(),
        });
        Ok(faults)
    }

    /// Gives the server a text for the file, and returns the errors of the text that it replaces.
    fn show(&mut self, path: &Path, text: &str, language: &str) -> Vec<Fault> {
        self.version += 1;
        let mut document = json!({"uri": uri(path), "version": self.version});
        if let Some(open) = self.open.take() {
            if open.path == path {
                let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
                self.connection.notify("textDocument/didChange", params);
                return open.faults;
            }
            let params = json!({"textDocument": {"uri": uri(&open.path)}});
            self.connection.notify("textDocument/didClose", params);
        }
        document["languageId"] = language.into();
        document["text"] = text.into();
        self.connection.notify("textDocument/didOpen", json!({"textDocument": document}));
        Vec::new()
    }

    /// It is `None` if the server stays silent. It may offer to be asked while gremio listens.
    async fn ask_or_listen(
        &mut self,
        path: &Path,
        pause: Duration,
    ) -> Result<Option<Vec<Fault>>, ServerError> {
        let mut faults = None;
        let mut deadline = Instant::now() + SILENCE;
        while !self.connection.can_be_asked {
            let Ok(heard) = timeout_at(deadline, self.connection.listen()).await else {
                return Ok(faults);
            };
            let Some(published) = heard? else { continue };
            if published.is_of(path, self.version) {
                faults = Some(errors_in(&published.diagnostics));
                deadline = Instant::now() + pause;
            }
        }
        let params = json!({"textDocument": {"uri": uri(path)}});
        let answer = self.connection.request("textDocument/diagnostic", params).await?;
        Ok(Some(errors_in(&answer["items"])))
    }

    async fn ask_tsserver(&mut self, path: &Path) -> Result<Vec<Fault>, ServerError> {
        let mut faults = Vec::new();
        for request in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let params = json!({"command": TSSERVER, "arguments": [request, {"file": uri(path)}]});
            let answer = self.connection.request("workspace/executeCommand", params).await?;
            let all = answer["body"].as_array().into_iter().flatten();
            faults.extend(all.filter(|entry| entry["category"] == "error").map(|entry| Fault {
                line: number(&entry["start"]["line"]),
                column: number(&entry["start"]["offset"]),
                message: entry["text"].as_str().unwrap_or_default().into(),
            }));
        }
        Ok(faults)
    }
}

fn uri(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or_default().min(u32::MAX.into()) as usize
}

/// Warnings and hints are left out.
fn errors_in(diagnostics: &Value) -> Vec<Fault> {
    let all = diagnostics.as_array().into_iter().flatten();
    let errors = all.filter(|entry| entry["severity"].as_u64().is_none_or(|level| level == 1));
    let fault = |entry: &Value| Fault {
        line: number(&entry["range"]["start"]["line"]) + 1,
        column: number(&entry["range"]["start"]["character"]) + 1,
        message: entry["message"].as_str().unwrap_or_default().into(),
    };
    errors.map(fault).collect()
}

/// Each error of `before` accounts for one of `after` that has its message: one on a line with the
/// same text if there is such, and otherwise any.
fn new_faults(before: Vec<Fault>, old: &str, mut after: Vec<Fault>, new: &str) -> Vec<Fault> {
    let old_lines: Vec<&str> = old.lines().map(str::trim).collect();
    let new_lines: Vec<&str> = new.lines().map(str::trim).collect();
    let mut on_changed_lines = Vec::new();
    after.sort_by_key(|fault| (fault.line, fault.column));
    for earlier in before {
        let source = old_lines.get(earlier.line.saturating_sub(1));
        let is_same = |fault: &Fault| {
            fault.message == earlier.message
                && new_lines.get(fault.line.saturating_sub(1)) == source
        };
        match after.iter().position(is_same) {
            Some(index) => drop(after.remove(index)),
            None => on_changed_lines.push(earlier),
        }
    }
    for earlier in on_changed_lines {
        if let Some(index) = after.iter().position(|fault| fault.message == earlier.message) {
            after.remove(index);
        }
    }
    after
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_that_moved_or_whose_line_was_edited_is_not_new() {
        let fault = |line| Fault { line, column: 1, message: "`a` is not defined".into() };
        let added = new_faults(vec![fault(1)], "a()\n", vec![fault(1), fault(2)], "a.b\na()\n");
        assert_eq!(added, [fault(1)]);
        assert_eq!(new_faults(vec![fault(1)], "a()\n", vec![fault(2)], "\na(1)\n"), []);
    }
}
