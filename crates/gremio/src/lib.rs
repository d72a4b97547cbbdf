//! A coding agent as a library: the loop, tools, skills, permission rules and sandbox of the
//! `gremio` program, which is itself built on this API.
//!
//! A [`Builder`] gives a [`Session`], and [`Session::send`] starts a [`Turn`].
//!
//! ```no_run
//! # async fn example() -> gremio::Result<()> {
//! let mut session = gremio::Session::builder().build().await?;
//! let outcome = session.send("What does this project do?").await?.outcome().await?;
//! println!("{}", outcome.answer);
//! session.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! With nothing set, a session works in this process's folder with the user's own model, keys and
//! skills. Commands run in the sandbox, the project is trusted only as far as the user has trusted
//! it, and a call that needs approval is refused.
//!
//! # Watching a turn
//!
//! [`Turn::next`] gives each [`Update`] as it happens. With [`Approvals::Ask`], a call that needs
//! approval waits for [`Turn::answer`].
//!
//! ```no_run
//! use gremio::{Approvals, Decision, Delta, EventKind, Session, Update};
//!
//! # fn person_agrees(_: &str) -> bool { false }
//! # async fn example() -> gremio::Result<()> {
//! let mut session = Session::builder().approvals(Approvals::Ask).build().await?;
//! let mut turn = session.send("Fix the failing test.").await?;
//! while let Some(update) = turn.next().await {
//!     match update {
//!         Update::Delta { delta: Delta::Text(text), .. } => print!("{text}"),
//!         Update::Event(event) => {
//!             if let EventKind::ApprovalAsked { approval, summary, .. } = &event.kind {
//!                 let refusal = Decision::Refuse { reason: "the user said no".into() };
//!                 let decision = if person_agrees(summary) { Decision::Allow } else { refusal };
//!                 turn.answer(approval, decision);
//!             }
//!         }
//!         _ => {}
//!     }
//! }
//! println!("{:?}", turn.outcome().await?.status);
//! # Ok(())
//! # }
//! ```
//!
//! With [`Questions::Awaited`], the model may also ask questions and present plans. Each comes as
//! an [`EventKind::QuestionAsked`], and waits for [`Turn::reply`].
//!
//! # Bringing your own parts
//!
//! A builder takes [tools](tool), [providers](provider) and a [store]. This session uses nothing
//! of the user's, and no network:
//!
//! ```
//! use gremio::provider::{Provider, ProviderError, Reply, Request, Sink};
//! use gremio::store::MemoryStore;
//! use gremio::{Session, async_trait};
//!
//! struct Greeter;
//!
//! #[async_trait]
//! impl Provider for Greeter {
//!     async fn complete(&self, _: &Request, _: Sink<'_>) -> Result<Reply, ProviderError> {
//!         Ok(Reply::from_text("Hello."))
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let folder = tempfile::tempdir()?;
//! let mut session = Session::builder()
//!     .folder(folder.path())
//!     .home(folder.path().join("home"))
//!     .variables([("PATH", "/usr/bin:/bin")])
//!     .provider("greeter", Greeter)
//!     .model("greeter/any")
//!     .store(MemoryStore::default())
//!     .build()
//!     .await?;
//! assert_eq!(session.send("Hi").await?.outcome().await?.answer, "Hello.");
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` | the `gremio` program, with its terminal interface |
//! | `local` | the models that run inside the process, as `local/NAME` |
//! | `rooms` | `gremio serve` |
//!
//! All three are on by default. An embedder needs none, and sets `default-features = false`.

#![warn(missing_docs)]

pub use gremio_agent::composer::Message;
pub use gremio_agent::{
    Actor, Answer, Choice, Decision, Event, EventKind, Model, Outcome, Question, Questions, Status,
    ThreadId, Update,
};
pub use gremio_catalog::contract::{Finding, PassFail};
pub use gremio_catalog::trust::{Trust, TrustItem};
pub use gremio_catalog::{Agent, Catalog};
pub use gremio_llm::{Delta, Usage, async_trait};
pub use gremio_session::{Approvals, Builder, Error, Prompt, Result, Session, Turn};
pub use serde_json;

/// Tools that are written in Rust. Implement [`Tool`](tool::Tool), and pass it to
/// [`Builder::tool`].
pub mod tool {
    pub use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};
    pub use gremio_catalog::Places;
    pub use gremio_catalog::permission::{Action, Subject, Verdict};
    pub use gremio_llm::ToolSpec;
}

/// Sources of a model's replies. Implement [`Provider`](provider::Provider), and pass it to
/// [`Builder::provider`].
pub mod provider {
    pub use gremio_llm::{
        Content, Message, Part, Preparation, Provider, ProviderError, Reply, Request, Served, Sink,
        Stop, ToolCall, ToolResult,
    };
}

/// Places to keep threads. Implement [`Store`](store::Store), and pass it to [`Builder::store`].
pub mod store {
    pub use gremio_agent::{HistorySnapshot, Log, MemoryStore, MissingThread, Store, StoreError};
}
