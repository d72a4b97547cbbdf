//! Skills and commands: a named body that enters a thread when someone asks for it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cascade::{Named, tidy_name};
use crate::expand::Syntax;
use crate::fields::{Fields, flag};
use crate::frontmatter::{self, Document};
use crate::globs::Globs;
use crate::loader::Loader;
use crate::permission::RuleSet;
use crate::text_file;
use crate::walk::{Found, Walk};
use crate::{Dialect, Hook, Origin, Places, Problem, ToolFile, loader, markdown};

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
    pub(crate) is_inert: bool,
    /// See [`crate::stamp`].
    #[serde(skip)]
    pub stamp: u64,
    /// Other names that it answers to, such as its folder's.
    pub aliases: Vec<String>,
    pub argument_hint: Option<String>,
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
    /// The agent and model that should run it.
    #[serde(skip)]
    pub agent: Option<String>,
    #[serde(skip)]
    pub model: Option<String>,
    /// Whether it runs in a subagent; when unset, that depends on the mode of `agent`.
    #[serde(skip)]
    pub fork: Option<bool>,
    /// What it brings into the thread once loaded: its `tools/`, the apps that it names, and hooks.
    #[serde(skip)]
    pub tools: Vec<ToolFile>,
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

/// What its file says, which is what a shelf keeps of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stated {
    pub name: String,
    pub aliases: Vec<String>,
    pub description: String,
    pub when_to_use: Option<String>,
    pub model_invocable: bool,
    pub user_invocable: bool,
    pub is_listed: bool,
    pub is_inert: bool,
    pub paths: Vec<String>,
    pub argument_hint: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub fork: Option<bool>,
    pub syntax: Syntax,
    pub allowed_tools: Vec<String>,
    pub disallowed_tools: Vec<String>,
}

/// `path_name` is its folder's name, or a command's path without the ending.
pub fn read(
    kind: Kind,
    path_name: String,
    origin: &Origin,
    document: &Document,
    problems: &mut Vec<Problem>,
) -> Result<Stated, Problem> {
    let none = Fields::default();
    let fields = document.fields.as_ref().unwrap_or(&none);
    let body = body_of(document);
    let stated = fields.text("description");
    if body.is_empty() && (stated.is_none() || kind != Kind::Skill) {
        return Err(Problem::error(
            &origin.path,
            "empty",
            "has no instructions; write some or remove it",
        ));
    }
    if document.fields.is_none() && kind == Kind::Skill && frontmatter::mentions_guard(body) {
        let message = "has settings outside any frontmatter; put them at the top, between two lines that are just `---`";
        return Err(Problem::error(&origin.path, "invalid-yaml", message));
    }
    if stated.is_none() && kind == Kind::Skill {
        let message = "has no description, so its first paragraph stands in; add `description:` \
                       to the frontmatter, saying what it does and when to use it";
        problems.push(Problem::warning(&origin.path, "missing-description", message));
    }
    let (name, aliases) = names(kind, origin.dialect, &path_name, fields.text("name"));
    // Of the commands, only Claude Code's are offered to the model, and only if they describe themselves.
    let offered = kind != Kind::Command || (origin.dialect == Dialect::Claude && stated.is_some());
    let manual = fields.closes("disable-model-invocation", true)
        || forbids_implicit_use(fields)
        || [fields, &fields.table("metadata")]
            .iter()
            .any(|it| it.closes("opencode/autoinvoke", false));
    let forks = fields.text("context").is_some_and(|context| context.eq_ignore_ascii_case("fork"));
    let copilot_mode = fields.text("mode").filter(|_| origin.dialect == Dialect::Copilot);
    Ok(Stated {
        name,
        description: stated.unwrap_or_else(|| markdown::summary(body)),
        is_listed: true,
        is_inert: !body.contains(['!', '@']),
        paths: crate::globs::stated(fields),
        model_invocable: offered && !manual,
        user_invocable: fields.flag("user-invocable") != Some(false),
        aliases,
        argument_hint: fields.text("argument-hint"),
        when_to_use: fields.text("when_to_use"),
        agent: fields.text("agent").or(copilot_mode).filter(|agent| agent != "agent"),
        model: fields.list("model").into_iter().next(),
        fork: forks.then_some(true).or(fields.any(&["subtask", "subagent"]).and_then(flag)),
        syntax: Syntax::new(kind, origin.dialect, fields),
        allowed_tools: fields.words("allowed-tools"),
        disallowed_tools: fields.words("disallowed-tools"),
    })
}

fn body_of<'a>(document: &'a Document) -> &'a str {
    let keyed = document.fields.as_ref().and_then(|fields| fields.any(&["prompt", "template"]));
    keyed
        .and_then(Value::as_str)
        .filter(|_| document.body.is_empty())
        .unwrap_or(document.body)
        .trim_end()
}

fn forbids_implicit_use(fields: &Fields) -> bool {
    [fields, &fields.table("policy")].iter().any(|it| it.closes("allow_implicit_invocation", false))
}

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
    let all = match (kind, dialect) {
        (Kind::Command, Dialect::Claude | Dialect::Gemini) => [Some(colons), Some(slashes), stem],
        (Kind::Command, Dialect::Codex) => [Some(slashes), Some(format!("prompts:{colons}")), None],
        (Kind::Skill, _) | (Kind::Command, Dialect::Copilot) => [stated, Some(slashes), None],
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
        let linked_file = found.real().file_name() != found.path.file_name();
        let folder = if linked_file { &found.path } else { found.real() }.parent();
        skill.folder = folder.map(|it| if linked_file { crate::resolve(it) } else { it.into() });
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
        let is_its_own =
            |it: &&Origin| it.path.is_file() && !self.is_copy(&crate::resolve(&it.path));
        let Some(sidecar) = sidecars.iter().find(is_its_own) else { return };
        let yaml = text_file::read(&sidecar.path).unwrap_or_else(|problem| {
            self.problems.push(problem);
            "allow_implicit_invocation: false".into()
        });
        let fields = frontmatter::strict(&yaml).unwrap_or_else(|(line, cause)| {
            let message = format!("is not valid YAML ({cause}); fix this line");
            self.problems.push(Problem::warning(&sidecar.path, "invalid-yaml", message).at(line));
            skill.model_invocable &= !yaml.contains("allow_implicit_invocation");
            Fields::default()
        });
        skill.model_invocable &= !forbids_implicit_use(&fields);
        let dependencies = fields.table("dependencies");
        for entry in dependencies.get("tools").and_then(Value::as_array).into_iter().flatten() {
            let needed = Fields::of(entry);
            let Some(name) =
                needed.text("value").filter(|_| needed.text("type").as_deref() == Some("mcp"))
            else {
                continue;
            };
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
    pub(crate) fn new(kind: Kind, stated: Stated, origin: Origin, base: &Path) -> Self {
        let matcher = (!stated.paths.is_empty()).then(|| {
            let mut globs = Box::<Globs>::default();
            stated.paths.iter().for_each(|pattern| globs.add(base, pattern));
            globs
        });
        Self {
            name: stated.name,
            description: stated.description,
            origin,
            kind,
            model_invocable: stated.model_invocable,
            user_invocable: stated.user_invocable,
            is_listed: stated.is_listed,
            is_pinned: false,
            is_inert: stated.is_inert,
            paths: stated.paths,
            matcher,
            stamp: 0,
            aliases: stated.aliases,
            argument_hint: stated.argument_hint,
            when_to_use: stated.when_to_use,
            name_only: false,
            folder: None,
            plugin_root: None,
            agent: stated.agent,
            model: stated.model,
            fork: stated.fork,
            tools: Vec::new(),
            apps: Vec::new(),
            hooks: Vec::new(),
            syntax: stated.syntax,
            allowed_tools: stated.allowed_tools,
            disallowed_tools: stated.disallowed_tools,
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
            paths.extend(
                ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath"].map(|it| (it, root.clone())),
            );
            paths.extend(["CLAUDE_PLUGIN_DATA", "PLUGIN_DATA"].map(|it| (it, data.clone())));
        }
        paths.into_iter().map(|(name, path)| (name, path.display().to_string())).collect()
    }

    pub(crate) fn grants(&self) -> bool {
        !self.allowed_tools.is_empty()
    }

    /// What `allowed-tools` grants and `disallowed-tools` takes away while it is in use.
    pub fn rules(&self, places: &Places) -> RuleSet {
        let variables = self.variables(places);
        let fill = |rule: &String| {
            let replace = |rule: String, (name, value): &(_, String)| {
                rule.replace(&format!("${{{name}}}"), value)
            };
            variables.iter().fold(rule.clone(), replace)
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
