//! What `--for` reports: another harness's view of a file.

use gremio_catalog::portability::{DECLARE_ARGUMENTS, Effect, Remark, Sort, Subject};
use gremio_catalog::{Dialect, Places};
use gremio_export::Outlook;

use crate::definition::Definition;
use crate::finding::Flag;

pub(super) fn check(file: &Definition, harnesses: &[Dialect], flags: &mut Vec<Flag>) {
    let target = file.target;
    if target.sort == Sort::Doc || harnesses.is_empty() {
        return;
    }
    let subject = Subject {
        sort: target.sort,
        path: &target.path,
        dialect: target.dialect,
        document: file.document,
    };
    let mut places = file.project.places().clone();
    // The file may be in another project, within the folder that is checked.
    if let Some(base) = &target.base
        && !places.cwd.starts_with(base)
        && !places.home.starts_with(base)
        && *base != places.config_home
    {
        places = Places { cwd: base.clone(), root: base.clone(), ..places };
    }
    for harness in harnesses {
        report(file, file.project.deliveries.assess(*harness, &subject, &places), flags);
    }
}

fn report(file: &Definition, Outlook { assessment, export }: Outlook, flags: &mut Vec<Flag>) {
    let harness = assessment.harness;
    let title = harness.title();
    let mut flag = |code, span, message| flags.push(Flag::new(code, span, message));
    if let Some(fix) = export.as_ref().and_then(|export| export.stale.as_ref()) {
        let message = format!("what was exported of this for {title} is stale; {fix}");
        return flag("harness-stale", file.head(), message);
    }
    // Export has said what a copy loses. All that is left is a limit that nobody chose to give up.
    if let Some(export) = export.as_ref().filter(|export| export.copy.is_some()) {
        if export.is_wider_by_choice {
            return;
        }
        for remark in assessment.remarks.iter().filter(|remark| remark.effect == Effect::Widens) {
            let message = format!(
                "{title} {}; move it to a folder that {title} does not read",
                remark.message
            );
            flag("harness-widens", file.head(), message);
        }
        return;
    }
    let command = format!("`gremio export --to {}`", harness.id());
    let left_out = export.as_ref().and_then(|export| export.left_out.as_ref());
    // A reason that is also a remark is reported below, at its key.
    let missed = assessment
        .reason
        .filter(|reason| assessment.remarks.iter().all(|remark| remark.message != *reason));
    // A folder that no harness reads holds files that are yet to be installed.
    if let Some(reason) = missed
        && file.target.base.is_some()
    {
        if has_own_copy(file, harness) {
            return;
        }
        let fix = match left_out {
            Some(why) => format!("{command} leaves it out: {why}"),
            // The harness reads the file in a way that only export follows, such as an import.
            None if export.is_some() => return,
            None => format!("{command} writes what it can read"),
        };
        flag("harness-misses", file.head(), format!("{title} {reason}; {fix}"));
        if left_out.is_some() {
            return;
        }
    }
    for Remark { effect, key, message, .. } in assessment.remarks {
        let (code, fix) = match effect {
            Effect::Breaks => ("harness-breaks", "change that"),
            Effect::Widens => ("harness-widens", "restrict it in that harness's way"),
            Effect::Differs => ("harness-differs", "reword it"),
            Effect::Ignored => ("harness-ignores", "do without it there"),
        };
        let fix = if message.ends_with(DECLARE_ARGUMENTS) {
            String::new()
        } else if export.is_some() {
            format!("; {fix}")
        } else {
            format!("; {fix}, or use {command}")
        };
        let span = key.map_or_else(|| file.head(), |key| file.line_of(&key));
        flag(code, span, format!("{title} {message}{fix}"));
    }
}

/// Whether the harness reads another file of this name.
fn has_own_copy(file: &Definition, harness: Dialect) -> bool {
    let Some(format) = harness.format(file.target.sort) else { return false };
    let Some(base) = &file.target.base else { return false };
    let name = file.target.name();
    for folder in format.project_folders {
        for ending in format.endings {
            // An ending such as `SKILL.md` is a file in the definition's own folder.
            let separator = if ending.starts_with('.') { "" } else { "/" };
            let path = base.join(folder).join(format!("{name}{separator}{ending}"));
            if path != file.target.path && path.is_file() {
                return true;
            }
        }
    }
    false
}
