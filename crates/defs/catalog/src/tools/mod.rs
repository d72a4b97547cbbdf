//! What the rest of gremio knows about each built-in tool.
//!
//! The tools themselves are implemented in the engine. Everything that is decided from a tool's
//! name (permissions, hooks, exports, what an editor shows) is decided from its row in [`ALL`].
//!
//! A tool needs no row to work. Without one it has no other names, hooks see it under its own
//! name, every model is offered it, and it runs unless a rule about its name, or about one of
//! its actions, says otherwise. A tool that has a row must name an action under its own key.

mod names;
mod table;

pub use names::{builtin_tools, is_foreign_tool};
pub use table::ALL;

/// One row of the table of built-in tools.
#[derive(Debug)]
pub struct BuiltinTool {
    /// The name that the model calls it by.
    pub name: &'static str,
    /// Its other names, besides the one that each harness's module gives it. Letter case, `-` and
    /// `_` do not count.
    pub aliases: &'static [&'static str],
    /// The permission key that a rule about the tool is read as, if that is not its name.
    shared_key: Option<&'static str>,
    /// What happens to a call that no rule is about.
    pub by_default: ByDefault,
    pub activity: Activity,
    /// What the pattern of a rule is matched against.
    pub target: Target,
    /// How Claude Code, and so every hook, sees the tool. Only a tool that has this is exported.
    pub claude: Option<ClaudeTool>,
    /// The other arguments that a rule may name, as in `Bash(timeout:*)`. With `None` it may name
    /// any.
    pub rule_parameters: Option<&'static [&'static str]>,
    /// Whether its arguments reach no file and no program, so that a secret in them stays masked.
    pub keeps_secrets_masked: bool,
    pub offered_to: OfferedTo,
}

/// The verdict on a call that no rule is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByDefault {
    Allow,
    /// The person is asked, and is shown this reason.
    Ask(&'static str),
}

/// What kind of work a tool does. Lists of permission keys are shown in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Read,
    Edit,
    Execute,
    Search,
    /// It uses the network.
    Fetch,
    /// It plans or delegates.
    Think,
    Other,
}

/// What a call acts on, which is what a permission rule can single out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    File,
    Command,
    SearchPattern,
    Url,
    Agent,
    Skill,
    /// No harness has a grammar for what it acts on, so a rule's pattern is plain text.
    Other,
}

/// A tool as Claude Code has it.
#[derive(Debug)]
pub struct ClaudeTool {
    pub name: &'static str,
    /// The arguments whose names differ, each with gremio's name first.
    pub renamed_arguments: &'static [(&'static str, &'static str)],
}

/// The weakest model that a tool helps more than it distracts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OfferedTo {
    EveryModel,
    SmallModels,
    /// A small model gets it once a message has held a URL.
    SmallModelsGivenUrl,
    /// It needs a model that can plan, or that can choose from a list.
    LargeModels,
}

impl BuiltinTool {
    /// The permission key that a rule about this tool is read as.
    pub fn key(&self) -> &'static str {
        self.shared_key.unwrap_or(self.name)
    }

    /// Whether it can change the project's files.
    pub fn can_change_files(&self) -> bool {
        matches!(self.activity, Activity::Edit | Activity::Execute)
    }

    /// Whether it works on this machine's files, programs or network, and not only on the thread.
    pub fn uses_the_machine(&self) -> bool {
        matches!(self.target, Target::File | Target::Command | Target::SearchPattern)
            || self.activity == Activity::Fetch
    }
}

impl ClaudeTool {
    /// Claude Code's name for the argument that gremio calls `name`.
    pub fn argument<'a>(&self, name: &'a str) -> &'a str {
        let renamed = self.renamed_arguments.iter().find(|(ours, _)| *ours == name);
        renamed.map_or(name, |(_, theirs)| theirs)
    }
}

/// The tool that has exactly this name in gremio. See [`builtin_tools`] for other harnesses' names.
pub fn named(name: &str) -> Option<&'static BuiltinTool> {
    ALL.iter().find(|tool| tool.name == name)
}

/// The tools that have a permission key of their own, which is then their name.
pub fn with_own_key() -> impl Iterator<Item = &'static BuiltinTool> {
    ALL.iter().filter(|tool| tool.shared_key.is_none())
}

/// The tool that a permission key is named after.
pub fn of_key(key: &str) -> Option<&'static BuiltinTool> {
    with_own_key().find(|tool| tool.name == key)
}

/// What the rules under a permission key are matched against.
pub fn target_of(key: &str) -> Target {
    of_key(key).map_or(Target::Other, |tool| tool.target)
}

/// The first tool that does this kind of work, which is the most general one.
pub fn for_activity(activity: Activity) -> Option<&'static BuiltinTool> {
    ALL.iter().find(|tool| tool.activity == activity)
}
