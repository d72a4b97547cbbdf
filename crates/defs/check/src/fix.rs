//! Applies the rules' edits, and leaves every other byte of a file as it was.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use gremio_catalog::fields::Fields;
use gremio_catalog::{Problem, parse, resolve};
use gremio_sys::text;

use crate::finding::Edit;
use crate::project::Project;
use crate::rules::{self, Inspection};
use crate::target::Target;
use crate::{Finding, Options};

/// Repairs a file and inspects what is left.
pub(crate) fn repair<'a>(
    target: &'a Target,
    project: &Project,
    options: &Options,
) -> Option<Inspection<'a>> {
    let mut inspection = rules::inspect(target, project, options)?;
    let mut was_fixed = false;
    // One repair may uncover another. Each removes what it answers, so this ends.
    while let Some((old, new)) = inspection.repair.take() {
        if let Err(error) = replace(&target.path, &old, &new) {
            let message = format!("cannot be repaired: {error}; check its permissions");
            inspection.findings.iter_mut().for_each(|finding| finding.fixable = false);
            inspection.findings.push(Finding::of(&Problem::error(
                &target.path,
                "unwritable",
                message,
            )));
            break;
        }
        (inspection, was_fixed) = (rules::inspect(target, project, options)?, true);
    }
    Some(Inspection { was_fixed, ..inspection })
}

/// The file's bytes now and with `edits` made to `read`, its text as the loader gave it. `None` if it
/// is not UTF-8, has changed since, or would come to mean something else.
pub(crate) fn plan(path: &Path, read: &str, mut edits: Vec<Edit>) -> Option<(String, String)> {
    let old = fs::read_to_string(path)
        .ok()
        .filter(|old| text::decode(old.as_bytes()).as_deref() == Some(read))?;
    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let offsets = offsets(&old);
    let line_end = match old.find(['\r', '\n']).map(|at| &old[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) => &rest[..1],
        None => "\n",
    };
    let mut new = String::new();
    let mut from = 0;
    for Edit { span, text } in edits {
        if offsets[span.start] >= from {
            new.extend([&old[from..offsets[span.start]], &text.replace('\n', line_end)]);
            from = offsets[span.end];
        }
    }
    new += &old[from..];
    (new != old && means_the_same(path, read, &text::decode(new.as_bytes())?)).then_some((old, new))
}

/// For each offset of the loader's text, and its end, the same place in the file.
fn offsets(file: &str) -> Vec<usize> {
    let bytes = file.as_bytes();
    let start = if file.starts_with('\u{feff}') { 3 } else { 0 };
    let ends_pair = |at: usize| bytes.get(at) == Some(&b'\n') && at > 0 && bytes[at - 1] == b'\r';
    (start..=bytes.len()).filter(|at| !ends_pair(*at)).collect()
}

/// No repair may change a key, since any could bear on access. A missing `name` may be given.
fn means_the_same(path: &Path, old: &str, new: &str) -> bool {
    let (Ok(old), Ok(new)) = (parse(path, old), parse(path, new)) else { return false };
    let had_name = old.fields.as_ref().is_some_and(|fields| fields.get("name").is_some());
    let keys = |fields: Option<Fields>| {
        let entries = fields?.0.into_iter().filter(|(key, _)| had_name || key != "name");
        Some(entries.collect::<Vec<_>>())
    };
    keys(old.fields) == keys(new.fields)
}

/// A crash leaves the old text or the new. A link stays a link, and the mode stays.
fn replace(path: &Path, old: &str, new: &str) -> io::Result<()> {
    let real = resolve(path);
    let permissions = fs::metadata(&real)?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
    file.write_all(new.as_bytes())?;
    file.as_file().set_permissions(permissions)?;
    file.as_file().sync_all()?;
    if fs::read(&real)? != old.as_bytes() {
        return Err(io::Error::other("it changed meanwhile"));
    }
    file.persist(real).map(drop).map_err(|failure| failure.error)
}
