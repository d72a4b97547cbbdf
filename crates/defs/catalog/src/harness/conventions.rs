//! The ways in which harnesses give different meanings to the same file.

use crate::Mode;

/// What the files in a harness's folders mean. Gremio reads them as that harness does.
pub struct Conventions {
    /// The mode of an agent that states none.
    pub agent_mode: Mode,
    /// The mode of such an agent if it has keys of the format's second version, where that differs.
    pub second_version_mode: Option<Mode>,
    /// Whether an agent is made for a person to talk to, unless it says `user-invocable: false`.
    pub agents_are_for_people: bool,
    /// Whether an agent's `name` is only a label, such as "API Architect", so that its file
    /// names it.
    pub agent_name_is_label: bool,
    /// Whether every Markdown file in a folder of agents is an agent, even with no frontmatter.
    pub every_file_is_an_agent: bool,
    /// Whether an agent's entry in the settings and its file make one agent together.
    pub settings_merge_with_agents: bool,
    /// Whether an agent's `skills` lists skills to load when it starts.
    pub agents_preload_skills: bool,
    /// Whether `mode` names the agent that runs a command, and is not an agent's [`Mode`].
    pub mode_names_agent: bool,
    /// Whether an agent's `tools` is a map of names to `true` or `false`, and not a list.
    pub tools_are_a_map: bool,
    /// Whether listing its tool for editing also gives an agent the one that creates files.
    pub edit_includes_write: bool,
    /// Whether extensions add tools of any name, so that no name in a list is surely wrong.
    pub extensions_add_tools: bool,
    /// Whether its rules name only tools that gremio knows of, so that any other name is a slip.
    pub rules_name_known_tools: bool,
    pub command_naming: CommandNaming,
    /// Whether the model is told of the commands that have a description.
    pub offers_commands_to_model: bool,
    /// Whether `/name` runs the command when a skill has the same name.
    pub commands_win_over_skills: bool,
    /// Whether a rule that does not say when it applies waits to be asked for. If not, it always
    /// applies.
    pub rules_wait_for_request: bool,
    /// Whether it follows `@path` in an instruction file.
    pub follows_imports: bool,
    /// Whether `$NAME`, with no braces, is a variable in the settings of an app.
    pub fills_bare_variables: bool,
    /// Whether its hooks are in the format that gremio runs. Those of other formats are reported.
    pub has_runnable_hooks: bool,
}

impl Conventions {
    pub(crate) const USUAL: Self = Self {
        agent_mode: Mode::All,
        second_version_mode: None,
        agents_are_for_people: false,
        agent_name_is_label: false,
        every_file_is_an_agent: false,
        settings_merge_with_agents: false,
        agents_preload_skills: true,
        mode_names_agent: false,
        tools_are_a_map: false,
        edit_includes_write: false,
        extensions_add_tools: false,
        rules_name_known_tools: false,
        command_naming: CommandNaming::Slashes,
        offers_commands_to_model: false,
        commands_win_over_skills: false,
        rules_wait_for_request: false,
        follows_imports: false,
        fills_bare_variables: false,
        has_runnable_hooks: false,
    };
}

/// What a harness calls the command in `git/commit.md`.
#[derive(Clone, Copy, PartialEq)]
pub enum CommandNaming {
    /// It is `git/commit`.
    Slashes,
    /// It is `git:commit`.
    Colons,
    /// It is `git/commit`, and also answers to `PREFIX:git:commit`.
    Prefixed(&'static str),
    /// Its `name` key names it, as a skill's does.
    Stated,
}

/// How a harness fills in the body of a skill or a command, beyond what the file's
/// [`FileFormat`](super::FileFormat) says.
pub struct Placeholders {
    /// How its commands spell placeholders, if their format has no `$1`.
    pub spelling: Spelling,
    /// Whether the highest `$N` takes all the words that are left.
    pub last_takes_rest: bool,
    /// Whether a `$N` for which no argument was given stays as text. If not, it becomes empty.
    pub keeps_unfilled: bool,
    /// Whether `\$1` is a way to write `$1` as text.
    pub has_escapes: bool,
    /// Whether a command's `$NAME` takes the value of an argument `NAME=value`.
    pub has_keyed_arguments: bool,
    /// Whether a command's ``!`cmd` `` runs even with no white space before it.
    pub runs_shell_mid_word: bool,
    /// Whether it hands arguments to the shell as code, where gremio would quote them.
    pub passes_arguments_unquoted: bool,
    /// Whether it runs a substitution without asking anyone.
    pub runs_shell_unasked: bool,
}

impl Placeholders {
    pub(crate) const USUAL: Self = Self {
        spelling: Spelling::Words,
        last_takes_rest: false,
        keeps_unfilled: false,
        has_escapes: false,
        has_keyed_arguments: false,
        runs_shell_mid_word: false,
        passes_arguments_unquoted: false,
        runs_shell_unasked: false,
    };
}

/// A family of placeholders.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// They are `$ARGUMENTS`, `$1` and ``!`cmd` ``.
    Dollars,
    /// They are `{{args}}`, which is the arguments as they were typed, `!{cmd}` and `@{file}`.
    Braces,
    /// They are `${input:name}`.
    Inputs,
    /// The harness fills in nothing, so words must tell the model what is meant.
    Words,
}
