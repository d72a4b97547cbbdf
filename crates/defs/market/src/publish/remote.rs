//! A scratch clone of a marketplace, and the commits that are pushed from it.

use std::path::Path;

use gremio_catalog::Places;

use super::layout::{self, Commit};
use crate::error::{UnreachableError, UsageError};
use crate::fetch::tree::Tree;
use crate::git::Git;
use crate::source::is_bare_repository;
use crate::{Error, GitError, Result, Source, Via};

const DRAFT: &str = "refs/gremio/draft";

pub(super) struct Remote {
    _folder: tempfile::TempDir,
    git: Git,
    source: Source,
    pub address: String,
    pub title: String,
    pub publisher: String,
    /// The publisher as git writes a committer, without the time.
    identity: String,
    main: String,
    /// Where the commit goes, which is `main` unless it is for review.
    branch: String,
    /// The commit that it goes on top of. An empty repository has none.
    head: Option<String>,
}

/// The user as `NAME <EMAIL>`, by git's settings or else by their login.
fn committer(places: &Places) -> String {
    let with_time =
        Git::at(&places.root, places).run(&["var", "GIT_AUTHOR_IDENT"]).unwrap_or_default();
    match with_time.rfind('>') {
        Some(end) => with_time[..=end].into(),
        None => {
            let login = places.variable("USER").unwrap_or("gremio");
            format!("{} <>", login.replace(['<', '>', '\n'], ""))
        }
    }
}

impl Remote {
    pub fn open(to: &Source, places: &Places) -> Result<Self> {
        let address = to.address();
        if !matches!(to.via, Via::Git | Via::Folder | Via::Web) || !to.folder.is_empty() {
            return Err(Error::Usage(UsageError::NotWholeRepository { address: to.to_string() }));
        }
        if let Some(path) = to.path()
            && path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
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
        git.run(&clone).map_err(|error| {
            Error::Unreachable(UnreachableError::Clone {
                source: error,
                address: address.to_string(),
            })
        })?;
        let expected = git.run(&["symbolic-ref", "--short", "HEAD"])?;
        let main = match &to.reference {
            Some(branch) => branch.clone(),
            None if git.commit("HEAD").is_some() => expected,
            None => git.likeliest_branch(&to.location)?.unwrap_or(expected),
        };
        let identity = committer(places);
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

    /// Sends the commit to a branch for review. One that exists is added to.
    pub fn switch(&mut self, branch: &str) -> Result<()> {
        let is_fit = !branch.starts_with('-')
            && self.git.run(&["check-ref-format", &format!("refs/heads/{branch}")]).is_ok();
        if !is_fit || branch == self.main {
            return Err(Error::Usage(UsageError::UnfitReviewBranch { branch: branch.to_string() }));
        }
        self.branch = branch.into();
        self.refresh().map(drop)
    }

    /// Fetches the branch again. Returns whether there is something new to build on.
    pub fn refresh(&mut self) -> Result<bool> {
        let head = match self.fetch(&self.branch)? {
            None if self.branch != self.main => self.fetch(&self.main)?,
            head => head,
        };
        let has_moved = head != self.head;
        self.head = head;
        Ok(has_moved)
    }

    fn fetch(&self, branch: &str) -> Result<Option<String>> {
        match self
            .git
            .fetch(&self.source.location, &format!("+refs/heads/{branch}:refs/gremio/head"))
        {
            Ok(()) => Ok(self.git.commit("refs/gremio/head")),
            Err(GitError::UnknownRef { .. }) => Ok(None),
            Err(error) => Err(Error::Unreachable(UnreachableError::Fetch {
                address: self.address.clone(),
                source: error,
            })),
        }
    }

    pub fn tree(&self) -> Result<Tree> {
        self.head.as_ref().map_or(Ok(Tree::default()), |head| self.git.tree(head))
    }

    /// Pushes a commit and returns its id. It never forces, so it fails if the branch has moved.
    pub fn push(&mut self, commit: &Commit) -> Result<String, GitError> {
        if self.head.is_none() && self.branch != self.main {
            // A review needs something to merge into.
            self.head = Some(self.push_to(&self.main, &layout::setup(self))?);
        }
        self.push_to(&self.branch, commit)
    }

    fn push_to(&self, branch: &str, commit: &Commit) -> Result<String, GitError> {
        let id = self.write(commit)?;
        let refspec = format!("{id}:refs/heads/{branch}");
        let mut arguments = vec!["push", "-q"];
        // Git refuses to move a branch that is checked out, unless it may move the files too.
        let mut _lock = None;
        if let Some(checkout) = self.source.path().filter(|path| !is_bare_repository(path)) {
            // Two pushes must not move the same files at once.
            _lock = std::fs::File::open(checkout).ok().filter(|folder| folder.lock().is_ok());
            arguments
                .push("--receive-pack=git -c receive.denyCurrentBranch=updateInstead receive-pack");
        }
        arguments.extend(["--", &self.source.location, &refspec]);
        self.git.run(&arguments).map(|_| id)
    }

    /// Makes a commit and returns its id. `fast-import` takes the bytes as they are, whatever
    /// attributes and ignore rules say.
    fn write(&self, commit: &Commit) -> Result<String, GitError> {
        let quoted = |path: &str| format!("\"{}\"", path.replace('"', "\\\""));
        let data =
            |bytes: &[u8]| [format!("data {}\n", bytes.len()).as_bytes(), bytes, b"\n"].concat();
        let now = jiff::Timestamp::now().as_second();
        let mut script =
            format!("reset {DRAFT}\ncommit {DRAFT}\ncommitter {} {now} +0000\n", self.identity)
                .into_bytes();
        script.extend(data(format!("{}\n", commit.message).as_bytes()));
        if let Some(head) = &self.head {
            script.extend(format!("from {head}\n").bytes());
        }
        for folder in &commit.folders {
            script.extend(format!("D {}\n", quoted(folder)).bytes());
        }
        for (path, file) in commit.files.iter() {
            let mode = if file.executable { "100755" } else { "100644" };
            script.extend(format!("M {mode} inline {}\n", quoted(path)).bytes());
            script.extend(data(&file.bytes));
        }
        self.git.run_with_input(&["fast-import", "--quiet", "--force"], &script)?;
        if self
            .git
            .run(&["config", "--type=bool", "commit.gpgSign"])
            .is_ok_and(|value| value == "true")
        {
            let tree = format!("{DRAFT}^{{tree}}");
            let mut arguments = vec!["commit-tree", "-S", "-m", &commit.message, &tree];
            arguments.extend(self.head.iter().flat_map(|head| ["-p", head]));
            return self.git.run(&arguments);
        }
        self.git.run(&["rev-parse", DRAFT])
    }
}
