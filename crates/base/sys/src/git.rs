//! Running the user's git without running what a repository names.

use std::ffi::OsStr;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdout, Command, ExitStatus, Stdio};

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}")]
    Missing(#[source] io::Error),
    #[error("cannot read git's output: {0}")]
    Output(#[source] io::Error),
    /// `message` is what git wrote to its standard error.
    #[error("git failed: {message}")]
    Failed { status: ExitStatus, message: String },
}

/// A git that gets only these variables, and runs no hook and no file monitor.
pub fn command(
    variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
) -> Command {
    let mut git = Command::new("git");
    git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    git.env_clear().envs(variables);
    git
}

/// The branch that is checked out in `root`, or the start of the commit's id if none is. It reads
/// git's files and starts no process, so it finds nothing where refs are kept in a reftable.
pub fn branch(root: &Path) -> Option<String> {
    let head = first_line(&folder(root)?.join("HEAD"))?;
    match head.strip_prefix("ref: refs/heads/") {
        Some(".invalid") => None,
        Some(name) => Some(name.into()),
        None if head.bytes().all(|byte| byte.is_ascii_hexdigit()) => head.get(..7).map(Into::into),
        None => None,
    }
}

/// The git folder of a checkout. In a linked worktree or a submodule, `.git` is a file that names
/// it.
pub fn folder(root: &Path) -> Option<std::path::PathBuf> {
    let entry = root.join(".git");
    match first_line(&entry) {
        Some(pointer) => Some(root.join(pointer.strip_prefix("gitdir:")?.trim())),
        None => Some(entry),
    }
}

/// Only a plain file is opened, as a pipe would never end.
fn first_line(path: &Path) -> Option<String> {
    const MAX_BYTES: u64 = 4096;
    if !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    String::from_utf8_lossy(&bytes).lines().next().map(Into::into)
}

/// Runs git with `input`, and returns its output.
pub fn output(git: &mut Command, input: &[u8]) -> Result<Vec<u8>, GitError> {
    stream(git, input, |output| {
        let mut bytes = Vec::new();
        output.read_to_end(&mut bytes)?;
        Ok(bytes)
    })
}

/// Runs git with `input`, and lets `read` take its output as it comes.
pub fn stream<T>(
    git: &mut Command,
    input: &[u8],
    read: impl FnOnce(&mut BufReader<ChildStdout>) -> io::Result<T>,
) -> Result<T, GitError> {
    git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = git.spawn().map_err(GitError::Missing)?;
    let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped");
    };
    let mut errors = Vec::new();
    let result = std::thread::scope(|scope| {
        // A failure of either thread shows in git's status.
        scope.spawn(move || stdin.write_all(input));
        scope.spawn(|| stderr.read_to_end(&mut errors));
        read(&mut BufReader::new(stdout))
    });
    let status = child.wait().map_err(GitError::Missing)?;
    // The arguments are not logged, since an address among them may hold a password.
    tracing::debug!(%status, "git ended");
    let value = result.map_err(GitError::Output)?;
    if !status.success() {
        let message = String::from_utf8_lossy(&errors).trim().into();
        return Err(GitError::Failed { status, message });
    }
    Ok(value)
}
