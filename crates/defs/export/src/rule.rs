//! Instruction files, and rules that apply always or to some paths.

use std::path::Path;

use gremio_catalog::portability::Sort;
use gremio_catalog::text_file;
use gremio_catalog::{Dialect, Instruction, exported, markdown, resolve};
use serde_json::json;

use crate::item::{Item, State};
use crate::job::{Job, slug};
use crate::{markup, skill};

pub(crate) fn export(job: &Job) -> Vec<Item> {
    let mut items = Vec::new();
    let mut always = Vec::new();
    for file in job.catalog.instructions.iter().filter(|file| is_shared(job, file)) {
        let mut item = job.item("rule", &name(job, file), &file.origin);
        let path = job.file(Sort::Rule, &item.name);
        if is_read(job, file, &path) {
            item.state = State::InPlace;
        } else if file.text.split_whitespace().all(|word| word.starts_with('@')) {
            // What it imports is exported by itself.
            continue;
        } else if job.reading(Sort::Rule).is_some() {
            let header = job.writer().rule_header(&file.globs);
            item.write(path, markup::markdown(&item.source, &header, &file.text));
        } else if file.globs.is_empty() {
            always.push(file);
            continue;
        } else {
            let description =
                format!("Rules to follow before working on {}", file.globs.join(", "));
            let keys = markup::keys(json!({"description": description}));
            item.lose("it becomes a skill: the model chooses to load it, not a matching path");
            skill::write_bare(job, &item.name.clone(), keys, &file.text, &mut item);
        }
        items.push(item);
    }
    items.extend(job.writer().instructions(job, &always));
    items
}

/// Not a person's own file, nor one that only such a file imports.
fn is_shared(job: &Job, file: &Instruction) -> bool {
    let is_personal = |path: &Path| path.to_string_lossy().to_lowercase().ends_with(".local.md");
    resolve(&file.origin.path).starts_with(job.root())
        && !is_personal(&file.origin.path)
        && !file.imported_by.as_deref().is_some_and(is_personal)
}

/// `front-tests` for `.cursor/rules/front/tests.mdc`.
fn name(job: &Job, file: &Instruction) -> String {
    let path = job.inside(&file.origin.path).with_extension("");
    let is_in_rules = path.iter().nth(1).is_some_and(|it| it == "rules" || it == "instructions");
    let inside: std::path::PathBuf = path.iter().skip(if is_in_rules { 2 } else { 0 }).collect();
    slug(inside.to_string_lossy().trim_end_matches(".instructions"))
}

/// Whether the harness reads the file, a link to it, a person's copy of it, or an import of it.
fn is_read(job: &Job, file: &Instruction, copy: &Path) -> bool {
    let real = resolve(&file.origin.path);
    let own = text_file::read(&file.origin.path);
    let imports = matches!(job.to, Dialect::Claude | Dialect::Gemini);
    let brings = |path: &Path| {
        let Ok(text) = text_file::read(path) else { return false };
        let names = |(_, written): &(usize, &str)| resolve(&path.with_file_name(written)) == real;
        !exported::is_marked(path)
            && (own.as_ref() == Ok(&text)
                || (imports && markdown::mentions(&text).iter().any(names)))
    };
    // Whether an `AGENTS.md` is read depends on where it is and on what lies beside it.
    let name = file.origin.path.file_name().unwrap_or_default().to_string_lossy();
    let is_rule = !Dialect::HARNESSES.iter().any(|harness| harness.reads_instructions(&name));
    let is_its_own = file.origin.dialect == job.to && (imports || file.imported_by.is_none());
    job.writer().instruction_files(job).iter().any(|name| brings(&job.root().join(name)))
        || (is_rule && job.found(Sort::Rule, &file.origin, copy).is_some())
        || (is_its_own
            && file
                .origin
                .path
                .extension()
                .is_none_or(|extension| job.to != Dialect::Cursor || extension != "md"))
}

/// Several files as one item and one text, for a harness that reads a single file.
pub(crate) fn joined(job: &Job, files: &[&Instruction]) -> Option<(Item, String)> {
    let names: Vec<String> = files.iter().map(|file| name(job, file)).collect();
    let texts: Vec<&str> = files.iter().map(|file| file.text.as_str()).collect();
    let (first, others) = files.split_first()?;
    let joined = others.iter().map(|file| job.inside(&file.origin.path).into()).collect();
    Some((
        Item { joined, ..job.item("rule", &names.join(", "), &first.origin) },
        texts.join("\n\n"),
    ))
}

/// Whether a person wrote a file of this name in the project's root.
pub(crate) fn is_written(job: &Job, name: &str) -> bool {
    let path = job.root().join(name);
    path.symlink_metadata().is_ok() && !exported::is_marked(&path)
}

/// The harness's names for an instruction file that everyone shares.
pub(crate) fn file_names(job: &Job) -> impl DoubleEndedIterator<Item = &'static str> + use<> {
    let names = job.to.profile().map_or("", |profile| profile.instructions);
    names.split(' ').filter(|name| !name.ends_with(".local.md"))
}

/// For a harness that reads only the first of `names` that it finds.
pub(crate) fn first_written(
    job: &Job,
    names: impl Iterator<Item = &'static str>,
) -> Vec<&'static str> {
    names.filter(|name| is_written(job, name)).take(1).collect()
}
