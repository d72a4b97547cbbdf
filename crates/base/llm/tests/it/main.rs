//! Every test talks to a scripted server on loopback through the public interface.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod chat_quirks;
mod endpoints;
mod failures;
mod history;
mod markup;
mod models;
mod requests;
mod retries;
mod rig;
mod search;
mod served;
mod streams;
mod unsupported;
