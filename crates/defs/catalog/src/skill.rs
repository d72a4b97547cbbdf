//! Skills and commands: a named body that enters a thread when someone asks for it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cascade::{Named, tidy_name};
use crate::expand::Syntax;
use crate::fields::{Fields, flag};
use crate::frontmatter::{self, Document, YamlError};
use crate::globs::Globs;
use crate::harness::CommandNaming;
use crate::loader::Loader;
use crate::permission::{DeclaredAccess, RuleSet};
use crate::text_file;
use crate::walk::{Found, Walk};
use crate::{Dialect, Hook, Origin, Places, Problem, ToolFile, loader, markdown, resolve};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Skill,
    /// A stored prompt: its text is the person's request, not a rule.
    Command,
    /// A Cursor, Copilot or Antigravity rule that applies on request, which is what a skill is.
    Rule,
    /// Markdown that was written for people, and is loaded as it stands.
    Doc,
}

/// A skill, a command, a rule or a doc.
#[derive(Clone, Debug, Serialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    #[serde(flatten)]
    pub origin: Origin,
    pub kind: Kind,
    /// Whether the model may find and load it.
    pub model_invocable: bool,
    pub user_invocable: bool,
    /// Whether it has a claim to a line in the catalog. Most docs do not.
    #[serde(rename = "listed")]
    pub is_listed: bool,
    /// Whether it keeps that line when the catalog is over its budget.
    #[serde(rename = "pinned")]
    pub is_pinned: bool,
    /// It is offered when a file that matches one of these is touched.
    pub paths: Vec<String>,
    #[serde(skip)]
    matcher: Option<Box<Globs>>,
    /// Whether its body surely runs no command and includes no file.
    #[serde(skip)]
    pub(crate) keeps_secrets_masked: bool,
    /// The [stamp](crate::stamp) of its file when that was read.
    #[serde(skip)]
    pub stamp: u64,
    /// Other names that it answers to, such as its folder's.
    pub aliases: Vec<String>,
    pub argument_hint: Option<String>,
    /// The hosts and credentials that it declares, less those that its lock file does not pin.
    #[serde(flatten)]
    pub access: DeclaredAccess,
    /// What the catalog adds to the description.
    #[serde(skip)]
    pub when_to_use: Option<String>,
    /// Whether the catalog leaves its description out.
    #[serde(skip)]
    pub name_only: bool,
    /// The real folder of a `SKILL.md`, which holds its side files.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    #[serde(skip)]
    pub plugin_root: Option<PathBuf>,
    /// The agent that should run it.
    #[serde(skip)]
    pub agent: Option<String>,
    /// The model that should run it.
    #[serde(skip)]
    pub model: Option<String>,
    /// Whether it runs in a subagent; when unset, that depends on the mode of `agent`.
    #[serde(skip)]
    pub fork: Option<bool>,
    /// The tools in its `tools/` folder, which enter the thread once it is loaded.
    #[serde(skip)]
    pub tools: Vec<ToolFile>,
    /// The names of the apps that it needs.
    #[serde(skip)]
    pub apps: Vec<String>,
    #[serde(skip)]
    pub hooks: Vec<Hook>,
    #[serde(skip)]
    pub syntax: Syntax,
    #[serde(skip)]
    allowed_tools: Vec<String>,
    #[serde(skip)]
    disallowed_tools: Vec<String>,
    /// A body that has no file of its own. Others stay on disk until they are needed.
    #[serde(skip)]
    pub(crate) inline_body: Option<String>,
}

/// What a skill's own file says of it, which is all that the parse cache keeps. The fields are
/// those of [`Skill`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SkillMetadata {
    pub name: String,
    pub aliases: Vec<String>,
    pub description: String,
    pub when_to_use: Option<String>,
    pub model_invocable: bool,
    pub user_invocable: bool,
    pub is_listed: bool,
    pub keeps_secrets_masked: bool,
    pub paths: Vec<String>,
    pub argument_hint: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub fork: Option<bool>,
    pub syntax: Syntax,
    pub allowed_tools: Vec<String>,
    pub disallowed_tools: Vec<String>,
    pub access: DeclaredAccess,
}

/// Reads what a parsed file says of its skill. `path_name` is its folder's name, or a command's
/// path without the ending.
pub fn read_skill_metadata(
    kind: Kind,
    path_name: String,
    origin: &Origin,
    document: &Document,
    problems: &mut Vec<Problem>,
) -> Result<SkillMetadata, Problem> {
    let none = Fields::default();
    let fields = document.fields.as_ref().unwrap_or(&none);
    let body = body_of(document);
    let description = fields.text("description");
    if body.is_empty() && (description.is_none() || kind != Kind::Skill) {
        let message = "has no instructions; write some or remove it";
        return Err(Problem::error(&origin.path, "empty", message));
    }
    if document.fields.is_none() && kind == Kind::Skill && frontmatter::mentions_guard(body) {
        let message = "has settings outside any frontmatter; put them at the top, between two \
                       lines that are just `---`";
        return Err(Problem::error(&origin.path, "invalid-yaml", message));
    }
    if description.is_none() && kind == Kind::Skill {
        let message = "has no description, so its first paragraph stands in; add `description:` \
                       to the frontmatter, saying what it does and when to use it";
        problems.push(Problem::warning(&origin.path, "missing-description", message));
    }
    let (name, aliases) = names(kind, origin.dialect, &path_name, fields.text("name"));
    let conventions = &origin.dialect.harness().conventions;
    let is_offered =
        kind != Kind::Command || (conventions.offers_commands_to_model && description.is_some());
    let is_manual = fields.closes("disable-model-invocation", true)
        || forbids_implicit_use(fields)
        || fields.closes("opencode/autoinvoke", false)
        || fields.table("metadata").closes("opencode/autoinvoke", false);
    let fork = if fields.says("context", "fork") {
        Some(true)
    } else {
        fields.any(&["subtask", "subagent"]).and_then(flag)
    };
    let agent_in_mode = if conventions.mode_names_agent { fields.text("mode") } else { None };
    Ok(SkillMetadata {
        name,
        description: description.unwrap_or_else(|| markdown::summary(body)),
        is_listed: true,
        keeps_secrets_masked: !body.contains(['!', '@']),
        paths: crate::globs::stated(fields),
        model_invocable: is_offered && !is_manual,
        user_invocable: fields.flag("user-invocable") != Some(false),
        aliases,
        argument_hint: fields.text("argument-hint"),
        when_to_use: fields.text("when_to_use"),
        agent: fields.text("agent").or(agent_in_mode).filter(|agent| agent != "agent"),
        model: fields.list("model").into_iter().next(),
        fork,
        syntax: Syntax::new(kind, origin.dialect, fields),
        allowed_tools: fields.words("allowed-tools"),
        disallowed_tools: fields.words("disallowed-tools"),
        access: DeclaredAccess::read(fields, &origin.path, problems),
    })
}

/// The text below the frontmatter or, if there is none, that of the key which holds a prompt.
fn body_of<'a>(document: &'a Document) -> &'a str {
    if !document.body.is_empty() {
        return document.body.trim_end();
    }
    let prompt = document.fields.as_ref().and_then(|fields| fields.any(&["prompt", "template"]));
    prompt.and_then(Value::as_str).unwrap_or_default().trim_end()
}

fn forbids_implicit_use(fields: &Fields) -> bool {
    fields.closes("allow_implicit_invocation", false)
        || fields.table("policy").closes("allow_implicit_invocation", false)
}

/// The name and the aliases, as its harness makes them of its path and its `name` key.
fn names(
    kind: Kind,
    dialect: Dialect,
    path_name: &str,
    stated: Option<String>,
) -> (String, Vec<String>) {
    let slashes = tidy_name(path_name);
    let stated = stated.as_deref().map(tidy_name);
    let colons = slashes.replace('/', ":");
    let stem = slashes.rsplit('/').next().map(String::from);
    let all = match (kind, dialect.harness().conventions.command_naming) {
        (Kind::Command, CommandNaming::Colons) => [Some(colons), Some(slashes), stem],
        (Kind::Command, CommandNaming::Prefixed(prefix)) => {
            [Some(slashes), Some(format!("{prefix}:{colons}")), None]
        }
        (Kind::Skill, _) | (Kind::Command, CommandNaming::Stated) => [stated, Some(slashes), None],
        (Kind::Command | Kind::Rule | Kind::Doc, _) => [Some(slashes), Some(colons), stem],
    };
    let mut all: Vec<String> = all.into_iter().flatten().filter(|name| !name.is_empty()).collect();
    all.dedup();
    let name = if all.is_empty() { "unnamed".into() } else { all.remove(0) };
    (name, all)
}

impl Loader<'_> {
    /// Gives a skill the folder of its `SKILL.md`: its tools, and what its Codex side file says.
    pub fn adopt_folder(&mut self, skill: &mut Skill, found: &Found) {
        // Where only the file is a link, the side files are beside the link.
        let is_linked_file = found.real().file_name() != found.path.file_name();
        skill.folder = if is_linked_file {
            found.path.parent().map(resolve)
        } else {
            found.real().parent().map(Path::to_path_buf)
        };
        if !found.has_extras {
            return;
        }
        let beside =
            |name| Origin { path: found.path.with_file_name(name), ..skill.origin.clone() };
        let tools = beside("tools");
        let sidecars = ["agents/openai.yaml", "agents/openai.yml"].map(beside);
        if tools.path.is_dir() {
            skill.tools = self.tool_files(&tools, false);
        }
        let is_original =
            |file: &&Origin| file.path.is_file() && !self.is_copy(&resolve(&file.path));
        if let Some(sidecar) = sidecars.iter().find(is_original) {
            self.read_sidecar(skill, sidecar);
        }
    }

    /// Reads Codex's side file. If it may have kept the skill from the model, it does.
    fn read_sidecar(&mut self, skill: &mut Skill, sidecar: &Origin) {
        let yaml = match text_file::read(&sidecar.path) {
            Ok(yaml) => yaml,
            Err(problem) => {
                self.problems.push(problem);
                skill.model_invocable = false;
                return;
            }
        };
        let fields = match frontmatter::strict(&yaml) {
            Ok(fields) => fields,
            Err(YamlError { line, cause }) => {
                let message = format!("is not valid YAML ({cause}); fix this line");
                let problem = Problem::warning(&sidecar.path, "invalid-yaml", message);
                self.problems.push(problem.at(line));
                skill.model_invocable &= !yaml.contains("allow_implicit_invocation");
                return;
            }
        };
        skill.model_invocable &= !forbids_implicit_use(&fields);
        let dependencies = fields.table("dependencies");
        for entry in dependencies.get("tools").and_then(Value::as_array).into_iter().flatten() {
            let needed = Fields::of(entry);
            if needed.text("type").as_deref() != Some("mcp") {
                continue;
            }
            let Some(name) = needed.text("value") else { continue };
            if needed.any(&["command", "url"]).is_some() {
                // Any app of that name that the settings describe comes first.
                let origin = Origin { layer: usize::MAX, ..sidecar.clone() };
                self.add_apps(&origin, &Fields::of(&serde_json::json!({&name: entry})));
            }
            skill.apps.push(name);
        }
    }
}

impl Skill {
    /// Its `paths` are relative to `base`.
    pub(crate) fn new(kind: Kind, metadata: SkillMetadata, origin: Origin, base: &Path) -> Self {
        let matcher = (!metadata.paths.is_empty()).then(|| {
            let mut globs = Box::<Globs>::default();
            for pattern in &metadata.paths {
                globs.add(base, pattern);
            }
            globs
        });
        Self {
            name: metadata.name,
            description: metadata.description,
            origin,
            kind,
            model_invocable: metadata.model_invocable,
            user_invocable: metadata.user_invocable,
            is_listed: metadata.is_listed,
            is_pinned: false,
            keeps_secrets_masked: metadata.keeps_secrets_masked,
            paths: metadata.paths,
            matcher,
            stamp: 0,
            aliases: metadata.aliases,
            argument_hint: metadata.argument_hint,
            when_to_use: metadata.when_to_use,
            name_only: false,
            folder: None,
            plugin_root: None,
            agent: metadata.agent,
            model: metadata.model,
            fork: metadata.fork,
            tools: Vec::new(),
            apps: Vec::new(),
            hooks: Vec::new(),
            syntax: metadata.syntax,
            allowed_tools: metadata.allowed_tools,
            disallowed_tools: metadata.disallowed_tools,
            access: metadata.access,
            inline_body: None,
        }
    }

    /// Whether its `paths` name this file.
    pub fn covers(&self, file: &Path) -> bool {
        self.matcher.as_ref().is_some_and(|globs| globs.matches(file))
    }

    /// The body as it is on disk now.
    pub fn body(&self) -> Result<String, Problem> {
        if let Some(body) = &self.inline_body {
            return Ok(body.clone());
        }
        let text = text_file::read(&self.origin.path)?;
        Ok(match self.kind {
            Kind::Doc => crate::doc::parse(&self.origin.path, &text).body.to_string(),
            _ => body_of(&loader::parse(&self.origin.path, &text)?).to_string(),
        })
    }

    /// The folder that its relative paths start from.
    pub fn directory(&self) -> &Path {
        self.folder.as_deref().or(self.origin.path.parent()).unwrap_or(Path::new("/"))
    }

    /// The other files of its folder, relative to it, the shallowest first.
    pub fn side_files(&self) -> Vec<String> {
        let Some(folder) = &self.folder else { return Vec::new() };
        let takes = |name: &str, depth| depth > 0 || name != "skill.md";
        let found =
            Walk { marker: None, nested: false, takes: &takes }.run(folder, &mut Vec::new()).found;
        let inside = found.iter().filter_map(|file| file.path.strip_prefix(folder).ok());
        let mut files: Vec<String> = inside.map(|path| path.display().to_string()).collect();
        // Evals hold the expected answers, and are no use to the model.
        files.retain(|file| !file.starts_with("agents/openai.y") && !file.starts_with("evals/"));
        files.sort_by_key(|file| file.matches('/').count());
        files
    }

    /// The values of `${CLAUDE_SKILL_DIR}` and those of its kin that do not depend on a thread.
    pub fn variables(&self, places: &Places) -> Vec<(&'static str, String)> {
        let mut paths = vec![
            ("CLAUDE_SKILL_DIR", self.directory().to_path_buf()),
            ("CLAUDE_PROJECT_DIR", places.root.clone()),
            ("workspaceFolder", places.root.clone()),
        ];
        if let Some(root) = &self.plugin_root {
            let plugin = self.name.split(':').next().unwrap_or_default();
            let data =
                places.folder("CLAUDE_CONFIG_DIR", ".claude").join("plugins/data").join(plugin);
            for name in ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath"] {
                paths.push((name, root.clone()));
            }
            for name in ["CLAUDE_PLUGIN_DATA", "PLUGIN_DATA"] {
                paths.push((name, data.clone()));
            }
        }
        paths.into_iter().map(|(name, path)| (name, path.display().to_string())).collect()
    }

    /// Whether it has `allowed-tools`, `hosts` or `credentials`.
    pub(crate) fn grants(&self) -> bool {
        !self.allowed_tools.is_empty() || !self.access.is_empty()
    }

    /// What `allowed-tools` grants and `disallowed-tools` takes away while it is in use.
    pub fn tool_rules(&self, places: &Places) -> RuleSet {
        let variables = self.variables(places);
        let fill = |rule: &String| {
            let mut rule = rule.clone();
            for (name, value) in &variables {
                rule = rule.replace(&format!("${{{name}}}"), value);
            }
            rule
        };
        let lists = serde_json::json!({
            "allow": self.allowed_tools.iter().map(fill).collect::<Vec<_>>(),
            "deny": self.disallowed_tools,
        });
        RuleSet::from_lists(&self.origin, &Fields::of(&lists), &places.root, places)
    }
}

impl Named for Skill {
    /// A side file may keep the model from one copy and not the other.
    fn absorb(&mut self, copy: &Self) {
        self.model_invocable &= copy.model_invocable;
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn origin(&self) -> &Origin {
        &self.origin
    }
}
