//! Codex.

use std::collections::BTreeMap;
use std::path::Path;

use gremio_catalog::text_file;
use gremio_catalog::{Agent, App, Instruction, Transport, exported, frontmatter};
use serde_json::json;

use super::Writer;
use crate::access::Access;
use crate::item::Item;
use crate::job::Job;
use crate::markup::{self, Keys};
use crate::skill::Manual;
use crate::variables::Style;
use crate::{app, rule};

const SETTINGS: &str = ".codex/config.toml";
const SIDECAR: &str = "agents/openai.yaml";
const NEEDS_TRUST: &str = "Codex reads it only in a project that you trust there";

pub(super) struct Codex;

impl Writer for Codex {
    fn agent(&self, _: &Job, _: &Agent, access: &Access, item: &mut Item) -> Keys {
        access.report_fine_rules(item);
        // Since 0.149 a subagent keeps its parent's sandbox whatever its file says, so that is no limit.
        access.report_closed(&[], item);
        let reads_only = access.is_closed("edit") && access.is_closed("write");
        markup::keys(json!({"sandbox_mode": reads_only.then_some("read-only")}))
    }

    /// It fills in no references, but can pass a variable on by its name.
    fn app(&self, app: &App, _: &Job, item: &mut Item) -> Result<(), String> {
        let style = Style { has_defaults: false, ..Style::SHELL };
        let mut transport = app::respell(app, &style, item)?;
        let by_name = match &mut transport {
            Transport::Stdio { variables, .. } => {
                let passed = variables.extract_if(.., |key, value| variable(value) == Some(key));
                let passed: Vec<String> = passed.map(|(key, _)| key).collect();
                json!({"env_vars": app::names(&passed)})
            }
            Transport::Http { headers, .. } => {
                let bearer = take(headers, |key, value| {
                    variable(value.strip_prefix("Bearer ")?)
                        .filter(|_| key.eq_ignore_ascii_case("authorization"))
                });
                let named = take(headers, |_, value| variable(value));
                json!({"bearer_token_env_var": bearer.values().next(), "env_http_headers": named})
            }
        };
        let mut entry = app::entry(&transport, "url", true, item);
        if let Some(headers) = entry.shift_remove("headers") {
            entry.insert("http_headers".into(), headers);
        }
        if let Some((key, _)) = entry.iter().find(|(_, value)| value.to_string().contains("${")) {
            return Err(format!(
                "Codex fills in no variables in `{key}`; have the server read them from its \
                 environment, under their own names"
            ));
        }
        let seconds = |limit: Option<u64>| limit.map(|it| it.div_ceil(1000));
        entry.extend(markup::keys(by_name));
        entry.extend(markup::keys(json!({
            "enabled_tools": app::names(&app.only),
            "disabled_tools": app::names(&app.except),
            "startup_timeout_sec": seconds(app.start_timeout_ms),
            "tool_timeout_sec": seconds(app.call_timeout_ms),
        })));
        item.set(SETTINGS, &["mcp_servers", &app.name], entry.into());
        item.note(NEEDS_TRUST);
        Ok(())
    }

    fn instruction_files(&self, job: &Job) -> Vec<&'static str> {
        rule::first_written(job, rule::file_names(job).rev())
    }

    fn instructions(&self, job: &Job, files: &[&Instruction]) -> Vec<Item> {
        let Some((mut item, text)) = rule::joined(job, files) else { return Vec::new() };
        // An AGENTS.md would switch off a CONTEXT.md.
        if ["AGENTS.md", "AGENTS.override.md", "CONTEXT.md"]
            .iter()
            .any(|it| rule::is_written(job, it))
        {
            item.set(SETTINGS, &["developer_instructions"], text.into());
            item.note(format!("{NEEDS_TRUST}, in place of your own `developer_instructions`"));
        } else {
            item.write("AGENTS.md", markup::plain(&item.source, &text));
        }
        vec![item]
    }

    fn hide(&self, job: &Job, skill: &Manual, item: &mut Item) -> bool {
        let path = skill.folder.join(SIDECAR);
        let stated = |path: &Path| {
            let text = text_file::read(path).ok().filter(|_| !exported::is_marked(path))?;
            Some(frontmatter::strict(&text).unwrap_or_default())
        };
        let own = stated(&job.root().join(&item.source).with_file_name(SIDECAR));
        let mut policy = own.as_ref().map(|own| own.table("policy").0).unwrap_or_default();
        if policy.insert("allow_implicit_invocation".into(), false.into()) == Some(false.into()) {
            return true;
        }
        if own.is_some() && item.outputs.is_empty() {
            item.lose(format!(
                "add `policy: {{allow_implicit_invocation: false}}` to {}",
                path.display()
            ));
            return false;
        }
        let mut keys = own.unwrap_or_default().0;
        keys.insert("policy".into(), policy.into());
        item.outputs.retain(|output| output.path != path);
        item.write(path, format!("# {}\n{}", markup::mark(&item.source), markup::yaml(&keys)));
        true
    }

    fn model(&self, maker: &str, id: &str) -> Option<String> {
        (maker == "openai").then(|| id.into())
    }

    fn catalog_entry(&self, name: &str, description: &str, path: &Path) -> String {
        format!("- {name}: {description} (file: {})\n", path.display())
    }
}

/// The name, if the whole value is one reference.
fn variable(value: &str) -> Option<&str> {
    value.strip_prefix("${")?.strip_suffix('}').filter(|name| !name.contains('}'))
}

/// Takes out the headers in which `named` finds a variable, each with that variable's name.
fn take(
    headers: &mut BTreeMap<String, String>,
    named: impl for<'v> Fn(&str, &'v str) -> Option<&'v str>,
) -> BTreeMap<String, String> {
    let found =
        headers.iter().filter_map(|(key, value)| Some((key.clone(), named(key, value)?.into())));
    let found: BTreeMap<String, String> = found.collect();
    headers.retain(|key, _| !found.contains_key(key));
    found
}
