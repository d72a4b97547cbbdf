use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use gremio_checkout::{Snapshots, Undone};
use tempfile::TempDir;

/// Files are given an old time, or git and the snapshot would both distrust them and read them.
pub const COMMIT: &str = "find . -name .git -prune -o -type f -exec touch -t 202001010000 {} +; \
                          git add -A 2>/dev/null; git commit -qm c";

pub type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub struct Fixture {
    pub root: PathBuf,
    pub project: PathBuf,
    pub variables: BTreeMap<String, String>,
    _folder: TempDir,
}

impl Fixture {
    /// An empty folder, then `script`.
    pub fn plain(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("project")).unwrap();
        let config =
            "[user]\nname = T\nemail = t@example.com\n[protocol \"file\"]\nallow = always\n";
        fs::write(root.join(".gitconfig"), config).unwrap();
        let variables = BTreeMap::from([
            ("HOME".to_owned(), root.display().to_string()),
            ("PATH".to_owned(), std::env::var("PATH").unwrap()),
            ("GIT_CONFIG_NOSYSTEM".to_owned(), "1".to_owned()),
        ]);
        let fixture = Self { project: root.join("project"), root, variables, _folder: folder };
        fixture.sh(script);
        fixture
    }

    /// A repository with `a`, `b` and `dir/c` committed and `*.log` ignored, then `script`.
    pub fn repository(script: &str) -> Self {
        let files = "mkdir dir; echo a > a; echo b > b; echo c > dir/c; echo '*.log' > .gitignore";
        Self::plain(&format!("git init -q; {files}; {COMMIT}; {script}"))
    }

    /// A new value each time, as another process would have.
    pub fn snapshots(&self) -> Snapshots {
        Snapshots::new(&self.project, &self.root.join("store"), &self.variables)
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut command = Command::new("bash");
        command.args(["-ec", script]).current_dir(&self.project);
        let output = command.env_clear().envs(&self.variables).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs `script` as a whole turn and returns the files that it changed.
    #[track_caller]
    pub fn turn(&self, turn: u64, script: &str) -> String {
        self.snapshots().begin(turn).unwrap();
        self.sh(script);
        self.names(&self.snapshots().finish(turn).unwrap().changed)
    }

    /// Runs `script` as one command of a turn that goes on.
    #[track_caller]
    pub fn command(&self, turn: u64, script: &str) {
        self.snapshots().begin(turn).unwrap();
        self.sh(script);
        self.snapshots().pause(turn).unwrap();
    }

    /// Writes a file as a tool does, in a turn that goes on.
    #[track_caller]
    pub fn write(&self, turn: u64, file: &str, line: &str) {
        let pending = self.snapshots().begin_write(turn, Path::new(file)).unwrap();
        self.sh(&format!("mkdir -p $(dirname {file}); echo {line} > {file}"));
        self.snapshots().end_write(turn, pending, true).unwrap();
    }

    pub fn undo(&self, turn: u64) -> Undone {
        self.snapshots().undo(turn, false).unwrap()
    }

    /// Checks that undoing `script` gives back every byte and mode. Returns the changed files.
    #[track_caller]
    pub fn round_trip(&self, script: &str) -> String {
        let before = self.tree();
        let changed = self.turn(1, script);
        let undone = self.undo(1);
        assert_eq!((undone.kept, undone.unsaved), (vec![], vec![]), "{script}");
        assert_eq!(self.tree(), before, "{script}");
        changed
    }

    pub fn names(&self, paths: &[PathBuf]) -> String {
        let names = paths.iter().map(|path| path.strip_prefix(&self.project).unwrap_or(path));
        names.map(Path::to_string_lossy).collect::<Vec<_>>().join(" ")
    }

    pub fn tree(&self) -> Tree {
        tree(&self.project)
    }
}

pub fn tree(folder: &Path) -> Tree {
    let mut all = Tree::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let path = entry.path();
        let metadata = entry.metadata().unwrap();
        let content = if entry.file_name() == ".git" {
            continue;
        } else if metadata.is_dir() {
            all.extend(tree(&path));
            Vec::new()
        } else if metadata.is_symlink() {
            path.read_link().unwrap().into_os_string().into_vec()
        } else {
            fs::read(&path).unwrap()
        };
        all.insert(path, (metadata.mode(), content));
    }
    all
}
