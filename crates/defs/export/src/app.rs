//! Apps: the MCP servers of the project's settings.

use std::collections::BTreeMap;

use gremio_catalog::{App, Dialect, Transport};
use serde_json::json;

use crate::item::{Item, State};
use crate::job::Job;
use crate::markup::{self, Keys};
use crate::variables::{Piece, Style, pieces};

pub(crate) fn export(job: &Job, app: &App) -> Item {
    let mut item = job.item("app", &app.name, &app.origin);
    // Copilot's editor and its command line have a file each.
    if app.origin.dialect == job.to && job.to != Dialect::Copilot {
        item.state = State::InPlace;
    } else if app.origin.layer == usize::MAX {
        item.leave_out("one agent or skill brings it, and settings would give it to all");
    } else if let Err(reason) = job.writer().app(app, job, &mut item) {
        item.leave_out(reason);
    } else {
        job.note_untrusted(app.trust_item(&job.catalog.places), &mut item);
        job.refuse_if_wider(&mut item);
    }
    item
}

/// The app's transport with every reference in `style`. Fails with why it cannot be exported.
pub(crate) fn respell(app: &App, style: &Style, item: &mut Item) -> Result<Transport, String> {
    let mut respeller = Respeller { app, style, item };
    Ok(match &app.transport {
        Transport::Stdio { command, variables, directory } => Transport::Stdio {
            command: command.iter().map(|it| respeller.text(it)).collect::<Result<_, _>>()?,
            variables: respeller.table(variables, "")?,
            directory: directory.as_ref().map(|directory| respeller.text(directory)).transpose()?,
        },
        Transport::Http { url, headers, oauth } => {
            if !oauth.is_null() {
                respeller.item.lose("its `oauth` settings are not exported");
            }
            let prefix = format!("{}_", app.name);
            let url = respeller.text(url)?;
            let headers = respeller.table(headers, &prefix)?;
            Transport::Http { url, headers, oauth: serde_json::Value::Null }
        }
    })
}

struct Respeller<'a> {
    app: &'a App,
    style: &'a Style,
    item: &'a mut Item,
}

impl Respeller<'_> {
    fn text(&mut self, written: &str) -> Result<String, String> {
        let pieces = pieces(written, self.app.origin.dialect).map_err(|reference| {
            format!("`{reference}` has no counterpart; use an environment variable")
        })?;
        for piece in &pieces {
            match piece {
                Piece::Variable { name, default: Some(_) } if !self.style.has_defaults => {
                    self.item.lose(format!("{name} has no default there; set it"))
                }
                Piece::Root if self.style.root == "." => {
                    self.item.note("it must be started from the project's root")
                }
                _ => {}
            }
        }
        Ok(pieces.iter().map(|piece| self.style.spell(piece)).collect())
    }

    /// The source may be ignored by git and its copy not, so a written-out secret stays behind.
    fn table(
        &mut self,
        table: &BTreeMap<String, String>,
        prefix: &str,
    ) -> Result<BTreeMap<String, String>, String> {
        let mut respelled = BTreeMap::new();
        for (key, written) in table {
            let is_literal = pieces(written, self.app.origin.dialect)
                .is_ok_and(|all| matches!(all[..], [Piece::Text(_)]));
            let value = if is_literal && is_secret(key) {
                let name = format!("{prefix}{key}").to_uppercase();
                let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                self.item.lose(format!(
                    "the value of `{key}` looks secret and is not copied; set {name}"
                ));
                let scheme = if written.starts_with("Bearer ") { "Bearer " } else { "" };
                scheme.to_string()
                    + &self.style.spell(&Piece::Variable { name: &name, default: None })
            } else {
                self.text(written)?
            };
            respelled.insert(key.clone(), value);
        }
        Ok(respelled)
    }
}

fn is_secret(key: &str) -> bool {
    let endings =
        ["token", "secret", "password", "passwd", "key", "authorization", "cookie", "_pat"];
    endings.iter().any(|ending| key.to_lowercase().ends_with(ending))
}

/// The shape that most harnesses share. `url_key` is for a remote one.
pub(crate) fn entry(transport: &Transport, url_key: &str, has_cwd: bool, item: &mut Item) -> Keys {
    markup::keys(match transport {
        Transport::Stdio { command, variables, directory } => {
            if !has_cwd && directory.is_some() {
                item.lose("`cwd` has no counterpart");
            }
            json!({
                "command": command.first(),
                "args": command.get(1..).filter(|rest| !rest.is_empty()),
                "env": variables,
                "cwd": directory.as_ref().filter(|_| has_cwd),
            })
        }
        Transport::Http { url, headers, .. } => json!({url_key: url, "headers": headers}),
    })
}

/// Adds `"type"`, for the harnesses that need it.
pub(crate) fn typed(mut entry: Keys) -> Keys {
    let kind = if entry.contains_key("command") { "stdio" } else { "http" };
    entry.shift_insert(0, "type".into(), kind.into());
    entry
}

/// For a harness that has neither filters nor time limits.
pub(crate) fn report_limits(app: &App, item: &mut Item) {
    if !app.only.is_empty() || !app.except.is_empty() {
        item.widen("all its tools would be offered, not only those that it lists");
    }
    if app.start_timeout_ms.or(app.call_timeout_ms).is_some() {
        item.lose("its time limits have no counterpart");
    }
}

/// `null` for an empty list, so that the key is left out.
pub(crate) fn names(tools: &[String]) -> Option<&[String]> {
    Some(tools).filter(|tools| !tools.is_empty())
}
