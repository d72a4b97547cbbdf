//! What an agent may do, tool by tool, for harnesses that only have a list of tools.

use std::sync::LazyLock;

use super::{Context, Item};
use crate::permission::{
    CREDENTIAL, Clause, NETWORK, OUTSIDE, Reach, UNSANDBOXED, Verdict, wildcard,
};
use crate::tools::{self, Activity, BuiltinTool};
use crate::{Agent, Catalog, builtin_tools};

/// Gremio's names for the tools that most harnesses have, in the order in which lists name them.
pub(crate) static COMMON_TOOLS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let common = || tools::ALL.iter().filter(|tool| tool.claude.is_some());
    let on_the_machine = common().filter(|tool| tool.uses_the_machine()).map(|tool| tool.name);
    let in_the_thread = common().filter(|tool| !tool.uses_the_machine()).map(|tool| tool.name);
    on_the_machine.chain(in_the_thread).collect()
});
/// The permissions that are about gremio's sandbox, and so bear only on the shell.
pub(crate) const SANDBOX_KEYS: [&str; 3] = [NETWORK, CREDENTIAL, UNSANDBOXED];
/// The limit that is lost in a harness that does not say what an empty list means.
pub(crate) const EMPTY_LIST: &str = "an empty list of tools may be read as all of them";
/// These keys are no tool elsewhere, and guard nothing.
const HARMLESS: &[&str] = &["doom_loop", "question", "lsp", "list", "todoread", "skill_search"];

/// An agent's list of tools and its rules, taken together.
pub struct Access<'a> {
    agent: &'a Agent,
    /// The agent's own rules. The last one that matches decides.
    pub(crate) own: Vec<Clause>,
    /// What the specifiers in its list of tools leave out. No rule of its own lifts these.
    pub(crate) profile: Vec<Clause>,
}

impl<'a> Access<'a> {
    pub fn of(agent: &'a Agent) -> Self {
        let own = agent.rules.iter().flat_map(|rules| rules.clauses()).collect();
        let profile = agent.profile.iter().flat_map(|rules| rules.clauses()).collect();
        Self { agent, own, profile }
    }

    pub(crate) fn has_list(&self) -> bool {
        self.agent.tools.is_some()
    }

    /// Whether its list has the tool. An agent with no list has them all.
    pub(crate) fn lists(&self, tool: &str) -> bool {
        let Some(listed) = &self.agent.tools else { return true };
        listed.iter().any(|name| name == tool)
    }

    /// The tools in its list that are not among [`COMMON_TOOLS`], such as an app's.
    pub(crate) fn other_tools(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        self.agent.tools.iter().flatten().filter(|name| !COMMON_TOOLS.contains(&name.as_str()))
    }

    /// The series of rules that bear on a tool. A call must pass each series.
    fn series(&self, tool: &str) -> [Vec<&Clause>; 3] {
        if tool != "write" {
            return [deciding(&self.own, tool), deciding(&self.profile, tool), Vec::new()];
        }
        // `edit` covers every way of writing, and `write` can only be taken away.
        let about_write = self.own.iter().filter(|clause| clause.key == "write").collect();
        [deciding(&self.own, "edit"), deciding(&self.profile, "edit"), about_write]
    }

    /// Whether the agent can make no call of the tool at all.
    pub fn is_closed(&self, tool: &str) -> bool {
        let denies_all = |series: &Vec<&Clause>| {
            series.first().is_some_and(|first| first.reach == Reach::Any)
                && series.iter().all(|clause| clause.verdict == Verdict::Deny)
        };
        !self.lists(tool) || self.series(tool).iter().any(denies_all)
    }

    /// Whether the agent has no tool that changes files, its shell aside.
    pub(crate) fn is_read_only(&self) -> bool {
        self.is_closed("edit") && self.is_closed("write")
    }

    pub(crate) fn closed_tools(&self) -> Vec<&'static str> {
        COMMON_TOOLS.iter().copied().filter(|tool| self.is_closed(tool)).collect()
    }

    fn open_tools(&self) -> impl Iterator<Item = &'static str> {
        COMMON_TOOLS.iter().copied().filter(|tool| !self.is_closed(tool))
    }

    /// The rules against keys that are not among [`COMMON_TOOLS`]: other tools, wildcards, and the
    /// sandbox.
    fn other_limits(&self) -> impl Iterator<Item = &Clause> {
        self.own.iter().chain(&self.profile).filter(|clause| {
            let key = clause.key.as_str();
            clause.verdict > Verdict::Allow
                && !COMMON_TOOLS.contains(&key)
                && !HARMLESS.contains(&key)
        })
    }

    /// The rules against tools that are not built in, which only a list of the others can keep.
    pub(crate) fn limits_on_other_tools(&self) -> impl Iterator<Item = &Clause> {
        self.other_limits()
            .filter(|clause| clause.key != OUTSIDE && !SANDBOX_KEYS.contains(&clause.key.as_str()))
    }

    /// The patterns that leave a tool open in part, each in backticks.
    fn exceptions(&self, tool: &str) -> Vec<String> {
        let mut patterns = Vec::new();
        for clause in self.series(tool).concat() {
            if let Reach::Wildcard(text) | Reach::Paths(text) | Reach::Domain(text) = &clause.reach
                && clause.verdict != Verdict::Deny
            {
                patterns.push(format!("`{}`", text.replace(Catalog::NO_HOME, "~")));
            }
        }
        patterns
    }

    /// Reports every rule that is finer than having a tool or not.
    pub(crate) fn report_fine_rules(&self, item: &mut Item) {
        for tool in self.open_tools() {
            for clause in self.series(tool).concat() {
                self.report_fine_rule(tool, clause, item);
            }
        }
        let has_shell = !self.is_closed("bash");
        for clause in self.other_limits() {
            let key = clause.key.as_str();
            if key == OUTSIDE || (has_shell && SANDBOX_KEYS.contains(&key)) {
                self.report_fine_rule(key, clause, item);
            }
        }
    }

    fn report_fine_rule(&self, key: &str, clause: &Clause, item: &mut Item) {
        let written = &clause.written;
        match clause.verdict {
            Verdict::Allow if clause.reach == Reach::Any => {}
            Verdict::Allow => item.lose(format!("`{written}` has no counterpart")),
            Verdict::Ask if is_asked_anyway(key) => {
                item.lose(format!("`{written}` is left to the harness's own approval settings"));
            }
            Verdict::Deny if clause.reach == Reach::Any && COMMON_TOOLS.contains(&key) => {
                let patterns = self.exceptions(key);
                let limit = if patterns.is_empty() {
                    format!("`{written}` cannot be kept")
                } else {
                    format!("`{key}` cannot be limited to the pattern {}", patterns.join(" or "))
                };
                item.widen(format!("{limit}: it would get all of `{key}`"));
            }
            Verdict::Ask | Verdict::Deny => item.widen(format!("`{written}` cannot be kept")),
        }
    }

    /// Whether the agent lacks any tool, so that its copy must list those that it has.
    pub fn needs_list(&self) -> bool {
        self.has_list()
            || !self.closed_tools().is_empty()
            || self.limits_on_other_tools().next().is_some()
    }

    /// The [`Self::list`], or `None` for an agent that has every tool.
    pub(crate) fn list_if_needed(&self, context: &Context, item: &mut Item) -> Option<Vec<String>> {
        self.needs_list().then(|| self.list(context, item))
    }

    /// The tools that the agent keeps, by the harness's names.
    pub(crate) fn list(&self, context: &Context, item: &mut Item) -> Vec<String> {
        let harness = context.harness();
        let mut names = Vec::<String>::new();
        for tool in self.open_tools() {
            match harness.tool(tool) {
                Some(name) if names.iter().any(|listed| listed == name) => {}
                Some(name) => names.push(name.into()),
                None => item.lose(format!("the tool `{tool}` has no counterpart")),
            }
        }
        for closed in self.closed_tools() {
            let brings_it_back = |name: &&String| {
                harness.tool(closed) == Some(name) || builtin_tools(name).contains(&closed)
            };
            if let Some(name) = names.iter().find(brings_it_back) {
                item.lose(format!("`{name}` also gives it `{closed}`"));
            }
        }
        for tool in self.other_tools() {
            let is_limited =
                self.limits_on_other_tools().any(|clause| wildcard(&clause.key, tool, true));
            let of_app = context.split_app_tool(tool);
            let builtin = harness.tool(tool).filter(|_| !self.is_closed(tool)).map(String::from);
            match of_app.and_then(|(app, tool)| harness.writer.app_tool(app, tool)).or(builtin) {
                Some(name) if !is_limited => names.push(name),
                _ => item.lose(format!("the tool `{tool}` has no counterpart")),
            }
        }
        if !self.has_list() {
            item.lose("it gets a list of the built-in tools that it may use, and so no others");
        }
        names
    }

    /// Reports the tools that the agent would gain in a harness that has no list. `kept_closed` are
    /// those that the harness takes away by other means.
    pub(crate) fn report_closed(&self, kept_closed: &[&str], item: &mut Item) {
        // With these, the agent reaches nothing that it does not reach without them.
        let is_minor = |tool: &&str| {
            ["todo", "skill"].contains(tool)
                || (["grep", "glob"].contains(tool) && self.lists("read"))
        };
        let mut gained = self.closed_tools();
        gained.retain(|tool| !kept_closed.contains(tool));
        if self.has_list() {
            gained.push("every app's tools");
        }
        if gained.iter().all(is_minor) {
            for tool in gained {
                item.lose(format!("it also gets `{tool}`"));
            }
        } else {
            item.widen(format!("it would get {}", gained.join(", ")));
        }
        for clause in self.limits_on_other_tools() {
            item.widen(format!("`{}` cannot be kept", clause.written));
        }
    }
}

/// The clauses about `key`, from the last one about all of it onwards. Earlier ones never decide.
fn deciding<'c>(clauses: &'c [Clause], key: &str) -> Vec<&'c Clause> {
    let mut about_key: Vec<&Clause> =
        clauses.iter().filter(|clause| wildcard(&clause.key, key, true)).collect();
    let start = about_key.iter().rposition(|clause| clause.reach == Reach::Any);
    about_key.split_off(start.unwrap_or(0))
}

/// Whether harnesses with a list of tools ask about `key`, unless their settings say otherwise.
fn is_asked_anyway(key: &str) -> bool {
    let is_risky = |tool: &BuiltinTool| tool.can_change_files() || tool.activity == Activity::Fetch;
    key == OUTSIDE || tools::named(key).is_some_and(is_risky)
}
