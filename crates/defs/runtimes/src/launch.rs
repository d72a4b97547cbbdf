//! The variables that a script starts with.

use std::path::Path;

/// One word for a POSIX shell.
pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Changes to an environment. A change with a separator goes in front of the value that is there.
#[derive(Clone, Debug, Default)]
pub struct Variables(Vec<(&'static str, String, Option<char>)>);

impl Variables {
    pub(crate) fn set(&mut self, name: &'static str, value: impl AsRef<Path>) {
        self.0.push((name, value.as_ref().display().to_string(), None));
    }

    pub(crate) fn prepend(&mut self, name: &'static str, value: impl AsRef<Path>, separator: char) {
        let value = value.as_ref().display().to_string();
        match self.0.iter_mut().find(|(known, ..)| *known == name) {
            Some((_, old, _)) => *old = format!("{value}{separator}{old}"),
            None => self.0.push((name, value, Some(separator))),
        }
    }

    /// Lets Python import from `folder`.
    pub fn import_from(&mut self, folder: &Path) {
        self.prepend("PYTHONPATH", folder, ':');
    }

    /// Their whole values, for a process that would otherwise have `base`.
    pub fn over(&self, base: &gremio_catalog::Variables) -> Vec<(String, String)> {
        let whole = |(name, value, separator): &(&str, String, Option<char>)| {
            let old = separator.zip(base.get(*name).filter(|it| !it.is_empty()));
            let rest = old.map(|(separator, old)| format!("{separator}{old}")).unwrap_or_default();
            (name.to_string(), format!("{value}{rest}"))
        };
        self.0.iter().map(whole).collect()
    }

    /// As shell words for `env` or `export`, which take the old values from the shell.
    pub fn assignments(&self) -> String {
        let word = |(name, value, separator): &(&str, String, Option<char>)| {
            let rest = separator.map(|it| format!("\"${{{name}:+{it}${name}}}\""));
            format!("{name}={}{}", quote(value), rest.unwrap_or_default())
        };
        self.0.iter().map(word).collect::<Vec<_>>().join(" ")
    }
}
