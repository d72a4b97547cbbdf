//! Patterns about a call's arguments.

use std::path::Path;
use std::sync::OnceLock;

use fancy_regex::{Expr, Regex};
use serde_json::{Value, json};

use super::{Subject, wildcard};
use crate::fields::{self, same_key};
use crate::tools::{self, Target};

/// Whether `input` has a scalar `name` whose value fits `wanted`, in which `*` is any text.
pub(super) fn has_parameter(input: &Value, name: &str, wanted: &str) -> bool {
    let mut entries = input.as_object().into_iter().flatten();
    entries.any(|(key, value)| {
        let is_scalar = value.is_string() || value.is_number() || value.is_boolean();
        let text = fields::text(value);
        // Tools take `"True"` for `true`.
        let fits = wildcard(wanted, &text, false) || wanted.eq_ignore_ascii_case(&text);
        same_key(key, name) && is_scalar && fits
    })
}

/// Whether a command starts with one of the choices for each word in turn.
pub(super) fn starts_with_words(line: &str, words: &[Vec<String>]) -> bool {
    let Some((choices, later)) = words.split_first() else { return true };
    choices.iter().any(|choice| match line.strip_prefix(choice.as_str()) {
        Some("") => later.is_empty(),
        Some(rest) => rest.strip_prefix(' ').is_some_and(|rest| starts_with_words(rest, later)),
        None => false,
    })
}

/// A regular expression over a call's arguments, written as JSON with its keys in order.
#[derive(Clone, Debug)]
pub(crate) struct ArgumentsRegex {
    source: String,
    /// The answer when the expression is too large to compile or to run.
    on_failure: bool,
    compiled: OnceLock<Option<Regex>>,
}

impl ArgumentsRegex {
    /// `restricts` says whether the rule asks or denies. Such a rule matches when in doubt.
    pub fn new(source: &str, restricts: bool) -> Result<Self, fancy_regex::Error> {
        Expr::parse_tree(source)?;
        Ok(Self { source: source.into(), on_failure: restricts, compiled: OnceLock::new() })
    }

    /// One part of a call, such as a command or a path, is written as the call that would have
    /// only that part. A rule about `read_file` then holds for `cat` and in the sandbox too.
    pub(super) fn matches(&self, key: &str, subject: &Subject, root: &Path) -> bool {
        match subject {
            Subject::Whole | Subject::Tool | Subject::Unknown(_) => false,
            Subject::Input(input) => {
                let mut input = input.clone();
                input.sort_all_objects();
                self.finds(&input)
            }
            Subject::Path(path) => {
                let mut forms = [path.as_path()].into_iter().chain(path.strip_prefix(root));
                forms.any(|form| self.finds(&json!({"file_path": form.to_string_lossy()})))
            }
            Subject::Text(text) | Subject::Command { line: text, .. } => {
                let names: &[&str] = match tools::target_of(key) {
                    Target::Command => &["command"],
                    Target::Url => &["prompt", "url"],
                    Target::SearchPattern => &["pattern"],
                    Target::Agent => &["agent_name"],
                    Target::File | Target::Skill | Target::Other => &["name"],
                };
                names.iter().any(|name| self.finds(&json!({*name: text})))
            }
        }
    }

    fn finds(&self, arguments: &Value) -> bool {
        let compiled = self.compiled.get_or_init(|| Regex::new(&self.source).ok());
        let found = compiled.as_ref().and_then(|regex| regex.is_match(&arguments.to_string()).ok());
        found.unwrap_or(self.on_failure)
    }
}
