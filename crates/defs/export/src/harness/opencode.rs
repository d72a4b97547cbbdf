//! OpenCode, in the keys of version 1, which version 2 reads too.

use gremio_catalog::permission::Verdict;
use gremio_catalog::{Agent, App, Instruction, Transport};
use serde_json::json;

use super::{Writer, opencode_permission};
use crate::access::Access;
use crate::item::Item;
use crate::job::Job;
use crate::markup::{self, Keys};
use crate::skill::Manual;
use crate::variables::Style;
use crate::{app, rule};

pub(super) struct OpenCode;

fn settings(job: &Job) -> &'static str {
    if job.root().join("opencode.jsonc").exists() { "opencode.jsonc" } else { "opencode.json" }
}

impl Writer for OpenCode {
    fn agent(&self, job: &Job, agent: &Agent, access: &Access, item: &mut Item) -> Keys {
        let permission = opencode_permission::table(job, access, item);
        markup::keys(json!({"mode": agent.mode, "permission": permission}))
    }

    fn app(&self, app: &App, job: &Job, item: &mut Item) -> Result<(), String> {
        let style = Style { opening: "{env:", has_defaults: false, root: "." };
        let mut entry = match app::respell(app, &style, item)? {
            Transport::Stdio { command, variables, directory } => {
                json!({"type": "local", "command": command, "environment": variables, "cwd": directory})
            }
            Transport::Http { url, headers, .. } => {
                json!({"type": "remote", "url": url, "headers": headers})
            }
        };
        entry["timeout"] = app.start_timeout_ms.max(app.call_timeout_ms).into();
        if !app.only.is_empty() || !app.except.is_empty() {
            item.widen("all its tools would be offered, not only those that it lists");
        }
        item.set(settings(job), &["mcp", &app.name], markup::keys(entry).into());
        Ok(())
    }

    fn instruction_files(&self, job: &Job) -> Vec<&'static str> {
        rule::first_written(job, rule::file_names(job))
    }

    /// It takes a list of files, so none is copied.
    fn instructions(&self, job: &Job, files: &[&Instruction]) -> Vec<Item> {
        let list = |file: &&Instruction| {
            let (mut item, _) = rule::joined(job, &[file])?;
            let path = item.source.display().to_string();
            item.list(settings(job), &["instructions"], &path);
            Some(item)
        };
        files.iter().filter_map(list).collect()
    }

    /// Version 1 ignores every key for this. A denied skill is not listed, and `/name` still runs it.
    fn hide(&self, job: &Job, skill: &Manual, item: &mut Item) -> bool {
        item.set(settings(job), &["permission", "skill", skill.name], "deny".into());
        let own = job.catalog.rules.iter().filter(|rule| rule.origin.path.ends_with(settings(job)));
        let mut later = own.flat_map(|it| it.clauses()).skip_while(|it| it.key != "skill");
        if later.any(|it| it.key == "*" && it.verdict != Verdict::Deny) {
            item.widen(format!(
                "the `*` in {} undoes its switch; move that above `skill`",
                settings(job)
            ));
        }
        true
    }

    fn app_tool(&self, app: &str, tool: &str) -> Option<String> {
        Some(format!("{app}_{tool}"))
    }

    fn model(&self, maker: &str, id: &str) -> Option<String> {
        (!maker.is_empty()).then(|| format!("{maker}/{id}"))
    }

    fn builtin_agent(&self, name: &str) -> Option<String> {
        Some(name.into())
    }
}
