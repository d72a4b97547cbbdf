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

pub(crate) struct Loader<'a> {
    pub places: &'a Places,
    pub gate: Gate<'a>,
    pub problems: Vec<Problem>,
    pub sources: Vec<Source>,
    pub copies: Copies,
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
    /// The same, for those that are many.
    pub watched_sparingly: Vec<PathBuf>,
    /// From the widest scope to the most specific, like `switches`.
    pub rules: Vec<RuleSet>,
    /// A skill's name or path, the setting, and the file that holds it.
    pub switches: Vec<(String, Switch, PathBuf)>,
    /// The names that keep their place in the catalog, each with the file that says so.
    pub pinned: Vec<(String, PathBuf)>,
    pub settings: Settings,
    pub settings_error: Option<SettingsError>,
    /// OpenCode's `default_agent`, which yields to gremio's own.
    pub default_agent: Option<String>,
    /// Claude Code's settings files, the widest first. Several of their keys merge across scopes.
    pub claude_settings: Vec<(Origin, Fields)>,
    /// The names of the Gemini CLI extensions that settings switch off. They may hold `*`.
    pub disabled_extensions: Vec<String>,
    /// Gemini CLI's `context.fileName`.
    pub context_names: Vec<String>,
    /// Codex's `project_doc_fallback_filenames`.
    pub fallback_names: Vec<String>,
    /// Each file that was read, as an agent or as anything else.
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
            claude_settings: Vec::new(),
            disabled_extensions: Vec::new(),
            context_names: Vec::new(),
            fallback_names: Vec::new(),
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
        let known =
            self.sources.iter().any(|source| source.holds == holds && source.origin.path == path);
        self.searched
            .extend(holds.sort().filter(|_| !known).map(|it| (it, layer.origin(dialect, &path))));
        if known || path.symlink_metadata().is_err() {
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
            let place = |(name, holds): &(&str, Holds)| {
                Some((holds.sort()?, layer.origin(dialect, &folder.join(name))))
            };
            self.searched.extend(all.iter().filter_map(place));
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

    /// The same for a file that may hold restrictions. If it does not parse, it fails closed.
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

    /// The text of a file of restrictions, if it exists. If it cannot be read, it fails closed.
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
        let inside = path.strip_prefix(main).ok().filter(|_| !path.starts_with(root));
        inside.is_some_and(|inside| root.join(inside).exists())
    }

    /// Whether a file may bring in `real`: a project needs trust to reach a secret or outside itself.
    /// No trust crosses a fence.
    pub fn admits(&mut self, origin: &Origin, real: &Path) -> bool {
        !self.places.is_hidden_by_limits(real)
            && TrustItem::to_read(origin, real, self.places)
                .is_none_or(|power| self.gate.allows(power))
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

    pub fn tool_files(&mut self, folder: &Origin, holds_plugins: bool) -> Vec<ToolFile> {
        let mut files = tool_file::read(folder, holds_plugins, &mut self.problems);
        for file in &mut files {
            file.trusted = file.trust_item(self.places).is_none_or(|power| self.gate.allows(power));
        }
        self.watched.push(folder.path.clone());
        self.watched.extend(files.iter().flat_map(|file| file.sources.iter().cloned()));
        self.watched.push(folder.path.with_file_name("package.json"));
        files
    }
}

/// A Markdown file with frontmatter, or a TOML file whose prompt is one of its keys.
pub fn parse<'a>(path: &Path, text: &'a str) -> Result<Document<'a>, Problem> {
    if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")) {
        Ok(Document { fields: Some(config::parse(path, text)?), body: "", repaired: None })
    } else {
        frontmatter::parse(path, text)
    }
}
