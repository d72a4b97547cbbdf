//! What the loop needs from the machine that it runs on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use gremio_catalog::permission::Policy;
use gremio_catalog::{Catalog, Hook, Places};
use gremio_llm::Content;

use crate::composer::AppRequest;
use crate::{
    Grant, LiveSources, Model, Redactor, RoomContext, Segment, Store, ThreadId, Tool, ToolContext,
    ToolError, ToolOutput, TurnError,
};

/// Why a host could not do what the loop asked. Its message is shown to people.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// What a host answers when it keeps the default of a method that must do something.
#[derive(Debug, thiserror::Error)]
#[error("this host cannot {0}")]
struct Unsupported(&'static str);

/// Everything outside the loop: storage, tools, processes and secrets.
///
/// Only [`Host::store`] is required. The defaults describe a host that has nothing else.
#[async_trait]
pub trait Host: Send + Sync {
    fn store(&self) -> &dyn Store;

    /// The tools that every thread has, besides the loop's own. It is asked once for each thread.
    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        Vec::new()
    }

    /// The custom tools and apps' tools that a turn has now. One of them replaces a built-in tool
    /// of its name.
    ///
    /// It is asked before every request, so the same tool must come back as the same `Arc`.
    async fn more_tools(&self, _context: &ToolContext) -> Vec<Arc<dyn Tool>> {
        Vec::new()
    }

    /// The room that its threads are in, if they are in one.
    fn room_context(&self) -> Option<&dyn RoomContext> {
        None
    }

    /// The live sources that a person can attach to a thread, if it has any.
    fn live_sources(&self) -> Option<&dyn LiveSources> {
        None
    }

    /// Words a turn's failure for the people who use this host, with advice that they can follow.
    /// The text is stored as the turn's [`error`](crate::Outcome::error).
    fn explain(&self, error: &TurnError) -> String {
        error.to_string()
    }

    /// The model that an agent's file or a call names, or `None` if it cannot be reached from here.
    ///
    /// It fails for a local or unknown provider's model. That may have been named to keep the code
    /// from a hosted model, so the caller's must not stand in.
    fn model(&self, _name: &str, _caller: &Model) -> Result<Option<Model>, HostError> {
        Ok(None)
    }

    /// Opens the host's own folders to the agent of these threads, and seals its secrets.
    fn adjust(&self, _policy: &mut Policy, _threads: &[ThreadId]) {}

    /// What a person has allowed for always in this project.
    fn project_grants(&self) -> Vec<Grant> {
        Vec::new()
    }

    /// Keeps more of those.
    fn grant_in_project(&self, _grants: &[Grant]) -> Result<(), HostError> {
        Err(Unsupported("remember an answer for a project").into())
    }

    /// What the thread's jobs have done, and its language servers found, since its model last
    /// heard. It is asked before every request.
    async fn job_news(&self, _context: &ToolContext) -> Vec<Segment> {
        Vec::new()
    }

    /// A line for each of the thread's jobs that still runs, for a model that may have forgotten.
    fn running_jobs(&self, _context: &ToolContext) -> Vec<String> {
        Vec::new()
    }

    /// The git branch that the project is on. It is asked for each message, and must be instant.
    fn branch(&self, _places: &Places) -> Option<String> {
        None
    }

    /// Whether the project has uncommitted changes. It gives `None` where that cannot be told.
    async fn has_uncommitted_changes(&self, _places: &Places) -> Option<bool> {
        None
    }

    /// Masks the keys and other secrets in a text that is about to be stored or sent.
    fn redact(&self, _text: &mut String) {}

    /// Puts secrets back in place of the masks in a call's arguments. `file` is the one that the
    /// call writes. Fails if a mask would be left.
    fn unmask(
        &self,
        _arguments: &mut serde_json::Value,
        _file: Option<&Path>,
    ) -> Result<(), ToolError> {
        Ok(())
    }

    /// Asks a person about the protected files that were written while a command ran, but for
    /// those that a tool has just `written` with permission. Returns notes for the model.
    async fn review_protected(&self, _context: &ToolContext, _written: &[PathBuf]) -> Vec<String> {
        Vec::new()
    }

    /// Closes the undo record of a person's turn, and returns the files that changed.
    async fn end_turn(&self, _context: &ToolContext) -> Result<Vec<PathBuf>, HostError> {
        Ok(Vec::new())
    }

    /// The content of an app's prompt or resource that a person asked for.
    async fn ask_app(
        &self,
        _context: &ToolContext,
        _request: &AppRequest,
    ) -> Result<Vec<Content>, HostError> {
        Err(Unsupported("reach apps").into())
    }

    /// Runs a hook with `payload` as its input. Fails when it cannot start, or runs out of time.
    async fn run_hook(
        &self,
        _context: &ToolContext,
        _hook: &Hook,
        _payload: &str,
    ) -> Result<HookOutput, HostError> {
        Err(Unsupported("run hooks").into())
    }

    /// Runs a command line that a person typed, unconfined. Returns its output and whether it
    /// failed. When the turn is interrupted, it ends the command and returns the output so far.
    async fn run_for_person(
        &self,
        _context: &ToolContext,
        _command: &str,
    ) -> Result<(String, bool), HostError> {
        Err(Unsupported("run commands").into())
    }

    /// The image in a file, if it holds one. Fails when models would not take it.
    fn image(&self, _path: &Path) -> Result<Option<Content>, HostError> {
        Ok(None)
    }

    /// About `bytes` of the text of a document that is not stored as plain text, such as a PDF.
    /// Any other file has none. A text is put through `redact` before it is cut.
    async fn document(
        &self,
        _path: &Path,
        _bytes: usize,
        _redact: Redactor,
    ) -> Result<Option<ToolOutput>, HostError> {
        Ok(None)
    }

    /// What a file or folder is like, in under 400 tokens. It names no file that `policy` denies.
    async fn shape(&self, _path: &Path, _policy: Arc<Policy>) -> Result<String, HostError> {
        Err(Unsupported("describe files").into())
    }

    /// The sorted paths, from the working directory, of the files under it that are neither hidden
    /// nor ignored by git. In a very large project it gives only some.
    async fn project_files(&self, _places: &Places) -> Vec<String> {
        Vec::new()
    }

    /// The entries of the catalog that match a request at all, best first.
    async fn find(&self, _catalog: &Arc<Catalog>, _query: &str, _effort: Effort) -> Vec<Match> {
        Vec::new()
    }

    /// Writes each pair of a name and a text to a folder that the thread's agent may read, and
    /// returns that folder.
    async fn save(
        &self,
        _thread: &ThreadId,
        _files: Vec<(String, String)>,
    ) -> Result<PathBuf, HostError> {
        Err(Unsupported("save files").into())
    }

    /// Makes a git worktree of the project for one subagent, or gives back the one that it left.
    async fn isolate(
        &self,
        _places: &Places,
        _thread: &ThreadId,
    ) -> Result<Box<dyn Isolation>, HostError> {
        Err(Unsupported("make worktrees").into())
    }
}

/// How long a search of the catalog may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effort {
    /// The search uses whatever is ready, and waits for no body, vector or model.
    Instant,
    /// The search waits for all that is on this machine, but downloads nothing.
    Thorough,
}

/// An entry of the catalog that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// An index into [`Catalog::findable`].
    pub entry: usize,
    pub score: f32,
    pub strength: Strength,
}

/// How well an entry fits a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Weak,
    /// The entry is worth pointing out to the model.
    Strong,
    /// The entry is safe to load without asking the model.
    Confident,
}

/// A subagent's own checkout of the project.
#[async_trait]
pub trait Isolation: Send + Sync {
    fn root(&self) -> &Path;

    /// Removes the worktree if nothing changed in it. Otherwise it says where the work is.
    async fn close(self: Box<Self>) -> Option<String>;
}

/// What a hook's process gave.
#[derive(Default)]
pub struct HookOutput {
    /// The exit status, which is `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}
