//! Gathers what the dialects point at, and reads it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::agent::Draft;
use crate::fields::Fields;
use crate::frontmatter::{self, Document};
use crate::instruction::Instructions;
use crate::permission::RuleSet;
use crate::source::{Holds, Layer, Source};
use crate::trust::{Gate, Power, Trust};
use crate::walk::{Found, Walk};
use crate::{
    App, Dialect, Hook, Kind, Origin, Places, Problem, Scope, Settings, SettingsError, Skill,
    ToolFile, config, dialect, hook, skill, text, tool_file,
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
    pub skills: Vec<Skill>,
    pub commands: Vec<Skill>,
    pub agents: Vec<Draft>,
    pub instructions: Instructions,
    pub tools: Vec<ToolFile>,
    pub apps: Vec<App>,
    pub hooks: Vec<Hook>,
    /// Claude Code's `disableAllHooks`.
    pub hooks_off: bool,
    /// The folders and files whose change may change what is found.
    pub watched: Vec<PathBuf>,
    /// From the widest scope to the most specific, like `switches`.
    pub rules: Vec<RuleSet>,
    /// A skill's name or path, the setting, and the file that holds it.
    pub switches: Vec<(String, Switch, PathBuf)>,
    pub settings: Settings,
    pub settings_error: Option<SettingsError>,
    /// OpenCode's `default_agent`, which yields to gremio's own.
    pub default_agent: Option<String>,
    /// Claude Code's `enabledPlugins`.
    pub plugins: BTreeMap<String, bool>,
    /// Gemini CLI's `context.fileName`.
    pub context_names: Vec<String>,
    /// Codex's `project_doc_fallback_filenames`.
    pub fallback_names: Vec<String>,
    seen: HashSet<(PathBuf, bool)>,
}

impl<'a> Loader<'a> {
    pub fn new(places: &'a Places, trust: &'a Trust) -> Self {
        Self {
            places,
            gate: Gate { trust, places, powers: Vec::new() },
            problems: Vec::new(),
            sources: Vec::new(),
            skills: Vec::new(),
            commands: Vec::new(),
            agents: Vec::new(),
            instructions: Instructions::default(),
            tools: Vec::new(),
            apps: Vec::new(),
            hooks: Vec::new(),
            hooks_off: false,
            watched: Vec::new(),
            rules: Vec::new(),
            switches: Vec::new(),
            settings: Settings::default(),
            settings_error: None,
            default_agent: None,
            plugins: BTreeMap::new(),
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
        let known = self.sources.iter().any(|it| it.holds == holds && it.origin.path == path);
        if known || path.symlink_metadata().is_err() {
            return None;
        }
        let base = if layer.scope == Scope::Project { &layer.folder } else { &self.places.root };
        let (origin, prefix) = (layer.origin(dialect, &path), layer.prefix.clone());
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
        }
    }

    /// Reads a harness's settings file, if it exists.
    pub fn config(
        &mut self,
        layer: &Layer,
        dialect: Dialect,
        path: &Path,
    ) -> Option<(Origin, Fields)> {
        // Settings below the working directory belong to a run that starts there.
        let applies = layer.prefix.is_none() && path.is_file() && !self.is_in_worktree(path);
        if !applies || !self.seen.insert((path.to_path_buf(), false)) {
            return None;
        }
        let origin = layer.origin(dialect, path);
        match config::read(path) {
            Ok(fields) => Some((origin, fields)),
            Err(mut problem) => {
                let is_claudes = dialect == Dialect::Claude
                    && path.file_name().is_some_and(|it| it.to_string_lossy().contains("settings"));
                let holds_rules =
                    is_claudes || matches!(dialect, Dialect::Standard | Dialect::OpenCode);
                if holds_rules && let Some(rules) = RuleSet::for_unreadable(&origin) {
                    problem.message += "; until then, what it may restrict is refused";
                    self.rules.push(rules);
                }
                self.problems.push(problem);
                None
            }
        }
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
        self.seen.insert((crate::resolve(path), true));
    }

    /// Whether `path` is in the main checkout and the worktree has its own copy.
    fn is_in_worktree(&self, path: &Path) -> bool {
        let Places { main_checkout: Some(main), root, .. } = self.places else { return false };
        let inside = path.strip_prefix(main).ok().filter(|_| !path.starts_with(root));
        inside.is_some_and(|inside| root.join(inside).exists())
    }

    /// Reads every source, the most specific first.
    pub fn read_sources(&mut self) {
        let mut sources = std::mem::take(&mut self.sources);
        sources.sort_by_key(|source| (source.origin.layer, source.plugin_root.is_some()));
        for source in &sources {
            self.read_source(source);
        }
    }

    fn read_source(&mut self, source: &Source) {
        self.watched.push(source.origin.path.clone());
        if matches!(source.holds, Holds::Tools | Holds::Plugins) {
            let mut files = self.tool_files(&source.origin, source.holds == Holds::Plugins);
            files.retain(|file| !self.is_in_worktree(&file.origin.path));
            return self.tools.extend(files);
        }
        let is_agent = source.holds.is_agents();
        for mut found in self.files(source) {
            // Directly in `agents/`, an `agent.md` is a file like any other.
            found.marks_folder &= !(is_agent && found.path.parent() == Some(&source.origin.path));
            if self.is_in_worktree(&found.path) || !self.seen.insert((found.real.clone(), is_agent))
            {
                continue;
            }
            let origin = Origin { path: found.path.clone(), ..source.origin.clone() };
            let linked_folder =
                found.marks_folder && found.real.file_name() == found.path.file_name();
            let unlinked_above = source.is_above && found.real == found.path;
            if !linked_folder && !unlinked_above && !self.admits(&origin, &found.real) {
                continue;
            }
            let result = self.read_file(source, origin, &found);
            // The skills that load are many, and are watched more sparingly.
            if result.is_err() || !matches!(source.holds, Holds::Skills | Holds::FlatSkills) {
                self.watched.push(found.path);
            }
            self.problems.extend(result.err());
        }
    }

    fn files(&mut self, source: &Source) -> Vec<Found> {
        let (path, dialect) = (&source.origin.path, source.origin.dialect);
        if source.holds == Holds::Instructions || path.is_file() {
            let (path, real) = (path.clone(), crate::resolve(path));
            let marks_folder =
                path.file_name().is_some_and(|it| it.eq_ignore_ascii_case("skill.md"));
            return vec![Found { path, real, marks_folder, has_siblings: true }];
        }
        let takes = |name: &str, depth: usize| match source.holds {
            Holds::FlatSkills => depth == 0 && name.ends_with(".md") && name != "readme.md",
            Holds::Agents | Holds::Modes | Holds::Commands | Holds::Rules => {
                dialect::takes(dialect, source.holds, name)
            }
            _ => false,
        };
        let (marker, nested) = match source.holds {
            Holds::Skills | Holds::FlatSkills => (Some("skill.md"), true),
            Holds::Agents | Holds::AgentFolders => (Some("agent.md"), false),
            _ => (None, false),
        };
        Walk { marker, nested, takes: &takes }.run_noting(
            path,
            &mut self.problems,
            &mut self.watched,
        )
    }

    /// Whether a file may bring in `real`: a project needs trust to reach a secret or outside itself.
    pub fn admits(&mut self, origin: &Origin, real: &Path) -> bool {
        Power::to_read(origin, real, self.places).is_none_or(|power| self.gate.allows(power))
    }

    fn read_file(&mut self, source: &Source, origin: Origin, found: &Found) -> Result<(), Problem> {
        let is_agent = source.holds.is_agents();
        let name = name_from_path(source, found);
        let text = text::read(&found.path);
        let document = text.as_ref().map_err(Clone::clone).and_then(|text| match source.holds {
            // These have no frontmatter, whatever their first lines look like.
            Holds::Instructions => Ok(Document { fields: None, body: text, repaired: None }),
            _ => parse(&found.path, text),
        });
        if is_agent && document.is_err() {
            self.agents.push(Draft::broken(name.clone(), origin.clone()));
        }
        let document = document?;
        if text.as_ref().is_ok_and(|text| text.contains('\u{fffd}'))
            && std::fs::read_to_string(&found.path).is_err()
        {
            let message = "is not valid UTF-8, so some letters are lost; save it as UTF-8";
            self.problems.push(Problem::warning(&found.path, "not-utf8", message));
        }
        // Cursor writes `globs: *.ts` itself, so that is no fault of the author's.
        let natural = source.holds == Holds::Rules && origin.dialect == Dialect::Cursor;
        self.problems.extend(document.repaired.clone().filter(|_| !natural));
        match source.holds {
            Holds::Skills | Holds::FlatSkills => {
                let mut skill = self.skill(Kind::Skill, name, origin, &document, source)?;
                if found.marks_folder {
                    self.adopt_folder(&mut skill, found);
                }
                self.skills.push(skill);
            }
            Holds::Tools | Holds::Plugins => {}
            Holds::Commands => {
                let command = self.skill(Kind::Command, name, origin, &document, source)?;
                self.commands.push(command);
            }
            Holds::Agents | Holds::AgentFolders | Holds::Modes => {
                let mut draft = Draft::from_file(name, origin, &document, source)?;
                if found.marks_folder {
                    draft.own_skills = self.own_skills(source, &found.path);
                }
                self.agents.push(draft);
            }
            Holds::Rules | Holds::Instructions => {
                self.add_instruction(name, origin, &document, source)?
            }
        }
        Ok(())
    }

    pub fn skill(
        &mut self,
        kind: Kind,
        name: String,
        origin: Origin,
        document: &Document,
        source: &Source,
    ) -> Result<Skill, Problem> {
        let mut skill = skill::read(kind, name, origin, document, &mut self.problems)?;
        skill.plugin_root = source.plugin_root.clone();
        if let Some(hooks) = document.fields.as_ref().and_then(|fields| fields.get("hooks")) {
            skill.hooks =
                self.read_hooks(&skill.origin, &Fields::of(hooks), source.plugin_root.as_deref());
        }
        if let Some(prefix) = &source.prefix {
            let full = format!("{prefix}:{}", skill.name);
            skill.aliases.push(std::mem::replace(&mut skill.name, full));
        }
        Ok(skill)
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
            file.trusted = file.power(self.places).is_none_or(|power| self.gate.allows(power));
        }
        self.watched.push(folder.path.clone());
        self.watched.extend(files.iter().flat_map(|file| file.sources.iter().cloned()));
        self.watched.push(folder.path.with_file_name("package.json"));
        files
    }

    /// The skills that an `AGENT.md` folder carries, which are that agent's alone.
    fn own_skills(&mut self, source: &Source, file: &Path) -> Vec<Skill> {
        let origin = Origin { path: file.with_file_name("skills"), ..source.origin.clone() };
        // They may be links to skills that the cascade holds as well.
        let (shared, seen) = (std::mem::take(&mut self.skills), std::mem::take(&mut self.seen));
        self.read_source(&Source { holds: Holds::Skills, origin, prefix: None, ..source.clone() });
        self.seen = seen;
        std::mem::replace(&mut self.skills, shared)
    }
}

/// A Markdown file with frontmatter, or a TOML file whose prompt is one of its keys.
pub(crate) fn parse<'a>(path: &Path, text: &'a str) -> Result<Document<'a>, Problem> {
    match path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")) {
        true => Ok(Document { fields: Some(config::parse(path, text)?), body: "", repaired: None }),
        false => frontmatter::parse(path, text),
    }
}

/// `soup` for `kitchen/soup/SKILL.md`; `docs/editor` for `docs/editor.agent.md`.
fn name_from_path(source: &Source, found: &Found) -> String {
    let path =
        if found.marks_folder { found.path.parent().unwrap_or(&found.path) } else { &found.path };
    let is_skill = matches!(source.holds, Holds::Skills | Holds::FlatSkills);
    let inside = path.strip_prefix(&source.origin.path).ok();
    let inside = inside.filter(|inside| !is_skill && !inside.as_os_str().is_empty());
    let mut name = inside
        .map_or(path.file_name().unwrap_or_default(), Path::as_os_str)
        .to_string_lossy()
        .into_owned();
    if !found.marks_folder {
        for end in [".md", ".mdc", ".toml", ".agent", ".chatmode", ".prompt", ".instructions"] {
            if name.to_ascii_lowercase().ends_with(end) {
                name.truncate(name.len() - end.len());
            }
        }
    }
    name
}
