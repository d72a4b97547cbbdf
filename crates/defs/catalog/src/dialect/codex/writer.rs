//! How export spells things for Codex.

use std::collections::BTreeMap;
use std::path::Path;

use gremio_sys::yaml;
use serde_json::{Value, json};

use super::{HARNESS, SETTINGS, SKILL_SETTINGS};
use crate::fields::Fields;
use crate::harness::{ManualSkill, UnexportableApp, Writer};
use crate::writing::app::{self, Shape};
use crate::writing::markup::{self, Keys};
use crate::writing::{Access, Context, Item, VariableStyle};
use crate::{Agent, App, Instruction, Transport, exported, frontmatter, text_file};

const NEEDS_TRUST: &str = "Codex reads it only in a project that you trust there";

pub(super) struct CodexWriter;

impl Writer for CodexWriter {
    fn agent(&self, _: &Context, _: &Agent, access: &Access, item: &mut Item) -> Keys {
        access.report_fine_rules(item);
        // Since 0.149 a subagent keeps its parent's sandbox whatever its file says, so
        // `sandbox_mode` is no limit.
        access.report_closed(&[], item);
        markup::keys(json!({"sandbox_mode": access.is_read_only().then_some("read-only")}))
    }

    fn app(&self, _: &Context, app: &App, item: &mut Item) -> Result<(), UnexportableApp> {
        let mut transport = app::respell(app, &VariableStyle::SHELL_WITHOUT_DEFAULTS, item)?;
        let passed_by_name = take_variables(&mut transport);
        let mut entry = app::entry(&transport, Shape { url_key: "url", has_cwd: true }, item);
        if let Some(headers) = entry.shift_remove("headers") {
            entry.insert("http_headers".into(), headers);
        }
        if let Some((key, _)) = entry.iter().find(|(_, value)| value.to_string().contains("${")) {
            let key = key.clone();
            return Err(UnexportableApp::UnfilledVariable { harness: HARNESS.title, key });
        }
        let seconds = |limit: Option<u64>| limit.map(|milliseconds| milliseconds.div_ceil(1000));
        entry.extend(markup::keys(passed_by_name));
        entry.extend(markup::keys(json!({
            "enabled_tools": markup::unless_empty(&app.only),
            "disabled_tools": markup::unless_empty(&app.except),
            "startup_timeout_sec": seconds(app.start_timeout_ms),
            "tool_timeout_sec": seconds(app.call_timeout_ms),
        })));
        item.set_entry(SETTINGS, &["mcp_servers", &app.name], entry.into());
        item.note(NEEDS_TRUST);
        Ok(())
    }

    /// Codex reads only one file, and prefers the override.
    fn instruction_files(&self, context: &Context) -> Vec<&'static str> {
        let mut names = context.shared_instruction_files().into_iter();
        names.rfind(|name| context.is_hand_written(name)).into_iter().collect()
    }

    fn instructions(&self, context: &Context, files: &[&Instruction]) -> Vec<Item> {
        let Some((mut item, text)) = context.join_instructions(files) else { return Vec::new() };
        // In OpenCode, a new AGENTS.md would switch off a CONTEXT.md.
        let mut names = HARNESS.instruction_files.iter().chain(&["CONTEXT.md"]);
        if names.any(|name| context.is_hand_written(name)) {
            item.set_entry(SETTINGS, &["developer_instructions"], text.into());
            item.note(format!("{NEEDS_TRUST}, in place of your own `developer_instructions`"));
        } else {
            item.write_file("AGENTS.md", markup::plain(&item.source, &text));
        }
        vec![item]
    }

    fn hide_skill(&self, context: &Context, skill: &ManualSkill, item: &mut Item) -> bool {
        let path = skill.folder.join(SKILL_SETTINGS);
        let source = context.root().join(&item.source).with_file_name(SKILL_SETTINGS);
        let own = read_hand_written(&source);
        let mut policy = own.as_ref().map(|own| own.table("policy").0).unwrap_or_default();
        let earlier = policy.insert("allow_implicit_invocation".into(), false.into());
        if earlier == Some(false.into()) {
            return true;
        }
        // The skill is read where it is, so the file to change is the person's own.
        if own.is_some() && item.outputs.is_empty() {
            let path = path.display();
            item.lose(format!("add `policy: {{allow_implicit_invocation: false}}` to {path}"));
            return false;
        }
        let mut keys = own.unwrap_or_default().0;
        keys.insert("policy".into(), policy.into());
        item.outputs.retain(|output| output.path != path);
        let text = format!("# {}\n{}", markup::mark(&item.source), yaml::mapping(&keys));
        item.write_file(path, text);
        true
    }

    fn model(&self, maker: &str, id: &str) -> Option<String> {
        (maker == "openai").then(|| id.into())
    }

    fn catalog_entry(&self, name: &str, description: &str, path: &Path) -> String {
        format!("- {name}: {description} (file: {})\n", path.display())
    }
}

/// The keys of a YAML file that a person wrote. One that does not parse has none.
fn read_hand_written(path: &Path) -> Option<Fields> {
    if exported::is_marked(path) {
        return None;
    }
    Some(frontmatter::strict(&text_file::read(path).ok()?).unwrap_or_default())
}

/// Codex fills in no references, but it can pass a variable on by its name. This takes those that
/// it can pass out of `transport`, and returns the keys that name them.
fn take_variables(transport: &mut Transport) -> Value {
    match transport {
        Transport::Stdio { variables, .. } => {
            let passed = variables.extract_if(.., |key, value| variable_name(value) == Some(key));
            let passed: Vec<String> = passed.map(|(key, _)| key).collect();
            json!({"env_vars": markup::unless_empty(&passed)})
        }
        Transport::Http { headers, .. } => {
            let mut bearer = None;
            let mut named = BTreeMap::new();
            headers.retain(|key, value| {
                let token = value.strip_prefix("Bearer ").and_then(variable_name);
                if let Some(name) = token
                    && key.eq_ignore_ascii_case("authorization")
                {
                    bearer.get_or_insert(name.to_string());
                    false
                } else if let Some(name) = variable_name(value) {
                    named.insert(key.clone(), name.to_string());
                    false
                } else {
                    true
                }
            });
            json!({"bearer_token_env_var": bearer, "env_http_headers": named})
        }
    }
}

/// The name of the variable, if the whole value is one reference.
fn variable_name(value: &str) -> Option<&str> {
    value.strip_prefix("${")?.strip_suffix('}').filter(|name| !name.contains('}'))
}
