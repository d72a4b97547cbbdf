//! A policy resolved against the file system: what may happen at each path.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use gremio_sys::files::create_private_folder;

use crate::paths::{Resolved, is_present, resolve};
use crate::sandbox::Engine;
use crate::staging::Staging;
use crate::sweep::Sweep;
use crate::{Launch, Policy, SandboxError, Setup, build_folders, caches, git};

/// What a command may do at a path, from the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Write,
    /// Writes go to a [`Staging`], which keeps only what they add.
    Staged,
    /// Writes succeed and are thrown away.
    Discard,
    /// Read-only, among files that git must be able to create and replace.
    GitControl,
    Read,
    Hidden,
}

#[derive(Default)]
pub(crate) struct Layout {
    /// Paths free of links, each before those inside it. The deepest decides; the rest is readable.
    pub places: BTreeMap<PathBuf, Access>,
    pub project: PathBuf,
    pub temp: PathBuf,
    pub network: bool,
    /// The variables that are added to the command's environment.
    pub variables: BTreeMap<String, String>,
    pub sweep: Sweep,
    /// There is one for each place that is [`Access::Staged`].
    pub staged: Vec<Staging>,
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
        let mut layout =
            Self { project: project.clone(), network: policy.network, sweep, ..Self::default() };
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
        if let Some(shared) = repository.shared.filter(|shared| !shared.starts_with(&project)) {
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

        if policy.edits {
            for folder in &repository.git_folders {
                // Git treats an empty hooks folder as none, and one that exists can be protected.
                if layout.access(folder) == Access::Write {
                    let _ = fs::create_dir(folder.join("hooks"));
                }
            }
        }
        for path in &repository.controls {
            let resolved = resolve(path);
            layout.guard_links(&resolved);
            if layout.access(&resolved.path) == Access::Write {
                layout.protect(resolved.path, Access::GitControl);
            }
        }
        for folder in repository.nested_worktrees {
            if policy.edits && layout.access(&folder) == Access::GitControl {
                layout.set(folder, Access::Write);
            }
        }
        for (resolved, access) in protected {
            layout.guard_links(&resolved);
            if layout.is_replaceable(&resolved.path) {
                create_own_folder(setup, &project, &resolved.path);
                layout.protect(resolved.path, access);
            }
        }
        Ok(layout)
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
                let builds_into_it = cache.grows_offline && cache.is_wanted(&self.project, &words);
                let may_add = !policy.only_reads && (policy.network || builds_into_it);
                let access = match cache.bookkeeping {
                    Some(bookkeeping) if may_add => self.stage(setup, &path, bookkeeping, engine),
                    Some(_) if engine.can_overlay(&path, None) => Access::Discard,
                    _ => Access::Write,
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

    /// Returns the access that the cache gets, which is plain where it cannot be staged.
    fn stage(
        &mut self,
        setup: &Setup,
        cache: &Path,
        bookkeeping: &'static [&'static str],
        engine: &dyn Engine,
    ) -> Access {
        if engine.can_overlay(cache, None)
            && let Ok(staging) = Staging::new(setup, cache, bookkeeping)
            && engine.can_overlay(cache, Some(&staging))
        {
            self.staged.push(staging);
            return Access::Staged;
        }
        Access::Write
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
