//! What settings forbid besides tool calls, and the reports on restrictions that gremio cannot
//! enforce.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::app_rules::AppRule;
use crate::fields::Fields;
use crate::loader::Loader;
use crate::permission::Limit;
use crate::source::Layer;
use crate::{Dialect, Hook, Origin, Problem, Scope, config};

/// The events whose hooks guard calls or messages in any harness, separated by spaces.
const FOREIGN_GUARD_EVENTS: &str = "PreToolUse PermissionRequest UserPromptSubmit BeforeTool \
    BeforeAgent BeforeModel BeforeToolSelection beforeShellExecution beforeMCPExecution \
    beforeReadFile beforeSubmitPrompt";

/// `--yes` was given, and a setting forbids it.
#[derive(Debug, thiserror::Error)]
#[error(
    "--yes is forbidden by {setting}; leave it out, and allow what the task needs with permission \
     rules"
)]
pub struct BlanketApprovalForbidden {
    /// The setting and its file.
    pub setting: String,
}

/// What settings forbid besides tool calls. Each text names a setting and its file, as in
/// "`disableSkillShellExecution` in ~/.claude/settings.json".
#[derive(Clone, Debug, Default)]
pub struct Restrictions {
    /// The setting under which only the org's `allow` rules count.
    pub only_org_allows: Option<String>,
    /// The setting under which no one may answer every question beforehand, as `--yes` does.
    pub no_blanket_approval: Option<String>,
    /// The setting under which only the org's skills and commands may run shell substitutions.
    pub no_substitutions: Option<String>,
    /// The setting under which a web search may use only its provider's cache.
    pub no_live_search: Option<String>,
    /// Every file and folder that restrictions were looked for in, and that exists.
    pub files: Vec<PathBuf>,
    pub(crate) hook_sources: HookSources,
    /// The folders of the plugins that the org switched on, whose hooks count as its own.
    pub(crate) org_plugins: Vec<PathBuf>,
    pub(crate) apps: Vec<AppRule>,
}

/// Whose hooks run, from the most to the fewest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HookSources {
    #[default]
    All,
    OrgAndPlugins,
    Org,
    None,
}

impl Restrictions {
    /// Whether the settings let a hook from this source run.
    pub fn allows_hook(&self, hook: &Hook) -> bool {
        let is_orgs = hook.origin.scope == Scope::Org
            || hook.plugin_root.as_ref().is_some_and(|root| self.org_plugins.contains(root));
        match self.hook_sources {
            HookSources::All => true,
            HookSources::OrgAndPlugins => is_orgs || hook.plugin_root.is_some(),
            HookSources::Org => is_orgs,
            HookSources::None => false,
        }
    }

    pub(crate) fn narrow_hooks(&mut self, sources: HookSources) {
        self.hook_sources = self.hook_sources.max(sources);
    }

    /// Fails when `--yes` was given and a setting forbids it.
    pub fn check_yes(&self, is_given: bool) -> Result<(), BlanketApprovalForbidden> {
        match &self.no_blanket_approval {
            Some(setting) if is_given => Err(BlanketApprovalForbidden { setting: setting.clone() }),
            _ => Ok(()),
        }
    }
}

/// Whether a setting's value asks for anything.
pub(crate) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
        _ => true,
    }
}

impl Loader<'_> {
    pub fn add_limit(&mut self, limit: Limit) {
        self.add_rules(limit.finish());
    }

    /// Names a setting and its file.
    pub fn cite(&self, origin: &Origin, key: &str) -> String {
        format!("`{key}` in {}", self.places.show(&origin.path))
    }

    /// Reports a restriction that does not hold here. `key` finds its line.
    pub fn report_unenforced(&mut self, path: &Path, key: &str, message: String) {
        let line = config::line_of(path, key.rsplit('.').next().unwrap_or(key));
        let problem = Problem::warning(path, "unenforced-restriction", message);
        self.problems.push(problem.at(line).of_restriction());
    }

    pub fn report_unenforced_rule(&mut self, origin: &Origin, rule: &str) {
        let message = format!("gremio does not know the rule `{rule}`, so it does not hold here");
        self.report_unenforced(&origin.path, crate::permission::split_entry(rule).0, message);
    }

    /// Reports each of `keys` that the file sets. They may have dots, as in `sandbox.network`.
    pub fn report_unenforced_keys<'k>(
        &mut self,
        origin: &Origin,
        fields: &Fields,
        keys: impl IntoIterator<Item = &'k str>,
    ) {
        for key in keys {
            if fields.at(key).is_some_and(is_set) {
                let harness = origin.dialect.title();
                let message = format!("gremio cannot enforce `{key}`, so it binds only {harness}");
                self.report_unenforced(&origin.path, key, message);
            }
        }
    }

    /// Reports the hooks that would guard calls or messages in a harness whose hooks gremio does
    /// not run. `hooks` is a table by event, or a table of such tables.
    pub fn report_foreign_guards(&mut self, origin: &Origin, hooks: &Fields) {
        let tables: Vec<Fields> =
            [hooks.clone()].into_iter().chain(hooks.0.values().map(Fields::of)).collect();
        for event in FOREIGN_GUARD_EVENTS.split(' ') {
            if tables.iter().any(|table| table.get(event).is_some_and(is_set)) {
                let message = format!(
                    "gremio does not run {}'s hooks, so its `{event}` guards do not hold here; \
                     add them to Claude Code's settings, whose hooks it runs",
                    origin.dialect.title()
                );
                self.report_unenforced(&origin.path, event, message);
            }
        }
    }

    /// Reports the guards in another harness's file that holds nothing but hooks.
    pub fn report_foreign_hook_file(&mut self, layer: &Layer, dialect: Dialect, path: &Path) {
        if let Some((origin, hooks)) = self.config(layer, dialect, path) {
            self.report_foreign_guards(&origin, &hooks);
        }
    }

    /// The files in a folder of restrictions that have this extension, in order. Hidden ones are
    /// left out. A folder that cannot be listed fails closed.
    pub fn restriction_files(
        &mut self,
        layer: &Layer,
        dialect: Dialect,
        folder: &Path,
        extension: &str,
    ) -> Vec<PathBuf> {
        if layer.prefix.is_some() || !folder.is_dir() {
            return Vec::new();
        }
        self.restrictions.files.push(folder.into());
        let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.unwrap_or_else(|error| {
            let message = format!("cannot be listed: {error}; check its permissions");
            let problem = Problem::error(folder, "unreadable", message);
            self.fail_closed(&layer.origin(dialect, folder), None, problem);
            Vec::new()
        });
        let mut files: Vec<PathBuf> = entries
            .iter()
            .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
            .map(std::fs::DirEntry::path)
            .filter(|path| path.extension().is_some_and(|end| end == extension))
            .collect();
        files.sort();
        files
    }
}
