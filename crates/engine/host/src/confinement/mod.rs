//! Turns an agent's permissions into what the kernel should enforce on its commands.

mod built;
mod denied;
mod denied_lines;
mod git_settings;
mod outside;
mod survey;
mod tree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use denied::Denied;
use denied::Searches;
pub(crate) use denied_lines::DeniedLines;
use git_settings::Repositories;
pub(crate) use git_settings::{GitSettings, checkout_of};
use gremio_catalog::{Places, Settings, guarded, permission, resolve};
use gremio_sandbox::Policy;
use survey::Surveys;

use crate::machine::sealed;
use crate::secrets::Mask;

/// Past this many guarded files in one folder, the folder is guarded, which takes one mount.
const MAX_GUARDED_IN_FOLDER: usize = 8;
/// Each is a mount, and a repository of examples may hold hundreds.
const MAX_NESTED_SETTINGS: usize = 64;
/// What programs say when a sandbox gives them no network.
const NO_NETWORK: &str = "could not resolve|failure in name resolution|network is unreachable|\
    getaddrinfo|eai_again|enetunreach|econnrefused|connection refused|unknown host|unknownhost|\
    failed to connect|unable to connect|error connecting|name or service not known|fetch failed|\
    could not translate host name|nodename nor servname|no servers could be reached";

pub(crate) fn lacked_network(failure: &str) -> bool {
    let failure = failure.to_lowercase();
    NO_NETWORK.split('|').any(|sign| failure.contains(sign))
}

pub(crate) struct Confinement {
    writable: Vec<PathBuf>,
    /// An empty folder that stands in for the project when gremio is started in the home folder.
    no_project: PathBuf,
    pub repositories: Repositories,
    searches: Searches,
    surveys: Surveys,
    mask: Arc<Mask>,
}

impl Confinement {
    pub fn new(settings: &Settings, scratch: &Path, mask: Arc<Mask>) -> Self {
        Self {
            writable: settings.sandbox_writable.clone(),
            no_project: scratch.join("no-project"),
            repositories: Repositories::new(scratch.join("git")),
            searches: Searches::default(),
            surveys: Surveys::default(),
            mask,
        }
    }

    /// Whether commands cannot change the working directory, since it is the home folder.
    pub fn closes_home(&self, places: &Places) -> bool {
        places.is_in_closed_home(&places.cwd) && !self.opens_home(places)
    }

    /// Whether the settings let every command write at `path`.
    pub fn opens(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }

    fn opens_home(&self, places: &Places) -> bool {
        self.opens(&places.home)
    }

    /// What holds for every command: the project is writable, and the files that restrict it are
    /// not.
    pub fn base(&self, places: &Places) -> Policy {
        self.policy(places, Denied::default(), true, false)
    }

    /// Also returns `rules` with those of every ignore file in the project.
    pub fn denied(
        &self,
        rules: &permission::Policy,
        places: &Places,
        edits: bool,
    ) -> (Denied, permission::Policy) {
        let started = std::time::Instant::now();
        let survey = self.surveys.of(places);
        self.mask.watch(&survey.env_files);
        let rules = rules.with_ignore_files(&survey.ignore_files);
        let mut denied = self.searches.find(&rules, places, edits);
        let hidden = denied.unreadable.len();
        tracing::debug!(hidden, elapsed = ?started.elapsed(), "found the denied paths");
        denied.env_files = survey.env_files;
        denied.guarded = fewest_mounts(rules.guarded_sources(), &places.root);
        denied.guarded.extend(survey.ignore_files);
        denied.guarded.extend(survey.settings.into_iter().take(MAX_NESTED_SETTINGS));
        (denied, rules)
    }

    /// Has the secrets of the project's `.env` files masked, wherever in it they lie.
    pub fn find_env_files(&self, places: &Places) {
        self.mask.watch(&self.surveys.of(places).env_files);
    }

    pub fn policy(
        &self,
        places: &Places,
        mut denied: Denied,
        edits: bool,
        network: bool,
    ) -> Policy {
        denied.fit(&places.root);
        let mut read_only = guarded::standard_paths(places);
        read_only.extend(denied.guarded);
        if self.opens_home(places) {
            let users_own = guarded::names().map(|name| places.home.join(name));
            read_only.extend(users_own.filter(|path| path.exists()));
        }
        read_only.retain(|guarded| !denied.approved.iter().any(|path| path.starts_with(guarded)));
        let (inside, outside): (Vec<PathBuf>, Vec<PathBuf>) =
            denied.unwritable.into_iter().partition(|path| path.starts_with(&places.root));
        let mut writable = self.writable.clone();
        writable.retain(|folder| {
            let real = resolve(folder);
            !inside.iter().chain(&outside).any(|denied| real.starts_with(denied))
        });
        read_only.extend(inside);
        // A project that is closed to edits needs no more, and each mount would cost time.
        if !edits {
            read_only.clear();
        }
        read_only.extend(outside);
        read_only.extend([places.config.clone(), places.org.clone(), places.output()]);
        let mut policy = Policy {
            project: places.root.clone(),
            edits,
            network,
            writable,
            read_only,
            hidden: [sealed(places).into(), denied.unreadable, denied.secret, denied.markers]
                .concat(),
            ..Policy::default()
        };
        if places.home.starts_with(&places.root) && !self.opens_home(places) {
            self.close_home(&mut policy, places);
        }
        if let Some(hard_limits) = &places.hard_limits {
            let is_frozen = |path: &PathBuf| {
                hard_limits.read_only.iter().any(|frozen| path.starts_with(frozen))
            };
            policy.writable.retain(|path| !is_frozen(path));
            policy
                .read_only
                .extend(hard_limits.read_only.iter().chain(&hard_limits.shown).cloned());
            policy.hidden.extend(hard_limits.hidden.iter().cloned());
        }
        crate::environments::protect(&mut policy, places);
        policy
    }

    /// For a program that only looks at the project, and may run for long. It writes nowhere but in
    /// its temporary folder. It is given an empty project, and the real one as any other folder to
    /// read, since an overlay would go on showing files as they were.
    pub fn onlooker(&self, places: &Places, denied: Denied) -> Policy {
        let mut policy = self.policy(places, denied, false, false);
        policy.writable.clear();
        policy.read_only.push(places.root.clone());
        self.leave_project(&mut policy);
        policy
    }

    fn leave_project(&self, policy: &mut Policy) {
        // If it cannot be made, the launch fails and names it.
        let _ = gremio_sys::files::create_private_folder(&self.no_project);
        policy.project = self.no_project.clone();
    }

    fn close_home(&self, policy: &mut Policy, places: &Places) {
        if places.root == places.home {
            self.leave_project(policy);
        } else {
            policy.read_only.push(places.home.clone());
        }
    }
}

fn fewest_mounts(files: &[PathBuf], root: &Path) -> Vec<PathBuf> {
    let mut by_folder: BTreeMap<&Path, Vec<PathBuf>> = BTreeMap::new();
    for file in files {
        by_folder.entry(file.parent().unwrap_or(root)).or_default().push(file.clone());
    }
    let mut paths = Vec::new();
    for (folder, files) in by_folder {
        if files.len() > MAX_GUARDED_IN_FOLDER && folder != root {
            paths.push(folder.to_owned());
        } else {
            paths.extend(files);
        }
    }
    paths
}
