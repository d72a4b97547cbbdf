//! Tells the model what the sandbox refused a command, and how to ask for it.
//!
//! The kernel does not report a refusal, so the output says where to look. A note is given only
//! if the sandbox really is closed there.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::{Places, resolve};
use gremio_sandbox::{Process, REAL_TMP, program_on};
use rustix::fs::Access;

use super::opened::is_socket;
use crate::confinement::lacked_network;
use crate::jobs::JobSummary;

const READ_ONLY: &str = "read-only file system|readonly database|erofs";
/// The first of these is what Landlock and Seatbelt answer, and the last what a mount does.
pub(super) const REFUSALS: &str = "permission denied|operation not permitted|eacces|eperm|\
    read-only file system|erofs|resource busy|ebusy|not writable|could not write config";
const PORT_TAKEN: &str = "already in use|eaddrinuse|is in use";
const MAX_LINES: usize = 50;
const MAX_NOTES: usize = 3;
/// The folders of the home in which each program has a folder of its own.
const SHARED_FOLDERS: [&str; 7] = [
    ".cache",
    ".config",
    ".local/share",
    ".local/state",
    "Library/Caches",
    "Library/Application Support",
    "",
];

pub(super) fn has_any(signs: &str, lowercase_output: &str) -> bool {
    signs.split('|').any(|sign| lowercase_output.contains(sign))
}

/// What is needed to explain the output of one confined command.
#[derive(Clone)]
pub(super) struct Refusals {
    pub places: Places,
    pub rules: Arc<Policy>,
    pub command: String,
    /// Whether the command may change the project.
    pub edits: bool,
    /// Whether it has the host's network itself.
    pub is_direct: bool,
    /// Whether it has a proxy.
    pub has_proxy: bool,
    pub has_private_tmp: bool,
    pub jobs: Vec<JobSummary>,
}

impl Refusals {
    pub fn explain(&self, process: &Process, output: &str) -> Vec<String> {
        let lowercase = output.to_lowercase();
        let mut notes = Vec::new();
        if !self.is_direct {
            notes.extend(self.about_the_network(process, &lowercase));
            notes.extend(self.about_sockets(output));
            notes.extend(self.about_closed_ports(process, output));
        }
        if has_any(PORT_TAKEN, &lowercase) {
            notes.extend(self.about_ports(output));
        }
        if has_any(REFUSALS, &lowercase) || has_any(READ_ONLY, &lowercase) {
            notes.extend(self.about_files(process, output, has_any(READ_ONLY, &lowercase)));
        }
        notes
    }

    fn about_the_network(&self, process: &Process, lowercase: &str) -> Option<String> {
        if !lacked_network(lowercase) || process.passed_the_proxy_by() == Some(false) {
            return None;
        }
        let cause = if self.has_proxy {
            "a program went online without using HTTPS_PROXY, which the sandbox refuses"
        } else {
            "the sandbox gave it no network"
        };
        Some(format!("{cause}; to ask for the whole network, set access to \"network\""))
    }

    fn about_sockets(&self, output: &str) -> Option<String> {
        let lines = lines_with("connect|socket|.sock", output);
        let mut paths = lines.flat_map(|line| self.paths_in(line));
        let socket = paths.find(|path| !path.starts_with(&self.places.root) && is_socket(path))?;
        let socket = self.places.show(&socket);
        Some(format!(
            "the sandbox hides the socket {socket}; to ask for it, add that path to access"
        ))
    }

    fn about_closed_ports(&self, process: &Process, output: &str) -> Option<String> {
        let mut failures = lines_with("connect|not permitted|eperm", output).peekable();
        failures.peek()?;
        let mut named = ports_in(failures.chain([self.command.as_str()]));
        let port = named.find(|port| process.closed_ports().contains(port))?;
        Some(format!(
            "the sandbox closes the user's server on localhost:{port}; to ask for it, add that \
             address to access"
        ))
    }

    fn about_ports(&self, output: &str) -> Option<String> {
        let texts = lines_with(PORT_TAKEN, output).chain([self.command.as_str()]);
        let (port, program) = ports_in(texts).find_map(|port| Some((port, program_on(port)?)))?;
        if let Some(job) = self.jobs.iter().find(|job| job.ports.contains(&port)) {
            return Some(format!("port {port} is taken by job %{}", job.number));
        }
        Some(format!("port {port} is taken by {program}, outside the sandbox; use another"))
    }

    fn about_files(&self, process: &Process, output: &str, is_read_only: bool) -> Vec<String> {
        let paths = lines_with(REFUSALS, output).flat_map(|line| self.paths_in(line));
        let mut notes = Vec::new();
        for note in paths.filter_map(|path| self.about_path(&resolve(&path), process)) {
            if !notes.contains(&note) && notes.len() < MAX_NOTES {
                notes.push(note);
            }
        }
        if notes.is_empty() && is_read_only {
            let note = "the sandbox refused a write outside the project; to ask for a folder, add \
                        its path to access";
            notes.push(if self.edits { note } else { "you may not change files" }.into());
        }
        notes
    }

    fn about_path(&self, real: &Path, process: &Process) -> Option<String> {
        let shown = self.places.show(real);
        let is_in_project = real.starts_with(&self.places.root);
        let denial = |key| {
            let ruling = self.rules.judge(&Action::path(key, real));
            (ruling.verdict == Verdict::Deny)
                .then(|| format!("{shown} is closed by {}", ruling.reason))
        };
        if process.places().hides(real) {
            return denial("read");
        }
        // The user could not write there either, or the word is no path at all.
        let nearest = real.ancestors().find(|place| place.exists())?;
        let is_open_outside = rustix::fs::access(nearest, Access::WRITE_OK).is_ok();
        if !process.places().refuses_writing(real) || !is_open_outside || nearest.parent().is_none()
        {
            return None;
        }
        if !self.edits {
            return Some("you may not change files".into());
        }
        if let Some(denial) = denial("edit") {
            return Some(denial);
        }
        let is_users_git =
            [".gitconfig", ".config/git/config"].map(|name| self.places.home.join(name));
        Some(if is_users_git.iter().any(|file| file == real || *file == real.with_extension("")) {
            "commands cannot change the user's own git settings; leave out --global, or ask the \
             user to run it"
                .into()
        } else if process.places().is_git_control(real) {
            format!(
                "{shown} is protected, and did not change; send the git command in a call of its \
                 own"
            )
        } else if self.rules.guards(real) {
            format!(
                "{shown} holds settings, so a change needs the user's approval; use edit or write"
            )
        } else if is_in_project && !self.places.is_in_closed_home(real) {
            format!("the sandbox protects {shown}")
        } else if real.starts_with(REAL_TMP)
            && !nearest.starts_with(&self.places.home)
            && nearest == Path::new(REAL_TMP)
        {
            return (!self.has_private_tmp)
                .then(|| "this sandbox cannot write to /tmp; use $TMPDIR".into());
        } else {
            let folder = self.places.show(&self.folder_to_ask_for(real));
            format!(
                "the sandbox refused a write to {folder}; to ask for it, add that path to access"
            )
        })
    }

    /// A program that writes one file in its own folder of the home will write others there.
    fn folder_to_ask_for(&self, path: &Path) -> PathBuf {
        for shared in SHARED_FOLDERS.map(|name| self.places.home.join(name)) {
            let own = path.strip_prefix(&shared).ok().and_then(|inside| inside.iter().next());
            let is_programs = shared != self.places.home
                || own.is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if let Some(own) = own.filter(|_| is_programs) {
                return shared.join(own);
            }
        }
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        if self.places.home.starts_with(folder) { path } else { folder }.into()
    }

    /// The words of a message that may be paths.
    fn paths_in<'a>(&'a self, line: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
        // The name of the program that complains comes first.
        let message = line
            .split_once(": ")
            .filter(|(first, _)| !first.contains(' '))
            .map_or(line, |(_, rest)| rest);
        let quoted = message.split(['\'', '"', '‘', '’', '`']).skip(1).step_by(2);
        let words = message.split(|c: char| c.is_whitespace() || "'\"‘’`:,()[]<>=".contains(c));
        let is_path = |word: &&str| word.contains('/') || word.trim_end_matches('.').contains('.');
        let words = quoted.chain(words).filter(is_path).map(|word| word.trim_end_matches('.'));
        words.map(|word| self.places.absolute(word, &self.places.cwd))
    }
}

fn ports_in<'a>(texts: impl Iterator<Item = &'a str>) -> impl Iterator<Item = u16> {
    let numbers = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_digit()));
    numbers.filter_map(|number| number.parse().ok()).take(MAX_LINES)
}

fn lines_with<'a>(signs: &'a str, output: &'a str) -> impl Iterator<Item = &'a str> {
    output.lines().filter(|line| has_any(signs, &line.to_lowercase())).take(MAX_LINES)
}
