//! A scripted model server for tests.

mod response;
mod server;

pub use response::Response;
pub use server::{Received, Server, playing};
