//! The listing of a commit, an archive or a folder, whose files are read when they are asked for.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::error::RefusedError;
use crate::files::parent_of;
use crate::files::{self, File, FileCollector, Files, below, is_tool_leftover, join, leaving_link};
use crate::git::Blobs;
use crate::{Error, Result};

pub(crate) const MAX_LISTED: usize = 500_000;
const MAX_LINKS: usize = 40;

#[derive(Clone)]
pub(crate) enum Node {
    /// The file is in memory.
    InMemory(File),
    /// The file is an object in git.
    Blob {
        id: String,
        size: u64,
        executable: bool,
    },
    OnDisk,
    Link(String),
    Submodule,
}

/// How far a link in a folder may lead. One to a whole skill may lead anywhere in the source.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LinkLimit {
    Folder,
    Source,
}

#[derive(Default)]
pub(crate) struct Tree {
    nodes: BTreeMap<String, Node>,
    blobs: Option<Mutex<Blobs>>,
    root: Option<PathBuf>,
}

impl Tree {
    pub fn of(nodes: BTreeMap<String, Node>) -> Self {
        Self { nodes, ..Self::default() }
    }

    pub fn in_git(nodes: BTreeMap<String, Node>, blobs: Blobs) -> Self {
        Self { nodes, blobs: Some(Mutex::new(blobs)), root: None }
    }

    pub fn on_disk(root: &Path) -> Result<Self> {
        let mut nodes = BTreeMap::new();
        let mut pending = vec![String::new()];
        fs::read_dir(root).map_err(Error::reading(root))?;
        while let Some(folder) = pending.pop() {
            let entries: Vec<_> =
                fs::read_dir(root.join(&folder)).into_iter().flatten().flatten().collect();
            // These files mark a build's cache and a Python environment.
            if entries.iter().any(|entry| {
                ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|name| entry.file_name() == *name)
            }) {
                continue;
            }
            for entry in entries {
                let Ok(name) = entry.file_name().into_string() else { continue };
                let Ok(kind) = entry.file_type() else { continue };
                let path = join(&folder, &name);
                if is_tool_leftover(&name) || name == ".gremio-pending" {
                    continue;
                } else if kind.is_dir() {
                    pending.push(path);
                } else if kind.is_symlink() {
                    let target = fs::read_link(entry.path()).unwrap_or_default();
                    // An absolute link into the tree is listed as a relative one.
                    let target = match target.strip_prefix(root) {
                        Ok(inside) => {
                            "../".repeat(path.matches('/').count()) + &inside.to_string_lossy()
                        }
                        Err(_) => target.to_string_lossy().into(),
                    };
                    nodes.insert(path, Node::Link(target));
                } else {
                    nodes.insert(path, Node::OnDisk);
                }
            }
            if nodes.len() > MAX_LISTED {
                let root = root.display();
                return Err(Error::Refused(RefusedError::TooManyListed { root: root.to_string() }));
            }
        }
        Ok(Self { nodes, blobs: None, root: Some(root.into()) })
    }

    /// Each path in a folder, at any depth, with what follows the folder's.
    pub fn under<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let paths = self.nodes.range::<str, _>((Bound::Included(&*start), Bound::Unbounded));
        paths.map_while(move |(path, _)| Some((path.as_str(), path.strip_prefix(&start)?)))
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.nodes.contains_key(path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.is_file(path) || self.under(path).next().is_some()
    }

    /// Where a path leads once links and `..` are followed, unless that is outside the tree.
    pub fn resolve(&self, path: &str) -> Option<String> {
        let mut real = String::new();
        let mut links = 0;
        let mut pending: Vec<&str> = path.split('/').rev().collect();
        while let Some(part) = pending.pop() {
            match part {
                "" | "." => {}
                ".." if real.is_empty() => return None,
                ".." => real.truncate(parent_of(&real).len()),
                _ => match self.nodes.get(&join(&real, part)) {
                    Some(Node::Link(target)) if target.starts_with('/') || links == MAX_LINKS => {
                        return None;
                    }
                    Some(Node::Link(target)) => {
                        links += 1;
                        pending.extend(target.split('/').rev());
                    }
                    _ => real = join(&real, part),
                },
            }
        }
        Some(real)
    }

    /// The path and the target of the first link that leads out of the tree.
    pub fn leaving_link(&self) -> Option<(&str, &str)> {
        self.nodes.iter().find_map(|(path, node)| match node {
            Node::Link(target) if self.resolve(path).is_none() => Some((&**path, &**target)),
            _ => None,
        })
    }

    pub fn file(&self, path: &str) -> Result<File> {
        let real = self.resolve(path).unwrap_or(path.into());
        match (self.nodes.get(&real), &self.blobs, &self.root) {
            (Some(Node::InMemory(file)), ..) => Ok(file.clone()),
            (Some(Node::Blob { id, size, executable }), Some(blobs), _) => {
                files::check_size(&format!("`{path}`"), *size)?;
                let bytes = gremio_sys::lock(blobs).read(id)?;
                Ok(File { bytes: bytes.into(), executable: *executable })
            }
            (Some(Node::OnDisk), _, Some(root)) => File::read(&root.join(real)),
            (Some(Node::Link(target)), ..) => Err(leaving_link(path, target)),
            (Some(Node::Submodule), ..) => {
                Err(Error::Refused(RefusedError::Submodule { path: path.to_string() }))
            }
            _ => Err(Error::Refused(RefusedError::FileMissing { path: path.to_string() })),
        }
    }

    /// A folder's files, with each link replaced by what it leads to.
    pub fn files(&self, folder: &str, link_limit: LinkLimit) -> Result<Files> {
        if let Some(root) = &self.root {
            let own = root.join(folder);
            let source =
                root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
            let follows = |real: &Path| {
                let is_skill = || real.join("SKILL.md").is_file();
                let is_secret =
                    gremio_catalog::is_env_file(real) || real.iter().any(|part| part == ".git");
                let is_near =
                    real.starts_with(source) && (link_limit == LinkLimit::Source || is_skill());
                !is_secret && (real.starts_with(&own) || is_near)
            };
            return Files::read(&own, &follows);
        }
        let mut collector = FileCollector::default();
        self.gather(
            folder,
            "",
            if link_limit == LinkLimit::Source { "" } else { folder },
            &mut collector,
        )?;
        Ok(collector.files)
    }

    /// Collects `folder` under the path `at`. Links may lead within `bound`, or to a whole skill.
    fn gather(
        &self,
        folder: &str,
        at: &str,
        bound: &str,
        collector: &mut FileCollector,
    ) -> Result<()> {
        collector.count(at)?;
        for (path, inside) in self.under(folder) {
            let inside = join(at, inside);
            let Node::Link(target) = &self.nodes[path] else {
                collector.add(&inside, self.file(path)?)?;
                continue;
            };
            match self.resolve(path).filter(|real| self.has(real)) {
                Some(real) if below(&real, bound).is_some() && self.is_file(&real) => {
                    collector.add(&inside, self.file(&real)?)?;
                }
                Some(real) if below(&real, bound).is_some() => {
                    self.gather(&real, &inside, bound, collector)?
                }
                Some(real) if self.is_file(&join(&real, "SKILL.md")) => {
                    self.gather(&real, &inside, &real, collector)?
                }
                _ => return Err(leaving_link(&inside, target)),
            }
        }
        Ok(())
    }
}
