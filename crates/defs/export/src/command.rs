//! Commands, and the commands that stand in for skills.

use gremio_catalog::Skill;
use gremio_catalog::harness::{CommandNaming, FileFormat};
use gremio_catalog::portability::{Effect, Sort};
use gremio_catalog::writing::{Item, ItemKind, State, portable_name};

use crate::job::{self, Job};
use crate::{body, document, keys, skill};

pub(crate) fn export(job: &Job, command: &Skill) -> Item {
    let origin = &command.origin;
    let mut item = job.context.item(ItemKind::Command, &command.name, origin);
    let Some(format) = job.format(Sort::Command) else {
        skill::write(job, command, &mut item);
        if item.state == State::Exported {
            item.note("it becomes a skill, as a project can hold no commands there");
        }
        return item;
    };
    let copy = job.file(Sort::Command, &file_name(format, &command.name));
    let found = job.assess_if_found(Sort::Command, origin, &copy);
    if job.is_own(origin) && (found.is_some() || job::is_in_settings(origin)) {
        item.state = State::InPlace;
        return item;
    }
    if let Some(found) = found {
        let is_read_well = found.remarks.iter().all(|remark| remark.effect == Effect::Ignored);
        if is_read_well || job.context.root().join(&copy) == origin.path {
            job.leave_in_place(&found, &mut item);
            return item;
        }
    }
    write(job, command, &mut item);
    item
}

/// The path of a command's copy, with no ending. For `git:commit` it is `git/commit`, or
/// `git-commit` where commands have no folders.
fn file_name(format: &FileFormat, name: &str) -> String {
    if format.depth == 0 {
        return portable_name(name);
    }
    name.splitn(4, [':', '/']).map(portable_name).collect::<Vec<_>>().join("/")
}

/// Writes a copy of a command, or a command that stands in for a skill.
pub(crate) fn write(job: &Job, command: &Skill, item: &mut Item) {
    let Some(format) = job.format(Sort::Command) else {
        return item.leave_out("a project can hold no commands there");
    };
    let name = file_name(format, &command.name);
    let has_colons = job.harness().conventions.command_naming == CommandNaming::Colons;
    let typed = if has_colons { name.replace('/', ":") } else { name.clone() };
    if typed != command.name {
        item.lose(format!("it is called `{typed}` there"));
    }
    let folder = job.context.relative(command.directory());
    let Some(mut body) = body::rewrite(job, command, format, folder, item) else { return };
    if !command.side_files().is_empty() {
        body += &format!("\n\nThe files that this names are in `{}`.", folder.display());
    }
    let keys = keys::of_skill(job, command, format, item);
    document::write(item, &job.file(Sort::Command, &name), format, &keys, &body);
}
