//! What the loop needs from the machine that it runs on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use gremio_catalog::permission::Policy;
use gremio_catalog::{Catalog, Hook, Places};
use gremio_llm::{Content, ModelSize, Provider};

use crate::composer::AppRequest;
use crate::{Devices, Event, HistorySnapshot, RoomContext, ThreadId, Tool, Turn};

#[async_trait]
pub trait Host: Send + Sync {
    fn store(&self) -> &dyn Store;

    /// The room that its threads are in, if they are.
    fn room_context(&self) -> Option<&dyn RoomContext>;

    fn devices(&self) -> &dyn Devices;

    /// The tools that reach files, processes and the network.
    fn tools(&self) -> Vec<Arc<dyn Tool>>;

    /// The custom tools and apps' tools that the turn has now. Asked before every request, so the
    /// same tool must come back as the same `Arc`. One of them replaces a built-in tool of its name.
    async fn more_tools(&self, turn: &Turn) -> Vec<Arc<dyn Tool>>;

    /// The text of an app's prompt or resource that a person asked for.
    async fn ask_app(&self, turn: &Turn, request: &AppRequest) -> Result<Vec<Content>, String>;

    /// Fails when the hook cannot start, or runs out of time.
    async fn run_hook(&self, turn: &Turn, hook: &Hook, payload: &str)
    -> Result<HookOutput, String>;

    /// Runs a command line that a person typed, unconfined. Returns its output and whether it failed.
    async fn run_for_person(&self, turn: &Turn, command: &str) -> Result<(String, bool), String>;

    /// The model that an agent's file or a call names, if it can be reached from here. It fails,
    /// with the reason, for a local or unknown provider's: those may have been named to keep the
    /// code from a hosted model, so the caller's must not stand in.
    fn model(&self, name: &str, caller: &Model) -> Result<Option<Model>, String>;

    /// Opens the host's own folders to the agent of these threads, and seals its secrets.
    fn adjust(&self, policy: &mut Policy, threads: &[ThreadId]);

    /// Masks the keys and other secrets in a text that is about to be stored or sent.
    fn redact(&self, text: &mut String);

    /// Puts secrets back in place of the masks in a call's arguments. `file` is the one that the
    /// call writes. Fails, with advice for the model, if a mask would be left.
    fn unmask(&self, arguments: &mut serde_json::Value, file: Option<&Path>) -> Result<(), String>;

    /// Asks a person about the protected files that were written while a command ran, but for those
    /// that a tool has just `written` with permission. Returns notes for the model.
    async fn review_protected(&self, turn: &Turn, written: &[PathBuf]) -> Vec<String>;

    /// The image in a file, if it holds one. Fails when models would not take it.
    fn image(&self, path: &Path) -> Result<Option<Content>, String>;

    /// What a file or folder is like, in under 400 tokens. It names no file that `policy` denies.
    async fn shape(&self, path: &Path, policy: Arc<Policy>) -> Result<String, String>;

    /// The paths from the working directory of the files under it that are neither hidden nor
    /// ignored by git, sorted. In a very large project it gives only some.
    async fn project_files(&self, places: &Places) -> Vec<String>;

    /// The entries of the catalog that match a request at all, best first.
    async fn find(&self, catalog: &Arc<Catalog>, query: &str, effort: Effort) -> Vec<Match>;

    /// Writes texts, by name, to a folder that the thread's agent may read, and returns it.
    async fn save(
        &self,
        thread: &ThreadId,
        files: Vec<(String, String)>,
    ) -> Result<PathBuf, String>;

    /// Closes the undo record of a person's turn, and returns the files that changed.
    async fn end_turn(&self, turn: &Turn) -> Result<Vec<PathBuf>, String>;

    /// A git worktree of the project for one subagent.
    async fn isolate(
        &self,
        places: &Places,
        thread: &ThreadId,
    ) -> Result<Box<dyn Isolation>, String>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effort {
    /// With whatever is ready: it waits for no body, vector or model.
    Instant,
    /// Waits for all that is on this machine, but downloads nothing.
    Thorough,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// An index into [`Catalog::findable`].
    pub entry: usize,
    pub score: f32,
    pub strength: Strength,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Weak,
    /// Worth pointing out.
    Strong,
    /// Safe to load unasked.
    Confident,
}

#[async_trait]
pub trait Isolation: Send + Sync {
    fn root(&self) -> &Path;

    /// Removes the worktree if nothing changed in it; otherwise says where the work is.
    async fn close(self: Box<Self>) -> Option<String>;
}

#[derive(Default)]
pub struct HookOutput {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A person's turn, which the changes of its subagents belong to as well.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TurnId {
    pub thread: ThreadId,
    /// Of the event that started it.
    pub seq: u64,
}

#[derive(Clone)]
pub struct Model {
    /// `provider/name`.
    pub id: String,
    /// In tokens. For a model that its user serves, it is a guess until [`Model::prepare`].
    pub window: u64,
    /// Its size, from [`Model::prepare`] on. `None` for a hosted model, and when nothing says.
    pub parameters: Option<u64>,
    pub provider: Arc<dyn Provider>,
}

impl Model {
    pub fn size(&self) -> ModelSize {
        self.parameters.map_or(ModelSize::Large, ModelSize::of)
    }

    /// Whether it runs inside this process, and so decodes under a grammar.
    pub fn is_embedded(&self) -> bool {
        self.id.starts_with("local/")
    }
}

#[async_trait]
pub trait Store: Send + Sync {
    /// Takes the one right to append to a thread, new or stored, and returns its events.
    async fn open(&self, thread: &ThreadId) -> Result<(Box<dyn Log>, Vec<Event>), StoreError>;

    /// The same, with the events folded. A store that [kept](Log::keep) the fold reads only what is new.
    async fn resume(
        &self,
        thread: &ThreadId,
    ) -> Result<(Box<dyn Log>, HistorySnapshot), StoreError> {
        let (log, events) = self.open(thread).await?;
        Ok((log, HistorySnapshot::of(&events)))
    }
}

/// Dropping it gives the thread up.
#[async_trait]
pub trait Log: Send + Sync {
    /// Stores all of `events` or none. They survive a crash of the process, and with `sync` one of
    /// the machine.
    async fn append(&self, events: &[Event], sync: bool) -> Result<(), StoreError>;

    /// Offered the fold of what it has stored, just before it is dropped.
    fn keep(&self, _thread: &ThreadId, _fold: HistorySnapshot) {}
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "thread {0} is in use by another gremio; wait for it, or branch off with `gremio thread fork {0}`"
    )]
    Busy(ThreadId),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Failed(String),
}
