//! A thread that is one agent's seat in a room. What the room has attached is asked for before
//! every request, so that all its agents gain or lose it at once.

use std::collections::BTreeSet;

use async_trait::async_trait;
use gremio_catalog::Skill;

use crate::composer::FileMention;
use crate::scope::TurnScope;
use crate::{Attachment, Host, HostError, TurnError};

/// What the loop needs to know of a room.
#[async_trait]
pub trait RoomContext: Send + Sync {
    /// Text for the system prompt that says who is there, and how to speak to them.
    fn briefing(&self) -> String;

    /// What must change in a thread that has the attachments in `held`.
    async fn news(&self, held: Vec<(Attachment, String)>) -> Result<News, HostError>;

    /// Words a turn's failure for the room's people, who have no command line.
    fn explain(&self, error: &TurnError) -> String;
}

/// What a thread must gain or lose to match its room.
#[derive(Default)]
pub struct News {
    /// The attachments that the thread holds and the room no longer does.
    pub gone: Vec<(Attachment, String)>,
    /// The room's skills, each with the `#section` of a doc if one was named. One that the thread
    /// has, as it is, is passed over.
    pub skills: Vec<(Skill, String)>,
    pub files: Vec<FileMention>,
    pub apps: Vec<String>,
    /// The devices whose shapes the model has yet to see in this turn.
    pub devices: BTreeSet<String>,
}

impl News {
    pub(crate) fn is_empty(&self) -> bool {
        self.gone.is_empty()
            && self.skills.is_empty()
            && self.files.is_empty()
            && self.apps.is_empty()
            && self.devices.is_empty()
    }
}

/// The room that a turn's agent is in. A subagent is in none: it starts with only its file and its
/// prompt.
pub(crate) fn of<'a>(host: &'a dyn Host, scope: &TurnScope) -> Option<&'a dyn RoomContext> {
    if scope.is_subagent() { None } else { host.room_context() }
}

/// One message of a room, as a model reads it. No text can end its own block, or speak as another.
pub fn spoken(speaker: &str, text: &str) -> String {
    let mut pieces = text.split('<');
    let mut safe = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let is_ours = names_tag(piece, "message") || names_tag(piece, "gremio");
        safe += if is_ours { "<\\" } else { "<" };
        safe += piece;
    }
    format!("<message from={speaker:?}>\n{safe}\n</message>")
}

/// Whether the text that follows a `<` opens or closes the tag of this name.
fn names_tag(after_bracket: &str, name: &str) -> bool {
    let tag = after_bracket.trim_start_matches(['/', ' ']).as_bytes();
    tag.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()))
}
