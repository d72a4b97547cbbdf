//! What a person's "always" lets through for the rest of a thread.

use gremio_catalog::guarded::has_guarded_name;
use gremio_catalog::permission::{Action, Ruling, Subject, UNSANDBOXED};
use gremio_catalog::tools::{self, Target};
use gremio_catalog::{Places, is_env_file, resolve};
use serde::{Deserialize, Serialize};

/// The second word of these is a subcommand, and what follows it is much alike each time.
const WITH_SUBCOMMANDS: &str =
    "git gh cargo go mvn gradle dotnet make just docker kubectl terraform npm pnpm yarn pip poetry";
/// What follows these is the real command.
const RUNNERS: &str = "run exec x dlx api";

/// An action is granted if it gives the same one, so `what` says all that it covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Grant {
    pub what: String,
    /// The rule that asked. Another rule about the same thing still asks.
    pub under: String,
}

impl Grant {
    /// `call` is the summary of the call that the action belongs to.
    pub(crate) fn of(
        Action { key, subject }: &Action,
        ruling: &Ruling,
        call: &str,
        places: &Places,
    ) -> Self {
        let key = key.split('|').next().unwrap_or(key);
        let what = match subject {
            Subject::Whole if key == UNSANDBOXED => format!("`{call}` outside the sandbox"),
            Subject::Whole | Subject::Tool => key.into(),
            Subject::Input(input) => format!("{key} `{input}`"),
            Subject::Command { line, .. } => match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                [program, verb, ..] if is_subcommand(program, verb) => {
                    format!("{key} `{program} {verb}` with any arguments")
                }
                _ => format!("{key} `{line}`"),
            },
            Subject::Text(url) if tools::target_of(key) == Target::Url => {
                let site: Vec<&str> = url.splitn(4, '/').take(3).collect();
                format!("{key} from {}", site.join("/"))
            }
            Subject::Text(text) | Subject::Unknown(text) => format!("{key} `{text}`"),
            Subject::Path(path) => match resolve(path) {
                real if is_env_file(&real) || is_env_file(path) || has_guarded_name(&real) => {
                    format!("{key} `{}`", places.show(&real))
                }
                real if real.starts_with(&places.root) && !places.is_in_closed_home(&real) => {
                    format!("{key} in the project")
                }
                real if real.is_dir() => format!("{key} in `{}`", places.show(&real)),
                real => format!("{key} in `{}`", places.show(real.parent().unwrap_or(&real))),
            },
        };
        Self { what, under: ruling.reason.clone() }
    }
}

fn is_subcommand(program: &str, word: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    let is_word = word.starts_with(char::is_alphabetic)
        && word.chars().all(|c| c.is_alphabetic() || c == '-');
    is_in(WITH_SUBCOMMANDS, program) && is_word && !is_in(RUNNERS, word)
}
