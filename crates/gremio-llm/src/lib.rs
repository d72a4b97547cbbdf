//! Model providers behind one interface.

mod message;
mod provider;

pub use message::{Content, Message, Part, Reply, Stop, ToolCall, ToolResult, Usage};
pub use provider::{AnswerFormat, Delta, Provider, ProviderError, Request, Sink, ToolSpec};
