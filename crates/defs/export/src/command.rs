//! Commands, and the commands that stand in for skills.

use gremio_catalog::portability::{Effect, Sort};
use gremio_catalog::{Dialect, Skill};

use crate::item::{Item, State};
use crate::job::{self, Job, slug};
use crate::{body, keys, markup, skill};

pub(crate) fn export(job: &Job, command: &Skill) -> Item {
    let mut item = job.item("command", &command.name, &command.origin);
    if job.reading(Sort::Command).is_none() {
        skill::write(job, command, &mut item);
        if item.state == State::Exported {
            item.note("it becomes a skill, as a project can hold no commands there");
        }
        return item;
    }
    let copy = job.file(Sort::Command, &file_name(job, &command.name));
    let is_source = job.root().join(&copy) == command.origin.path;
    match job.found(Sort::Command, &command.origin, &copy) {
        _ if job::is_in_settings(&command.origin) && command.origin.dialect == job.to => {
            item.state = State::InPlace
        }
        Some(_) if command.origin.dialect == job.to => item.state = State::InPlace,
        Some(found)
            if is_source || found.remarks.iter().all(|remark| remark.effect == Effect::Ignored) =>
        {
            job.leave_in_place(&found, &mut item)
        }
        _ => write(job, command, &mut item),
    }
    item
}

/// `git/commit` for `git:commit`, or `git-commit` where commands have no folders.
fn file_name(job: &Job, name: &str) -> String {
    if job.reading(Sort::Command).is_none_or(|reading| reading.depth == 0) {
        return slug(name);
    }
    name.splitn(4, [':', '/']).map(slug).collect::<Vec<_>>().join("/")
}

pub(crate) fn write(job: &Job, command: &Skill, item: &mut Item) {
    let name = file_name(job, &command.name);
    let typed = if job.to == Dialect::OpenCode { name.clone() } else { name.replace('/', ":") };
    if typed != command.name {
        item.lose(format!("it is called `{typed}` there"));
    }
    let folder = job.inside(command.directory());
    let Some(mut body) = body::rewrite(job, command, Sort::Command, folder, item) else { return };
    if !command.side_files().is_empty() {
        body += &format!("\n\nThe files that this names are in `{}`.", folder.display());
    }
    let path = job.file(Sort::Command, &name);
    let keys = keys::of_skill(job, command, Sort::Command, item);
    item.write(&path, markup::definition((&path, &item.source), &keys, "prompt", &body));
}
