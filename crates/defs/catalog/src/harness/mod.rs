//! What gremio needs to know of a harness. Each module in [`crate::dialect`] fills in one
//! [`Harness`].

mod conventions;
pub(crate) mod finder;
mod format;
mod writer;

use std::path::{Path, PathBuf};

pub use conventions::{CommandNaming, Conventions, Placeholders, Spelling};
use finder::{Finder, FolderFinder};
pub use format::{FileFormat, UnknownKeys};
use writer::DefaultWriter;
pub use writer::{ManualSkill, UnexportableApp, Writer};

use crate::fields::Fields;
use crate::portability::{Remark, Sort, StatedKey};
use crate::{Dialect, Places, exported, frontmatter, text_file, tools};

/// The description of one harness. Start from [`Harness::new`], which has every default.
pub struct Harness {
    /// Its name in messages.
    pub title: &'static str,

    // Where it keeps its files.
    /// Its folder in a project, such as `.claude`.
    pub folder: &'static str,
    /// Its folder in the home directory, if that has another name.
    pub home_folder: Option<&'static str>,
    /// Its folder in the user's `.config`, if it has one.
    pub config_folder: Option<&'static str>,
    /// The folder in which it keeps other checkouts of the project, which `check` does not enter.
    pub worktrees_folder: Option<&'static str>,
    /// Whether it looks in the folders between the working directory and the project's root.
    pub walks_up: bool,
    /// The names of the instruction files that it reads unasked.
    pub instruction_files: &'static [&'static str],
    /// An instruction file that it reads only where it finds none of its own.
    pub fallback_instructions: Option<FallbackInstructions>,
    /// How it reads each sort of definition that it has.
    pub formats: &'static [FileFormat],
    /// Endings that mark a file as its own in any folder. Export uses the first of each sort.
    pub own_endings: &'static [(&'static str, Sort)],
    /// The names of its settings files that hold whole agents or commands.
    pub settings_with_definitions: &'static [&'static str],
    /// The path of a plugin's manifest inside the plugin.
    pub plugin_manifest: Option<&'static str>,
    /// Makes what tells the loader of its files and applies its settings, once for each load. The
    /// default finds the instruction files and the first folder of each format.
    pub(crate) finder: fn(Dialect) -> Box<dyn Finder>,

    // What protects it.
    /// Its files and folders in a project that hold restrictions or make it run code. Changing
    /// one takes a person's word.
    pub guarded: &'static [&'static str],
    /// Where it keeps the user's credentials, written as in [`crate::credentials`].
    pub credentials: &'static [&'static str],
    /// The name of its list of files that no model may read.
    pub ignore_file: Option<&'static str>,
    /// The domain under which macOS's device management delivers its policy.
    pub device_profile: Option<&'static str>,

    // What its files mean.
    /// Pairs of gremio's name for a tool and its own. It is empty if its agents list no tools.
    pub tools: &'static [(&'static str, &'static str)],
    /// Whether it calls the built-in tools as hooks do, so that the table of [`crate::tools`] has
    /// their names and `tools` need not.
    pub uses_hook_names: bool,
    pub conventions: Conventions,
    pub placeholders: Placeholders,
    /// A file beside a `SKILL.md` by which it keeps that skill from the model.
    pub manual_switch: Option<ManualSwitch>,
    /// Says what goes wrong when a key that it knows has a value that it takes otherwise than
    /// gremio does.
    pub judge_value: fn(&StatedKey) -> Option<Remark>,
    /// Tells the author of an agent with these keys how to keep it from editing.
    pub read_only_advice: fn(&Fields) -> &'static str,

    // How to write for it.
    pub writer: &'static dyn Writer,
    /// Every entry of a settings file that its writer may set. The manifest of exports is not
    /// believed about any other.
    pub exported_settings: &'static [SettingsEntry],
}

/// An instruction file that a harness reads only for want of another.
pub struct FallbackInstructions {
    pub file: &'static str,
    /// Finds the file that the harness reads in its place, if there is one.
    pub replaced_by: fn(&Places) -> Option<PathBuf>,
}

/// A YAML file in a skill's folder that can say that only a person may load the skill.
pub struct ManualSwitch {
    /// Its path from the skill's folder.
    pub file: &'static str,
    pub is_on: fn(&Fields) -> bool,
}

/// One kind of entry in a settings file.
pub struct SettingsEntry {
    /// The paths that the file may have, from the project's root.
    pub files: &'static [&'static str],
    /// The keys that lead to the entry, of which `*` stands for any.
    pub key: &'static [&'static str],
}

impl Harness {
    /// A harness that has nothing but a title and a folder.
    pub(crate) const fn new(title: &'static str, folder: &'static str) -> Self {
        Self {
            title,
            folder,
            home_folder: None,
            config_folder: None,
            worktrees_folder: None,
            walks_up: false,
            instruction_files: &[],
            fallback_instructions: None,
            formats: &[],
            own_endings: &[],
            settings_with_definitions: &[],
            plugin_manifest: None,
            finder: |dialect| Box::new(FolderFinder { dialect }),
            guarded: &[],
            credentials: &[],
            ignore_file: None,
            device_profile: None,
            tools: &[],
            uses_hook_names: false,
            conventions: Conventions::USUAL,
            placeholders: Placeholders::USUAL,
            manual_switch: None,
            judge_value: |_| None,
            read_only_advice: |_| ADVICE_FOR_TOOL_LIST,
            writer: &DefaultWriter,
            exported_settings: &[],
        }
    }

    /// The description of every dialect, the standard one first.
    pub fn all() -> impl Iterator<Item = &'static Self> + Clone {
        Dialect::all().map(Dialect::harness)
    }

    /// The names of its folders, in a project and in the home directory.
    pub fn folder_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.folder].into_iter().chain(self.home_folder)
    }

    /// Its name for one of gremio's tools.
    pub fn tool(&self, name: &str) -> Option<&'static str> {
        if self.uses_hook_names
            && let Some(for_hooks) = tools::named(name).and_then(|tool| tool.claude.as_ref())
        {
            return Some(for_hooks.name);
        }
        self.tools.iter().find(|(ours, _)| *ours == name).map(|(_, theirs)| *theirs)
    }
}

/// How to keep an agent from editing, where agents list their tools.
const ADVICE_FOR_TOOL_LIST: &str = "list its `tools` without those that edit";

/// The [`Harness::read_only_advice`] of a harness whose agents have a `permission` table.
pub(crate) fn advice_for_permission_table(fields: &Fields) -> &'static str {
    if fields.get("tools").is_none_or(serde_json::Value::is_object) {
        "add `edit: deny` under `permission`"
    } else {
        ADVICE_FOR_TOOL_LIST
    }
}

/// Whether some harness reads an instruction file of this name unasked.
pub fn is_instruction_file(name: &str) -> bool {
    Harness::all().any(|harness| harness.instruction_files.contains(&name))
}

/// The names of the files and folders through which a folder of a project holds definitions.
pub(crate) fn entry_names() -> impl Iterator<Item = &'static str> {
    let folders = Harness::all().map(|harness| harness.folder);
    folders.chain(Harness::all().flat_map(|harness| harness.instruction_files).copied())
}

/// The harness whose [`ManualSwitch`] is on in a skill's folder, and that switch's file.
pub fn manual_switch_in(folder: &Path) -> Option<(Dialect, &'static str)> {
    Dialect::all().find_map(|dialect| {
        let switch = dialect.harness().manual_switch.as_ref()?;
        let path = folder.join(switch.file);
        let yaml = text_file::read(&path).ok()?;
        // One that export wrote only repeats what the skill says, or once said.
        if exported::is_marked(&path) {
            return None;
        }
        let fields = frontmatter::strict(&yaml).ok()?;
        (switch.is_on)(&fields).then_some((dialect, switch.file))
    })
}
