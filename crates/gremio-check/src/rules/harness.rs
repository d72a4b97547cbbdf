//! What `--for` reports: another harness's view of a file.

use gremio_catalog::portability::{Effect, Sort, Subject, assess};
use gremio_catalog::{Dialect, Places};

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
    if let Some(base) = target.base.as_ref().filter(|it| {
        !places.cwd.starts_with(it) && !places.home.starts_with(it) && **it != places.config_home
    }) {
        places = Places { cwd: base.clone(), root: base.clone(), ..places };
    }
    for harness in harnesses {
        let (assessment, title) = (assess(*harness, &subject, &places), harness.title());
        let export = format!("`gremio export --to {}`", harness.id());
        let missed = assessment
            .reason
            .filter(|reason| assessment.remarks.iter().all(|it| it.message != *reason));
        // A folder that no harness reads holds files that are yet to be installed.
        if let Some(reason) = missed.filter(|_| target.base.is_some()) {
            if has_own_copy(file, *harness) {
                continue;
            }
            flags.push(Flag::new(
                "harness-misses",
                file.head(),
                format!("{title} {reason}; {export} writes what it can read"),
            ));
        }
        for remark in assessment.remarks {
            let (code, fix) = match remark.effect {
                Effect::Breaks => ("harness-breaks", "change that, or use"),
                Effect::Widens => ("harness-widens", "restrict it in that harness's way, or use"),
                Effect::Differs => ("harness-differs", "reword it, or use"),
                Effect::Ignored => ("harness-ignores", "do without it there, or use"),
            };
            let span = remark.key.map_or_else(|| file.head(), |key| file.line_of(&key));
            flags.push(Flag::new(
                code,
                span,
                format!("{title} {}; {fix} {export}", remark.message),
            ));
        }
    }
}

/// Whether the harness reads another file of this name, such as one that was exported for it.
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
