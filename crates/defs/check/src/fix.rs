//! Applies the rules' edits, and leaves every other byte of a file as it was.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use gremio_catalog::fields::Fields;
use gremio_catalog::{Problem, parse, resolve};
use gremio_sys::files::{Draft, Mode};
use gremio_sys::text;

use crate::finding::Edit;
use crate::project::Project;
use crate::rules::{self, Inspection};
use crate::target::Target;
use crate::{Finding, Options};

/// A file's content as it is on the disk, and as it will be once repaired.
pub(crate) struct Repair {
    old: String,
    new: String,
}

/// Repairs a file and inspects what is left.
pub(crate) fn repair<'a>(
    target: &'a Target,
    project: &Project,
    options: &Options,
) -> Option<Inspection<'a>> {
    let real = resolve(&target.path);
    if project.may_write(&real) {
        remove_stale_draft(&real);
    }
    let mut inspection = rules::inspect(target, project, options)?;
    let mut was_fixed = false;
    // One repair may uncover another. Each removes what it answers, so this ends.
    while let Some(repair) = inspection.repair.take() {
        if let Err(error) = repair.write(&real) {
            for finding in &mut inspection.findings {
                finding.fixable = false;
            }
            let message = format!("cannot be repaired: {error}; check its permissions");
            let problem = Problem::error(&target.path, "unwritable", message);
            inspection.findings.push(Finding::of(&problem));
            break;
        }
        tracing::debug!(path = %target.path.display(), "repaired");
        was_fixed = true;
        inspection = rules::inspect(target, project, options)?;
    }
    Some(Inspection { was_fixed, ..inspection })
}

impl Repair {
    /// The repair that makes `edits` to `read`, which is the file's text as the loader gave it.
    /// There is none if the file is not UTF-8, has changed since, or would come to mean something
    /// else.
    pub fn plan(path: &Path, read: &str, mut edits: Vec<Edit>) -> Option<Self> {
        let old = fs::read_to_string(path).ok()?;
        if text::decode(old.as_bytes())? != read {
            return None;
        }
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        let offsets = offsets(&old);
        let line_end = first_line_end(&old);
        let mut new = String::new();
        let mut copied_to = 0;
        for Edit { span, text } in edits {
            // An edit that overlaps the one before it waits for the next pass.
            if offsets[span.start] >= copied_to {
                new += &old[copied_to..offsets[span.start]];
                new += &text.replace('\n', line_end);
                copied_to = offsets[span.end];
            }
        }
        new += &old[copied_to..];
        if new == old || !means_the_same(path, read, &text::decode(new.as_bytes())?) {
            return None;
        }
        Some(Self { old, new })
    }

    /// Replaces the file, so that a crash leaves the old text or the new. `real` has no links, so a
    /// link stays a link.
    fn write(&self, real: &Path) -> io::Result<()> {
        if fs::metadata(real)?.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        let _lock = lock(real);
        let mut draft = Draft::named(real, &draft_name(real), Mode::Kept)?;
        draft.write_all(self.new.as_bytes())?;
        draft.sync()?;
        if fs::read(real)? != self.old.as_bytes() {
            return Err(io::Error::other("it changed meanwhile"));
        }
        draft.commit_unsynced()?;
        Ok(())
    }
}

/// The name of a file's draft. It is always the same, so that the next run can clear what a killed
/// one left, and each file has its own, since the files of one folder are repaired at once.
fn draft_name(real: &Path) -> String {
    let name = real.file_name().unwrap_or_default().as_encoded_bytes();
    format!(".gremio-fix-{}.tmp", text::fingerprint([name], 12))
}

fn remove_stale_draft(real: &Path) {
    let draft = real.with_file_name(draft_name(real));
    if draft.exists() {
        let _lock = lock(real);
        let _ = fs::remove_file(draft);
    }
}

/// Keeps another gremio from using the file's draft meanwhile. Some file systems have no locks.
fn lock(real: &Path) -> Option<File> {
    File::open(real).ok().filter(|file| file.lock().is_ok())
}

fn first_line_end(file: &str) -> &str {
    match file.find(['\r', '\n']).map(|at| &file[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) => &rest[..1],
        None => "\n",
    }
}

/// For each offset of the loader's text, and its end, the same place in the file.
fn offsets(file: &str) -> Vec<usize> {
    let bytes = file.as_bytes();
    let start = if file.starts_with('\u{feff}') { 3 } else { 0 };
    let ends_crlf = |at: usize| bytes.get(at) == Some(&b'\n') && at > 0 && bytes[at - 1] == b'\r';
    (start..=bytes.len()).filter(|at| !ends_crlf(*at)).collect()
}

/// No repair may change a key, since any could bear on access. A missing `name` may be given.
fn means_the_same(path: &Path, old: &str, new: &str) -> bool {
    let Ok(old) = parse(path, old) else { return false };
    let Ok(new) = parse(path, new) else { return false };
    let had_name = old.fields.as_ref().is_some_and(|fields| fields.get("name").is_some());
    let entries = |fields: Fields| -> Vec<_> {
        fields.0.into_iter().filter(|(key, _)| had_name || key != "name").collect()
    };
    old.fields.map(entries) == new.fields.map(entries)
}

#[cfg(test)]
mod tests {
    use gremio_catalog::Places;

    use super::*;

    #[test]
    fn a_draft_that_a_killed_run_left_is_cleared() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().canonicalize().unwrap();
        let folder = root.join(".claude/commands");
        fs::create_dir_all(&folder).unwrap();
        for (name, text) in [("broken.md", "Say a\u{200b}b."), ("mended.md", "Say ab.")] {
            let path = folder.join(name);
            fs::write(&path, text).unwrap();
            fs::write(folder.join(draft_name(&path)), "Say").unwrap();
        }
        let org = ("GREMIO_ORG_DIR".into(), root.join("org").display().to_string());
        let places = Places::new([org].into(), &root.join("home"), &root);
        let options = Options { fix: true, ..Options::default() };
        assert_eq!(crate::check(&places, &[], &options).unwrap().fixed, [folder.join("broken.md")]);
        assert_eq!(fs::read_to_string(folder.join("broken.md")).unwrap(), "Say ab.");
        assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
    }
}
