//! A proposed change to a repository's `config`, taken key by key. Git itself reads and writes the
//! file, so that no text can mean one thing here and another there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use gremio_agent::{Change, ToolContext, ToolError};
use gremio_checkout::Git;
use gremio_sandbox::{Proposal, Version};
use gremio_sys::{diff, text};

use super::Question;
use super::harmless::{is_address, is_harmless};
use crate::runner::Runner;

/// Each key with its values.
type Settings = BTreeMap<String, Vec<String>>;

/// Returns notes on what was not applied.
pub(crate) async fn review(
    runner: &Runner,
    context: &ToolContext,
    proposal: &Proposal,
    approved: &[PathBuf],
) -> Vec<String> {
    let config = Config { git: Git::new(runner.variables()), path: &proposal.path };
    let shown = context.places().show(config.path);
    let (Some(before), Some(after)) =
        (config.parse(&proposal.before), config.parse(&proposal.after))
    else {
        return vec![format!(
            "{shown} did not change, since git could not read what the command left"
        )];
    };
    let mut changed = after.clone();
    for key in before.keys() {
        changed.entry(key.clone()).or_default();
    }
    changed.retain(|key, values| before.get(key) != Some(values));
    let (mut accepted, risky): (Settings, Settings) =
        changed.into_iter().partition(|(key, values)| is_harmless(key, values));

    let mut notes = Vec::new();
    if !risky.is_empty() {
        let keys: Vec<String> = risky.keys().map(|key| as_written(key, proposal)).collect();
        let keys = text::one_line(&keys.join(", "), 300);
        let patch = diff::unified(&lines(&before, &risky), &lines(&after, &risky));
        let question = Question {
            deed: format!("change git's {keys}"),
            reason: "Such a setting can make your own git run a program, outside the sandbox.",
            change: Change { path: config.path.into(), is_new: false, patch: Some(patch) },
        };
        match question.ask(&[config.path], approved, context).await {
            Ok(()) => accepted.extend(risky),
            Err(cause) => notes.push(format!("git's {keys} did not change. {cause}")),
        }
    }
    if let Err(cause) = config.apply(&accepted) {
        notes.push(format!("{shown} did not change: {cause}"));
        return notes;
    }
    // It runs nothing, but the person's next push goes there.
    for (key, values) in &accepted {
        let is_new_address = key.ends_with("pushurl") || before.contains_key(key);
        if is_address(key) && key.ends_with("url") && is_new_address && !values.is_empty() {
            context.notice(&format!("git's {key} is now {}", values.join(", "))).await;
        }
    }
    notes
}

/// Git lists `core.hooksPath` in lower case.
fn as_written(key: &str, proposal: &Proposal) -> String {
    let (section, name) = key.rsplit_once('.').unwrap_or_default();
    let Some(Version::File { bytes, .. }) = &proposal.after else { return key.into() };
    let file = String::from_utf8_lossy(bytes);
    let written = file.split_whitespace().find(|word| word.eq_ignore_ascii_case(name));
    format!("{section}.{}", written.unwrap_or(name))
}

/// Those of `settings` whose keys are among `wanted`, as text.
fn lines(settings: &Settings, wanted: &Settings) -> String {
    let kept = settings.iter().filter(|(key, _)| wanted.contains_key(*key));
    let pairs = kept.flat_map(|(key, values)| values.iter().map(move |value| (key, value)));
    pairs
        .map(|(key, value)| format!("{} = {}\n", key.escape_debug(), value.escape_debug()))
        .collect()
}

struct Config<'a> {
    git: Git,
    path: &'a Path,
}

impl Config<'_> {
    fn parse(&self, version: &Option<Version>) -> Option<Settings> {
        let Some(Version::File { bytes, .. }) = version else { return None };
        let listed =
            self.git.run(Path::new("/"), &["config", "-z", "--file", "-", "--list"], bytes);
        let mut settings = Settings::new();
        for entry in String::from_utf8_lossy(&listed.ok()?).split_terminator('\0') {
            // A key without a value is true.
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            settings.entry(key.into()).or_default().push(value.into());
        }
        Some(settings)
    }

    /// Changes these keys in the file as it is now, under git's own lock.
    fn apply(&self, settings: &Settings) -> Result<(), ToolError> {
        if settings.is_empty() {
            return Ok(());
        }
        let lock = self.path.with_extension("lock");
        File::create_new(&lock).map_err(|error| format!("cannot create config.lock: {error}"))?;
        let applied = self.apply_through(&lock, settings);
        let _ = fs::remove_file(&lock);
        applied
    }

    /// The new text is made outside the repository, where no job can change it. It is then
    /// written in place: a new file would not have the mounts that protect this one from jobs.
    fn apply_through(&self, lock: &Path, settings: &Settings) -> Result<(), ToolError> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("config"), fs::read(self.path)?)?;
        let run = |words: &[&str]| {
            self.git.run(folder.path(), &[&["config", "--file", "config"], words].concat(), b"")
        };
        for (key, values) in settings {
            match values.first() {
                Some(first) => drop(run(&["--replace-all", "--", key, first]).map_err(failed)?),
                // It fails if the key is gone already.
                None => drop(run(&["--unset-all", "--", key])),
            }
            for value in values.iter().skip(1) {
                run(&["--add", "--", key, value]).map_err(failed)?;
            }
        }
        let bytes = fs::read(folder.path().join("config"))?;
        // After a crash in the middle of the write, the whole text is in the lock.
        gremio_sys::files::replace(lock, &bytes, gremio_sys::files::Mode::Private)?;
        let mut file = File::options().write(true).open(self.path)?;
        file.write_all(&bytes)?;
        file.set_len(bytes.len() as u64)?;
        Ok(file.sync_data()?)
    }
}

fn failed(error: gremio_checkout::CheckoutError) -> ToolError {
    error.to_string().into()
}
