//! What export asks a harness about spelling. Where a copy goes, and which keys it may have, is in
//! the harness's formats.

use std::path::Path;

use serde_json::json;

use crate::writing::markup::{self, Keys};
use crate::writing::{Access, Context, Item};
use crate::{Agent, App, Instruction};

/// Spells definitions for one harness. Each default suits a harness that lacks the feature, and
/// reports what is lost.
pub trait Writer: Sync {
    /// The keys that state an agent's mode and access. What they cannot say goes to `item`.
    fn agent(&self, context: &Context, _agent: &Agent, access: &Access, item: &mut Item) -> Keys {
        access.report_fine_rules(item);
        if context.harness().tools.is_empty() {
            access.report_closed(&[], item);
            return Keys::new();
        }
        markup::keys(json!({"tools": access.list_if_needed(context, item)}))
    }

    /// Whether another harness's agent means by this key what this harness does, so that its value
    /// can be copied.
    fn copies_agent_key(&self, _key: &str) -> bool {
        false
    }

    /// Adds an app's entries to `item`. Their places must be among
    /// [`Harness::exported_settings`](super::Harness::exported_settings).
    fn app(&self, context: &Context, _app: &App, _item: &mut Item) -> Result<(), UnexportableApp> {
        Err(UnexportableApp::Unsupported { harness: context.harness().title })
    }

    /// Whether every part of the harness reads an app in any of its files, so that none is copied.
    fn reads_own_apps(&self) -> bool {
        true
    }

    /// The instruction files that the harness reads in the project's root.
    fn instruction_files(&self, context: &Context) -> Vec<&'static str> {
        context.shared_instruction_files()
    }

    /// Whether the harness reads this instruction file, which gremio found among its own.
    fn reads_own_instructions(&self, _path: &Path) -> bool {
        true
    }

    /// The frontmatter of a rule. One with no globs always applies.
    fn rule_header(&self, _globs: &[String]) -> String {
        String::new()
    }

    /// Exports the instructions that always apply, for a harness with no folder of rules. By
    /// default they are joined in its first instruction file, unless a person wrote that.
    fn instructions(&self, context: &Context, files: &[&Instruction]) -> Vec<Item> {
        let Some((mut item, text)) = context.join_instructions(files) else { return Vec::new() };
        let harness = context.harness();
        match harness.instruction_files.first() {
            None => item.leave_out(format!("{} reads no instruction file", harness.title)),
            Some(name) if context.is_hand_written(name) => {
                let mention = |file: &&Instruction| {
                    let path = context.relative(&file.origin.path).display();
                    if harness.conventions.follows_imports {
                        format!("`@./{path}`")
                    } else {
                        format!("the text of {path}")
                    }
                };
                let mentions: Vec<String> = files.iter().map(mention).collect();
                item.leave_out(format!("{name} is yours; add {} to it", mentions.join(" and ")));
            }
            Some(name) => item.write_file(name, markup::plain(&item.source, &text)),
        }
        vec![item]
    }

    /// Whether a person can load a skill that the model is not told of.
    fn has_manual_skills(&self) -> bool {
        true
    }

    /// Keeps a skill from the model by other means than its frontmatter. Returns whether it could.
    fn hide_skill(&self, _context: &Context, _skill: &ManualSkill, _item: &mut Item) -> bool {
        false
    }

    /// The harness's name for a tool of an app. `tool` may be `*`.
    fn app_tool(&self, _app: &str, _tool: &str) -> Option<String> {
        None
    }

    /// The harness's name for a model, if it can run it. `maker` is empty when it is not known.
    fn model(&self, _maker: &str, _id: &str) -> Option<String> {
        None
    }

    /// The harness's counterpart of one of gremio's built-in agents.
    fn builtin_agent(&self, _name: &str) -> Option<String> {
        None
    }

    /// What the harness tells its model of one skill, from which export estimates a cost.
    fn catalog_entry(&self, name: &str, description: &str, path: &Path) -> String {
        format!(
            "  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n    \
             <location>{}</location>\n  </skill>\n",
            path.display()
        )
    }
}

pub(super) struct DefaultWriter;

impl Writer for DefaultWriter {}

/// A skill that only a person may load, as the harness will find it.
pub struct ManualSkill<'a> {
    pub name: &'a str,
    /// Its folder, from the project's root.
    pub folder: &'a Path,
}

/// Why an app cannot be written for a harness.
#[derive(Debug, thiserror::Error)]
pub enum UnexportableApp {
    /// Its settings hold a reference that only their own harness can fill in.
    #[error("`{reference}` has no counterpart; use an environment variable")]
    ForeignReference { reference: String },
    #[error(
        "{harness} fills in no variables in `{key}`; have the server read them from its \
         environment, under their own names"
    )]
    UnfilledVariable { harness: &'static str, key: String },
    #[error("gremio does not write apps for {harness}; add it there by hand")]
    Unsupported { harness: &'static str },
}
