//! Skills, and the skills that stand in for commands, rules and docs.

use std::path::{Path, PathBuf};

use gremio_catalog::expand;
use gremio_catalog::portability::{Assessment, Effect, Remark, Sort};
use gremio_catalog::{Dialect, Kind, Skill, tokens};
use gremio_sys::text;
use serde_json::json;

use crate::item::{Item, State};
use crate::job::{Job, rename, slug};
use crate::markup::{self, Keys};
use crate::{body, command, keys, side_files};

/// The specification's limit.
const MAX_DESCRIPTION: usize = 1024;

/// A skill that only a person may load, where the harness will find it.
pub(crate) struct Manual<'a> {
    pub name: &'a str,
    pub folder: &'a Path,
}

pub(crate) fn export(job: &Job, skill: &Skill) -> Item {
    let kind = if skill.kind == Kind::Rule { "rule" } else { "skill" };
    let mut item = job.item(kind, &skill.name, &skill.origin);
    let found = job.found(Sort::Skill, &skill.origin, &file(job, &slug(&skill.name)));
    match found {
        _ if skill.kind == Kind::Rule && skill.origin.dialect == job.to => {
            item.state = State::InPlace
        }
        Some(found) => keep(job, skill, found, &mut item),
        None if !skill.model_invocable && !job.writer().has_manual_skills() => {
            command::write(job, skill, &mut item);
            item.note("it becomes a command, which the model is not told of");
        }
        None => write(job, skill, &mut item),
    }
    item
}

fn file(job: &Job, name: &str) -> PathBuf {
    job.folder(Sort::Skill).join(name).join("SKILL.md")
}

/// Whether it says that the model may load a manual skill, which export has other means to prevent.
pub(crate) fn is_about_switch(remark: &Remark) -> bool {
    remark.effect == Effect::Widens
        && remark.key.as_ref().is_none_or(|key| key.contains("invocation"))
}

/// A copy would be a twin, so only what the source cannot say is added.
fn keep(job: &Job, skill: &Skill, mut found: Assessment, item: &mut Item) {
    found.remarks.retain(|remark| !is_about_switch(remark));
    let is_shifted = found.remarks.iter().any(|remark| remark.message.contains("off by one"));
    // An OpenCode command takes `/name` from the skill, and can count arguments its own way.
    let needs_command = (job.to == Dialect::OpenCode && has_positions(skill) && is_shifted)
        || (!skill.model_invocable && !job.writer().has_manual_skills());
    if needs_command {
        command::write(job, skill, item);
    } else {
        job.leave_in_place(&found, item);
    }
    let fields = job.fields(&skill.origin);
    let says_so = job.reading(Sort::Skill).is_some_and(|it| it.knows("disable-model-invocation"))
        && fields.flag("disable-model-invocation") == Some(true);
    if !skill.model_invocable && !says_so {
        let folder = job.inside(skill.directory());
        if folder.is_absolute()
            || !job.writer().hide(job, &Manual { name: &skill.name, folder }, item)
        {
            let harness = job.to.title();
            item.widen(format!("{harness} finds the source, and may load it unasked"));
        }
    }
}

/// Also for a command, in a harness that has none.
pub(crate) fn write(job: &Job, skill: &Skill, item: &mut Item) {
    let name = rename(item);
    let path = file(job, &name);
    let folder = path.with_file_name("");
    if is_taken(job, &name, skill) {
        return item.leave_out(format!("a skill is called `{name}` too; rename one"));
    }
    let Some(body) = body::rewrite(job, skill, Sort::Skill, folder.components().as_path(), item)
    else {
        return;
    };
    let mut keys = markup::keys(json!({"name": name}));
    keys.extend(keys::of_skill(job, skill, Sort::Skill, item));
    // Without a hint, gremio takes a skill's `$1` for a price.
    if has_positions(skill)
        && job.reading(Sort::Skill).is_some_and(|it| it.first_argument.is_some())
    {
        keys.entry("argument-hint")
            .or_insert(skill.argument_hint.as_deref().unwrap_or("arguments").into());
    }
    item.write(&path, markup::markdown(&item.source, &markup::yaml(&keys), &body));
    side_files::copy(job, skill, &folder, item);
    if !skill.tools.is_empty() {
        item.lose("its `tools/` are copied, but not offered to the model");
    }
    if !skill.model_invocable {
        job.writer().hide(job, &Manual { name: &name, folder: &folder }, item);
    }
}

fn has_positions(skill: &Skill) -> bool {
    let parts = expand::parts(&skill.body().unwrap_or_default(), &skill.syntax, &[]);
    body::last_index(&parts).is_some()
}

fn is_taken(job: &Job, name: &str, by_other_than: &Skill) -> bool {
    let skills = &job.catalog.skills;
    let found = skills.binary_search_by(|skill| skill.name.as_str().cmp(name));
    found.is_ok_and(|at| skills[at].origin != by_other_than.origin)
}

/// A skill with nothing but a description and a body.
pub(crate) fn write_bare(job: &Job, name: &str, mut keys: Keys, body: &str, item: &mut Item) {
    if job.catalog.skills.binary_search_by(|skill| skill.name.as_str().cmp(name)).is_ok() {
        return item.leave_out(format!("a skill is called `{name}` too; rename one"));
    }
    keys.shift_insert(0, "name".into(), name.into());
    item.write(file(job, name), markup::markdown(&item.source, &markup::yaml(&keys), body));
}

/// A skill that sends the model to a doc, and its cost in the harness's catalog.
pub(crate) fn pointer(job: &Job, doc: &Skill) -> (Item, u64) {
    let mut item = job.item("doc", &doc.name, &doc.origin);
    if !doc.model_invocable {
        item.leave_out("the model is not to be told of it; name its file instead");
        return (item, 0);
    }
    let name = slug(&doc.name);
    let source = item.source.display().to_string();
    let about = if doc.description.is_empty() { &doc.name } else { &doc.description };
    let description = text::one_line(about, MAX_DESCRIPTION);
    let has_paths = !doc.paths.is_empty();
    let keeps_paths = has_paths && job.reading(Sort::Skill).is_some_and(|it| it.knows("paths"));
    if has_paths && !keeps_paths {
        item.lose("`paths` has no counterpart");
    }
    let keys = json!({"description": description, "paths": keeps_paths.then_some(&doc.paths)});
    let body = format!("Read `{source}`, from the project's root, and follow it.");
    write_bare(job, &name, markup::keys(keys), &body, &mut item);
    let entry = job.writer().catalog_entry(&name, &description, &job.root().join(file(job, &name)));
    let cost = if item.state == State::LeftOut { 0 } else { tokens::estimate(&entry) };
    (item, cost)
}
