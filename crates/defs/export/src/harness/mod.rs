//! How each harness spells things. Where it looks and which keys it reads is in its profile.

mod antigravity;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod opencode_permission;

use std::path::Path;

use gremio_catalog::portability::Sort;
use gremio_catalog::{Agent, App, Dialect, Instruction};

use crate::access::Access;
use crate::body::Spelling;
use crate::item::Item;
use crate::job::Job;
use crate::markup::Keys;
use crate::skill::Manual;

pub(crate) trait Writer {
    /// The keys for an agent's mode and access.
    fn agent(&self, job: &Job, agent: &Agent, access: &Access, item: &mut Item) -> Keys;

    /// Adds the app's entries to `item`, or fails with why it cannot be exported.
    fn app(&self, app: &App, job: &Job, item: &mut Item) -> Result<(), String>;

    /// The instruction files that it reads in a project's root.
    fn instruction_files(&self, job: &Job) -> Vec<&'static str> {
        crate::rule::file_names(job).collect()
    }

    /// The frontmatter of a rule, which always applies if it has no globs.
    fn rule_header(&self, _globs: &[String]) -> String {
        String::new()
    }

    /// What always applies, for a harness with no folder of rules.
    fn instructions(&self, _job: &Job, _files: &[&Instruction]) -> Vec<Item> {
        Vec::new()
    }

    /// Whether a person can load a skill that the model is not told of.
    fn has_manual_skills(&self) -> bool {
        true
    }

    /// Keeps a skill from the model by other means than its frontmatter, if there are any.
    fn hide(&self, _job: &Job, _skill: &Manual, _item: &mut Item) -> bool {
        false
    }

    /// Pairs of gremio's name for a tool and its own.
    fn tools(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn tool(&self, name: &str) -> Option<&'static str> {
        self.tools().iter().find(|(ours, _)| *ours == name).map(|(_, theirs)| *theirs)
    }

    /// `tool` may be `*`.
    fn app_tool(&self, _app: &str, _tool: &str) -> Option<String> {
        None
    }

    /// `maker` is empty when it is not known.
    fn model(&self, _maker: &str, _id: &str) -> Option<String> {
        None
    }

    fn builtin_agent(&self, _name: &str) -> Option<String> {
        None
    }

    fn command_spelling(&self) -> Spelling {
        Spelling::Words
    }

    /// Where the usual ending is longer than the one that it requires.
    fn ending(&self, _sort: Sort) -> Option<&'static str> {
        None
    }

    /// What it tells the model of one skill.
    fn catalog_entry(&self, name: &str, description: &str, path: &Path) -> String {
        format!(
            "  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n    \
             <location>{}</location>\n  </skill>\n",
            path.display()
        )
    }
}

pub(crate) fn writer(harness: Dialect) -> &'static dyn Writer {
    match harness {
        Dialect::OpenCode => &opencode::OpenCode,
        Dialect::Claude => &claude::Claude,
        Dialect::Codex => &codex::Codex,
        Dialect::Cursor => &cursor::Cursor,
        Dialect::Gemini => &gemini::Gemini,
        Dialect::Copilot => &copilot::Copilot,
        // The shared folder is Antigravity's own.
        Dialect::Antigravity | Dialect::Standard => &antigravity::Antigravity,
    }
}
