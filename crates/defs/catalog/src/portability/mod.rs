//! What another harness would make of a definition's file. The facts are in each dialect's module.

mod body;
mod keys;
mod search;

use std::path::Path;

pub use body::{DECLARE_ARGUMENTS, undeclared_position};
pub use keys::{StatedKey, applies};
use serde::Serialize;

use crate::fields::Fields;
use crate::frontmatter::Document;
use crate::harness::{self, FileFormat};
use crate::{Dialect, Places, text_file};

/// What a definition's file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Skill,
    Agent,
    Command,
    Rule,
    Doc,
}

/// A definition's file, as gremio read it.
pub struct Subject<'a> {
    pub sort: Sort,
    pub path: &'a Path,
    /// The dialect of the folder that it is in.
    pub dialect: Dialect,
    pub document: &'a Document<'a>,
}

/// One harness's view of one file.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    pub harness: Dialect,
    /// Whether the harness would load the file.
    pub finds: bool,
    /// Why it would not.
    pub reason: Option<String>,
    /// What it would make of the file, wherever that was put. The worst come first.
    pub remarks: Vec<Remark>,
}

/// One way in which a harness takes a file otherwise than gremio does.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Remark {
    pub effect: Effect,
    /// The key that it is about, or `None` if it is about the body or the whole file.
    pub key: Option<String>,
    /// The rest of a sentence whose subject is the harness.
    pub message: String,
    /// Whether it says that the harness counts arguments from another number.
    #[serde(skip)]
    pub is_off_by_one: bool,
    /// Whether it says how the harness spells the key.
    #[serde(skip)]
    pub gives_spelling: bool,
}

impl Remark {
    /// A remark about no key in particular.
    pub fn new(effect: Effect, message: impl Into<String>) -> Self {
        Self {
            effect,
            key: None,
            message: message.into(),
            is_off_by_one: false,
            gives_spelling: false,
        }
    }

    fn about(self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self }
    }
}

/// What comes of a remark, from the worst to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// The file is skipped.
    Breaks,
    /// A restriction is lost.
    Widens,
    /// The file means something else.
    Differs,
    /// A key does nothing.
    Ignored,
}

/// Says whether `harness` would load a file, and what it would make of it.
pub fn assess(harness: Dialect, subject: &Subject, places: &Places) -> Assessment {
    let conclude = |reason: Option<String>, remarks| Assessment {
        harness,
        finds: reason.is_none(),
        reason,
        remarks,
    };
    let file_name = subject.path.file_name().unwrap_or_default().to_string_lossy();
    if subject.sort == Sort::Rule && harness::is_instruction_file(&file_name) {
        return conclude(
            search::why_instructions_missed(harness, subject.path, places),
            Vec::new(),
        );
    }
    let Some(format) = harness.format(subject.sort) else {
        return conclude(Some(why_sort_missed(harness, subject.sort)), Vec::new());
    };
    let remarks = remarks(harness, format, subject);
    let worst = remarks.first().filter(|remark| remark.effect == Effect::Breaks);
    let why_broken = worst.map(|remark| remark.message.clone());
    conclude(search::why_missed(harness, format, subject.path, places).or(why_broken), remarks)
}

/// Why a harness that has no files of some sort misses one.
fn why_sort_missed(harness: Dialect, sort: Sort) -> String {
    match sort {
        Sort::Doc => format!(
            "does not find docs; `gremio export --docs --to {}` points it to them",
            harness.id()
        ),
        Sort::Rule => "has no rules but its instruction files".into(),
        Sort::Skill => "has no skills".into(),
        Sort::Agent => "has no agents".into(),
        Sort::Command => "has no commands".into(),
    }
}

fn remarks(harness: Dialect, format: &FileFormat, subject: &Subject) -> Vec<Remark> {
    let no_fields = Fields::default();
    let fields = subject.document.fields.as_ref().unwrap_or(&no_fields);
    let mut remarks = keys::remarks(harness, format, subject, fields);
    if subject.document.repaired.is_some() && !format.has_loose_yaml {
        let message = "may skip or misread it, as its frontmatter is not valid YAML";
        remarks.push(Remark::new(Effect::Differs, message));
    }
    if format.refuses_bom && !fields.0.is_empty() && text_file::starts_with_bom(subject.path) {
        let message = "refuses a file that starts with a byte order mark";
        remarks.push(Remark::new(Effect::Breaks, message));
    }
    if subject.sort == Sort::Skill
        && let Some((owner, file)) = subject.path.parent().and_then(harness::manual_switch_in)
    {
        let key = "disable-model-invocation";
        let is_manual_by_key = format.knows(key) && fields.flag(key) == Some(true);
        if owner == harness {
            // The harness's own switch does what the keys that it ignores would have done.
            remarks.retain(|remark| remark.effect != Effect::Widens);
        } else if !is_manual_by_key {
            let message = format!("ignores {file}, so the model may load it unasked");
            remarks.push(Remark::new(Effect::Widens, message));
        }
    }
    remarks.extend(body::remarks(harness, format, subject, fields));
    remarks.sort_by_key(|remark| remark.effect);
    remarks
}
