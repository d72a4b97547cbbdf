//! The `git` program, kept from running hooks or monitors, asking questions and taking locks.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ChildStdout;

use gremio_sys::git::{self, GitError};
use gremio_sys::text::hex;

use crate::CheckoutError;

/// Git gets no other variables: keys must not reach filters, and `GIT_DIR` and its kin would point
/// it at another repository.
const PASSED: &[&str] = &[
    "PATH",
    "HOME",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "DEVELOPER_DIR",
    "GIT_EXEC_PATH",
    "GIT_CEILING_DIRECTORIES",
];

#[derive(Clone, Debug)]
pub struct Git {
    variables: BTreeMap<String, String>,
}

impl Git {
    pub fn new(variables: &BTreeMap<String, String>) -> Self {
        let mut variables = variables.clone();
        variables.retain(|name, _| PASSED.contains(&&**name) || name.starts_with("GIT_CONFIG_"));
        Self { variables }
    }

    /// The same git, working on another index file.
    pub(crate) fn with_index(&self, index: &Path) -> Option<Self> {
        let mut git = self.clone();
        git.variables.insert("GIT_INDEX_FILE".into(), index.to_str()?.into());
        Some(git)
    }

    /// Runs git in `folder` and returns its output.
    pub fn run(
        &self,
        folder: &Path,
        arguments: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<Vec<u8>, CheckoutError> {
        self.stream(folder, arguments, input, |output| {
            let mut bytes = Vec::new();
            output.read_to_end(&mut bytes).map(|_| bytes)
        })
    }

    /// The one line that git prints, as a path.
    pub fn path(&self, folder: &Path, arguments: &[&str]) -> Result<PathBuf, CheckoutError> {
        let output = self.run(folder, arguments, b"")?;
        Ok(OsStr::from_bytes(output.strip_suffix(b"\n").unwrap_or(&output)).into())
    }

    /// Those of `names`, relative to `folder`, that ignore rules match.
    pub fn ignored(&self, folder: &Path, names: &[&[u8]]) -> Result<Vec<Vec<u8>>, CheckoutError> {
        let arguments = ["check-ignore", "--no-index", "-z", "--stdin"];
        let output = match self.run(folder, &arguments, &literal_names(names)) {
            // Git exits with 1 when nothing is ignored.
            Err(CheckoutError::Git { code: Some(1), .. }) => Vec::new(),
            result => result?,
        };
        let names = output.split(|byte| *byte == 0).filter_map(|name| name.strip_prefix(b"./"));
        Ok(names.map(<[u8]>::to_vec).collect())
    }

    /// For each of `names`, whether an external filter such as Git LFS rewrites it.
    pub(crate) fn filtered(
        &self,
        folder: &Path,
        names: &[&[u8]],
    ) -> Result<Vec<bool>, CheckoutError> {
        let arguments = ["check-attr", "-z", "--stdin", "filter"];
        let output = self.run(folder, &arguments, &literal_names(names))?;
        let values = output.split(|byte| *byte == 0).skip(2).step_by(3);
        Ok(values.map(|value| !matches!(value, b"unspecified" | b"unset")).collect())
    }

    /// The size of each blob, or `None` for one that is missing.
    pub(crate) fn sizes(
        &self,
        folder: &Path,
        ids: &[&[u8]],
    ) -> Result<Vec<Option<u64>>, CheckoutError> {
        let arguments = ["cat-file", "--buffer", "--batch-check=%(objectsize)"];
        let output = self.run(folder, &arguments, &hex_lines(ids))?;
        Ok(String::from_utf8_lossy(&output).lines().map(|line| line.parse().ok()).collect())
    }

    /// Hands over each blob that exists, with its position in `ids`.
    pub fn blobs(
        &self,
        git_folder: &Path,
        ids: &[&[u8]],
        mut take: impl FnMut(usize, Vec<u8>) -> io::Result<()>,
    ) -> Result<(), CheckoutError> {
        let arguments =
            ["--git-dir=.", "--work-tree=.", "cat-file", "--buffer", "--batch=%(objectsize)"];
        self.stream(git_folder, &arguments, &hex_lines(ids), |output| {
            for position in 0..ids.len() {
                let mut header = String::new();
                output.read_line(&mut header)?;
                if let Ok(size) = header.trim_end().parse() {
                    let mut blob = vec![0; size];
                    output.read_exact(&mut blob)?;
                    output.read_exact(&mut [0])?;
                    take(position, blob)?;
                }
            }
            Ok(())
        })
    }

    fn stream<T>(
        &self,
        folder: &Path,
        arguments: &[impl AsRef<OsStr>],
        input: &[u8],
        read: impl FnOnce(&mut BufReader<ChildStdout>) -> io::Result<T>,
    ) -> Result<T, CheckoutError> {
        let mut command = git::command(&self.variables);
        command.arg("-C").arg(folder).args(arguments);
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0")]);
        command.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_NO_REPLACE_OBJECTS", "1")]);
        // Before 2.45, git fetches missing objects all the same, with programs that settings name.
        command.env("GIT_ALLOW_PROTOCOL", "none");
        git::stream(&mut command, input, read).map_err(|error| match error {
            GitError::Missing(cause) => CheckoutError::NoGit(cause),
            GitError::Output(cause) => CheckoutError::io("keep git's output for", folder)(cause),
            GitError::Failed { status, message } => {
                let mut words = arguments.iter().map(|word| word.as_ref().to_string_lossy());
                let command = words.find(|word| !word.starts_with('-')).unwrap_or_default().into();
                CheckoutError::Git { command, code: status.code(), message }
            }
        })
    }
}

/// The leading `./` keeps a name that starts with a colon from being read as pathspec magic.
fn literal_names(names: &[&[u8]]) -> Vec<u8> {
    names.iter().flat_map(|name| [b"./", *name, b"\0"]).flatten().copied().collect()
}

fn hex_lines(ids: &[&[u8]]) -> Vec<u8> {
    ids.iter().map(|id| hex(id) + "\n").collect::<String>().into_bytes()
}
