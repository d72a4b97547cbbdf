//! A policy resolved against the file system: what may happen at each path.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gremio_sys::files::create_private_folder;

use crate::drafts::Draft;
use crate::paths::{Resolved, is_present, resolve};
use crate::proxy::Proxy;
use crate::sandbox::Engine;
use crate::staging::Staging;
use crate::sweep::Sweep;
use crate::{GitChanges, Launch, Policy, SandboxError, Setup, build_folders, caches, git};

/// What a command may do at a path, from the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Write,
    /// Writes go to a [`Staging`], which keeps only what they add.
    Staged,
    /// Writes succeed and are thrown away.
    Discard,
    /// Writes go to a [`Draft`].
    Drafted,
    /// Read-only, among files that git must be able to create and replace.
    GitControl,
    Read,
    Hidden,
}

/// What a command may do at each path.
#[derive(Default)]
pub struct Places(BTreeMap<PathBuf, Access>);

impl Places {
    /// Whether the sandbox refuses the command a write to this path.
    pub fn refuses_writing(&self, path: &Path) -> bool {
        !self.0.is_empty() && self.access(path) >= Access::GitControl
    }

    /// Whether the sandbox keeps the command from reading this path.
    pub fn hides(&self, path: &Path) -> bool {
        self.access(path) == Access::Hidden
    }

    /// Whether it is one of git's settings or hooks, of which the command has no copy.
    pub fn is_git_control(&self, path: &Path) -> bool {
        self.access(path) == Access::GitControl
    }

    fn access(&self, path: &Path) -> Access {
        let real = resolve(path).path;
        real.ancestors().find_map(|place| self.0.get(place)).map_or(Access::Read, |access| *access)
    }
}

#[derive(Default)]
pub(crate) struct Layout {
    /// Paths free of links, each before those inside it. The deepest decides; the rest is readable.
    pub places: BTreeMap<PathBuf, Access>,
    pub project: PathBuf,
    pub temp: PathBuf,
    /// Whether the command has the host's network itself, and not through a proxy.
    pub network: bool,
    /// The host's sockets, or folders of them, that it may use all the same.
    pub sockets: Vec<PathBuf>,
    pub proxy: Option<Arc<Proxy>>,
    pub keychain: bool,
    /// The ports of the user's loopback that the backend refuses without asking.
    pub closed_ports: Vec<u16>,
    /// The variables that are added to the command's environment.
    pub variables: BTreeMap<String, String>,
    pub sweep: Sweep,
    /// There is one for each place that is [`Access::Staged`].
    pub staged: Vec<Staging>,
    /// There is one for each place that is [`Access::Drafted`].
    pub drafts: Vec<Arc<Draft>>,
    #[cfg(target_os = "linux")]
    pub ssh_settings: Option<crate::linux::SshSettings>,
}

impl Layout {
    pub fn new(
        setup: &Setup,
        policy: &Policy,
        launch: &Launch,
        engine: &dyn Engine,
        sweep: Sweep,
    ) -> Result<Self, SandboxError> {
        let project =
            policy.project.canonicalize().map_err(SandboxError::prepare(&policy.project))?;
        let network = policy.network && policy.gatekeeper.is_none();
        let mut layout = Self { project: project.clone(), network, sweep, ..Self::default() };
        layout.keychain = policy.keychain;
        let overlay = !policy.edits && engine.has_overlay(Some(&policy.project));
        let access = match (policy.edits, overlay) {
            (true, _) => Access::Write,
            (false, true) => Access::Discard,
            (false, false) => Access::Read,
        };
        layout.set(project.clone(), access);

        let repository = git::Repository::find(setup, &project);
        let read_only = policy.read_only.iter().map(|path| (resolve(path), Access::Read));
        let hidden = policy.hidden.iter().map(|path| (resolve(path), Access::Hidden));
        let mut protected: Vec<_> = read_only.chain(hidden).collect();
        for (resolved, access) in &protected {
            layout.set(resolved.path.clone(), *access);
        }
        for path in &policy.writable {
            if let Some(path) = layout.grantable(path).filter(|path| path.exists()) {
                layout.set(path, Access::Write);
            }
        }
        if let Some(shared) = repository.shared.clone().filter(|top| !top.starts_with(&project)) {
            layout.set(shared, if policy.edits { Access::Write } else { Access::Read });
        }

        let survey = (access == Access::Read).then(|| build_folders::survey(setup, &project));
        // A second name of a project's file could lie in any folder that outlasts a command.
        let isolated = survey.as_ref().is_some_and(|survey| survey.has_hard_links);
        let temp = if isolated { format!("tmp-{:08x}", fastrand::u32(..)) } else { "tmp".into() };
        layout.temp = layout.grant_scratch(setup, &temp)?;
        layout.variables.insert("TMPDIR".into(), layout.temp.to_string_lossy().into_owned());
        if !isolated {
            layout.grant_caches(setup, policy, launch, engine)?;
        }
        if let Some(survey) = survey {
            layout.grant_builds(setup, &survey)?;
        }
        protected.push((resolve(&setup.scratch), Access::Read));
        #[cfg(target_os = "linux")]
        {
            let settings = crate::linux::SshSettings::prepare(&setup.scratch);
            layout.ssh_settings = settings.filter(|settings| {
                !policy.hidden.iter().any(|hidden| settings.original.starts_with(hidden))
            });
        }

        layout.protect_git(&repository, policy);
        for (resolved, access) in protected {
            layout.guard_links(&resolved);
            if layout.is_replaceable(&resolved.path) {
                create_own_folder(setup, &project, &resolved.path);
                layout.protect(resolved.path, access);
            }
        }
        if policy.edits && policy.git_changes != GitChanges::None {
            layout.draft_git(setup, &repository, policy.git_changes, engine);
        }
        layout.open_sockets(&policy.sockets);
        Ok(layout)
    }

    pub fn into_places(self) -> Places {
        Places(self.places)
    }

    fn protect_git(&mut self, repository: &git::Repository, policy: &Policy) {
        for folder in repository.git_folders.iter().filter(|_| policy.edits) {
            // Git treats an empty hooks folder as none, and one that exists can be protected.
            if self.access(folder) == Access::Write {
                let _ = fs::create_dir(folder.join("hooks"));
            }
        }
        let mut controls = repository.controls.clone();
        for git::Worktree { entry, private } in &repository.worktrees {
            let is_open = self.access(entry) == Access::Write && entry.is_file();
            let is_own = entry.parent() == Some(&self.project);
            let may_remove = policy.git_changes == GitChanges::ProposedWithWorktrees && !is_own;
            if may_remove && (is_open || !is_present(entry)) {
                continue;
            }
            if is_open {
                controls.extend([private.join("commondir"), private.join("gitdir"), entry.clone()]);
            } else {
                controls.push(private.clone());
            }
        }
        for path in &controls {
            let resolved = resolve(path);
            self.guard_links(&resolved);
            if self.access(&resolved.path) == Access::Write {
                self.protect(resolved.path, Access::GitControl);
            }
        }
    }

    /// What cannot be copied stays read-only.
    fn draft_git(
        &mut self,
        setup: &Setup,
        repository: &git::Repository,
        changes: GitChanges,
        engine: &dyn Engine,
    ) {
        let is_gits_own = changes != GitChanges::Proposed;
        let configs = repository.git_folders.iter().map(|folder| (folder.join("config"), true));
        let hooks = repository.hook_folders.iter().map(|folder| (resolve(folder).path, false));
        for (path, is_config) in configs.chain(hooks) {
            // A copy would show, or let through, what a rule closes inside the folder.
            let mut inside = self.places.keys().filter(|place| place.starts_with(&path));
            let Some(root) = self.writable_around(&path) else { continue };
            if self.places.get(&path) != Some(&Access::GitControl) || inside.nth(1).is_some() {
                continue;
            }
            let create = if is_config { Draft::of_config } else { Draft::of_hooks };
            let draft = engine.has_mounts().then(|| create(&path, &setup.scratch).ok()).flatten();
            match draft.filter(|draft| engine.can_mount(draft)) {
                Some(draft) => {
                    self.places.insert(path, Access::Drafted);
                    self.drafts.push(Arc::new(draft));
                }
                None if is_config && is_gits_own && self.sweep.keep_file(root, &path) => {
                    self.places.remove(&path);
                }
                None => {}
            }
        }
    }

    fn open_sockets(&mut self, sockets: &[PathBuf]) {
        for socket in sockets.iter().filter(|_| !self.network).collect::<Vec<_>>() {
            let Resolved { path, links } = resolve(socket);
            let is_planted = links.iter().any(|link| self.is_replaceable(link));
            if is_planted || !path.exists() || self.access(&path) == Access::Hidden {
                continue;
            }
            // A place of its own shows it even in `/tmp` and `/run`.
            if self.place_of(&path).is_none() {
                self.set(path.clone(), Access::Read);
            }
            self.sockets.push(path);
        }
    }

    pub fn access(&self, path: &Path) -> Access {
        self.place_of(path).map_or(Access::Read, |(_, access)| access)
    }

    /// The place that decides for `path`.
    pub fn place_of<'a>(&self, path: &'a Path) -> Option<(&'a Path, Access)> {
        path.ancestors().find_map(|place| Some((place, *self.places.get(place)?)))
    }

    /// The writable place in which `path` could be created, removed or renamed.
    pub fn writable_around<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let (place, access) = self.place_of(path.parent()?)?;
        (access == Access::Write).then_some(place)
    }

    fn is_replaceable(&self, path: &Path) -> bool {
        self.writable_around(path).is_some()
    }

    fn set(&mut self, path: PathBuf, access: Access) {
        self.places.entry(path).and_modify(|old| *old = access.max(*old)).or_insert(access);
    }

    fn protect(&mut self, path: PathBuf, access: Access) {
        if !is_present(&path)
            && let Some(root) = self.writable_around(&path)
        {
            self.sweep.keep_absent(root, &path, access == Access::GitControl);
        }
        self.set(path, access);
    }

    fn guard_links(&mut self, resolved: &Resolved) {
        for link in &resolved.links {
            if let Some(root) = self.writable_around(link) {
                self.sweep.keep_link(root, link);
            }
        }
    }

    /// Resolves a place to write, unless an earlier command may have chosen where it leads or it
    /// would open a project that is closed to edits.
    fn grantable(&self, path: &Path) -> Option<PathBuf> {
        let Resolved { path, links } = resolve(path);
        let planted =
            links.iter().any(|link| link.starts_with(&self.project) || self.is_replaceable(link));
        let closed = path.starts_with(&self.project) && self.access(&self.project) != Access::Write;
        (!planted && !closed).then_some(path)
    }

    fn grant_scratch(&mut self, setup: &Setup, name: &str) -> Result<PathBuf, SandboxError> {
        let folder = setup.scratch.join(name);
        let Resolved { path, links } = resolve(&folder);
        if links.iter().any(|link| self.is_replaceable(link)) {
            let cause = io::Error::other("a link that commands can replace leads to it");
            return Err(SandboxError::Prepare { path: folder, source: cause });
        }
        create_private_folder(&path).map_err(SandboxError::prepare(&path))?;
        self.set(path.clone(), Access::Write);
        Ok(path)
    }

    fn grant_caches(
        &mut self,
        setup: &Setup,
        policy: &Policy,
        launch: &Launch,
        engine: &dyn Engine,
    ) -> Result<(), SandboxError> {
        let text = launch.arguments.iter().map(String::as_str).chain(launch.program.to_str());
        let words: Vec<_> =
            text.flat_map(|text| text.split(|c: char| !c.is_alphanumeric())).collect();
        for cache in caches::list(setup) {
            if !cache.path.is_dir() && !cache.is_wanted(&self.project, &words) {
                continue;
            }
            let Some(path) = self.grantable(&cache.path) else { continue };
            // A cache that some rule covers is either writable already or closed on purpose.
            if self.place_of(&path).is_some() || fs::create_dir_all(&path).is_err() {
                continue;
            }
            if policy.edits {
                let is_wanted = cache.is_wanted(&self.project, &words);
                let grows_offline = cache.grows_offline && is_wanted;
                // Behind the proxy any command may download, and staging every cache costs time.
                let may_download = self.network || (policy.network && is_wanted);
                let may_add = !policy.only_reads && (may_download || grows_offline);
                let must_add = self.network || grows_offline || cache.is_named(&words);
                let access = match cache.bookkeeping {
                    None => Access::Write,
                    Some(bookkeeping) => {
                        let staging = may_add.then(|| stage(setup, &path, bookkeeping, engine));
                        if let Some(mut staging) = staging.flatten() {
                            staging.grows_offline = grows_offline;
                            self.staged.push(staging);
                            Access::Staged
                        } else if !(may_add && must_add) && engine.can_overlay(&path, None) {
                            Access::Discard
                        } else {
                            Access::Write
                        }
                    }
                };
                self.set(path, access);
            } else if engine.can_overlay(&path, None) {
                self.set(path, Access::Discard);
            } else if let Some(variable) = cache.variable {
                let private = self.grant_scratch(setup, "build/caches")?.join(variable);
                self.variables.insert(variable.into(), private.to_string_lossy().into_owned());
            }
        }
        Ok(())
    }

    /// Lets builds run in a project that is read-only.
    fn grant_builds(
        &mut self,
        setup: &Setup,
        survey: &build_folders::Survey,
    ) -> Result<(), SandboxError> {
        let target = if survey.has_hard_links {
            self.temp.join("target")
        } else {
            self.grant_scratch(setup, &format!("build/{:016x}", survey.project_id))?
        };
        self.variables.insert("CARGO_TARGET_DIR".into(), target.to_string_lossy().into_owned());
        for output in &survey.outputs {
            let open = self.place_of(output.path()).is_some_and(|(place, _)| place == self.project);
            if open && output.prepare(&mut self.sweep) {
                self.set(output.path().to_owned(), Access::Write);
            }
        }
        Ok(())
    }
}

fn stage(
    setup: &Setup,
    cache: &Path,
    bookkeeping: &'static [&'static str],
    engine: &dyn Engine,
) -> Option<Staging> {
    if !engine.can_overlay(cache, None) {
        return None;
    }
    let staging = Staging::new(setup, cache, bookkeeping).ok()?;
    if !engine.can_overlay(cache, Some(&staging)) {
        return None;
    }
    staging.clear_trial();
    Some(staging)
}

/// Creates a missing folder of settings or data so that the kernel can protect it. Names with an
/// extension are taken for files, and a project's own paths are never created.
fn create_own_folder(setup: &Setup, project: &Path, path: &Path) {
    if is_present(path) || path.extension().is_some() {
        return;
    }
    let homes = [
        setup.folder("XDG_CONFIG_HOME", ".config"),
        setup.folder("XDG_DATA_HOME", ".local/share"),
        setup.folder("XDG_STATE_HOME", ".local/state"),
        setup.folder("XDG_CACHE_HOME", ".cache"),
    ];
    let parent = path.parent().unwrap_or(path);
    if path != project && homes.iter().any(|home| resolve(home).path == parent) {
        // On failure the path stays absent, and the sweep covers it.
        let _ = create_private_folder(path);
    }
}
