//! A scratch clone of a marketplace, and the commits that are pushed from it.

use std::path::Path;

use gremio_catalog::Places;

use super::layout::{self, Commit};
use crate::git::Git;
use crate::origin::tree::Tree;
use crate::source::is_bare_repository;
use crate::{Error, Result, Source, Via};

const DRAFT: &str = "refs/gremio/draft";

pub(super) struct Remote {
    _folder: tempfile::TempDir,
    git: Git,
    source: Source,
    pub address: String,
    pub title: String,
    pub publisher: String,
    /// As git writes a committer, without the time.
    identity: String,
    main: String,
    /// Where the commit goes, which is `main` unless it is for review.
    branch: String,
    /// What it goes on top of. `None` in an empty repository.
    head: Option<String>,
}

impl Remote {
    pub fn open(to: &Source, places: &Places) -> Result<Self> {
        let address = to.address();
        if !matches!(to.via, Via::Git | Via::Folder | Via::Web) || !to.folder.is_empty() {
            return Err(Error::Usage(format!(
                "{to} is not a whole git repository, which a marketplace is"
            )));
        }
        if let Some(path) =
            to.path().filter(|it| it.read_dir().is_ok_and(|mut it| it.next().is_none()))
        {
            // Of two that set it up at once, one is enough.
            let _ =
                Git::at(&path, places).run(&["init", "-q", "--bare", "--initial-branch=main", "."]);
        }
        let folder =
            tempfile::tempdir().map_err(Error::writing(Path::new("a temporary folder")))?;
        let git = Git::at(folder.path(), places);
        // Only a clone learns which branch an empty repository expects.
        let clone = [
            "clone",
            "-q",
            "--bare",
            "--no-local",
            "--no-tags",
            "--depth=1",
            "--template=",
            "--",
            &to.location,
            ".",
        ];
        git.run(&clone).map_err(|error| Error::Unreachable(format!("cannot clone {address}: {error}; a marketplace is a git repository, which may be empty")))?;
        let expected = git.run(&["symbolic-ref", "--short", "HEAD"])?;
        let main = match &to.reference {
            Some(branch) => branch.clone(),
            None if git.commit("HEAD").is_some() => expected,
            None => git.likeliest_branch(&to.location)?.unwrap_or(expected),
        };
        let known = Git::at(&places.root, places).run(&["var", "GIT_AUTHOR_IDENT"]).ok();
        let fallback = || {
            format!(
                "{} <>",
                places.variable("USER").unwrap_or("gremio").replace(['<', '>', '\n'], "")
            )
        };
        let identity = known
            .and_then(|known| Some(known[..=known.rfind('>')?].to_string()))
            .unwrap_or_else(fallback);
        let publisher = identity.split(" <").next().unwrap_or_default().into();
        let source = to.clone();
        let title = to.title();
        let branch = main.clone();
        let head = git.commit(&format!("refs/heads/{main}"));
        let mut remote = Self {
            _folder: folder,
            git,
            source,
            address,
            title,
            publisher,
            identity,
            main,
            branch,
            head,
        };
        if remote.head.is_none() {
            remote.refresh()?;
        }
        Ok(remote)
    }

    /// A branch that exists is added to.
    pub fn switch(&mut self, branch: &str) -> Result<()> {
        let is_fit = !branch.starts_with('-')
            && self.git.run(&["check-ref-format", &format!("refs/heads/{branch}")]).is_ok();
        if !is_fit || branch == self.main {
            return Err(Error::Usage(format!(
                "`{branch}` cannot be the name of a branch for review; choose another"
            )));
        }
        self.branch = branch.into();
        self.refresh().map(drop)
    }

    /// Whether there is something new to build on.
    pub fn refresh(&mut self) -> Result<bool> {
        let head = match self.fetch(&self.branch)? {
            None if self.branch != self.main => self.fetch(&self.main)?,
            head => head,
        };
        Ok(std::mem::replace(&mut self.head, head) != self.head)
    }

    fn fetch(&self, branch: &str) -> Result<Option<String>> {
        match self
            .git
            .fetch(&self.source.location, &format!("+refs/heads/{branch}:refs/gremio/head"))
        {
            Ok(()) => Ok(self.git.commit("refs/gremio/head")),
            Err(error) if error.to_string().contains("find remote ref") => Ok(None),
            Err(error) => {
                Err(Error::Unreachable(format!("cannot fetch {}: {error}", self.address)))
            }
        }
    }

    pub fn tree(&self) -> Result<Tree> {
        self.head.as_ref().map_or(Ok(Tree::default()), |head| self.git.tree(head))
    }

    /// Never by force, so it fails if the branch has moved. Returns the commit's id.
    pub fn push(&mut self, commit: &Commit) -> Result<String> {
        if self.head.is_none() && self.branch != self.main {
            // A review needs something to merge into.
            self.head = Some(self.push_to(&self.main, &layout::setup(self))?);
        }
        self.push_to(&self.branch, commit)
    }

    fn push_to(&self, branch: &str, commit: &Commit) -> Result<String> {
        let id = self.write(commit)?;
        let refspec = format!("{id}:refs/heads/{branch}");
        let mut arguments = vec!["push", "-q"];
        // Git refuses to move a branch that is checked out, unless it may move the files too.
        let checkout = self.source.path().filter(|it| !is_bare_repository(it));
        let _turn = checkout
            .as_ref()
            .and_then(|checkout| std::fs::File::open(checkout).ok())
            .filter(|it| it.lock().is_ok());
        arguments.extend(
            checkout.map(
                |_| "--receive-pack=git -c receive.denyCurrentBranch=updateInstead receive-pack",
            ),
        );
        arguments.extend(["--", &self.source.location, &refspec]);
        self.git.run(&arguments).map(|_| id)
    }

    /// With `fast-import`, which takes the bytes as they are, whatever attributes and ignore rules say.
    fn write(&self, commit: &Commit) -> Result<String> {
        let quoted = |path: &str| format!("\"{}\"", path.replace('"', "\\\""));
        let data =
            |bytes: &[u8]| [format!("data {}\n", bytes.len()).as_bytes(), bytes, b"\n"].concat();
        let now = jiff::Timestamp::now().as_second();
        let mut script =
            format!("reset {DRAFT}\ncommit {DRAFT}\ncommitter {} {now} +0000\n", self.identity)
                .into_bytes();
        script.extend(data(format!("{}\n", commit.message).as_bytes()));
        script.extend(self.head.iter().flat_map(|head| format!("from {head}\n").into_bytes()));
        script.extend(
            commit.folders.iter().flat_map(|folder| format!("D {}\n", quoted(folder)).into_bytes()),
        );
        for (path, file) in &commit.files.0 {
            script.extend(
                format!(
                    "M {} inline {}\n",
                    if file.executable { 100755 } else { 100644 },
                    quoted(path)
                )
                .bytes(),
            );
            script.extend(data(&file.bytes));
        }
        self.git.feed(&["fast-import", "--quiet", "--force"], &script)?;
        if self.git.run(&["config", "--type=bool", "commit.gpgSign"]).is_ok_and(|it| it == "true") {
            let tree = format!("{DRAFT}^{{tree}}");
            let mut arguments = vec!["commit-tree", "-S", "-m", &commit.message, &tree];
            arguments.extend(self.head.iter().flat_map(|head| ["-p", head]));
            return self.git.run(&arguments);
        }
        self.git.run(&["rev-parse", DRAFT])
    }
}
