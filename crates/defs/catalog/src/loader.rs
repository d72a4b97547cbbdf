//! Gathers what the dialects point at.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::agent::Draft;
use crate::exported::Copies;
use crate::fields::Fields;
use crate::frontmatter::{self, Document};
use crate::instruction::Instructions;
use crate::permission::RuleSet;
use crate::portability::Sort;
use crate::source::{Holds, Layer, Source};
use crate::text_file;
use crate::trust::{Gate, Trust, TrustItem};
use crate::{
    App, Dialect, Hook, Origin, Places, Problem, Restrictions, Scope, Settings, SettingsError,
    Skill, ToolFile, config, hook, tool_file,
};

/// How a setting changes one skill.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Switch {
    On,
    NameOnly,
    UserOnly,
    Off,
}

/// All that one load has found so far. The dialects' finders fill it in.
pub(crate) struct Loader<'a> {
    pub places: &'a Places,
    pub gate: Gate<'a>,
    pub problems: Vec<Problem>,
    /// The places that are yet to be read.
    pub sources: Vec<Source>,
    pub copies: Copies,
    /// Every folder that was looked for, whether or not it exists, with what it would hold.
    pub searched: Vec<(Sort, Origin)>,
    pub skills: Vec<Skill>,
    pub commands: Vec<Skill>,
    pub docs: Vec<Skill>,
    pub agents: Vec<Draft>,
    pub instructions: Instructions,
    pub tools: Vec<ToolFile>,
    pub apps: Vec<App>,
    pub hooks: Vec<Hook>,
    pub restrictions: Restrictions,
    /// The folders and files whose change may change what is found.
    pub watched: Vec<PathBuf>,
    /// The folders of docs, which may be so many that they are checked for changes less often.
    pub watched_sparingly: Vec<PathBuf>,
    /// The rules of the settings files, from the widest scope to the most specific.
    pub rules: Vec<RuleSet>,
    /// Each switch with its skill's name or path and the file that holds it, in the same order.
    pub switches: Vec<(String, Switch, PathBuf)>,
    /// The names that keep their place in the catalog, each with the file that says so.
    pub pinned: Vec<(String, PathBuf)>,
    pub settings: Settings,
    pub settings_error: Option<SettingsError>,
    /// The agent that another harness's settings start with, which yields to gremio's own setting.
    pub default_agent: Option<String>,
    /// The names that settings give to files which are read in a folder that has no `AGENTS.md`.
    pub fallback_instruction_names: Vec<String>,
    /// The path of each file that was read, and whether it was read as an agent. One file may be
    /// an agent and something else as well.
    pub seen: HashSet<(OsString, bool)>,
}

impl<'a> Loader<'a> {
    pub fn new(places: &'a Places, trust: &'a Trust) -> Self {
        let mut problems = Vec::new();
        Self {
            places,
            copies: Copies::read(places, &mut problems),
            gate: Gate { trust, places, items: Vec::new() },
            problems,
            sources: Vec::new(),
            searched: Vec::new(),
            skills: Vec::new(),
            commands: Vec::new(),
            docs: Vec::new(),
            agents: Vec::new(),
            instructions: Instructions::default(),
            tools: Vec::new(),
            apps: Vec::new(),
            hooks: Vec::new(),
            restrictions: Restrictions::default(),
            watched: Vec::new(),
            watched_sparingly: Vec::new(),
            rules: Vec::new(),
            switches: Vec::new(),
            pinned: Vec::new(),
            settings: Settings::default(),
            settings_error: None,
            default_agent: None,
            fallback_instruction_names: Vec::new(),
            seen: HashSet::new(),
        }
    }

    /// Notes a place to read, if it exists. Within a layer, earlier places win name clashes.
    pub fn add(
        &mut self,
        layer: &Layer,
        dialect: Dialect,
        holds: Holds,
        path: PathBuf,
    ) -> Option<&mut Source> {
        // In a project that holds the home directory, the user's folders stay the user's.
        if self.sources.iter().any(|source| source.holds == holds && source.origin.path == path) {
            return None;
        }
        self.note_searched(layer.origin(dialect, &path), holds);
        if path.symlink_metadata().is_err() {
            return None;
        }
        let base = if layer.scope == Scope::Project { &layer.folder } else { &self.places.root };
        let origin = layer.origin(dialect, &path);
        let prefix = layer.prefix.clone();
        self.sources.push(Source {
            holds,
            origin,
            base: base.clone(),
            prefix,
            plugin_root: None,
            is_above: false,
        });
        self.sources.last_mut()
    }

    /// Notes several places below `folder`.
    pub fn add_all(
        &mut self,
        layer: &Layer,
        dialect: Dialect,
        folder: &Path,
        all: &[(&str, Holds)],
    ) {
        if folder.exists() {
            self.watched.push(folder.into());
            for (name, holds) in all {
                self.add(layer, dialect, *holds, folder.join(name));
            }
        } else {
            for (name, holds) in all {
                self.note_searched(layer.origin(dialect, &folder.join(name)), *holds);
            }
        }
    }

    fn note_searched(&mut self, place: Origin, holds: Holds) {
        if let Some(sort) = holds.sort() {
            self.searched.push((sort, place));
        }
    }

    /// Reads a harness's file of settings that restrict nothing, if it exists.
    pub fn config(
        &mut self,
        layer: &Layer,
        dialect: Dialect,
        path: &Path,
    ) -> Option<(Origin, Fields)> {
        let origin = self.claim_settings(layer, dialect, path)?;
        let fields = config::read(path).map_err(|problem| self.problems.push(problem)).ok()?;
        Some((origin, self.copies.without_entries(path, fields)))
    }

    /// Reads a file of settings that may hold restrictions, if it exists. If it does not parse,
    /// what it may restrict is refused.
    pub fn guarded_config(
        &mut self,
        layer: &Layer,
        dialect: Dialect,
        path: &Path,
    ) -> Option<(Origin, Fields)> {
        let (origin, text) = self.guarded_text(layer, dialect, path)?;
        match config::parse(path, &text) {
            Ok(fields) => Some((origin, self.copies.without_entries(path, fields))),
            Err(problem) => {
                self.fail_closed(&origin, Some(&text), problem);
                None
            }
        }
    }

    /// Reads the text of a file of restrictions, if it exists. If it cannot be read, what it may
    /// restrict is refused.
    pub fn guarded_text(
        &mut self,
        layer: &Layer,
        dialect: Dialect,
        path: &Path,
    ) -> Option<(Origin, String)> {
        let origin = self.claim_settings(layer, dialect, path)?;
        self.restrictions.files.push(path.into());
        match text_file::read(path) {
            Ok(text) => Some((origin, text)),
            Err(problem) => {
                self.fail_closed(&origin, None, problem);
                None
            }
        }
    }

    /// The origin of a settings file that applies, and that has not been read yet.
    fn claim_settings(&mut self, layer: &Layer, dialect: Dialect, path: &Path) -> Option<Origin> {
        // Settings below the working directory belong to a run that starts there.
        let applies = layer.prefix.is_none() && path.is_file() && !self.is_in_worktree(path);
        // Export leaves a person's own settings out of what it writes for everyone.
        let is_personal = self.copies.hides_all && path.ends_with("settings.local.json");
        if !applies || is_personal || !self.seen.insert((path.into(), false)) {
            return None;
        }
        tracing::debug!(?dialect, path = %path.display(), "reading settings");
        Some(layer.origin(dialect, path))
    }

    /// Keeps a settings file's rules. Those that could widen access wait for trust.
    pub fn add_rules(&mut self, mut rules: RuleSet) {
        self.gate.review(&mut rules);
        if !rules.is_empty() {
            self.rules.push(rules);
        }
    }

    /// Marks an agent file that a settings entry has read, so that no folder's walk reads it again.
    pub fn claim_agent_file(&mut self, path: &Path) {
        self.seen.insert((crate::resolve(path).into(), true));
    }

    /// Whether `path` is in the main checkout and the worktree has its own copy.
    pub fn is_in_worktree(&self, path: &Path) -> bool {
        let Places { main_checkout: Some(main), root, .. } = self.places else { return false };
        !path.starts_with(root)
            && path.strip_prefix(main).is_ok_and(|inside| root.join(inside).exists())
    }

    /// Whether the file `origin` may bring in `real`. A project needs trust to reach a secret or
    /// outside itself, and no trust lifts a hard limit.
    pub fn admits(&mut self, origin: &Origin, real: &Path) -> bool {
        !self.places.is_hidden_by_limits(real)
            && TrustItem::to_read(origin, real, self.places)
                .is_none_or(|item| self.gate.allows(item))
    }

    pub fn read_hooks(
        &mut self,
        origin: &Origin,
        hooks: &Fields,
        plugin_root: Option<&Path>,
    ) -> Vec<Hook> {
        hook::read(origin, hooks, plugin_root, &mut self.gate, &mut self.problems)
    }

    pub fn add_hooks(&mut self, origin: &Origin, hooks: &Fields, plugin_root: Option<&Path>) {
        let hooks = self.read_hooks(origin, hooks, plugin_root);
        self.hooks.extend(hooks);
    }

    /// Reads a folder of custom tools, and watches all that they are made of.
    pub fn tool_files(&mut self, folder: &Origin, holds_plugins: bool) -> Vec<ToolFile> {
        let mut files = tool_file::read(folder, holds_plugins, &mut self.problems);
        for file in &mut files {
            file.trusted = file.trust_item(self.places).is_none_or(|item| self.gate.allows(item));
        }
        self.watched.push(folder.path.clone());
        self.watched.extend(files.iter().flat_map(|file| file.sources.iter().cloned()));
        self.watched.push(folder.path.with_file_name("package.json"));
        files
    }
}

/// Parses a Markdown file with frontmatter, or a TOML file whose prompt is one of its keys.
pub fn parse<'a>(path: &Path, text: &'a str) -> Result<Document<'a>, Problem> {
    if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")) {
        Ok(Document { fields: Some(config::parse(path, text)?), body: "", repaired: None })
    } else {
        frontmatter::parse(path, text)
    }
}
