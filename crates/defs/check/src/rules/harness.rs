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
    // Another project within the folder that is checked.
    if let Some(base) = target.base.as_ref().filter(|base| {
        !places.cwd.starts_with(base)
            && !places.home.starts_with(base)
            && **base != places.config_home
    }) {
        places = Places { cwd: base.clone(), root: base.clone(), ..places };
    }
    for harness in harnesses {
        judge(file, file.project.deliveries.assess(*harness, &subject, &places), flags);
    }
}

fn judge(file: &Definition, Outlook { assessment, export }: Outlook, flags: &mut Vec<Flag>) {
    let harness = assessment.harness;
    let title = assessment.harness.title();
    let mut flag = |code, span, message| flags.push(Flag::new(code, span, message));
    if let Some(fix) = export.as_ref().and_then(|export| export.stale.as_ref()) {
        let message = format!("what was exported of this for {title} is stale; {fix}");
        return flag("harness-stale", file.head(), message);
    }
    // Export has said what a copy loses. What is left to say is a limit that nobody chose to give up.
    if let Some(export) = export.as_ref().filter(|export| export.copy.is_some()) {
        let is_news = |it: &&Remark| it.effect == Effect::Widens && !export.is_wider_by_choice;
        for remark in assessment.remarks.iter().filter(is_news) {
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
    let missed = assessment
        .reason
        .filter(|reason| assessment.remarks.iter().all(|remark| remark.message != *reason));
    // A folder that no harness reads holds files that are yet to be installed.
    if let Some(reason) = missed.filter(|_| file.target.base.is_some()) {
        let fix = match left_out {
            _ if has_own_copy(file, harness) => return,
            Some(why) => format!("{command} leaves it out: {why}"),
            // It reads the file in a way that only export follows, such as an import.
            None if export.is_some() => return,
            None => format!("{command} writes what it can read"),
        };
        flag("harness-misses", file.head(), format!("{title} {reason}; {fix}"));
        if left_out.is_some() {
            return;
        }
    }
    for Remark { effect, key, message } in assessment.remarks {
        let (code, fix) = match effect {
            Effect::Breaks => ("harness-breaks", "change that"),
            Effect::Widens => ("harness-widens", "restrict it in that harness's way"),
            Effect::Differs => ("harness-differs", "reword it"),
            Effect::Ignored => ("harness-ignores", "do without it there"),
        };
        let fix = match export {
            _ if message.ends_with(DECLARE_ARGUMENTS) => String::new(),
            Some(_) => format!("; {fix}"),
            None => format!("; {fix}, or use {command}"),
        };
        let span = key.map_or_else(|| file.head(), |key| file.line_of(&key));
        flag(code, span, format!("{title} {message}{fix}"));
    }
}

/// Whether the harness reads another file of this name.
fn has_own_copy(file: &Definition, harness: Dialect) -> bool {
    let (Some(reading), Some(base)) = (harness.reading(file.target.sort), &file.target.base) else {
        return false;
    };
    let name = file.target.name();
    let copy = |ending: &str| {
        if ending.starts_with('.') { format!("{name}{ending}") } else { format!("{name}/{ending}") }
    };
    let mut copies = reading.project.split_whitespace().flat_map(|folder| {
        reading.endings.split(' ').map(move |it| base.join(folder).join(copy(it)))
    });
    copies.any(|path| path != file.target.path && path.is_file())
}
