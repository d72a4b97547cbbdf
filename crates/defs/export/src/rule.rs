//! Instruction files, and rules that apply always or to some paths.

use std::path::Path;

use gremio_catalog::harness::is_instruction_file;
use gremio_catalog::portability::Sort;
use gremio_catalog::writing::{Item, State, markup};
use gremio_catalog::{Instruction, exported, markdown, resolve, text_file};
use serde_json::json;

use crate::job::Job;
use crate::skill;

pub(crate) fn export(job: &Job) -> Vec<Item> {
    let mut items = Vec::new();
    let mut left_to_writer = Vec::new();
    for file in job.context.catalog.instructions.iter().filter(|file| is_shared(job, file)) {
        let mut item = job.context.instruction_item(file);
        let path = job.file(Sort::Rule, &item.name);
        if is_read_already(job, file, &path) {
            item.state = State::InPlace;
        } else if file.text.split_whitespace().all(|word| word.starts_with('@')) {
            // It holds nothing but imports, and what it imports is exported by itself.
            continue;
        } else if job.format(Sort::Rule).is_some() {
            let header = job.writer().rule_header(&file.globs);
            item.write_file(path, markup::markdown(&item.source, &header, &file.text));
        } else if file.globs.is_empty() {
            left_to_writer.push(file);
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
    items.extend(job.writer().instructions(&job.context, &left_to_writer));
    items
}

/// Whether a file is the project's, and neither a person's own nor imported only by such a file.
fn is_shared(job: &Job, file: &Instruction) -> bool {
    let is_personal = |path: &Path| path.to_string_lossy().to_lowercase().ends_with(".local.md");
    resolve(&file.origin.path).starts_with(job.context.root())
        && !is_personal(&file.origin.path)
        && !file.imported_by.as_deref().is_some_and(is_personal)
}

/// Whether the harness reads the file, a link to it, a person's copy of it, or an import of it.
fn is_read_already(job: &Job, file: &Instruction, copy: &Path) -> bool {
    let path = &file.origin.path;
    let names = job.writer().instruction_files(&job.context);
    if names.iter().any(|name| brings(job, &job.context.root().join(name), path)) {
        return true;
    }
    // Whether an `AGENTS.md` is read depends on where it is and on what lies beside it.
    let is_rule = !is_instruction_file(&path.file_name().unwrap_or_default().to_string_lossy());
    if is_rule && job.assess_if_found(Sort::Rule, &file.origin, copy).is_some() {
        return true;
    }
    let is_reached = file.imported_by.is_none() || job.harness().conventions.follows_imports;
    job.is_own(&file.origin) && is_reached && job.writer().reads_own_instructions(path)
}

/// Whether a file that a person wrote has the same text as `wanted`, or imports it.
fn brings(job: &Job, path: &Path, wanted: &Path) -> bool {
    let Ok(text) = text_file::read(path) else { return false };
    if exported::is_marked(path) {
        return false;
    }
    if text_file::read(wanted).is_ok_and(|wanted_text| wanted_text == text) {
        return true;
    }
    let real = resolve(wanted);
    let is_wanted = |(_, written): &(usize, &str)| resolve(&path.with_file_name(written)) == real;
    job.harness().conventions.follows_imports && markdown::mentions(&text).iter().any(is_wanted)
}
