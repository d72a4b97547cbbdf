//! Model providers behind one interface.
//!
//! A [`Provider`] takes a [`Request`] and gives a [`Reply`]. Implement it to bring your own model,
//! or get one for a built-in [`Service`] from an [`Endpoint`].
//!
//! A request to a built-in service passes through these modules:
//!
//! 1. `repair` turns the history into one that every server accepts.
//! 2. A module of `wire` encodes it, and `transport` sends it.
//! 3. `stream` and the wire format's decoder read the answer.
//! 4. `markup` recovers the calls and reasoning that a server left in the text.
//! 5. `remote` tries again if that failed.
//!
//! To add a service that speaks a known wire format, add a row to [`SERVICES`]. To add a wire
//! format, add a module to `wire` that implements its `Wire` trait.

#![warn(missing_docs)]

mod draft;
mod endpoint;
mod failure;
mod markup;
mod message;
mod models;
mod provider;
mod remote;
mod repair;
mod schema;
mod search;
mod secret;
mod served;
mod service;
mod size;
mod stream;
mod transport;
mod unsupported;
mod waiting;
mod wire;

/// The attribute that an implementation of [`Provider`] needs.
pub use async_trait::async_trait;
pub use endpoint::Endpoint;
pub use markup::{parse_literal, shown_call};
pub use message::{Content, Message, Part, Reply, Stop, ToolCall, ToolResult, Usage};
pub use models::{ModelInfo, Price};
pub use provider::{
    AnswerFormat, Delta, Progress, Provider, ProviderError, Request, RuledOut, Sink, ToolSpec,
};
pub use remote::RetryPolicy;
pub use search::{SearchMode, Searched, Source};
pub use secret::Secret;
pub use served::{Preparation, Served};
pub use service::{SERVICES, Service};
pub use size::ModelSize;
