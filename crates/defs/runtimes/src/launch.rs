//! The variables that a script starts with.

use std::path::Path;

/// Quotes a text as one word for a POSIX shell.
pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub(crate) fn quote_path(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

/// Changes to the variables of a process.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    changes: Vec<Change>,
}

#[derive(Clone, Debug)]
struct Change {
    name: &'static str,
    value: String,
    /// With a separator, the value goes in front of the one that is there. Without, it replaces it.
    separator: Option<char>,
}

impl Variables {
    pub(crate) fn set(&mut self, name: &'static str, value: impl AsRef<Path>) {
        let value = value.as_ref().display().to_string();
        self.changes.push(Change { name, value, separator: None });
    }

    pub(crate) fn prepend(&mut self, name: &'static str, value: impl AsRef<Path>, separator: char) {
        let value = value.as_ref().display().to_string();
        match self.changes.iter_mut().find(|change| change.name == name) {
            Some(earlier) => earlier.value = format!("{value}{separator}{}", earlier.value),
            None => self.changes.push(Change { name, value, separator: Some(separator) }),
        }
    }

    /// Lets Python import from `folder`.
    pub fn import_from(&mut self, folder: &Path) {
        self.prepend("PYTHONPATH", folder, ':');
    }

    /// Their whole values, for a process that would otherwise have `base`.
    pub fn over(&self, base: &gremio_catalog::Variables) -> Vec<(String, String)> {
        let whole = |Change { name, value, separator }: &Change| {
            let value = match (separator, base.get(*name)) {
                (Some(separator), Some(old)) if !old.is_empty() => {
                    format!("{value}{separator}{old}")
                }
                _ => value.clone(),
            };
            (name.to_string(), value)
        };
        self.changes.iter().map(whole).collect()
    }

    /// The changes as shell words for `env` or `export`, which take the old values from the shell.
    pub fn assignments(&self) -> String {
        let word = |Change { name, value, separator }: &Change| match separator {
            Some(separator) => {
                format!("{name}={}\"${{{name}:+{separator}${name}}}\"", quote(value))
            }
            None => format!("{name}={}", quote(value)),
        };
        self.changes.iter().map(word).collect::<Vec<_>>().join(" ")
    }
}
