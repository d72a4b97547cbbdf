//! What a stream carries besides a room's events.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::event::Author;

/// A numeric field of a device's last lines.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Series {
    pub name: String,
    pub values: Vec<f64>,
}

/// News that is streamed, and never stored.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Signal {
    /// More of an agent's reply has arrived. The agent's next event replaces all of it.
    Delta {
        agent: String,
        text: String,
        /// Whether the text so far is void.
        reset: bool,
        /// The `seq` of the event that the reply follows.
        after: u64,
    },
    /// These people have the room open.
    Presence { people: Vec<String> },
    /// An attached device as it is now. This is sent up to four times a second.
    Device {
        name: String,
        kind: String,
        /// Why the device is not connected.
        #[schema(required)]
        problem: Option<String>,
        lines: u64,
        dropped: u64,
        /// How many lines arrive each second.
        rate: f64,
        tail: Vec<String>,
        series: Vec<Series>,
    },
    /// The list of rooms or the inbox has changed.
    Activity { room: String },
    /// An event has gone to your inbox.
    Mention { room: String, title: String, seq: u64, by: Author, text: String },
    /// Access has ended; do not connect again.
    Bye,
}
