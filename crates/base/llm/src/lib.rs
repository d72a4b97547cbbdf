//! Model providers behind one interface.
//!
//! An [`Endpoint`] gives a [`Provider`]. Each request it makes passes through `repair`, one wire
//! format's `encode`, `transport`, and that format's decoder; `remote` repeats that on failure.
//! For a model that its user serves, `served` finds the window and `markup` what the server left unparsed.

mod concession;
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
mod secret;
mod served;
mod service;
mod size;
mod stream;
mod transport;
mod waiting;
mod wire;

pub use endpoint::Endpoint;
pub use markup::{parse_literal, shown_call};
pub use message::{Content, Message, Part, Reply, Stop, ToolCall, ToolResult, Usage};
pub use models::{ModelInfo, Price};
pub use provider::{
    AnswerFormat, Delta, Progress, Provider, ProviderError, Request, RuledOut, Sink, ToolSpec,
};
pub use remote::RetryPolicy;
pub use secret::Secret;
pub use served::{Preparation, Served};
pub use service::{SERVICES, Service};
pub use size::ModelSize;
