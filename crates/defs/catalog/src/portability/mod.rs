//! What another harness would make of a definition's file. The facts are in each dialect's module.

mod remarks;

use std::path::Path;

pub use remarks::{DECLARE_ARGUMENTS, undeclared_position};
use remarks::{body_remarks, judge_key};
use serde::Serialize;
use serde_json::Value;

use crate::exported::is_marked;
use crate::fields::{Fields, same_key};
use crate::frontmatter::Document;
use crate::{Dialect, Places, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Skill,
    Agent,
    Command,
    Rule,
    Doc,
}

/// One harness's ways, for each sort of file that it has.
pub struct Profile {
    /// Whether it looks in the folders between the working directory and the root.
    pub walks_up: bool,
    /// The names of the instruction files that it reads unasked, separated by spaces.
    pub instructions: &'static str,
    pub sorts: &'static [Reading],
}

pub struct Reading {
    pub sort: Sort,
    /// Separated by spaces, from a project's folder and from the home directory. The first is its own.
    pub project: &'static str,
    pub user: &'static str,
    /// How many folders may lie between one of those and the file.
    pub depth: usize,
    /// Of a file's name, in exact letter case. Separated by spaces.
    pub endings: &'static str,
    /// The keys that it acts on, as it spells them. Separated by spaces.
    pub keys: &'static str,
    /// Without these it skips the file.
    pub required: &'static str,
    /// Keys that it takes in another sense than gremio does.
    pub differs: &'static [(&'static str, &'static str)],
    pub unknown: Unknown,
    /// Which number names the first argument, if `$1` is replaced at all.
    pub first_argument: Option<usize>,
    /// Whether it runs ``!`cmd` ``.
    pub runs_shell: bool,
}

/// What becomes of a key that a harness does not know.
#[derive(Clone, Copy, PartialEq)]
pub enum Unknown {
    Ignored,
    SentToProvider,
    RejectsFile,
}

impl Reading {
    pub(crate) const fn of(sort: Sort, project: &'static str, user: &'static str) -> Self {
        let is_skill = matches!(sort, Sort::Skill);
        Self {
            sort,
            project,
            user,
            depth: if is_skill { 1 } else { 0 },
            endings: if is_skill { "SKILL.md" } else { ".md" },
            keys: "",
            required: "",
            differs: &[],
            unknown: Unknown::Ignored,
            first_argument: None,
            runs_shell: false,
        }
    }

    pub fn knows(&self, key: &str) -> bool {
        self.keys.split(' ').any(|known| known == key)
    }

    /// Of its folders in a project, the one that the fewest harnesses read, so that others see no twins.
    pub fn folder_for_copies(&self) -> &'static str {
        let readers = |folder: &&str| {
            let all = Dialect::HARNESSES.iter().filter_map(|harness| harness.reading(self.sort));
            all.filter(|it| it.project.split(' ').any(|known| known == *folder)).count()
        };
        self.project.split(' ').min_by_key(readers).unwrap_or_default()
    }
}

/// A definition's file, as gremio read it.
pub struct Subject<'a> {
    pub sort: Sort,
    pub path: &'a Path,
    /// Whose folder it is in.
    pub dialect: Dialect,
    pub document: &'a Document<'a>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    pub harness: Dialect,
    pub finds: bool,
    /// Why not.
    pub reason: Option<String>,
    /// What it would make of the file, wherever that was put.
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Remark {
    pub effect: Effect,
    /// `None` when it is about the body or the whole file.
    pub key: Option<String>,
    /// Completes "that harness…".
    pub message: String,
}

/// From the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// The file is skipped.
    Breaks,
    /// A restriction is lost.
    Widens,
    Differs,
    Ignored,
}

/// Whether gremio acts on this key of such a file.
pub fn applies(sort: Sort, key: &str) -> bool {
    const OF_SKILLS: &str = "name description when_to_use disable-model-invocation allow_implicit_invocation policy \
        user-invocable allowed-tools disallowed-tools context subtask subagent agent mode model argument-hint \
        arguments first-argument paths globs applyTo hooks metadata prompt template opencode/autoinvoke";
    const OF_AGENTS: &str = "name description mode mainAgent subagent user-invocable hidden disable disabled infer \
        disable-model-invocation model temperature request steps maxSteps maxTurns tools disallowedTools permission \
        permissions permissionMode readonly sandbox_mode agents skills mcpServers hooks isolation prompt system \
        developer_instructions contract inputs output output-schema";
    let keys = match sort {
        Sort::Skill | Sort::Command => OF_SKILLS,
        Sort::Agent => OF_AGENTS,
        Sort::Rule => "description alwaysApply trigger paths globs applyTo",
        Sort::Doc => "title description paths globs applyTo disable-model-invocation",
    };
    keys.split_whitespace().any(|known| same_key(known, key))
}

pub fn assess(harness: Dialect, subject: &Subject, places: &Places) -> Assessment {
    let file = subject.path.file_name().unwrap_or_default().to_string_lossy();
    if subject.sort == Sort::Rule
        && Dialect::HARNESSES.iter().any(|harness| harness.reads_instructions(&file))
    {
        let reason = harness.skips_instructions(subject.path, places);
        return Assessment { harness, finds: reason.is_none(), reason, remarks: Vec::new() };
    }
    let Some(reading) = harness.reading(subject.sort) else {
        let reason = Some(match subject.sort {
            Sort::Doc => format!(
                "does not find docs; `gremio export --docs --to {}` points it to them",
                harness.id()
            ),
            _ => "has no rules but its instruction files".into(),
        });
        return Assessment { harness, finds: false, reason, remarks: Vec::new() };
    };
    let none = Fields::default();
    let mut remarks = Vec::new();
    let fields = subject.document.fields.as_ref().unwrap_or(&none);
    let mut remark = |effect, key: Option<&str>, message: String| {
        remarks.push(Remark { effect, key: key.map(String::from), message })
    };
    for key in reading
        .required
        .split_whitespace()
        .filter(|key| fields.0.get(*key).is_none_or(Value::is_null))
    {
        remark(Effect::Breaks, Some(key), format!("skips it, for want of `{key}`"));
    }
    for (key, value) in &fields.0 {
        if let Some((effect, message)) = judge_key(harness, reading, key, value, subject) {
            remark(effect, Some(key), message);
        }
    }
    if subject.document.repaired.is_some()
        && !(harness == Dialect::Cursor && subject.sort == Sort::Rule)
    {
        remark(
            Effect::Differs,
            None,
            "may skip or misread it, as its frontmatter is not valid YAML".into(),
        );
    }
    if !fields.0.is_empty()
        && crate::text_file::starts_with_bom(subject.path)
        && (harness, subject.sort) == (Dialect::Codex, Sort::Skill)
    {
        remark(Effect::Breaks, None, "refuses a file that starts with a byte order mark".into());
    }
    let is_manual_for_codex = || {
        // One that export wrote only repeats what the skill says, or once said.
        let path = subject.path.with_file_name("agents/openai.yaml");
        let sidecar = std::fs::read_to_string(&path).ok().filter(|_| !is_marked(&path))?;
        Some(
            crate::frontmatter::strict(&sidecar)
                .ok()?
                .table("policy")
                .closes("allow_implicit_invocation", false),
        )
    };
    let has_sidecar = subject.sort == Sort::Skill && is_manual_for_codex() == Some(true);
    let has_own = reading.knows("disable-model-invocation")
        && fields.flag("disable-model-invocation") == Some(true);
    if has_sidecar && harness != Dialect::Codex && !has_own {
        remark(
            Effect::Widens,
            None,
            "ignores agents/openai.yaml, so the model may load it unasked".into(),
        );
    }
    body_remarks(harness, reading, subject, fields)
        .into_iter()
        .for_each(|message| remark(Effect::Differs, None, message));
    remarks.retain(|remark| {
        !(has_sidecar && harness == Dialect::Codex && remark.effect == Effect::Widens)
    });
    remarks.sort_by_key(|remark| remark.effect);
    let broken = remarks
        .first()
        .filter(|remark| remark.effect == Effect::Breaks)
        .map(|remark| remark.message.clone());
    let reason = misses(harness, reading, subject.path, places).or(broken);
    Assessment { harness, finds: reason.is_none(), reason, remarks }
}

/// Why its search would not come upon the file.
fn misses(harness: Dialect, reading: &Reading, path: &Path, places: &Places) -> Option<String> {
    let chain = places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root));
    let chain: Vec<&Path> = chain
        .take(if harness.profile().is_some_and(|it| it.walks_up) { usize::MAX } else { 1 })
        .collect();
    let project = chain
        .iter()
        .flat_map(|base| reading.project.split_whitespace().map(|word| base.join(word)));
    let user = reading.user.split_whitespace().map(|word| match word.strip_prefix(".config/") {
        Some(inside) => places.config_home.join(inside),
        None => places.home.join(word),
    });
    let Some(inside) = project.chain(user).find_map(|folder| path.strip_prefix(folder).ok()) else {
        let scope = if path.starts_with(&places.root) { Scope::Project } else { Scope::User };
        return Some(
            match (
                scope,
                reading.project.split_whitespace().next(),
                reading.user.split_whitespace().next(),
            ) {
                (Scope::Project, Some(own), _) if own != reading.folder_for_copies() => format!(
                    "does not look there; it reads {own}, and {}, where export writes",
                    reading.folder_for_copies()
                ),
                (Scope::Project, Some(own), _) => format!("does not look there; it reads {own}"),
                (_, _, Some(own)) => format!("does not look there; it reads ~/{own}"),
                _ => "does not look there".into(),
            },
        );
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !reading.endings.split(' ').any(|ending| name.ends_with(ending)) {
        return Some(format!(
            "reads only files that end in {}",
            reading.endings.replace(' ', " or ")
        ));
    }
    (inside.iter().count() > reading.depth + 1)
        .then(|| "does not look that many folders down".into())
}
