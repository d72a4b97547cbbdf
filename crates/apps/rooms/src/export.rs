//! A room's whole log as one file.

use futures_util::{Stream, stream};
use gremio_sys::text::one_line;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::event::{ChatMessage, EventBody};
use crate::state::RoomState;
use crate::store::{self, Store};
use crate::{Event, Result};

/// Each piece of the file holds this many events.
const PAGE: u64 = 200;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Export)]
pub enum ExportFormat {
    #[default]
    Markdown,
    Json,
}

/// An export that is under way.
struct Export {
    store: Store,
    room: String,
    format: ExportFormat,
    /// The start of the file, until it is sent.
    head: String,
    /// The `seq` of the last event that has been sent.
    sent: u64,
    /// The `seq` of the last event to send.
    last: u64,
}

/// The file in pieces, so that a long room is never held in memory.
pub(crate) fn pieces(
    store: Store,
    room: String,
    state: &RoomState,
    format: ExportFormat,
) -> impl Stream<Item = Result<String>> + use<> {
    let head = match format {
        ExportFormat::Markdown => format!("# {}\n", escape_html(&state.title)),
        ExportFormat::Json => {
            format!("{{\"id\":{},\"title\":{},\"events\":[", json!(room), json!(state.title))
        }
    };
    let export = Export { store, room, format, head, sent: 0, last: state.seq };
    stream::try_unfold(export, |mut export| async move {
        if export.sent >= export.last {
            return Ok(None);
        }
        let piece = export.next_piece().await?;
        Ok(Some((piece, export)))
    })
}

impl Export {
    async fn next_piece(&mut self) -> Result<String> {
        let mut piece = std::mem::take(&mut self.head);
        let count = PAGE.min(self.last - self.sent);
        for event in store::events::after(&self.store, &self.room, self.sent, count).await? {
            match self.format {
                ExportFormat::Markdown => piece += &markdown(&event).unwrap_or_default(),
                ExportFormat::Json => {
                    if event.seq > 1 {
                        piece.push(',');
                    }
                    piece += &serde_json::to_string(&event.rendered())?;
                }
            }
        }
        self.sent += count;
        if self.sent == self.last && self.format == ExportFormat::Json {
            piece += "]}\n";
        }
        Ok(piece)
    }
}

/// Returns `None` for an event that a reader would not care about.
fn markdown(event: &Event) -> Option<String> {
    let action = match &event.body {
        EventBody::Message(message) => return Some(quoted_message(event, message)),
        EventBody::Joined { name, role } => format!("made {name} {}", role.word()),
        EventBody::AgentJoined { name, .. } => format!("brought {name}"),
        EventBody::Left { name } if *name == event.by.name => "left".into(),
        EventBody::Left { name } | EventBody::AgentLeft { name } => format!("removed {name}"),
        EventBody::Attached(attachment) => format!("attached {}", attachment.name),
        EventBody::Detached { name, .. } => format!("detached {name}"),
        EventBody::SkillLoaded { name } => format!("loaded {name}"),
        EventBody::ToolStarted { tool, summary, .. } => format!("ran {tool} {summary}"),
        EventBody::ApprovalAsked { tool, summary, .. } => format!("asked to run {tool} {summary}"),
        EventBody::ApprovalAnswered { answer, .. } => format!("answered {}", json!(answer)),
        EventBody::TurnEnded { error: Some(error), .. } => format!("failed: {error}"),
        EventBody::Watched { device, pattern, .. } => {
            format!("set a watch on {device} for {pattern}")
        }
        EventBody::Stopped { agent } => format!("stopped {agent}"),
        EventBody::Notice { text } => format!("noted: {text}"),
        _ => return None,
    };
    Some(format!("\n- {} {}\n", event.by.name, escape_html(&one_line(&action, 300))))
}

/// A message is quoted, so that no line of it can pass for the heading of someone else's.
fn quoted_message(event: &Event, message: &ChatMessage) -> String {
    let text = message.text.replace('\r', "\n");
    let quoted: String = text.lines().map(|line| format!("> {line}\n")).collect();
    let timestamp = event.at.to_string();
    let date = &timestamp[..10];
    let time = &timestamp[11..16];
    format!("\n**{}** · {date} {time} UTC\n\n{quoted}", event.by.name)
}

fn escape_html(text: &str) -> String {
    text.replace('<', "\\<")
}
