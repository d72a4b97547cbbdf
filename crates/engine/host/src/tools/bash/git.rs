//! What the git commands of a line would do to files that the sandbox protects.
//!
//! Git does not stop at a file that it cannot replace. It switches branch all the same, and the
//! next commit records the stale file. So those files are asked about before the line runs. Only
//! plumbing that runs none of the repository's own programs is used to find them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gremio_catalog::permission::Policy;
use gremio_catalog::{Places, guarded};
use gremio_checkout::Git;

use crate::shell::Analysis;

/// Past this many, a command's operands are files and not revisions.
const MAX_REVISIONS: usize = 3;
/// Each denied file that is compared with its commit costs a run of git.
const MAX_COMPARED: usize = 200;

pub(super) struct GitLine<'a> {
    pub git: Git,
    pub places: &'a Places,
    /// Each git command's subcommand, and the words after it.
    pub commands: Vec<(&'a str, Vec<&'a str>)>,
}

impl<'a> GitLine<'a> {
    pub fn new(git: Git, analysis: &'a Analysis, places: &'a Places) -> Self {
        let mut commands = Vec::new();
        for words in &analysis.programs {
            if let [program, verb, rest @ ..] = &words[..]
                && program == "git"
            {
                commands.push((verb.as_str(), rest.iter().map(String::as_str).collect()));
            }
        }
        Self { git, places, commands }
    }

    /// Those of the guarded files, and of the files in `closed`, that the line would replace,
    /// create or remove.
    pub fn protected_changes(&self, rules: &Policy, closed: &[PathBuf]) -> BTreeSet<PathBuf> {
        let mut changed = BTreeSet::new();
        for (verb, words) in &self.commands {
            for range in ranges(verb, words) {
                let diff =
                    ["diff", "--name-only", "--no-renames", "--relative", "-z", &range, "--"];
                changed.extend(self.paths_in(&self.places.root, &diff));
            }
            if discards_edits(verb, words) {
                let mut files = guarded::standard_paths(self.places);
                files.extend(self.tracked(closed).into_iter().take(MAX_COMPARED));
                changed.extend(files.into_iter().filter(|file| self.is_edited(file)));
            }
        }
        changed.retain(|path| rules.guards(path) || closed.iter().any(|top| path.starts_with(top)));
        changed
    }

    /// Git's own comparison would run the repository's filters, so this compares the bytes, with
    /// line ends aside.
    fn is_edited(&self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.places.root) else { return false };
        if !path.is_file() {
            return false;
        }
        let Ok(mut now) = fs::read(path) else { return false };
        let blob = format!("HEAD:./{}", inside.display());
        let committed = self.git.run(&self.places.root, &["cat-file", "blob", &blob], &[]);
        let Ok(mut committed) = committed else { return false };
        now.retain(|byte| *byte != b'\r');
        committed.retain(|byte| *byte != b'\r');
        now != committed
    }

    /// The paths that git lists in `checkout`. There are none if it fails, as it does for a word
    /// that is no revision.
    pub fn paths_in(&self, checkout: &Path, arguments: &[impl AsRef<OsStr>]) -> Vec<PathBuf> {
        let output = self.git.run(checkout, arguments, &[]).unwrap_or_default();
        let names = output.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        names.map(|name| checkout.join(OsStr::from_bytes(name))).collect()
    }
}

/// The ranges of commits whose differences a command may bring into the working tree.
fn ranges(verb: &str, words: &[&str]) -> Vec<String> {
    let operands = words.iter().take_while(|word| **word != "--");
    let operands = operands.map(|word| if *word == "-" { "@{-1}" } else { word });
    let mut revisions: Vec<String> = operands
        .filter(|word| !word.starts_with('-'))
        .take(MAX_REVISIONS)
        .map(Into::into)
        .collect();
    let each = |revisions: &[String], range: fn(&str) -> String| {
        revisions.iter().map(|revision| range(revision)).collect()
    };
    match verb {
        // A branch that exists only on the remote is checked out by its own name.
        "checkout" | "switch" => {
            let remote = revisions.iter().map(|name| format!("origin/{name}"));
            revisions.extend(remote.collect::<Vec<_>>());
            each(&revisions, |revision| format!("HEAD..{revision}"))
        }
        "reset" if !words.contains(&"--hard") => Vec::new(),
        "reset" | "rebase" => each(&revisions, |revision| format!("HEAD..{revision}")),
        "merge" => each(&revisions, |revision| format!("HEAD...{revision}")),
        "pull" => vec!["HEAD...@{upstream}".into()],
        "cherry-pick" | "revert" => each(&revisions, |revision| format!("{revision}^..{revision}")),
        "stash" if matches!(words.first(), Some(&("pop" | "apply"))) => {
            vec!["stash^..stash".into()]
        }
        _ => Vec::new(),
    }
}

/// Whether the command puts every edited file back as it was committed.
fn discards_edits(verb: &str, words: &[&str]) -> bool {
    match verb {
        "stash" => words
            .first()
            .is_none_or(|word| word.starts_with('-') || ["push", "save"].contains(word)),
        "reset" => words.contains(&"--hard"),
        "checkout" | "restore" => words.contains(&"."),
        _ => false,
    }
}
