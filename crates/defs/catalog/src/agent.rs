//! Agents: a prompt with its own model, tools, permissions and contract.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::cascade::{self, Named, tidy_name};
use crate::contract::Contract;
use crate::fields::{self, Fields};
use crate::frontmatter::Document;
use crate::loader::Loader;
use crate::permission::RuleSet;
use crate::source::{Holds, Source};
use crate::{
    Dialect, Hook, Origin, Problem, Scope, Shadowed, Skill, ToolFile, builtin, builtin_tools,
    equipment, markdown,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Primary,
    Subagent,
    All,
}

#[derive(Clone, Debug, Serialize)]
pub struct Agent {
    pub name: String,
    pub description: String,
    #[serde(flatten)]
    pub origin: Origin,
    pub mode: Mode,
    pub aliases: Vec<String>,
    /// Left out of menus. It still runs when named.
    pub hidden: bool,
    /// Whether models are told of it.
    pub model_invocable: bool,
    /// The models that it asks for, best first; none means the caller's.
    pub models: Vec<String>,
    /// The file that names them, which may only patch the agent's own.
    #[serde(skip)]
    pub models_origin: Option<Origin>,
    pub temperature: Option<f64>,
    /// After this many steps it must answer in text.
    pub steps: Option<u64>,
    /// The only tools that it is offered, if it lists them. Unknown names are kept as written.
    pub tools: Option<Vec<String>>,
    /// Loaded each time it runs: its `skills:`, then those that the user equipped.
    pub skills: Vec<String>,
    /// Whether it works in a git worktree of its own.
    pub worktree: bool,
    pub contract: Contract,
    #[serde(skip)]
    pub prompt: String,
    /// Found in its own `skills/` folder.
    #[serde(skip)]
    pub own_skills: Vec<Skill>,
    /// Found in its own `tools/` folder.
    #[serde(skip)]
    pub own_tools: Vec<ToolFile>,
    /// Its keys as written, with those of whatever it patches.
    #[serde(skip)]
    pub fields: Fields,
    /// The apps that it names or describes, which it has from the start.
    pub apps: Vec<String>,
    #[serde(skip)]
    pub hooks: Vec<Hook>,
    /// Its permissions; later sets override earlier ones. Denials pass down to its subagents.
    #[serde(skip)]
    pub rules: Vec<RuleSet>,
    /// What its tool list leaves out, as `Bash(git diff:*)` does other commands. Not passed down.
    #[serde(skip)]
    pub profile: Option<RuleSet>,
}

/// One file's or one settings entry's word on an agent.
pub(crate) struct Draft {
    pub name: String,
    aliases: Vec<String>,
    origin: Origin,
    /// `None` when the file cannot be read safely.
    fields: Option<Fields>,
    prompt: String,
    pub own_skills: Vec<Skill>,
    pub own_tools: Vec<ToolFile>,
}

impl Draft {
    pub fn from_config(name: &str, origin: Origin, fields: Fields) -> Self {
        let prompt = fields.any(&["prompt", "system", "developer_instructions"]).map(fields::text);
        let name = tidy_name(name);
        let prompt = prompt.unwrap_or_default();
        Self {
            name,
            aliases: Vec::new(),
            origin,
            fields: Some(fields),
            prompt,
            own_skills: Vec::new(),
            own_tools: Vec::new(),
        }
    }

    pub fn from_file(
        path_name: String,
        origin: Origin,
        document: &Document,
        source: &Source,
    ) -> Result<Self, Problem> {
        let Some(mut fields) = document.fields.clone() else {
            let message = "has no frontmatter, so it is not an agent; add a `description:` between \
                           two `---` lines, or move it out of this folder";
            return Err(Problem::warning(&origin.path, "not-an-agent", message));
        };
        if source.holds == Holds::Modes {
            fields.0.insert("mode".into(), "primary".into());
        }
        let mut names =
            [fields.text("name").map(|name| tidy_name(&name)), Some(tidy_name(&path_name))];
        // Copilot's `name` is a label such as "API Architect".
        if origin.dialect == Dialect::Copilot
            || names[0].as_ref().is_some_and(|it| it.is_empty() || it.contains(' '))
        {
            names.reverse();
        }
        let mut names: Vec<String> = names.into_iter().flatten().collect();
        names.dedup();
        if let Some(prefix) = &source.prefix {
            names.insert(0, format!("{prefix}:{}", names[0]));
        }
        let mut draft = Self::from_config(&names.remove(0), origin, fields);
        draft.aliases = names;
        if !document.body.is_empty() {
            draft.prompt = document.body.into();
        }
        Ok(draft)
    }

    /// Holds the name, so that an agent with wider access does not run in its place.
    pub fn broken(name: String, origin: Origin) -> Self {
        Self { fields: None, ..Self::from_config(&name, origin, Fields::default()) }
    }

    /// Whether the definition under this one fills in what this one leaves unsaid.
    fn patches(&self, lower: &Self) -> bool {
        let is_settings = |draft: &Self| {
            draft.origin.path.extension().is_none_or(|end| !end.eq_ignore_ascii_case("md"))
        };
        let opencode = [self, lower].iter().all(|draft| draft.origin.dialect == Dialect::OpenCode);
        let beside =
            self.origin.layer == lower.origin.layer && (is_settings(self) || is_settings(lower));
        lower.origin.scope == Scope::Builtin
            || (opencode && beside)
            || (is_settings(self) && self.prompt.is_empty())
    }
}

/// Builds each agent from the winner of its name and whatever that only patches.
pub(crate) fn settle(loader: &mut Loader, shadowed: &mut Vec<Shadowed>) -> Vec<Agent> {
    let mut drafts = std::mem::take(&mut loader.agents);
    drafts.retain(|draft| !loader.places.is_fenced_off(&draft.origin.path));
    drafts.extend(builtin::agents());
    drafts.sort_by_key(|draft| draft.origin.layer);
    let mut stacks: BTreeMap<String, Vec<Draft>> = BTreeMap::new();
    for draft in drafts {
        let stack = stacks.entry(draft.name.clone()).or_default();
        match stack.last() {
            Some(upper) if !upper.patches(&draft) => {
                shadowed.extend(cascade::shadow(
                    "agent",
                    &draft.name,
                    &draft.origin,
                    &stack[0].origin,
                ));
            }
            _ => stack.push(draft),
        }
    }
    let equipped = equipment::read(loader.places)
        .map_err(|error| loader.problems.push(error))
        .unwrap_or_default();
    let mut agents: Vec<Agent> =
        stacks.into_values().filter_map(|stack| build(stack, loader)).collect();
    for agent in &mut agents {
        let personal = equipped.get(&agent.name).into_iter().flatten();
        let personal: Vec<String> =
            personal.filter(|it| !agent.skills.contains(it)).cloned().collect();
        agent.skills.extend(personal);
    }
    agents
}

/// `stack` has the most specific draft first.
fn build(mut stack: Vec<Draft>, loader: &mut Loader) -> Option<Agent> {
    let mut fields = Fields::default();
    let mut rules = Vec::new();
    for draft in &stack {
        let own = draft.fields.as_ref()?;
        for (key, value) in &own.0 {
            fields.0.entry(key).or_insert(value.clone());
        }
        rules.splice(0..0, permissions(&draft.origin, own, loader));
    }
    if fields.closes("disable", true) || fields.closes("disabled", true) {
        return None;
    }
    let names_model = |draft: &&Draft| draft.fields.iter().any(|own| own.get("model").is_some());
    let models_origin = stack.iter().find(names_model).map(|draft| draft.origin.clone());
    let main =
        stack.iter().position(|it| !it.prompt.is_empty() && it.origin.scope != Scope::Builtin);
    let prompt = stack
        .iter()
        .map(|draft| &draft.prompt)
        .find(|it| !it.is_empty())
        .cloned()
        .unwrap_or_default();
    let Draft { name, aliases, origin, own_skills, own_tools, .. } =
        stack.swap_remove(main.unwrap_or(0));
    // OpenCode's settings may tune agents that only OpenCode has.
    if prompt.is_empty() && ["title", "summary", "compaction"].contains(&name.as_str()) {
        return None;
    }
    let listed =
        fields.get("tools").is_some_and(|it| !it.is_object()).then(|| fields.words("tools"));
    let listed = listed
        .filter(|names| !names.iter().any(|name| name == "*" || name.eq_ignore_ascii_case("all")));
    let hidden = fields.flag("hidden") == Some(true);
    let second_version = ["permissions", "request", "system", "disabled"]
        .iter()
        .any(|key| fields.get(key).is_some());
    let manual = (hidden && second_version)
        || fields.closes("disable-model-invocation", true)
        || fields.closes("infer", false);
    Some(Agent {
        apps: apps(&origin, &fields, loader),
        hooks: loader.read_hooks(&origin, &fields.table("hooks"), None),
        description: fields.text("description").unwrap_or_else(|| markdown::summary(&prompt)),
        mode: mode(&origin, &fields, second_version, &mut loader.problems),
        aliases,
        hidden: hidden || fields.flag("user-invocable") == Some(false),
        model_invocable: !manual,
        models: models(&fields),
        models_origin,
        temperature: fields
            .number("temperature")
            .or(fields.table("request").table("body").number("temperature")),
        steps: ["steps", "maxSteps", "maxTurns"]
            .iter()
            .find_map(|key| fields.number(key))
            .map(|it| it.max(1.0) as u64),
        tools: listed.as_ref().map(|names| tools(names, origin.dialect)),
        skills: fields
            .words("skills")
            .into_iter()
            .filter(|_| origin.dialect != Dialect::Codex)
            .collect(),
        worktree: fields.text("isolation").is_some_and(|it| it.eq_ignore_ascii_case("worktree")),
        contract: Contract::read(&origin.path, &fields, &prompt, &mut loader.problems),
        profile: RuleSet::for_profile(&origin, &listed.unwrap_or_default(), &fields, loader.places),
        name,
        prompt,
        own_skills,
        own_tools,
        fields,
        rules,
        origin,
    })
}

fn mode(
    origin: &Origin,
    fields: &Fields,
    second_version: bool,
    problems: &mut Vec<Problem>,
) -> Mode {
    match fields.text("mode").map(|mode| mode.to_lowercase()).as_deref() {
        Some("primary") => return Mode::Primary,
        Some("subagent") => return Mode::Subagent,
        Some("all") => return Mode::All,
        Some(other) if origin.dialect != Dialect::Copilot => {
            let message = format!("`mode: {other}` is ignored; use primary, subagent or all");
            problems.push(
                Problem::warning(&origin.path, "invalid-value", message)
                    .at(crate::config::line_of(&origin.path, "mode")),
            );
        }
        _ => {}
    }
    let off = |key| fields.flag(key) == Some(false);
    match origin.dialect {
        _ if off("mainAgent") || off("user-invocable") => Mode::Subagent,
        _ if off("subagent") => Mode::Primary,
        Dialect::OpenCode if second_version => Mode::Primary,
        Dialect::Claude | Dialect::Codex | Dialect::Cursor | Dialect::Gemini => Mode::Subagent,
        Dialect::Standard | Dialect::OpenCode | Dialect::Copilot | Dialect::Antigravity => {
            Mode::All
        }
    }
}

/// Its `mcpServers` are names, tables of servers, or a list of both.
fn apps(origin: &Origin, fields: &Fields, loader: &mut Loader) -> Vec<String> {
    let stated = fields.get("mcpServers").cloned().unwrap_or_default();
    let mut names = Vec::new();
    for entry in stated.as_array().cloned().unwrap_or(vec![stated]) {
        let servers = Fields::of(&entry);
        loader.add_apps(&Origin { layer: usize::MAX, ..origin.clone() }, &servers);
        names.extend(servers.0.keys().cloned().chain(entry.as_str().map(String::from)));
    }
    names
}

fn models(fields: &Fields) -> Vec<String> {
    let table = fields.table("model");
    let written = match (table.text("providerID"), table.text("model")) {
        (Some(provider), Some(model)) => vec![format!("{provider}/{model}")],
        _ => fields.list("model"),
    };
    // `#variant` is OpenCode 2's, and `(copilot)` names a vendor.
    let bare =
        written.iter().map(|model| model.split(['#', '(']).next().unwrap_or_default().trim());
    bare.filter(|model| !model.is_empty() && !model.eq_ignore_ascii_case("inherit"))
        .map(String::from)
        .collect()
}

fn tools(listed: &[String], dialect: Dialect) -> Vec<String> {
    let mut tools: Vec<String> = Vec::new();
    for written in listed {
        let name = written.split('(').next().unwrap_or_default();
        match builtin_tools(name) {
            [] => tools.push(name.into()),
            ["edit"] if dialect == Dialect::Copilot => {
                tools.extend(["edit", "write"].map(String::from))
            }
            known => tools.extend(known.iter().map(|tool| tool.to_string())),
        }
    }
    tools.sort();
    tools.dedup();
    tools
}

/// One draft's rules, in the order in which they override each other.
fn permissions(origin: &Origin, fields: &Fields, loader: &mut Loader) -> Vec<RuleSet> {
    let places = loader.places;
    let is = |key, value: &str| fields.text(key).is_some_and(|it| it.eq_ignore_ascii_case(value));
    let mut denied = fields.words("disallowedTools");
    if fields.closes("readonly", true)
        || is("permissionMode", "plan")
        || is("sandbox_mode", "read-only")
    {
        denied.push("Edit".into());
    }
    let lists: Value = json!({"deny": denied});
    let mut sets = vec![
        RuleSet::from_map(origin, fields, places, &mut loader.problems),
        RuleSet::from_lists(origin, &fields.table("permissions"), &places.root, places),
        RuleSet::from_lists(origin, &Fields::of(&lists), &places.root, places),
    ];
    sets.retain(|rules| !rules.is_empty());
    sets.iter_mut().for_each(|rules| loader.gate.review(rules));
    sets
}

impl Named for Agent {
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
