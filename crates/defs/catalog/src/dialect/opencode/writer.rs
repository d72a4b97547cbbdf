//! How export spells things for OpenCode. It uses the keys of version 1, which version 2 reads too.

use serde_json::json;

use super::permission_table;
use crate::harness::{ManualSkill, UnexportableApp, Writer};
use crate::permission::Verdict;
use crate::writing::markup::{self, Keys};
use crate::writing::{Access, Context, Item, VariableStyle, app};
use crate::{Agent, App, Instruction, Transport};

const VARIABLES: VariableStyle = VariableStyle { opening: "{env:", has_defaults: false, root: "." };

pub(super) struct OpenCodeWriter;

fn settings_file(context: &Context) -> &'static str {
    if context.root().join("opencode.jsonc").exists() { "opencode.jsonc" } else { "opencode.json" }
}

impl Writer for OpenCodeWriter {
    fn agent(&self, context: &Context, agent: &Agent, access: &Access, item: &mut Item) -> Keys {
        let permission = permission_table::build(context, access, item);
        markup::keys(json!({"mode": agent.mode, "permission": permission}))
    }

    fn app(&self, context: &Context, app: &App, item: &mut Item) -> Result<(), UnexportableApp> {
        let mut entry = match app::respell(app, &VARIABLES, item)? {
            Transport::Stdio { command, variables, directory } => json!({
                "type": "local",
                "command": command,
                "environment": variables,
                "cwd": directory,
            }),
            Transport::Http { url, headers, .. } => {
                json!({"type": "remote", "url": url, "headers": headers})
            }
        };
        entry["timeout"] = app.start_timeout_ms.max(app.call_timeout_ms).into();
        app::report_lost_filters(app, item);
        item.set_entry(settings_file(context), &["mcp", &app.name], markup::keys(entry).into());
        Ok(())
    }

    /// OpenCode reads only the first file that it finds.
    fn instruction_files(&self, context: &Context) -> Vec<&'static str> {
        let mut names = context.shared_instruction_files().into_iter();
        names.find(|name| context.is_hand_written(name)).into_iter().collect()
    }

    /// Its settings take a list of files, so none is copied.
    fn instructions(&self, context: &Context, files: &[&Instruction]) -> Vec<Item> {
        let mut items = Vec::new();
        for file in files {
            let mut item = context.instruction_item(file);
            let path = item.source.display().to_string();
            item.add_to_list(settings_file(context), &["instructions"], &path);
            items.push(item);
        }
        items
    }

    /// Version 1 ignores every key for this. A skill that its settings deny is not listed, and
    /// `/name` still runs it.
    fn hide_skill(&self, context: &Context, skill: &ManualSkill, item: &mut Item) -> bool {
        let file = settings_file(context);
        item.set_entry(file, &["permission", "skill", skill.name], "deny".into());
        let in_file =
            context.catalog.rules.iter().filter(|rules| rules.origin.path.ends_with(file));
        let clauses = in_file.flat_map(|rules| rules.clauses());
        let mut later = clauses.skip_while(|clause| clause.key != "skill");
        if later.any(|clause| clause.key == "*" && clause.verdict != Verdict::Deny) {
            item.widen(format!("the `*` in {file} undoes its switch; move that above `skill`"));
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
