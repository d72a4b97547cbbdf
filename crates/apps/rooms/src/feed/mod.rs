//! How what happens in a room reaches those who follow it.
//!
//! The `Hub` passes news to this node's listeners, and the `Relay` carries it between nodes. Both
//! may drop or reorder, so each listener reads through a `RoomFeed`, which fills gaps from the log.

mod hub;
mod outbox;
mod presence;
mod relay;
mod room_feed;
mod streams;
mod webhook;

pub use hub::StreamItem;
pub(crate) use hub::{Hub, Payload};
pub(crate) use presence::{Presence, people_present};
pub(crate) use relay::{NodeMessage, Relay};
pub(crate) use room_feed::RoomFeed;
pub use streams::{ClientStream, Streams};
pub(crate) use webhook::Webhook;
