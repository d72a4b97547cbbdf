//! Finds the paths that rules deny, so that the kernel can enforce the rules on any command.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gremio_catalog::permission::{Action, CREDENTIAL, NETWORK, Policy, UNSANDBOXED, Verdict};
use gremio_catalog::{Places, credentials, is_env_file};

use super::built::{is_built, is_passed_over, is_rebuilt};
use super::outside;
use super::tree::{Finding, Kind, Tree};
use gremio_sys::lock;

/// Each protected path is a mount, and a launch slows with their number.
const MAX_PROTECTED: usize = 512;
/// Agents with different rules each need a search of their own.
const MAX_SEARCHES: usize = 32;

/// The existing paths that an agent's commands must not read or change.
#[derive(Default)]
pub(crate) struct Denied {
    pub(super) unreadable: Vec<PathBuf>,
    pub(super) unwritable: Vec<PathBuf>,
    /// Hidden because they hold secrets, though no rule denies them.
    pub(super) secret: Vec<PathBuf>,
    /// Read-only until a person agrees to a change.
    pub(super) guarded: Vec<PathBuf>,
    pub(super) env_files: Vec<PathBuf>,
    /// The guarded paths that the command names, which it cannot run without approval of.
    pub(super) approved: Vec<PathBuf>,
    /// The files in hidden folders whose names still show.
    pub(super) markers: Vec<PathBuf>,
    /// The denied folders that a build may need, and the denied links to folders.
    needed_by_builds: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Unreadable,
    Unwritable,
    Secret,
    NeededByBuilds,
}

/// The latest searches, each under a text that stands for its rules and its folder.
#[derive(Default)]
pub(super) struct Searches(Mutex<Vec<(String, Tree<Mark>)>>);

impl Searches {
    /// Costs nothing unless some rule is about particular paths, or the agent is in a room.
    pub fn find(&self, rules: &Policy, places: &Places, edits: bool) -> Denied {
        let root = &places.root;
        let wanted = Wanted {
            unreadable: rules.denies_some("read"),
            unwritable: edits && rules.denies_some("edit"),
            env_files: places.library().is_some(),
        };
        let mut found = Vec::new();
        if wanted.unreadable || wanted.unwritable || wanted.env_files {
            found = self.search(rules, root, wanted);
        }
        let mut unsearched = rules.spelled_denials();
        unsearched.retain(|path| {
            let mut around = path.ancestors().skip(1).take_while(|folder| *folder != root);
            around.any(|folder| is_passed_over(folder, root) && !folder.ends_with(".git"))
                && path.is_file()
        });
        let outside = rules.denied_anchors("read").into_iter();
        unsearched.extend(outside.filter(|anchor| !anchor.starts_with(root)));
        for anchor in unsearched {
            if !root.starts_with(&anchor) && anchor.exists() {
                let wanted = Wanted { unreadable: true, unwritable: false, env_files: false };
                found.extend(self.search(rules, &anchor, wanted));
            }
        }
        let mut denied = Denied::default();
        for (path, mark) in found {
            match mark {
                Mark::Unreadable => denied.unreadable.push(path),
                Mark::Unwritable => denied.unwritable.push(path),
                Mark::Secret => denied.secret.push(path),
                Mark::NeededByBuilds => denied.needed_by_builds.push(path),
            }
        }
        denied.unreadable.extend(outside::unreadable_around(rules, root));
        denied.unwritable.extend(outside::unwritable(rules, root));
        // Elsewhere an app keeps the user's credentials, but in a room any member can call it.
        if wanted.env_files {
            for credential in credentials::find(places) {
                if rules.judge(&Action::text(CREDENTIAL, credential.store)).verdict
                    != Verdict::Allow
                {
                    denied.secret.push(credential.path);
                }
            }
        }
        denied
    }

    fn search(&self, rules: &Policy, top: &Path, wanted: Wanted) -> Vec<(PathBuf, Mark)> {
        let search = Search {
            rules,
            wanted,
            top,
            may_be_unreadable: &rules.may_deny("read"),
            may_be_unwritable: &rules.may_deny("edit"),
        };
        let finding = search.judge(top, if top.is_dir() { Kind::Folder } else { Kind::File });
        let mut found = Vec::from_iter(finding.mark.map(|mark| (top.to_owned(), mark)));
        if finding.enter {
            let key = format!("{top:?} {wanted:?} {}", rules.path_rules());
            let mut searches = lock(&self.0);
            let position = searches.iter().position(|(known, _)| *known == key);
            let mut tree =
                position.map_or_else(|| Tree::new(top.into()), |at| searches.remove(at).1);
            found.extend(tree.search(usize::MAX, &|path, kind| search.judge(path, kind)));
            searches.insert(0, (key, tree));
            searches.truncate(MAX_SEARCHES);
        }
        found
    }
}

#[derive(Clone, Copy, Debug)]
struct Wanted {
    unreadable: bool,
    unwritable: bool,
    env_files: bool,
}

struct Search<'a> {
    rules: &'a Policy,
    wanted: Wanted,
    top: &'a Path,
    may_be_unreadable: &'a (dyn Fn(&Path) -> bool + Sync),
    may_be_unwritable: &'a (dyn Fn(&Path) -> bool + Sync),
}

impl Search<'_> {
    fn judge(&self, path: &Path, kind: Kind) -> Finding<Mark> {
        let mark = match kind {
            Kind::Folder => return self.judge_folder(path),
            // It may hold anything, and a command could open it.
            Kind::Unlistable if self.wanted.unreadable => Some(Mark::Unreadable),
            Kind::Unlistable if self.wanted.env_files => Some(Mark::Secret),
            Kind::Unlistable => Some(Mark::Unwritable),
            Kind::Link if !path.is_file() => {
                let is_denied = self.is_unreadable(path) || self.is_unreadable(&any_entry_of(path));
                let is_beside = || !self.top.starts_with(gremio_catalog::resolve(path));
                (is_denied && is_beside()).then_some(Mark::NeededByBuilds)
            }
            _ if self.is_unreadable(path) => {
                (!is_rebuilt(path, self.top)).then_some(Mark::Unreadable)
            }
            _ if self.is_env_file(path) => Some(Mark::Secret),
            _ if self.is_unwritable(path) && !self.is_in_unwritable(path) => Some(Mark::Unwritable),
            _ => None,
        };
        Finding { mark, enter: false }
    }

    fn judge_folder(&self, folder: &Path) -> Finding<Mark> {
        let is_built = folder != self.top && is_built(folder, self.top);
        let inside = any_entry_of(folder);
        let is_left_open = is_built && self.is_unreadable(&inside);
        // Where reading has exceptions, files are taken one by one, so that those stay readable.
        if !is_built && self.is_unreadable(&inside) && !self.rules.may_except_beside(&inside) {
            return Finding { mark: Some(Mark::Unreadable), enter: false };
        }
        // A denial of reading is one of writing too, and must not stop a build either way.
        let is_unwritable = self.is_unwritable(&inside) && !is_left_open;
        let is_marked = is_unwritable && !self.is_in_unwritable(folder);
        let has_more = self.wanted.unreadable || self.wanted.env_files || !is_unwritable;
        let enter = has_more && !is_left_open && !(is_built && is_passed_over(folder, self.top));
        let is_closed_whole = is_left_open && !self.rules.may_except_beside(&inside);
        let is_needed = is_closed_whole && !folder.ends_with(".git");
        let mark = is_marked.then_some(Mark::Unwritable);
        Finding { mark: mark.or(is_needed.then_some(Mark::NeededByBuilds)), enter }
    }

    fn is_unreadable(&self, path: &Path) -> bool {
        self.wanted.unreadable && (self.may_be_unreadable)(path) && self.denies("read", path)
    }

    fn is_unwritable(&self, path: &Path) -> bool {
        self.wanted.unwritable && (self.may_be_unwritable)(path) && self.denies("edit", path)
    }

    fn is_in_unwritable(&self, path: &Path) -> bool {
        path != self.top
            && path.parent().is_some_and(|folder| self.is_unwritable(&any_entry_of(folder)))
    }

    fn is_env_file(&self, path: &Path) -> bool {
        self.wanted.env_files
            && is_env_file(path)
            && self.rules.judge_real_path("read", path).verdict != Verdict::Allow
    }

    fn denies(&self, key: &str, path: &Path) -> bool {
        self.rules.judge_real_path(key, path).verdict == Verdict::Deny
    }
}

/// A name that no rule could mean. If that is denied, the whole folder is.
pub(super) fn any_entry_of(folder: &Path) -> PathBuf {
    folder.join("\u{1}")
}

impl Denied {
    /// What it takes to run with no sandbox. Nothing would enforce a denial out there, so any
    /// denial that the program could break is among these, and refuses it.
    pub fn to_run_unconfined(&self, rules: &Policy, may_write: bool) -> Vec<Action> {
        let mut actions = ["edit", NETWORK].map(Action::whole).to_vec();
        actions.retain(|action| may_write && rules.judge(action).verdict == Verdict::Deny);
        actions.extend(rules.denied_host().filter(|_| may_write));
        for (key, paths) in [("read", &self.unreadable), ("edit", &self.unwritable)] {
            let inside = |path: &PathBuf| if path.is_dir() { path.join("*") } else { path.clone() };
            let mut all = paths.iter().map(|path| Action::path(key, &inside(path)));
            if key == "read" || may_write {
                actions.extend(all.find(|action| rules.judge(action).verdict == Verdict::Deny));
            }
        }
        actions.push(Action::whole(UNSANDBOXED));
        actions
    }

    /// The paths inside the project that the command will not see.
    pub fn hidden_in(&self, root: &Path) -> Vec<PathBuf> {
        let hidden = self.unreadable.iter().chain(&self.secret);
        hidden.filter(|path| path.starts_with(root) && *path != root).cloned().collect()
    }

    pub fn unreadable(&self) -> impl Iterator<Item = &PathBuf> {
        self.unreadable.iter()
    }

    /// The paths inside the project that the rules keep the command from changing.
    pub fn closed_in(&self, root: &Path) -> Vec<PathBuf> {
        let closed = self.unreadable.iter().chain(&self.unwritable);
        closed.filter(|path| path.starts_with(root) && *path != root).cloned().collect()
    }

    /// The project's `.env` files that the model may not read without asking.
    pub fn private_env_files(&self, rules: &Policy) -> impl Iterator<Item = &PathBuf> {
        let asks = |path: &&PathBuf| rules.judge_real_path("read", path).verdict == Verdict::Ask;
        self.env_files.iter().filter(asks)
    }

    /// Makes these hidden paths read-only instead.
    pub fn show(&mut self, paths: &[PathBuf]) {
        self.unwritable.extend(self.unreadable.extract_if(.., |path| paths.contains(path)));
        self.secret.retain(|path| !paths.contains(path));
    }

    /// Hides what is otherwise left open for builds, from a command that is no build.
    pub fn hide_what_builds_need(&mut self) {
        let room = MAX_PROTECTED.saturating_sub(self.unreadable.len());
        // Python leaves one in every folder, and they hold no text.
        let folders = self.needed_by_builds.drain(..).filter(|path| !path.ends_with("__pycache__"));
        self.unreadable.extend(folders.take(room));
    }

    /// Leaves the name of a tracked file in each hidden folder that has one. Git would take an
    /// empty folder for deleted files and commit that, but it stops at a file that it cannot open.
    pub fn mark_tracked_folders(&mut self, tracked: &[PathBuf]) {
        for folder in &self.unreadable {
            let is_inside = |file: &&PathBuf| {
                file.starts_with(folder)
                    && *file != folder
                    && file.symlink_metadata().is_ok_and(|found| found.is_file())
            };
            self.markers.extend(tracked.iter().find(is_inside).cloned());
        }
    }

    /// Hides the project's `.env` files, unless they are allowed or `named`.
    pub fn hide_env_files(&mut self, rules: &Policy, named: &[Action]) {
        let unnamed = |path: &&PathBuf| !named.contains(&Action::path("read", path));
        let files = self.private_env_files(rules).filter(unnamed).take(MAX_PROTECTED);
        let files: Vec<PathBuf> = files.cloned().collect();
        self.secret.extend(files);
    }

    /// Lets the command change a guarded path. The call must have an action that edits it.
    pub fn approve(&mut self, path: PathBuf) {
        self.approved.push(path);
    }

    /// Closes whole folders in place of their files, if there are too many of those for a launch.
    /// Returns the folders.
    pub fn fit(&mut self, root: &Path) -> Vec<PathBuf> {
        let mut closed = coarsen(&mut self.unreadable, root);
        closed.extend(coarsen(&mut self.unwritable, root));
        closed
    }
}

/// Replaces paths with their folders, the fullest folders first, until few enough are left.
fn coarsen(paths: &mut Vec<PathBuf>, root: &Path) -> Vec<PathBuf> {
    if paths.len() <= MAX_PROTECTED {
        return Vec::new();
    }
    let original: BTreeSet<PathBuf> = paths.drain(..).collect();
    let mut kept = original.clone();
    while kept.len() > MAX_PROTECTED {
        let mut counts: BTreeMap<PathBuf, usize> = BTreeMap::new();
        for folder in kept.iter().filter_map(|path| path.parent()) {
            *counts.entry(folder.to_owned()).or_default() += 1;
        }
        // Closing the project, or a folder around it, stops all work, so that comes last.
        if counts.keys().any(|folder| !root.starts_with(folder)) {
            counts.retain(|folder, _| !root.starts_with(folder));
        }
        let mut folders = Vec::from_iter(counts);
        folders.sort_by_key(|(folder, count)| Reverse((*count, folder.components().count())));
        for (folder, _) in folders {
            let inside = kept.range(folder.clone()..).take_while(|path| path.starts_with(&folder));
            let inside: Vec<PathBuf> = inside.cloned().collect();
            if kept.len() > MAX_PROTECTED && !inside.is_empty() {
                for path in &inside {
                    kept.remove(path);
                }
                kept.insert(folder);
            }
        }
    }
    let closed = kept.difference(&original).cloned().collect();
    paths.extend(kept);
    closed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coarsening_keeps_every_path_covered() {
        let mut random = fastrand::Rng::with_seed(18);
        for width in [2, 12, 40, 3000] {
            let mut any_path = || {
                let names = (0..random.usize(1..6)).map(|_| random.u32(..width).to_string());
                Path::new("/project").join(names.collect::<PathBuf>())
            };
            let original: Vec<PathBuf> = (0..1500).map(|_| any_path()).collect();
            let mut paths = original.clone();
            coarsen(&mut paths, Path::new("/project"));
            assert!(paths.len() <= MAX_PROTECTED);
            let kept: BTreeSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
            assert!(kept.iter().all(|path| path.starts_with("/project")));
            for path in &original {
                assert!(path.ancestors().any(|place| kept.contains(place)), "{path:?}");
            }
        }
    }
}
