//! What a project may do only once the user has seen it and agreed.
//!
//! Trust is a set of digests, one for each [`TrustItem`]. A power that changes has another digest, so
//! it waits again, while the rest of the project stays trusted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::permission::RuleSet;
use crate::text_file;
use crate::{Origin, Places, Problem, Scope, Skill, is_env_file};
use gremio_sys::text;
use gremio_sys::text::hex;

const INTERPRETERS: &str =
    "sh bash zsh source . python python3 node bun deno tsx ruby perl php run";

/// One thing in a project's files that would run code or widen access.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrustItem {
    pub path: PathBuf,
    /// Completes "this file…".
    pub what: String,
    #[serde(skip)]
    digest: String,
    /// Whether it only matters if another rule restricts the same thing. A refusal then says so.
    #[serde(skip)]
    pub(crate) is_idle: bool,
    /// Whether it runs in the sandbox.
    #[serde(skip)]
    is_confined: bool,
    /// See [`crate::HardLimits::library`].
    #[serde(skip)]
    is_foreign: bool,
}

impl TrustItem {
    pub fn is_idle(&self) -> bool {
        self.is_idle
    }

    /// `None` outside the project's scope: what the user or the org wrote needs no trust.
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
            digest: hex(&digest),
        })
    }

    pub(crate) fn to_set(origin: &Origin, setting: String, places: &Places) -> Option<Self> {
        Self::new(origin, format!("sets {setting}"), &[], places)
    }

    /// To send the thread to the provider in a model's name. It is idle, since it matters only
    /// when that is not the provider in use.
    pub fn to_use_model(origin: &Origin, model: &str, places: &Places) -> Option<Self> {
        let power = Self::new(origin, format!("runs on the model {model}"), &[], places)?;
        model.contains('/').then_some(Self { is_idle: true, ..power })
    }

    /// To send the model the file at `real`, when that is a secret or outside the project.
    pub fn to_read(origin: &Origin, real: &Path, places: &Places) -> Option<Self> {
        let guarded =
            is_env_file(real) || !places.is_in_project(real) || real.iter().any(|it| it == ".git");
        guarded.then(|| {
            Self::new(origin, format!("sends the model {}", real.display()), &[], places)
        })?
    }

    /// Order and denials decide what an `allow` lets through, so the whole set is one power.
    pub fn to_allow(rules: &RuleSet, places: &Places) -> Option<Self> {
        let lifted = rules.lifted();
        let what = format!("permits {}", lifted.join(", "));
        let power = Self::new(&rules.origin, what, rules.written().as_bytes(), places)
            .filter(|_| !lifted.is_empty())?;
        Some(Self { is_idle: !rules.lifts_defaults(), ..power })
    }

    /// To run a shell substitution as its author wrote it, and the scripts that it names.
    pub fn to_run(skill: &Skill, command: &str, places: &Places) -> Option<Self> {
        let fill = |text: String, (name, value): &(_, String)| {
            text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
        };
        let filled = skill.variables(places).iter().fold(command.to_string(), fill);
        Self::to_run_file(
            &skill.origin,
            &format!("runs `{command}`"),
            &scripts_named(&filled, places),
            places,
        )
    }

    /// `content` stands for all that would run.
    pub(crate) fn to_run_file(
        origin: &Origin,
        what: &str,
        content: &str,
        places: &Places,
    ) -> Option<Self> {
        Self::to_run_unconfined(origin, what, content, places)
            .map(|power| Self { is_confined: true, ..power })
    }

    pub(crate) fn to_run_unconfined(
        origin: &Origin,
        what: &str,
        content: &str,
        places: &Places,
    ) -> Option<Self> {
        Self::new(origin, what.into(), content.as_bytes(), places)
    }

    pub fn problem(&self) -> Problem {
        let message =
            format!("{}, which waits for `gremio trust`", text::one_line(&self.what, 200));
        Problem::warning(&self.path, "untrusted", message)
    }
}

/// A digest of the project's scripts that a shell line runs: directly, through an interpreter, or as
/// a recipe of make, just or npm. What those run in turn is not followed.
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
            let script = paths.find(|it| it.is_file() && places.is_in_project(it));
            script.and_then(|path| fs::read(path).ok()).unwrap_or_default()
        };
        let mut interpreted = false;
        for (index, word) in words.iter().enumerate() {
            if (index == 0 && word.contains('/')) || interpreted {
                hash.update([read(word), read(&format!("{}.py", word.replace('.', "/")))].concat());
            }
            let program = word.rsplit('/').next().unwrap_or(word);
            hash.update(match program {
                "make" => read("Makefile"),
                "just" => read("justfile"),
                "npm" | "pnpm" | "yarn" | "bun" => {
                    let manifest: serde_json::Value =
                        serde_json::from_slice(&read("package.json")).unwrap_or_default();
                    manifest.get("scripts").map(|it| it.to_string().into()).unwrap_or_default()
                }
                _ => Vec::new(),
            });
            interpreted = INTERPRETERS.split(' ').any(|known| known == program)
                || (interpreted && word.starts_with('-'));
        }
    }
    hex(&hash.finalize())
}

#[derive(Clone, Debug, Default)]
pub struct Trust {
    /// Set by `--trust`, to when it was given.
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
    pub fn file(places: &Places) -> PathBuf {
        places.config.join("trust.json")
    }

    /// For one run, as `--trust` asks.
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

    /// The same for a copy of the project, where it can never grow.
    pub fn borrowed(&self) -> Self {
        Self { known: false, ..self.clone() }
    }

    pub fn covers(&self, power: &TrustItem) -> bool {
        if power.is_foreign {
            return power.is_confined;
        }
        // `--trust` is for the project as the user saw it. What the agent writes later may run in the
        // sandbox, as its commands do, but must not lead out of it.
        let is_old = |given| crate::reload::changed_since(&power.path, given) != Some(true);
        self.digests.contains(&power.digest)
            || self.everything.is_some_and(|given| power.is_confined || is_old(given))
    }

    /// Adds powers that the user's own agent made, in a project that the user trusts.
    pub(crate) fn adopt(&mut self, places: &Places, powers: &[TrustItem]) -> bool {
        let adopts = self.known && !powers.is_empty();
        if adopts {
            self.digests.extend(powers.iter().map(|power| power.digest.clone()));
            // If it cannot be stored, it holds for this run and waits in the next.
            let _ = Self::grant(places, powers);
        }
        adopts
    }

    /// Adds to what is trusted, since another folder of a monorepo may have powers of its own.
    pub fn grant(places: &Places, powers: &[TrustItem]) -> io::Result<()> {
        Self::update(places, |projects| {
            projects
                .entry(places.project().into())
                .or_default()
                .extend(powers.iter().map(|power| power.digest.clone()));
        })
    }

    pub fn revoke(places: &Places) -> io::Result<()> {
        Self::update(places, |projects| drop(projects.remove(places.project())))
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

/// Checks powers while definitions load, and remembers each one.
pub(crate) struct Gate<'a> {
    pub trust: &'a Trust,
    pub places: &'a Places,
    pub powers: Vec<TrustItem>,
}

impl Gate<'_> {
    pub fn allows(&mut self, power: TrustItem) -> bool {
        let allowed = self.trust.covers(&power);
        self.powers.push(power);
        allowed
    }

    pub fn review(&mut self, rules: &mut RuleSet) {
        rules.trusted =
            TrustItem::to_allow(rules, self.places).is_none_or(|power| self.allows(power));
    }
}
