//! What a person's "always" lets through in a thread or in a project.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use gremio_catalog::guarded::has_guarded_name;
use gremio_catalog::permission::{Action, NETWORK, OUTSIDE, Ruling, Subject, UNSANDBOXED};
use gremio_catalog::tools::{self, Target};
use gremio_catalog::{Places, is_env_file, resolve};
use serde::{Deserialize, Serialize};

/// The second word of these programs is a subcommand, and what follows it is much alike each time.
const WITH_SUBCOMMANDS: &str =
    "git gh cargo go mvn gradle dotnet make just docker kubectl terraform npm pnpm yarn pip poetry";
/// What follows these subcommands is the real command.
const RUNNERS: &str = "run exec x dlx api";

const CONNECTIONS: &str = "connections to ";

/// A kind of action that a person has allowed. An action is covered if it gives an equal grant, so
/// `what` says all that is covered.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Grant {
    pub what: String,
    /// The rule that asked. Another rule about the same thing still asks.
    pub under: String,
    /// The folder or the socket that it opens to every later command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opens: Option<PathBuf>,
}

impl Grant {
    /// The grant that would cover an action. `call` is the summary of the call that it belongs to.
    pub(crate) fn of(action: &Action, ruling: &Ruling, call: &str, places: &Places) -> Self {
        let key = action.key.split('|').next().unwrap_or(&action.key);
        let opens = match &action.subject {
            Subject::Text(path) if [OUTSIDE, NETWORK].contains(&key) && path.starts_with('/') => {
                Some(Path::new(path).components().collect::<PathBuf>())
            }
            _ => None,
        };
        let what = match &action.subject {
            _ if let Some(place) = &opens => {
                let verb = if key == NETWORK { "using the socket" } else { "working in" };
                format!("{verb} `{}`", places.show(place))
            }
            Subject::Text(text) if let (NETWORK, Some(host)) = (key, host_of(text)) => {
                format!("{CONNECTIONS}{host}")
            }
            Subject::Whole if key == UNSANDBOXED => format!("`{call}` outside the sandbox"),
            Subject::Whole | Subject::Tool => key.into(),
            Subject::Input(input) => format!("{key} `{input}`"),
            Subject::Command { line, .. } => format!("{key} {}", commands_like(line)),
            Subject::Text(url) if tools::target_of(key) == Target::Url => {
                let site: Vec<&str> = url.splitn(4, '/').take(3).collect();
                format!("{key} from {}", site.join("/"))
            }
            Subject::Text(text) | Subject::Unknown(text) => format!("{key} `{text}`"),
            Subject::Path(path) => format!("{key} {}", files_like(path, places)),
        };
        Self { what, under: ruling.reason.clone(), opens }
    }

    /// Whether it covers another grant, which is that of `action`. One about the whole network
    /// covers each host, and one about a folder covers its files, under the same rule.
    pub(crate) fn covers(&self, other: &Self, action: &Action) -> bool {
        let holds_the_file = || match (&self.opens, &action.subject) {
            (Some(folder), Subject::Path(path)) => resolve(path).starts_with(folder),
            _ => false,
        };
        self.under == other.under
            && (self.what == other.what
                || (self.what == NETWORK && other.is_about_a_host())
                || holds_the_file())
    }

    pub(crate) fn is_about_a_host(&self) -> bool {
        self.what.starts_with(CONNECTIONS)
    }
}

/// What a person is asked about, if the subject is a `host:port`. A name stands for all its ports.
/// An address does not, since one machine may hold many services.
pub(crate) fn host_of(subject: &str) -> Option<&str> {
    let (host, port) = subject.rsplit_once(':')?;
    port.parse::<u16>().ok().filter(|_| !host.contains([' ', '/']))?;
    let is_name =
        host != "localhost" && !host.starts_with('[') && host.parse::<Ipv4Addr>().is_err();
    Some(if is_name { host } else { subject })
}

fn commands_like(line: &str) -> String {
    let mut words = line.split(' ');
    match (words.next(), words.next()) {
        (Some(program), Some(word)) if is_subcommand(program, word) => {
            format!("`{program} {word}` with any arguments")
        }
        _ => format!("`{line}`"),
    }
}

fn is_subcommand(program: &str, word: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let is_word = word.starts_with(char::is_alphabetic)
        && word.chars().all(|c| c.is_alphabetic() || c == '-');
    is_in(WITH_SUBCOMMANDS, program) && is_word && !is_in(RUNNERS, word)
}

/// A secret or a guarded file is granted alone. Any other stands for the project, or for its
/// folder.
fn files_like(path: &Path, places: &Places) -> String {
    let real = resolve(path);
    if is_env_file(&real) || is_env_file(path) || has_guarded_name(&real) {
        return format!("`{}`", places.show(&real));
    }
    if real.starts_with(&places.root) && !places.is_in_closed_home(&real) {
        return "in the project".into();
    }
    let folder = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };
    format!("in `{}`", places.show(folder))
}
