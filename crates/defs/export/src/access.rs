//! What an agent may do, tool by tool, for harnesses that only have a list of tools.

use std::sync::LazyLock;

use gremio_catalog::permission::{Clause, Reach, Verdict, wildcard};
use gremio_catalog::tools::{self, Activity, BuiltinTool};
use gremio_catalog::{Agent, Catalog, builtin_tools};

use crate::item::Item;
use crate::job::Job;

/// The tools that harnesses have in common: gremio's, and a web search.
pub(crate) static TOOLS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let common = || tools::ALL.iter().filter(|tool| tool.claude.is_some());
    let on_the_machine = common().filter(|tool| tool.uses_the_machine()).map(|tool| tool.name);
    let in_the_thread = common().filter(|tool| !tool.uses_the_machine()).map(|tool| tool.name);
    on_the_machine.chain(["websearch"]).chain(in_the_thread).collect()
});

/// Whether harnesses with a list of tools ask about `key`, unless their settings say otherwise.
fn is_asked_anyway(key: &str) -> bool {
    let is_risky = |tool: &BuiltinTool| tool.can_change_files() || tool.activity == Activity::Fetch;
    ["websearch", "external_directory"].contains(&key) || tools::named(key).is_some_and(is_risky)
}

/// Keys that are no tool elsewhere, and guard nothing.
const HARMLESS: [&str; 6] = ["doom_loop", "question", "lsp", "list", "todoread", "skill_search"];

pub(crate) struct Access<'a> {
    agent: &'a Agent,
    /// The last one that matches decides.
    pub own: Vec<Clause>,
    /// What specifiers in its list of tools leave out. No rule of its own lifts these.
    pub profile: Vec<Clause>,
}

impl<'a> Access<'a> {
    pub fn of(agent: &'a Agent) -> Self {
        let mut own: Vec<Clause> = agent.rules.iter().flat_map(|rules| rules.clauses()).collect();
        own.iter_mut().for_each(|clause| clause.key = known(&clause.key).into());
        Self { agent, own, profile: agent.profile.iter().flat_map(|it| it.clauses()).collect() }
    }

    pub fn has_list(&self) -> bool {
        self.agent.tools.is_some()
    }

    pub fn lists(&self, tool: &str) -> bool {
        self.agent.tools.as_ref().is_none_or(|all| all.iter().any(|it| known(it) == tool))
    }

    /// Those in its list that gremio has no name for, such as an app's.
    pub fn other_tools(&self) -> impl Iterator<Item = &'a String> {
        self.agent.tools.iter().flatten().filter(|it| !TOOLS.contains(&known(it)))
    }

    /// From the last rule about the whole key onwards; the earlier ones never decide.
    fn deciding<'c>(clauses: &'c [Clause], key: &str) -> Vec<&'c Clause> {
        let is_about = |it: &&Clause| wildcard(&it.key, key, true);
        let mut about: Vec<&Clause> = clauses.iter().filter(is_about).collect();
        about.drain(..about.iter().rposition(|it| it.reach == Reach::Any).unwrap_or(0));
        about
    }

    /// `edit` covers every way of writing, and `write` can only be taken away.
    fn chains(&self, tool: &str) -> [Vec<&Clause>; 3] {
        let key = if tool == "write" { "edit" } else { tool };
        let bare = self.own.iter().filter(|it| tool == "write" && it.key == "write");
        [Self::deciding(&self.own, key), Self::deciding(&self.profile, key), bare.collect()]
    }

    pub fn is_closed(&self, tool: &str) -> bool {
        let closes = |chain: &Vec<&Clause>| {
            chain.first().is_some_and(|it| it.reach == Reach::Any)
                && chain.iter().all(|it| it.verdict == Verdict::Deny)
        };
        !self.lists(tool) || self.chains(tool).iter().any(closes)
    }

    pub fn closed(&self) -> Vec<&'static str> {
        TOOLS.iter().copied().filter(|tool| self.is_closed(tool)).collect()
    }

    /// The rules against keys that are none of [`TOOLS`]: other tools, wildcards, the sandbox.
    pub fn other_limits(&self) -> impl Iterator<Item = &Clause> {
        let is_other = |it: &&Clause| !TOOLS.contains(&&*it.key) && !HARMLESS.contains(&&*it.key);
        let all = self.own.iter().chain(&self.profile);
        all.filter(is_other).filter(|clause| clause.verdict > Verdict::Allow)
    }

    /// The patterns that leave a tool open in part.
    fn exceptions(&self, tool: &str) -> Vec<String> {
        let pattern = |clause: &Clause| match &clause.reach {
            _ if clause.verdict == Verdict::Deny => None,
            Reach::Any | Reach::Other => None,
            Reach::Wildcard(text) | Reach::Paths(text) | Reach::Domain(text) => {
                Some(format!("`{}`", text.replace(Catalog::NO_HOME, "~")))
            }
        };
        self.chains(tool).concat().into_iter().filter_map(pattern).collect()
    }

    /// Reports every rule that is finer than having a tool or not.
    pub fn report_fine_rules(&self, item: &mut Item) {
        let open = TOOLS.iter().filter(|tool| !self.is_closed(tool));
        let rules =
            open.flat_map(|tool| self.chains(tool).concat().into_iter().map(|it| (*tool, it)));
        let has_shell = !self.is_closed("bash");
        let places = self.other_limits().filter(|it| match it.key.as_str() {
            "network" | "credential" | "unsandboxed" => has_shell,
            key => key == "external_directory",
        });
        for (key, clause) in rules.chain(places.map(|it| (it.key.as_str(), it))) {
            let written = &clause.written;
            match clause.verdict {
                Verdict::Allow if clause.reach == Reach::Any => {}
                Verdict::Allow => item.lose(format!("`{written}` has no counterpart")),
                Verdict::Ask if is_asked_anyway(key) => {
                    item.lose(format!("`{written}` is left to the harness's own approval settings"))
                }
                Verdict::Deny if clause.reach == Reach::Any && TOOLS.contains(&key) => {
                    item.widen(match self.exceptions(key).as_slice() {
                        [] => format!("`{written}` cannot be kept: it would get all of `{key}`"),
                        patterns => format!(
                            "`{key}` cannot be limited to the pattern {}: it would get all of `{key}`",
                            patterns.join(" or ")
                        ),
                    })
                }
                _ => item.widen(format!("`{written}` cannot be kept")),
            }
        }
    }

    /// Rules against tools that are not built in, which only a list of the others can keep.
    pub fn limits_on_other_tools(&self) -> impl Iterator<Item = &Clause> {
        self.other_limits().filter(|it| {
            !["network", "credential", "unsandboxed", "external_directory"].contains(&&*it.key)
        })
    }

    pub fn needs_list(&self) -> bool {
        self.has_list()
            || !self.closed().is_empty()
            || self.limits_on_other_tools().next().is_some()
    }

    /// The tools that it keeps, by the harness's names.
    pub fn list(&self, job: &Job, item: &mut Item) -> Vec<String> {
        let mut names = Vec::<String>::new();
        let writer = job.writer();
        for tool in TOOLS.iter().filter(|tool| !self.is_closed(tool)) {
            match writer.tool(tool) {
                Some(name) if names.iter().any(|known| known == name) => {}
                Some(name) => names.push(name.into()),
                None => item.lose(format!("the tool `{tool}` has no counterpart")),
            }
        }
        for closed in self.closed() {
            let brings = |name: &&String| {
                writer.tool(closed) == Some(name) || builtin_tools(name).contains(&closed)
            };
            if let Some(name) = names.iter().find(brings) {
                item.lose(format!("`{name}` also gives it `{closed}`"));
            }
        }
        for tool in self.other_tools() {
            let is_limited = self.limits_on_other_tools().any(|it| wildcard(&it.key, tool, true));
            let name = app_tool(job, tool).and_then(|(app, tool)| writer.app_tool(app, tool));
            match name.filter(|_| !is_limited) {
                Some(name) => names.push(name),
                None => item.lose(format!("the tool `{tool}` has no counterpart")),
            }
        }
        if !self.has_list() {
            item.lose("it gets a list of the built-in tools that it may use, and so no others");
        }
        names
    }

    /// For a harness that has no list. `kept` are the tools that it takes away by other means.
    pub fn report_closed(&self, kept: &[&str], item: &mut Item) {
        // Without these it reaches nothing that reading and the others do not.
        let is_minor = |tool: &&str| {
            ["todo", "skill"].contains(tool)
                || (["grep", "glob"].contains(tool) && self.lists("read"))
        };
        let mut lost = self.closed();
        lost.retain(|tool| !kept.contains(tool));
        if lost.iter().all(is_minor) && !self.has_list() {
            lost.iter().for_each(|tool| item.lose(format!("it also gets `{tool}`")));
        } else {
            lost.extend(self.has_list().then_some("every app's tools"));
            item.widen(format!("it would get {}", lost.join(", ")));
        }
        for clause in self.limits_on_other_tools() {
            item.widen(format!("`{}` cannot be kept", clause.written));
        }
    }
}

/// Gremio has no web search, but every harness has a name for one.
fn known(tool: &str) -> &str {
    let searches = ["websearch", "web_search", "google_web_search", "search_web"];
    if searches.iter().any(|name| tool.eq_ignore_ascii_case(name)) { "websearch" } else { tool }
}

/// The app and the tool, or `*`, that a name stands for in any harness's spelling.
pub(crate) fn app_tool<'t>(job: &Job, name: &'t str) -> Option<(&'t str, &'t str)> {
    if let Some(rest) = name.strip_prefix("mcp__") {
        return Some(rest.split_once("__").unwrap_or((rest, "*")));
    }
    let bare = name.strip_prefix("mcp_").unwrap_or(name);
    let by_app = job.catalog.apps.iter().find_map(|app| {
        let tool = bare.strip_prefix(&app.name)?.strip_prefix(['_', '/'])?;
        Some((&bare[..app.name.len()], tool))
    });
    by_app.or(name.split_once('/').filter(|(group, _)| *group != "vscode"))
}
