//! The parts from which a writer builds the entry of an app, which is an MCP server.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Item;
use super::markup::{self, Keys};
use super::variables::{self, Piece, VariableStyle};
use crate::harness::UnexportableApp;
use crate::{App, Transport};

/// A variable or a header whose name ends in one of these holds a secret.
const SECRET_ENDINGS: &[&str] =
    &["token", "secret", "password", "passwd", "key", "authorization", "cookie", "_pat"];

/// The app's transport, with every reference spelled in `style`.
pub(crate) fn respell(
    app: &App,
    style: &VariableStyle,
    item: &mut Item,
) -> Result<Transport, UnexportableApp> {
    let mut respeller = Respeller { app, style, item };
    Ok(match &app.transport {
        Transport::Stdio { command, variables, directory } => Transport::Stdio {
            command: command.iter().map(|word| respeller.text(word)).collect::<Result<_, _>>()?,
            variables: respeller.table(variables, "")?,
            directory: directory.as_ref().map(|directory| respeller.text(directory)).transpose()?,
        },
        Transport::Http { url, headers, oauth } => {
            if !oauth.is_null() {
                respeller.item.lose("its `oauth` settings are not exported");
            }
            let url = respeller.text(url)?;
            let headers = respeller.table(headers, &format!("{}_", app.name))?;
            Transport::Http { url, headers, oauth: Value::Null }
        }
    })
}

struct Respeller<'a> {
    app: &'a App,
    style: &'a VariableStyle,
    item: &'a mut Item,
}

impl Respeller<'_> {
    fn text(&mut self, written: &str) -> Result<String, UnexportableApp> {
        let pieces = variables::split(written, self.app.origin.dialect)?;
        for piece in &pieces {
            match piece {
                Piece::Variable { name, default: Some(_) } if !self.style.has_defaults => {
                    self.item.lose(format!("{name} has no default there; set it"));
                }
                Piece::Root if self.style.root == "." => {
                    self.item.note("it must be started from the project's root");
                }
                _ => {}
            }
        }
        Ok(pieces.iter().map(|piece| self.style.spell(piece)).collect())
    }

    /// The source may be ignored by git and its copy not, so a secret that is written out stays
    /// behind. A variable takes its place, which is named by `prefix` and the key.
    fn table(
        &mut self,
        table: &BTreeMap<String, String>,
        prefix: &str,
    ) -> Result<BTreeMap<String, String>, UnexportableApp> {
        let mut respelled = BTreeMap::new();
        for (key, written) in table {
            let pieces = variables::split(written, self.app.origin.dialect)?;
            let is_literal = matches!(pieces[..], [Piece::Text(_)]);
            let value = if is_literal && is_secret(key) {
                self.replace_secret(key, written, prefix)
            } else {
                self.text(written)?
            };
            respelled.insert(key.clone(), value);
        }
        Ok(respelled)
    }

    fn replace_secret(&mut self, key: &str, written: &str, prefix: &str) -> String {
        let name = format!("{prefix}{key}").to_uppercase();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.item.lose(format!("the value of `{key}` looks secret and is not copied; set {name}"));
        let scheme = if written.starts_with("Bearer ") { "Bearer " } else { "" };
        let reference = self.style.spell(&Piece::Variable { name: &name, default: None });
        format!("{scheme}{reference}")
    }
}

fn is_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

/// How a harness's entry differs from the others'.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The key of a remote server's address.
    pub url_key: &'static str,
    /// Whether it can say in which folder a local server starts.
    pub has_cwd: bool,
}

/// The entry in the form that most harnesses share.
pub(crate) fn entry(transport: &Transport, shape: Shape, item: &mut Item) -> Keys {
    markup::keys(match transport {
        Transport::Stdio { command, variables, directory } => {
            if !shape.has_cwd && directory.is_some() {
                item.lose("`cwd` has no counterpart");
            }
            json!({
                "command": command.first(),
                "args": command.get(1..).and_then(markup::unless_empty),
                "env": variables,
                "cwd": if shape.has_cwd { directory.as_ref() } else { None },
            })
        }
        Transport::Http { url, headers, .. } => json!({shape.url_key: url, "headers": headers}),
    })
}

/// Puts a `type` first in an entry, for the harnesses that need one.
pub(crate) fn with_type(mut entry: Keys) -> Keys {
    let kind = if entry.contains_key("command") { "stdio" } else { "http" };
    entry.shift_insert(0, "type".into(), kind.into());
    entry
}

/// Reports the app's lists of tools, for a harness that offers all of an app's tools.
pub(crate) fn report_lost_filters(app: &App, item: &mut Item) {
    if !app.only.is_empty() || !app.except.is_empty() {
        item.widen("all its tools would be offered, not only those that it lists");
    }
}

/// Reports the app's time limits, for a harness that has none.
pub(crate) fn report_lost_timeouts(app: &App, item: &mut Item) {
    if app.start_timeout_ms.is_some() || app.call_timeout_ms.is_some() {
        item.lose("its time limits have no counterpart");
    }
}
