//! A client for MCP servers, over a process's pipes or streamable HTTP, with OAuth.
//!
//! It starts no process and sets no deadline. Dropping a request's future cancels the request.

mod client;
mod error;
mod login;
mod model;
mod remote;
mod secrets;
mod session;
mod tokens;

pub use client::{Client, Handshake};
pub use error::Error;
pub use login::{Login, Registration};
pub use model::{Block, Outcome, Prompt, PromptArgument, Resource, ResourceBody, Tool};
pub use remote::Remote;
pub use secrets::Secrets;
