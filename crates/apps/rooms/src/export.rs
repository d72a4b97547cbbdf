//! A room's whole log as one file.

use futures_util::{Stream, stream};
use gremio_sys::text::one_line;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::event::Body;
use crate::{Event, Person, Result, Role, Rooms};

const PAGE: u64 = 200;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Export {
    #[default]
    Markdown,
    Json,
}

impl Rooms {
    /// In pieces, so that a long room is never held in memory.
    pub async fn export(
        &self,
        person: &Person,
        room: &str,
        format: Export,
    ) -> Result<impl Stream<Item = Result<String>> + use<>> {
        let state = self.state_for(person, room, Role::Viewer).await?;
        let (head, tail) = match format {
            Export::Markdown => (format!("# {}\n", state.title.replace('<', "\\<")), ""),
            Export::Json => (
                format!("{{\"id\":{},\"title\":{},\"events\":[", json!(room), json!(state.title)),
                "]}\n",
            ),
        };
        let rooms = self.clone();
        let room = room.to_string();
        let last = state.seq;
        Ok(stream::try_unfold((0, head), move |(after, mut text)| {
            let rooms = rooms.clone();
            let room = room.clone();
            async move {
                if after >= last {
                    return Ok(None);
                }
                for event in rooms.events_after(&room, after, PAGE.min(last - after)).await? {
                    text += &match format {
                        Export::Markdown => markdown(&event).unwrap_or_default(),
                        Export::Json => format!(
                            "{}{}",
                            if event.seq > 1 { "," } else { "" },
                            serde_json::to_string(&event.rendered())?
                        ),
                    };
                }
                text += if after + PAGE >= last { tail } else { "" };
                Ok(Some((text, (after + PAGE, String::new()))))
            }
        }))
    }
}

/// Messages are quoted, so that none can pass for a heading of someone else's.
fn markdown(event: &Event) -> Option<String> {
    let line = match &event.body {
        Body::Message(said) => {
            let quoted: String =
                said.text.replace('\r', "\n").lines().map(|line| format!("> {line}\n")).collect();
            let when = event.at.to_string();
            return Some(format!(
                "\n**{}** · {} {} UTC\n\n{quoted}",
                event.by.name,
                &when[..10],
                &when[11..16]
            ));
        }
        Body::Joined { name, role } => format!("made {name} {}", role.word()),
        Body::AgentJoined { name, .. } => format!("brought {name}"),
        Body::Left { name } if *name == event.by.name => "left".into(),
        Body::Left { name } | Body::AgentLeft { name } => format!("removed {name}"),
        Body::Attached(attachment) => format!("attached {}", attachment.name),
        Body::Detached { name, .. } => format!("detached {name}"),
        Body::SkillLoaded { name } => format!("loaded {name}"),
        Body::ToolStarted { tool, summary, .. } => format!("ran {tool} {summary}"),
        Body::ApprovalAsked { tool, summary, .. } => format!("asked to run {tool} {summary}"),
        Body::ApprovalAnswered { answer, .. } => format!("answered {}", json!(answer)),
        Body::TurnEnded { error: Some(error), .. } => format!("failed: {error}"),
        Body::Watched { device, pattern, .. } => format!("set a watch on {device} for {pattern}"),
        Body::Stopped { agent } => format!("stopped {agent}"),
        Body::Notice { text } => format!("noted: {text}"),
        _ => return None,
    };
    Some(format!("\n- {} {}\n", event.by.name, one_line(&line, 300).replace('<', "\\<")))
}
