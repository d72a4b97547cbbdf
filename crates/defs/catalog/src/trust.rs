//! What a project may do only once the user has seen it and agreed.
//!
//! Trust is a set of digests, one for each [`TrustItem`]. An item that changes has another digest,
//! so it waits again, while the rest of the project stays trusted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use gremio_sys::text::{self, hex};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::permission::RuleSet;
use crate::{Origin, Places, Problem, Scope, Skill, is_env_file, reload, text_file};

/// The words after which a shell line names a script.
const INTERPRETERS: &str =
    "sh bash zsh source . python python3 node bun deno tsx ruby perl php run";

/// One thing in a project's files that would run code or widen access.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrustItem {
    pub path: PathBuf,
    /// What it would do, in words that complete "this file…".
    pub what: String,
    #[serde(skip)]
    digest: String,
    /// Whether it only matters if another rule restricts the same thing. A refusal then says so.
    #[serde(skip)]
    pub(crate) is_idle: bool,
    /// Whether it runs in the sandbox.
    #[serde(skip)]
    is_confined: bool,
    /// Whether it comes from a [library](crate::HardLimits::library) that no one has vouched for.
    #[serde(skip)]
    is_foreign: bool,
    #[serde(skip)]
    pub kind: TrustKind,
}

/// What a [`TrustItem`] would let happen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TrustKind {
    /// A command in a skill's text runs.
    Substitution,
    Hook,
    App,
    CustomTool,
    Device,
    /// A file that is secret, or outside the project, is sent to the model.
    Read,
    /// A rule, a setting or a choice of model applies.
    Setting,
}

impl TrustItem {
    /// Whether it only matters if another rule restricts the same thing.
    pub fn is_idle(&self) -> bool {
        self.is_idle
    }

    /// There is no item outside the project's scope: what the user or the org wrote needs no trust.
    fn new(origin: &Origin, what: String, content: &[u8], places: &Places) -> Option<Self> {
        let is_foreign = origin.scope == Scope::User && places.library().is_some();
        if origin.scope != Scope::Project && !is_foreign {
            return None;
        }
        let path = origin.path.clone();
        let inside = path.strip_prefix(&places.root).or(path.strip_prefix(places.project()));
        let name = inside.unwrap_or(&path).as_os_str().as_encoded_bytes();
        let digest = Sha256::digest([name, what.as_bytes(), content].join(&0));
        Some(Self {
            path,
            what,
            is_idle: false,
            is_confined: false,
            is_foreign,
            kind: TrustKind::Setting,
            digest: hex(&digest),
        })
    }

    /// The trust to change a setting, which is given as `key = value`.
    pub(crate) fn to_set(origin: &Origin, setting: String, places: &Places) -> Option<Self> {
        Self::new(origin, format!("sets {setting}"), &[], places)
    }

    /// The trust to send the thread to the provider in a model's name. It is idle, since it matters
    /// only when that is not the provider in use.
    pub fn to_use_model(origin: &Origin, model: &str, places: &Places) -> Option<Self> {
        if !model.contains('/') {
            return None;
        }
        let item = Self::new(origin, format!("runs on the model {model}"), &[], places)?;
        Some(Self { is_idle: true, ..item })
    }

    /// The trust to send the model the file at `real`, if that is a secret or outside the project.
    pub fn to_read(origin: &Origin, real: &Path, places: &Places) -> Option<Self> {
        let is_sensitive = is_env_file(real)
            || !places.is_in_project(real)
            || real.iter().any(|name| name == ".git");
        if !is_sensitive {
            return None;
        }
        let item = Self::new(origin, format!("sends the model {}", real.display()), &[], places)?;
        Some(Self { kind: TrustKind::Read, ..item })
    }

    /// The trust to apply rules that widen access. Order and denials decide what an `allow` lets
    /// through, so the whole set is one item.
    pub fn to_allow(rules: &RuleSet, places: &Places) -> Option<Self> {
        let lifted = rules.lifted();
        if lifted.is_empty() {
            return None;
        }
        let what = format!("permits {}", lifted.join(", "));
        let item = Self::new(&rules.origin, what, rules.written().as_bytes(), places)?;
        Some(Self { is_idle: !rules.lifts_defaults(), ..item })
    }

    /// The trust to apply all that a skill grants: its tools, its hosts and its credentials.
    pub(crate) fn to_grant(skill: &Skill, places: &Places) -> Option<Self> {
        let rules = skill.tool_rules(places);
        let tools = Self::to_allow(&rules, places);
        if skill.access.is_empty() {
            return tools;
        }
        let mut what = format!("lets commands {}", skill.access.in_words());
        what.extend(tools.map(|tools| format!("; it also {}", tools.what)));
        Self::new(&skill.origin, what, rules.written().as_bytes(), places)
    }

    /// The trust to run a shell substitution as its author wrote it, and the scripts that it names.
    pub fn to_run(skill: &Skill, command: &str, places: &Places) -> Option<Self> {
        let mut line = command.to_string();
        for (name, value) in skill.variables(places) {
            line =
                line.replace(&format!("${{{name}}}"), &value).replace(&format!("${name}"), &value);
        }
        let scripts = scripts_named(&line, places);
        Self::to_run_file(
            TrustKind::Substitution,
            &skill.origin,
            &format!("runs `{command}`"),
            &scripts,
            places,
        )
    }

    /// The trust to run something in the sandbox. `content` stands for all that would run.
    pub(crate) fn to_run_file(
        kind: TrustKind,
        origin: &Origin,
        what: &str,
        content: &str,
        places: &Places,
    ) -> Option<Self> {
        let item = Self::to_run_unconfined(kind, origin, what, content, places)?;
        Some(Self { is_confined: true, ..item })
    }

    /// The trust to run something outside the sandbox. `content` stands for all that would run.
    pub(crate) fn to_run_unconfined(
        kind: TrustKind,
        origin: &Origin,
        what: &str,
        content: &str,
        places: &Places,
    ) -> Option<Self> {
        let item = Self::new(origin, what.into(), content.as_bytes(), places)?;
        Some(Self { kind, ..item })
    }

    /// The warning that the item waits for trust.
    pub fn problem(&self) -> Problem {
        let message =
            format!("{}, which waits for `gremio trust`", text::one_line(&self.what, 200));
        Problem::warning(&self.path, "untrusted", message)
    }
}

/// A digest of the project's scripts that a shell line runs: directly, through an interpreter, or
/// as a recipe of make, just or npm. What those run in turn is not followed.
pub(crate) fn scripts_named(line: &str, places: &Places) -> String {
    let mut hash = Sha256::new();
    let mut folders = vec![places.cwd.clone(), places.root.clone()];
    for part in line.replace(['"', '\''], "").split(['|', '&', ';', '(', ')', '\n', '<']) {
        let words: Vec<&str> = part.split_whitespace().collect();
        if let ["cd", folder] = words[..] {
            folders.insert(0, places.absolute(folder, &folders[0]));
        }
        let read = |name: &str| {
            let mut paths = folders.iter().map(|base| places.absolute(name, base));
            let script = paths.find(|path| path.is_file() && places.is_in_project(path));
            script.and_then(|path| fs::read(path).ok()).unwrap_or_default()
        };
        let mut follows_interpreter = false;
        for (index, word) in words.iter().enumerate() {
            if follows_interpreter || (index == 0 && word.contains('/')) {
                hash.update(read(word));
                // After `python -m`, the word is a module.
                hash.update(read(&format!("{}.py", word.replace('.', "/"))));
            }
            let program = word.rsplit('/').next().unwrap_or(word);
            match program {
                "make" => hash.update(read("Makefile")),
                "just" => hash.update(read("justfile")),
                "npm" | "pnpm" | "yarn" | "bun" => hash.update(npm_scripts(&read("package.json"))),
                _ => {}
            }
            follows_interpreter = INTERPRETERS.split(' ').any(|known| known == program)
                || (follows_interpreter && word.starts_with('-'));
        }
    }
    hex(&hash.finalize())
}

/// The `scripts` of a `package.json`, as JSON.
fn npm_scripts(manifest: &[u8]) -> String {
    let manifest: serde_json::Value = serde_json::from_slice(manifest).unwrap_or_default();
    manifest.get("scripts").map(ToString::to_string).unwrap_or_default()
}

/// What the user has agreed to in one project.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    /// When `--trust` was given, if it was.
    everything: Option<SystemTime>,
    /// Whether the user has run `gremio trust` here, even with nothing to trust.
    known: bool,
    digests: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    projects: BTreeMap<PathBuf, BTreeSet<String>>,
}

impl Trust {
    /// The file that the trust of every project is kept in.
    pub fn file(places: &Places) -> PathBuf {
        places.config.join("trust.json")
    }

    /// Trusts the whole project for one run, as `--trust` asks.
    pub fn everything() -> Self {
        Self { everything: Some(SystemTime::now()), ..Self::default() }
    }

    /// What the user has agreed to in this project. A damaged file grants nothing.
    pub fn stored(places: &Places) -> Self {
        let stored = fs::read(Self::file(places)).ok();
        let stored = stored.and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
        let digests = stored.and_then(|mut stored| stored.projects.remove(places.project()));
        Self { everything: None, known: digests.is_some(), digests: digests.unwrap_or_default() }
    }

    /// This trust for a copy of the project, where it can never grow.
    pub fn borrowed(&self) -> Self {
        Self { known: false, ..self.clone() }
    }

    /// Whether the user has said that they trust the project, even if it had no item then.
    pub fn is_given(&self) -> bool {
        self.known || self.everything.is_some()
    }

    /// Whether the user has agreed to an item.
    pub fn covers(&self, item: &TrustItem) -> bool {
        if item.is_foreign {
            return item.is_confined;
        }
        if self.digests.contains(&item.digest) {
            return true;
        }
        let Some(given) = self.everything else { return false };
        // `--trust` is for the project as the user saw it. What the agent writes later may run in
        // the sandbox, as its commands do, but must not lead out of it.
        item.is_confined || reload::changed_since(&item.path, given) != Some(true)
    }

    /// Adds items that the user's own agent made, if the user trusts the project. Returns whether
    /// it added any.
    pub(crate) fn adopt(&mut self, places: &Places, items: &[TrustItem]) -> bool {
        if !self.known || items.is_empty() {
            return false;
        }
        self.digests.extend(items.iter().map(|item| item.digest.clone()));
        // If they cannot be stored, they hold for this run and wait in the next.
        let is_stored = Self::grant(places, items).is_ok();
        tracing::debug!(items = items.len(), is_stored, "trusted the tools that the agent wrote");
        true
    }

    /// Adds to what is trusted, since another folder of a monorepo may have items of its own.
    pub fn grant(places: &Places, items: &[TrustItem]) -> io::Result<()> {
        Self::update(places, |projects| {
            let digests = projects.entry(places.project().into()).or_default();
            digests.extend(items.iter().map(|item| item.digest.clone()));
        })
    }

    /// Forgets all that was trusted in the project.
    pub fn revoke(places: &Places) -> io::Result<()> {
        Self::update(places, |projects| {
            projects.remove(places.project());
        })
    }

    fn update(
        places: &Places,
        change: impl FnOnce(&mut BTreeMap<PathBuf, BTreeSet<String>>),
    ) -> io::Result<()> {
        text_file::update_private(&Self::file(places), |old| {
            let mut stored = Stored { version: 1, ..serde_json::from_str(old).unwrap_or_default() };
            change(&mut stored.projects);
            Ok(serde_json::to_string_pretty(&stored)? + "\n")
        })
    }
}

/// Checks items against the user's trust while definitions load, and remembers each one.
pub(crate) struct Gate<'a> {
    pub trust: &'a Trust,
    pub places: &'a Places,
    pub items: Vec<TrustItem>,
}

impl Gate<'_> {
    pub fn allows(&mut self, item: TrustItem) -> bool {
        let is_covered = self.trust.covers(&item);
        self.items.push(item);
        is_covered
    }

    /// Marks a set of rules as trusted, unless it would widen access without the user's trust.
    pub fn review(&mut self, rules: &mut RuleSet) {
        let item = TrustItem::to_allow(rules, self.places);
        rules.trusted = item.is_none_or(|item| self.allows(item));
    }
}
