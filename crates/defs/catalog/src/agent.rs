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
    config, equipment, markdown,
};

/// The keys that only OpenCode 2 has, which changed some defaults.
const OPENCODE_2_KEYS: [&str; 4] = ["permissions", "request", "system", "disabled"];
/// OpenCode's settings may tune these agents, which only OpenCode has.
const OPENCODE_ONLY_AGENTS: [&str; 3] = ["title", "summary", "compaction"];

/// Whether an agent talks with the person, works for another agent, or can do both.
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
    /// Whether menus leave it out. It still runs when named.
    pub hidden: bool,
    /// Whether models are told of it.
    pub model_invocable: bool,
    /// The models that it asks for, best first; none means the caller's.
    pub models: Vec<String>,
    /// The file that names its models, which may only patch the agent's own.
    #[serde(skip)]
    pub models_origin: Option<Origin>,
    pub temperature: Option<f64>,
    /// After this many steps it must answer in text.
    pub steps: Option<u64>,
    /// The only tools that it is offered, if it lists them. Unknown names are kept as written.
    pub tools: Option<Vec<String>>,
    /// The skills that are loaded each time it runs: its `skills:`, then those that the user
    /// equipped.
    pub skills: Vec<String>,
    /// Whether it works in a git worktree of its own.
    pub worktree: bool,
    /// Whether a model that starts it always works on meanwhile.
    pub background: bool,
    pub contract: Contract,
    #[serde(skip)]
    pub prompt: String,
    /// The skills in its own `skills/` folder.
    #[serde(skip)]
    pub own_skills: Vec<Skill>,
    /// The tools in its own `tools/` folder.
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
    /// What its tool list leaves out, as `Bash(git diff:*)` does other commands. This does not
    /// pass down to its subagents.
    #[serde(skip)]
    pub profile: Option<RuleSet>,
}

/// What one file, or one entry of a settings file, says of an agent.
pub(crate) struct Draft {
    pub name: String,
    aliases: Vec<String>,
    origin: Origin,
    /// Its keys, or `None` when the file cannot be read safely.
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
        let stated_name = fields.text("name").map(|name| tidy_name(&name));
        let is_label = origin.dialect.harness().conventions.agent_name_is_label
            || stated_name.as_ref().is_some_and(|name| name.is_empty() || name.contains(' '));
        let mut names: Vec<String> = stated_name.into_iter().collect();
        names.push(tidy_name(&path_name));
        if is_label {
            names.reverse();
        }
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

    /// Stands for a file that cannot be read. It holds the name, so that an agent with wider access
    /// does not run in its place.
    pub fn broken(name: String, origin: Origin) -> Self {
        Self { fields: None, ..Self::from_config(&name, origin, Fields::default()) }
    }

    /// Whether the definition under this one fills in what this one leaves unsaid.
    fn patches(&self, lower: &Self) -> bool {
        let dialect = self.origin.dialect;
        let merges = dialect == lower.origin.dialect
            && dialect.harness().conventions.settings_merge_with_agents;
        let is_beside = self.origin.layer == lower.origin.layer
            && (self.is_in_settings() || lower.is_in_settings());
        lower.origin.scope == Scope::Builtin
            || (merges && is_beside)
            || (self.is_in_settings() && self.prompt.is_empty())
    }

    fn is_in_settings(&self) -> bool {
        self.origin.path.extension().is_none_or(|end| !end.eq_ignore_ascii_case("md"))
    }

    fn names_a_model(&self) -> bool {
        self.fields.as_ref().is_some_and(|fields| fields.get("model").is_some())
    }
}

/// Builds each agent from the most specific draft of its name, and those that this only patches.
pub(crate) fn build_all(loader: &mut Loader, shadowed: &mut Vec<Shadowed>) -> Vec<Agent> {
    let mut drafts = std::mem::take(&mut loader.agents);
    drafts.retain(|draft| !loader.places.is_hidden_by_limits(&draft.origin.path));
    drafts.extend(builtin::agents());
    drafts.sort_by_key(|draft| draft.origin.layer);
    let mut stacks: BTreeMap<String, Vec<Draft>> = BTreeMap::new();
    for draft in drafts {
        let stack = stacks.entry(draft.name.clone()).or_default();
        if stack.last().is_none_or(|upper| upper.patches(&draft)) {
            stack.push(draft);
        } else {
            shadowed.extend(cascade::shadow("agent", &draft.name, &draft.origin, &stack[0].origin));
        }
    }
    let equipment = equipment::read(loader.places).unwrap_or_else(|problem| {
        loader.problems.push(problem);
        equipment::Equipment::new()
    });
    let mut agents: Vec<Agent> =
        stacks.into_values().filter_map(|stack| build(stack, loader)).collect();
    for agent in &mut agents {
        let mut equipped = equipment.get(&agent.name).cloned().unwrap_or_default();
        equipped.retain(|skill| !agent.skills.contains(skill));
        agent.skills.extend(equipped);
    }
    agents
}

/// `stack` has the most specific draft first. There is no agent if a draft is broken or disables
/// it.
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
    let with_model = stack.iter().find(|draft| draft.names_a_model());
    let models_origin = with_model.map(|draft| draft.origin.clone());
    let with_prompt = stack.iter().find(|draft| !draft.prompt.is_empty());
    let prompt = with_prompt.map(|draft| draft.prompt.clone()).unwrap_or_default();
    // The agent belongs to the file that gave it its prompt, and not to one that only patches it.
    let is_main = |draft: &Draft| !draft.prompt.is_empty() && draft.origin.scope != Scope::Builtin;
    let main = stack.iter().position(is_main).unwrap_or(0);
    let Draft { name, aliases, origin, own_skills, own_tools, .. } = stack.swap_remove(main);
    if prompt.is_empty() && OPENCODE_ONLY_AGENTS.contains(&name.as_str()) {
        return None;
    }
    let listed = listed_tools(&fields);
    let hidden = fields.flag("hidden") == Some(true);
    let is_opencode_2 = fields.any(&OPENCODE_2_KEYS).is_some();
    let is_manual = (hidden && is_opencode_2)
        || fields.closes("disable-model-invocation", true)
        || fields.closes("infer", false);
    let steps = ["steps", "maxSteps", "maxTurns"].iter().find_map(|key| fields.number(key));
    let preloads_skills = origin.dialect.harness().conventions.agents_preload_skills;
    Some(Agent {
        apps: apps(&origin, &fields, loader),
        hooks: loader.read_hooks(&origin, &fields.table("hooks"), None),
        description: fields.text("description").unwrap_or_else(|| markdown::summary(&prompt)),
        mode: stated_mode(&origin, &fields, &mut loader.problems)
            .unwrap_or_else(|| implied_mode(origin.dialect, &fields, is_opencode_2)),
        aliases,
        hidden: hidden || fields.flag("user-invocable") == Some(false),
        model_invocable: !is_manual,
        models: models(&fields),
        models_origin,
        temperature: fields
            .number("temperature")
            .or(fields.table("request").table("body").number("temperature")),
        steps: steps.map(|steps| steps.max(1.0) as u64),
        tools: listed.as_ref().map(|names| tools(names, origin.dialect)),
        skills: if preloads_skills { fields.words("skills") } else { Vec::new() },
        worktree: fields.says("isolation", "worktree"),
        background: fields.flag("background") == Some(true),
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

/// The entries of `tools` as they are written, if it is a list that leaves something out.
fn listed_tools(fields: &Fields) -> Option<Vec<String>> {
    if fields.get("tools")?.is_object() {
        return None;
    }
    let names = fields.words("tools");
    let lists_all = names.iter().any(|name| name == "*" || name.eq_ignore_ascii_case("all"));
    if lists_all { None } else { Some(names) }
}

fn stated_mode(origin: &Origin, fields: &Fields, problems: &mut Vec<Problem>) -> Option<Mode> {
    match fields.text("mode")?.to_lowercase().as_str() {
        "primary" => Some(Mode::Primary),
        "subagent" => Some(Mode::Subagent),
        "all" => Some(Mode::All),
        _ if origin.dialect.harness().conventions.mode_names_agent => None,
        other => {
            let message = format!("`mode: {other}` is ignored; use primary, subagent or all");
            let problem = Problem::warning(&origin.path, "invalid-value", message);
            problems.push(problem.at(config::line_of(&origin.path, "mode")));
            None
        }
    }
}

/// The mode that an agent's other keys imply, or else its harness's default.
fn implied_mode(dialect: Dialect, fields: &Fields, is_opencode_2: bool) -> Mode {
    let is_off = |key| fields.flag(key) == Some(false);
    if is_off("mainAgent") || is_off("user-invocable") {
        return Mode::Subagent;
    }
    if is_off("subagent") {
        return Mode::Primary;
    }
    let conventions = &dialect.harness().conventions;
    match conventions.second_version_mode {
        Some(mode) if is_opencode_2 => mode,
        _ => conventions.agent_mode,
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

/// Gremio's names for the listed tools, without their specifiers.
fn tools(listed: &[String], dialect: Dialect) -> Vec<String> {
    let mut tools: Vec<String> = Vec::new();
    for written in listed {
        let name = written.split('(').next().unwrap_or_default();
        match builtin_tools(name) {
            [] => tools.push(name.into()),
            ["edit"] if dialect.harness().conventions.edit_includes_write => {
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
    let mut denied = fields.words("disallowedTools");
    if fields.closes("readonly", true)
        || fields.says("permissionMode", "plan")
        || fields.says("sandbox_mode", "read-only")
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
    for rules in &mut sets {
        loader.gate.review(rules);
    }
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
