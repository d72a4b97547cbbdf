//! What the git commands of a line would read of the files that the model may not read.
//!
//! [`GitSettings`](crate::confinement::GitSettings) keep those files out of git's usual output. The
//! commands that get past them are found here, and judged as reading the file.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gremio_catalog::permission::{Policy, Verdict};

use super::git::GitLine;
use crate::confinement::checkout_of;

/// The subcommands that never look at the working tree.
const WITHOUT_WORKING_TREE: &[&str] = &[
    "log",
    "show",
    "branch",
    "tag",
    "fetch",
    "push",
    "remote",
    "config",
    "init",
    "clone",
    "reflog",
    "shortlog",
    "rev-parse",
    "rev-list",
    "merge-base",
    "ls-tree",
    "ls-files",
    "check-ignore",
    "ls-remote",
    "cat-file",
];
/// The subcommands that can print what a file holds or held.
const PRINTING: &[&str] = &[
    "show",
    "diff",
    "log",
    "whatchanged",
    "stash",
    "grep",
    "blame",
    "annotate",
    "cat-file",
    "archive",
    "fast-export",
    "format-patch",
    "range-diff",
    "diff-tree",
    "diff-index",
    "diff-files",
];
const SUMMARIES: &[&str] = &["--stat", "--numstat", "--shortstat", "--name-", "--quiet"];

impl GitLine<'_> {
    /// Those of the `hidden` paths that git has to see, since it would take a hidden file that it
    /// tracks for a deleted one.
    pub fn needs_to_see(&self, hidden: &[PathBuf]) -> Vec<PathBuf> {
        if self.commands.iter().all(|(verb, _)| WITHOUT_WORKING_TREE.contains(verb)) {
            return Vec::new();
        }
        let tracked = self.tracked(hidden);
        let is_tracked = |path: &&PathBuf| tracked.iter().any(|file| file.starts_with(path));
        hidden.iter().filter(is_tracked).cloned().collect()
    }

    /// The files that git tracks at or below `paths`.
    pub fn tracked(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let mut by_checkout: BTreeMap<&Path, Vec<&OsStr>> = BTreeMap::new();
        for path in paths {
            let checkout = checkout_of(path, &self.places.root);
            by_checkout.entry(checkout).or_default().push(path.as_os_str());
        }
        let mut tracked = Vec::new();
        for (checkout, paths) in by_checkout {
            let list = ["--literal-pathspecs", "ls-files", "-z", "--"].map(OsStr::new);
            tracked.extend(self.paths_in(checkout, &[&list[..], &paths].concat()));
        }
        tracked
    }

    /// The files that the line asks git for by name, as in `git show HEAD:.env`, and that the
    /// rules do not simply allow.
    pub fn named_reads(&self, rules: &Policy) -> Vec<PathBuf> {
        let mut named = Vec::new();
        for (verb, words) in self.printing_commands() {
            for word in words {
                let after_revision = word.rsplit_once(':').map(|(_, name)| name);
                let is_blamed = ["blame", "annotate"].contains(&verb) && !word.starts_with('-');
                let Some(name) = after_revision.or(is_blamed.then_some(word)) else { continue };
                for folder in [&self.places.root, &self.places.cwd] {
                    named.push(self.places.absolute(name, folder));
                }
            }
        }
        named.retain(|path| {
            path.starts_with(&self.places.root)
                && rules.judge_real_path("read", path).verdict != Verdict::Allow
        });
        named
    }

    /// One of the `private` files that the line could print although it does not name it.
    /// `private` is called only if some command prints contents.
    pub fn unnamed_read(&self, private: impl FnOnce() -> Vec<PathBuf>) -> Option<PathBuf> {
        let mut commands: Vec<(&str, &[&str])> = self.printing_commands().collect();
        commands.retain(|(verb, words)| prints_contents(verb, words));
        if commands.is_empty() {
            return None;
        }
        let private = private();
        if private.is_empty() {
            return None;
        }
        let diffed = self.still_diffed(&private);
        commands.into_iter().find_map(|(verb, words)| {
            let exposed = if self.ignores_attributes(verb, words) { &private } else { &diffed };
            exposed.iter().find(|file| self.may_reach(words, file)).cloned()
        })
    }

    /// Whether the line writes a second copy of the committed files, where no rule is about them.
    pub fn copies_the_tree(&self) -> bool {
        self.commands.iter().any(|(verb, words)| {
            let is_the_project =
                |word: &&str| self.places.absolute(word, &self.places.cwd) == self.places.root;
            let source = words.iter().copied().find(|word| !word.starts_with('-'));
            *verb == "checkout-index"
                || (*verb == "clone" && source.as_ref().is_some_and(is_the_project))
                || (*verb == "worktree" && words.first() == Some(&"add"))
        })
    }

    fn printing_commands(&self) -> impl Iterator<Item = (&str, &[&str])> {
        let commands = self.commands.iter().map(|(verb, words)| (*verb, words.as_slice()));
        commands.filter(|(verb, _)| PRINTING.contains(verb))
    }

    fn ignores_attributes(&self, verb: &str, words: &[&str]) -> bool {
        let is_blob = |word: &&str| {
            let kind = || self.git.run(&self.places.root, &["cat-file", "-t", word], b"");
            word.bytes().all(|byte| byte.is_ascii_hexdigit())
                && kind().is_ok_and(|kind| kind == b"blob\n")
        };
        ["archive", "fast-export", "format-patch", "cat-file"].contains(&verb)
            || words.iter().any(|word| ["-a", "--text", "--binary"].contains(word))
            || words.iter().any(is_blob)
    }

    /// A repository's own `diff` attributes outrank ours.
    pub fn still_diffed(&self, files: &[PathBuf]) -> Vec<PathBuf> {
        let mut input = Vec::new();
        for file in files {
            input.extend([file.as_os_str().as_bytes(), b"\0"].concat());
        }
        let arguments = ["check-attr", "-z", "--stdin", "diff"];
        let Ok(output) = self.git.run(&self.places.root, &arguments, &input) else {
            return files.to_vec();
        };
        let values = output.split(|byte| *byte == 0).skip(2).step_by(3);
        let diffed = files.iter().zip(values).filter(|(_, value)| *value != b"unset");
        diffed.map(|(file, _)| file.clone()).collect()
    }

    /// A command reaches every file, unless plain paths after `--` limit it.
    fn may_reach(&self, words: &[&str], file: &Path) -> bool {
        let limits: Vec<&&str> = words.iter().skip_while(|word| **word != "--").skip(1).collect();
        let covers = |limit: &&&str| {
            limit.contains(['*', '?', '[', ':', '$'])
                || file.starts_with(self.places.absolute(limit, &self.places.cwd))
        };
        limits.is_empty() || limits.iter().any(covers)
    }
}

/// Whether a command prints the contents of files that it does not name.
fn prints_contents(verb: &str, words: &[&str]) -> bool {
    let has = |starts: &[&str]| {
        words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
    };
    let asks_for_patch = has(&["-p", "-u", "-U", "--patch", "--unified", "--cc", "--word-diff"]);
    let mut operands = words.iter().filter(|word| !word.starts_with('-')).peekable();
    let names_files = operands.peek().is_some() && operands.all(|word| word.contains(':'));
    match verb {
        "blame" | "annotate" => false,
        "log" | "whatchanged" => asks_for_patch,
        "stash" => asks_for_patch && has(&["show", "list"]),
        "cat-file" => !names_files && !has(&["-t", "-s", "-e", "commit", "tag"]),
        "show" if names_files => false,
        _ => asks_for_patch || !has(SUMMARIES),
    }
}
