//! What a harness would make of each key of a file.

use std::path::Path;

use serde_json::{Value, json};

use super::{Effect, Remark, Sort, Subject};
use crate::fields::{self, Fields, same_key};
use crate::harness::{FileFormat, UnknownKeys};
use crate::permission::DeclaredAccess;
use crate::{Dialect, builtin_tools};

/// These keys are for people and tools to read. No harness acts on them.
const INERT: &str = "name description license compatibility metadata version author tags";

/// Whether gremio acts on this key of such a file.
pub fn applies(sort: Sort, key: &str) -> bool {
    let keys = match sort {
        Sort::Skill | Sort::Command => {
            "name description when_to_use disable-model-invocation allow_implicit_invocation \
             policy user-invocable allowed-tools disallowed-tools context subtask subagent agent \
             mode model argument-hint arguments first-argument paths globs applyTo hooks metadata \
             prompt template opencode/autoinvoke hosts credentials"
        }
        Sort::Agent => {
            "name description mode mainAgent subagent user-invocable hidden disable disabled infer \
             disable-model-invocation model temperature request steps maxSteps maxTurns tools \
             disallowedTools permission permissions permissionMode readonly sandbox_mode agents \
             skills mcpServers hooks isolation prompt system developer_instructions contract \
             inputs output output-schema"
        }
        Sort::Rule => "description alwaysApply trigger paths globs applyTo",
        Sort::Doc => "title description paths globs applyTo disable-model-invocation",
    };
    is_among(keys, key)
}

/// Whether a list that is separated by spaces has `key`, in any spelling.
fn is_among(list: &str, key: &str) -> bool {
    list.split_whitespace().any(|known| same_key(known, key))
}

/// One key of a file, with its value.
pub struct StatedKey<'a> {
    pub name: &'a str,
    pub value: &'a Value,
    pub file: &'a Subject<'a>,
}

impl StatedKey<'_> {
    pub(crate) fn text(&self) -> String {
        fields::text(self.value)
    }

    /// The name of the file's folder, if that is not the value.
    pub(crate) fn other_folder_name(&self) -> Option<String> {
        let folder = self.file.path.parent().and_then(Path::file_name).unwrap_or_default();
        (*folder != *self.text()).then(|| folder.display().to_string())
    }

    /// The remark of a harness that wants a skill to be named as its folder is.
    pub(crate) fn require_folder_name(&self) -> Option<Remark> {
        let message = format!("wants `name` to be the folder's, `{}`", self.other_folder_name()?);
        Some(Remark::new(Effect::Differs, message))
    }

    /// The remark on the first built-in tool in a list that is in another harness's spelling.
    pub(crate) fn find_foreign_tool(
        &self,
        effect: Effect,
        is_own_spelling: fn(&str) -> bool,
    ) -> Option<Remark> {
        let names = Fields::of(&json!({"tools": self.value})).words("tools");
        let foreign = names.iter().find(|name| {
            !builtin_tools(name).is_empty() && (name.contains('/') || !is_own_spelling(name))
        })?;
        Some(Remark::new(effect, format!("has no tool called `{foreign}`")))
    }

    /// Whether the key takes some access away.
    fn restricts(&self) -> bool {
        let restrictions = match self.file.sort {
            Sort::Agent => {
                "tools disallowedTools permission permissions permissionMode readonly \
                 sandbox_mode disable-model-invocation disable disabled"
            }
            Sort::Skill => "disallowed-tools disable-model-invocation allow_implicit_invocation",
            // Only Claude Code offers commands to the model.
            Sort::Command | Sort::Rule | Sort::Doc => "disallowed-tools",
        };
        // `allow_implicit_invocation` restricts when it is false, and the other flags when true.
        let harmless_flag = self.name.contains("implicit");
        is_among(restrictions, self.name) && fields::flag(self.value) != Some(harmless_flag)
    }
}

/// The remarks on the keys that a file lacks, and then on those that it has.
pub(super) fn remarks(
    harness: Dialect,
    format: &FileFormat,
    file: &Subject,
    fields: &Fields,
) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for name in format.required_keys {
        if fields.0.get(*name).is_none_or(Value::is_null) {
            let message = format!("skips it, for want of `{name}`");
            remarks.push(Remark::new(Effect::Breaks, message).about(name));
        }
    }
    for (name, value) in &fields.0 {
        let key = StatedKey { name, value, file };
        let remark = if format.knows(name) {
            judge_known(harness, &key)
        } else {
            judge_unknown(format, &key)
        };
        remarks.extend(remark.map(|remark| remark.about(name)));
    }
    if matches!(file.sort, Sort::Skill | Sort::Command) {
        for (name, _) in DeclaredAccess::of(&fields.table("metadata")).listed() {
            let message = format!("ignores `{name}` in `metadata`");
            remarks.push(Remark::new(Effect::Ignored, message).about("metadata"));
        }
    }
    remarks
}

fn judge_known(dialect: Dialect, key: &StatedKey) -> Option<Remark> {
    let harness = dialect.harness();
    let is_map_of_tools =
        key.file.sort == Sort::Agent && key.name == "tools" && key.value.is_object();
    if is_map_of_tools && !harness.conventions.tools_are_a_map {
        let message = "reads `tools` as a list, so this map restricts nothing";
        return Some(Remark::new(Effect::Widens, message));
    }
    (harness.judge_value)(key)
}

fn judge_unknown(format: &FileFormat, key: &StatedKey) -> Option<Remark> {
    let name = key.name;
    let own_spelling = format.keys.iter().find(|known| same_key(known, name));
    let hint = own_spelling.map(|known| format!("; it spells it `{known}`")).unwrap_or_default();
    let (effect, message) = match format.unknown_keys {
        UnknownKeys::RejectFile => {
            (Effect::Breaks, format!("rejects it for the unknown key `{name}`"))
        }
        _ if key.restricts() => {
            (Effect::Widens, format!("ignores `{name}`, so that restriction is lost"))
        }
        UnknownKeys::SentToProvider => {
            (Effect::Differs, format!("sends `{name}` to the model's provider as an option"))
        }
        UnknownKeys::Ignored if is_among(INERT, name) && own_spelling.is_none() => return None,
        UnknownKeys::Ignored => (Effect::Ignored, format!("ignores `{name}`")),
    };
    Some(Remark { gives_spelling: own_spelling.is_some(), ..Remark::new(effect, message + &hint) })
}
