//! Skills, and the skills that stand in for commands, rules and docs.

use std::path::PathBuf;

use gremio_catalog::harness::{FileFormat, ManualSkill};
use gremio_catalog::portability::{Assessment, Effect, Remark, Sort};
use gremio_catalog::writing::markup::{self, Keys};
use gremio_catalog::writing::{Item, ItemKind, State, portable_name};
use gremio_catalog::{Kind, Skill, expand, tokens};
use gremio_sys::text;
use serde_json::json;

use crate::job::{self, Job, name_copy};
use crate::{body, command, document, keys, side_files};

/// The specification's limit on a description, in characters.
const MAX_DESCRIPTION: usize = 1024;

pub(crate) fn export(job: &Job, skill: &Skill) -> Item {
    let kind = if skill.kind == Kind::Rule { ItemKind::Rule } else { ItemKind::Skill };
    let mut item = job.context.item(kind, &skill.name, &skill.origin);
    let copy = file(job, &portable_name(&skill.name));
    if skill.kind == Kind::Rule && job.is_own(&skill.origin) {
        item.state = State::InPlace;
    } else if let Some(assessment) = job.assess_if_found(Sort::Skill, &skill.origin, &copy) {
        supplement(job, skill, assessment, &mut item);
    } else if must_be_command(job, skill) {
        command::write(job, skill, &mut item);
        item.note("it becomes a command, which the model is not told of");
    } else {
        write(job, skill, &mut item);
    }
    item
}

fn file(job: &Job, name: &str) -> PathBuf {
    job.folder(Sort::Skill).join(name).join("SKILL.md")
}

/// Whether only a person may load the skill, in a harness where only commands can be like that.
fn must_be_command(job: &Job, skill: &Skill) -> bool {
    !skill.model_invocable && !job.writer().has_manual_skills()
}

/// Whether a remark says that the model may load a manual skill, which export has other means to
/// prevent.
pub(crate) fn is_about_manual_loading(remark: &Remark) -> bool {
    remark.effect == Effect::Widens
        && remark.key.as_ref().is_none_or(|key| key.contains("invocation"))
}

/// Exports a skill that the harness finds by itself. A copy would make it appear twice, so only
/// what the source cannot say is added.
fn supplement(job: &Job, skill: &Skill, mut assessment: Assessment, item: &mut Item) {
    assessment.remarks.retain(|remark| !is_about_manual_loading(remark));
    // Where a command wins over a skill of its name, export can add one that numbers the arguments
    // in the harness's way.
    let command_mends_arguments = job.harness().conventions.commands_win_over_skills
        && has_positions(skill)
        && assessment.remarks.iter().any(|remark| remark.is_off_by_one);
    if command_mends_arguments || must_be_command(job, skill) {
        command::write(job, skill, item);
    } else {
        job.leave_in_place(&assessment, item);
    }
    if skill.model_invocable {
        return;
    }
    let key = "disable-model-invocation";
    let is_hidden_by_key = job.format(Sort::Skill).is_some_and(|format| format.knows(key))
        && job::frontmatter(&skill.origin).flag(key) == Some(true);
    if is_hidden_by_key {
        return;
    }
    let manual = ManualSkill { name: &skill.name, folder: job.context.relative(skill.directory()) };
    let is_hidden =
        manual.folder.is_relative() && job.writer().hide_skill(&job.context, &manual, item);
    if !is_hidden {
        item.widen(format!("{} finds the source, and may load it unasked", job.harness().title));
    }
}

/// Writes a copy of a skill, or of a command for a harness that has none.
pub(crate) fn write(job: &Job, skill: &Skill, item: &mut Item) {
    let name = name_copy(item);
    let path = file(job, &name);
    let folder = job.folder(Sort::Skill).join(&name);
    if skill_called(job, &name).is_some_and(|other| other.origin != skill.origin) {
        return leave_out_as_twin(&name, item);
    }
    let Some(format) = format_or_leave_out(job, item) else { return };
    let Some(body) = body::rewrite(job, skill, format, &folder, item) else { return };
    let mut keys = markup::keys(json!({"name": name}));
    keys.extend(keys::of_skill(job, skill, format, item));
    // Without a hint, gremio reads `$1` in a skill as an amount of money and not as an argument.
    if format.first_argument.is_some() && has_positions(skill) {
        let hint = skill.argument_hint.as_deref().unwrap_or("arguments");
        keys.entry("argument-hint").or_insert(hint.into());
    }
    document::write(item, &path, format, &keys, &body);
    side_files::copy(job, skill, &folder, item);
    if !skill.tools.is_empty() {
        item.lose("its `tools/` are copied, but not offered to the model");
    }
    if !skill.model_invocable {
        job.writer().hide_skill(&job.context, &ManualSkill { name: &name, folder: &folder }, item);
    }
}

/// Writes a skill with nothing but a name, `keys` and a body.
pub(crate) fn write_bare(job: &Job, name: &str, mut keys: Keys, body: &str, item: &mut Item) {
    if skill_called(job, name).is_some() {
        return leave_out_as_twin(name, item);
    }
    let Some(format) = format_or_leave_out(job, item) else { return };
    keys.shift_insert(0, "name".into(), name.into());
    document::write(item, &file(job, name), format, &keys, body);
}

/// Whether the skill's body takes an argument by its position.
fn has_positions(skill: &Skill) -> bool {
    let parts = expand::parts(&skill.body().unwrap_or_default(), &skill.syntax, &[]);
    body::last_index(&parts).is_some()
}

fn skill_called<'a>(job: &Job<'a>, name: &str) -> Option<&'a Skill> {
    let skills = &job.context.catalog.skills;
    skills.get(skills.binary_search_by(|skill| skill.name.as_str().cmp(name)).ok()?)
}

fn leave_out_as_twin(name: &str, item: &mut Item) {
    item.leave_out(format!("a skill is called `{name}` too; rename one"));
}

fn format_or_leave_out(job: &Job, item: &mut Item) -> Option<&'static FileFormat> {
    let format = job.format(Sort::Skill);
    if format.is_none() {
        item.leave_out("a project can hold no skills there");
    }
    format
}

/// A skill that sends the model to a doc, and the tokens that it costs in the harness's catalog.
pub(crate) fn export_doc(job: &Job, doc: &Skill) -> (Item, u64) {
    let mut item = job.context.item(ItemKind::Doc, &doc.name, &doc.origin);
    if !doc.model_invocable {
        item.leave_out("the model is not to be told of it; name its file instead");
        return (item, 0);
    }
    let name = portable_name(&doc.name);
    let about = if doc.description.is_empty() { &doc.name } else { &doc.description };
    let description = text::one_line(about, MAX_DESCRIPTION);
    let mut keys = markup::keys(json!({"description": description}));
    if !doc.paths.is_empty() {
        if job.format(Sort::Skill).is_some_and(|format| format.knows("paths")) {
            keys.insert("paths".into(), doc.paths.clone().into());
        } else {
            item.lose("`paths` has no counterpart");
        }
    }
    let body = format!("Read `{}`, from the project's root, and follow it.", item.source.display());
    write_bare(job, &name, keys, &body, &mut item);
    if item.state == State::LeftOut {
        return (item, 0);
    }
    let path = job.context.root().join(file(job, &name));
    (item, tokens::estimate(&job.writer().catalog_entry(&name, &description, &path)))
}
