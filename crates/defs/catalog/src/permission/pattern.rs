//! The part of a rule that says which commands, paths or addresses it is about.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{ArgumentsRegex, IgnoreList, NETWORK, Subject, Verdict, hosts, input};
use crate::globs::{self, Globs};
use crate::{Places, resolve};

#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    /// Every subject of the rule's key.
    Any,
    /// A text in which `*` is any text, slashes included.
    Wildcard {
        text: String,
        /// Whether `?` stands for any one character.
        marks: bool,
    },
    /// Paths, in gitignore's syntax.
    Paths {
        globs: Globs,
        /// The whole pattern, when it names a place outside the project.
        anchor: Option<PathBuf>,
        written: String,
    },
    /// The addresses on a host, whose name may hold `*`.
    Domain(String),
    /// A command that starts with one of the choices for each word.
    Words(Vec<Vec<String>>),
    /// A call that has this argument. The value may hold `*`.
    Parameter { name: String, value: String },
    /// A call whose arguments match a regular expression.
    Arguments(ArgumentsRegex),
    /// The paths that an ignore file lists.
    Ignored(Arc<IgnoreList>),
}

impl Pattern {
    /// A pattern that matches nothing, which is all that a malformed rule may allow.
    pub(super) fn nothing() -> Self {
        Self::Wildcard { text: String::new(), marks: false }
    }

    /// A pattern as OpenCode writes it.
    pub(crate) fn from_opencode(written: &str, verdict: Verdict, places: &Places) -> Self {
        if written.is_empty() && verdict == Verdict::Allow {
            return Self::nothing();
        }
        if written.bytes().all(|byte| byte == b'*') || written == "**/*" {
            return Self::Any;
        }
        let text = match ["~/", "$HOME/"].iter().find_map(|home| written.strip_prefix(home)) {
            Some(rest) => format!("{}/{rest}", places.home.display()),
            None => written.to_string(),
        };
        Self::Wildcard { text, marks: true }
    }

    /// A command that starts with these words, which may hold `*`.
    pub(crate) fn command_starting(words: &str) -> Self {
        match words.trim().trim_end_matches(" *") {
            "*" => Self::Any,
            words => Self::Wildcard { text: format!("{words} *"), marks: false },
        }
    }

    /// Every address on the host that a domain or a URL names. It may hold `*`.
    pub(crate) fn site(written: &str) -> Self {
        match host(written) {
            "*" => Self::Any,
            host => Self::Domain(host.to_lowercase()),
        }
    }

    /// The connections to a host, which is written as a domain or a URL. It may hold `*`.
    pub(crate) fn host(written: &str) -> Self {
        match written.trim() {
            "*" => Self::Any,
            text => Self::Wildcard { text: text.into(), marks: false },
        }
    }

    /// A file or a folder with all that it holds, written as a shell would take it: from the
    /// filesystem's root, from `~` or from `base`. It may hold globs.
    pub(crate) fn place(written: &str, base: &Path, places: &Places) -> Self {
        let written = written.strip_suffix("/**").unwrap_or(written);
        let literal = globs::literal_prefix(Path::new(written));
        let rest = Path::new(written).strip_prefix(literal).unwrap_or(Path::new(""));
        let start = places.absolute(&literal.to_string_lossy(), base);
        let real = resolve(&start);
        let mut globs = Globs::default();
        globs.add_below(&start, &rest.to_string_lossy());
        if real != start {
            globs.add_below(&real, &rest.to_string_lossy());
        }
        Self::Paths { globs, anchor: Some(real.join(rest)), written: written.into() }
    }

    /// Like [`Self::place`], but a relative pattern is in gitignore's style and starts from the
    /// project.
    pub(crate) fn files(written: &str, places: &Places) -> Self {
        if written == "*" {
            Self::Any
        } else if written.starts_with(['/', '~']) {
            Self::place(written, &places.root, places)
        } else {
            Self::claude_paths(written, Verdict::Deny, &places.root, places)
        }
    }

    /// Paths as Claude Code writes them: `//path` starts at the filesystem's root, and `/path` at
    /// `base`.
    pub(super) fn claude_paths(
        written: &str,
        verdict: Verdict,
        base: &Path,
        places: &Places,
    ) -> Self {
        let mut globs = Globs::default();
        if let Some(rest) = written.strip_prefix("//") {
            globs.add(Path::new("/"), &format!("./{rest}"));
        } else if let Some(rest) = written.strip_prefix("~/") {
            globs.add(&places.home, &format!("./{rest}"));
        } else if written.starts_with('/') {
            globs.add(base, written);
        } else if verdict > Verdict::Allow && is_one_folder(written) {
            // A restriction on one folder's name holds at any depth, though a grant does not.
            globs.add(&places.root, &format!("**/{}", written.trim_start_matches("./")));
        } else {
            let rest = written.trim_start_matches("../");
            let levels_up = (written.len() - rest.len()) / "../".len();
            let pattern = if levels_up > 0 { format!("./{rest}") } else { rest.into() };
            // Claude Code starts from the working directory. The rule must hold from a subfolder
            // too.
            for start in [&places.cwd, &places.root] {
                globs.add(start.ancestors().nth(levels_up).unwrap_or(Path::new("/")), &pattern);
            }
        }
        let leaves_project = ["//", "~", "../"].iter().any(|start| written.starts_with(start));
        let whole = written.strip_prefix('/').unwrap_or(written);
        let anchor = leaves_project.then(|| resolve(&places.absolute(whole, &places.cwd)));
        Self::Paths { globs, anchor, written: written.into() }
    }

    /// Whether the pattern covers a subject of `key`. `root` is the project's.
    pub(super) fn matches(&self, key: &str, subject: &Subject, root: &Path) -> bool {
        match (self, subject) {
            (Self::Any, _) => true,
            (Self::Wildcard { text, .. }, _) if text.is_empty() => false,
            (Self::Wildcard { text, .. }, Subject::Text(destination))
                if key == NETWORK && hosts::covers(text, destination) =>
            {
                true
            }
            (
                Self::Wildcard { text, marks },
                Subject::Text(line) | Subject::Command { line, .. },
            ) => wildcard_covers_line(text, line, *marks),
            (Self::Wildcard { text, marks }, Subject::Path(path)) => {
                wildcard_covers_path(text, path, *marks, root)
            }
            (Self::Paths { globs, .. }, Subject::Path(path)) => globs.matches(path),
            (Self::Domain(domain), Subject::Text(url)) => wildcard(domain, host(url), false),
            (Self::Words(words), Subject::Text(line) | Subject::Command { line, .. }) => {
                input::starts_with_words(line, words)
            }
            // An exception by command must also outrank a restriction on the whole call's
            // arguments.
            (Self::Words(words), Subject::Input(input)) => {
                input["command"].as_str().is_some_and(|line| input::starts_with_words(line, words))
            }
            (Self::Parameter { name, value }, Subject::Input(input)) => {
                input::has_parameter(input, name, value)
            }
            (Self::Arguments(regex), subject) => regex.matches(key, subject, root),
            (Self::Ignored(list), Subject::Path(path)) => list.lists(path),
            _ => false,
        }
    }
}

/// The pattern `git push *` covers a bare `git push` too.
fn wildcard_covers_line(pattern: &str, line: &str, marks: bool) -> bool {
    wildcard(pattern, line, marks)
        || pattern.strip_suffix(" *").is_some_and(|bare| wildcard(bare, line, marks))
}

fn wildcard_covers_path(pattern: &str, path: &Path, marks: bool, root: &Path) -> bool {
    let matches = |form: &str| wildcard(pattern.trim_start_matches("./"), form, marks);
    match path.strip_prefix(root) {
        // The folders above the project must not make `*test*` match every file in it, yet
        // `**/secrets/*` should match at its top.
        Ok(inside) if !pattern.starts_with('/') => {
            matches(&inside.to_string_lossy()) || matches(&format!("/{}", inside.display()))
        }
        _ => matches(&path.to_string_lossy()),
    }
}

/// Whether a pattern is one folder's name and then `/**`, as `secrets/**` is.
fn is_one_folder(pattern: &str) -> bool {
    let folder = pattern.trim_start_matches("./").strip_suffix("/**");
    folder.is_some_and(|name| !name.contains('/') && !["", ".", "..", "**"].contains(&name))
}

/// The host of a URL that is in the normal form which a URL parser prints.
fn host(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_scheme, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let host = match host_and_port.rsplit_once(':') {
        // A colon before a closing bracket belongs to an IPv6 address.
        Some((host, port)) if !port.contains(']') => host,
        _ => host_and_port,
    };
    host.trim_end_matches('.')
}

/// Whether `pattern` matches the whole of `text`. A `*` stands for any run of characters and, with
/// `marks`, a `?` for any one.
pub fn wildcard(pattern: &str, text: &str, marks: bool) -> bool {
    let mut pattern = pattern.chars();
    let mut text = text.chars();
    // After a mismatch, the latest `*` takes one more character and matching resumes behind it.
    let mut latest_star = None;
    loop {
        match (pattern.next(), text.clone().next()) {
            (None, None) => return true,
            (Some('*'), _) => latest_star = Some((pattern.clone(), text.clone())),
            (Some(wanted), Some(found)) if wanted == found || (marks && wanted == '?') => {
                text.next();
            }
            _ => {
                let Some((after_star, unmatched)) = &mut latest_star else { return false };
                if unmatched.next().is_none() {
                    return false;
                }
                pattern = after_star.clone();
                text = unmatched.clone();
            }
        }
    }
}
