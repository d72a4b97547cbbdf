//! A reply while it is being streamed.

use std::collections::HashSet;

use serde_json::Value;

use crate::failure::Failure;
use crate::repair::fresh_id;
use crate::{Delta, Part, Reply, Searched, Sink, Source, Stop, ToolCall, Usage};

const MAX_BYTES: usize = 16 << 20;
const MAX_PARTS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum PartKind {
    Text,
    Reasoning,
    Call,
}

/// Names one part of a [`ReplyDraft`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Slot(usize);

/// A part of a reply that may still grow.
struct Piece {
    kind: PartKind,
    /// The text, the reasoning, or a call's arguments.
    body: String,
    /// The id and name are set only for a call.
    id: String,
    name: String,
    replay: Option<Value>,
}

/// A reply that is being put together. Everything that a decoder keeps goes through here, so that
/// one place bounds its size.
pub(crate) struct ReplyDraft<'a> {
    pub stop: Stop,
    pub usage: Usage,
    searched: Option<Box<Searched>>,
    pieces: Vec<Piece>,
    bytes: usize,
    sink: Sink<'a>,
}

impl<'a> ReplyDraft<'a> {
    pub fn new(sink: Sink<'a>) -> Self {
        Self {
            stop: Stop::Done,
            usage: Usage::default(),
            searched: None,
            pieces: Vec::new(),
            bytes: 0,
            sink,
        }
    }

    /// The record of the provider's searches, which is started if there is none.
    pub fn searched(&mut self) -> &mut Searched {
        self.searched.get_or_insert_default()
    }

    /// Adds a page that a search found, or fills in what was not known of it.
    pub fn add_source(&mut self, source: Source) {
        let Source { url, title, excerpt, .. } = &source;
        self.bytes += url.len() + title.len() + excerpt.len();
        let sources = &mut self.searched().sources;
        if let Some(known) = sources.iter_mut().find(|known| known.url == *url) {
            for (field, value) in [(&mut known.title, title), (&mut known.excerpt, excerpt)] {
                if field.is_empty() {
                    field.push_str(value);
                }
            }
        } else if sources.len() <= MAX_PARTS {
            sources.push(source);
        }
    }

    /// Starts a new part.
    pub fn open(&mut self, kind: PartKind) -> Slot {
        self.pieces.push(Piece {
            kind,
            body: String::new(),
            id: String::new(),
            name: String::new(),
            replay: None,
        });
        Slot(self.pieces.len() - 1)
    }

    /// Returns the last part if it is of this kind and has no replay data yet, or else a new one.
    pub fn last_or_open(&mut self, kind: PartKind) -> Slot {
        match self.pieces.last() {
            Some(last) if last.kind == kind && last.replay.is_none() => Slot(self.pieces.len() - 1),
            _ => self.open(kind),
        }
    }

    /// Adds `fragment` to a part, and shows it unless it belongs to a call.
    pub fn append(&mut self, slot: Slot, fragment: &str) {
        let piece = &mut self.pieces[slot.0];
        piece.body.push_str(fragment);
        self.bytes += fragment.len();
        match piece.kind {
            PartKind::Text if !fragment.is_empty() => (self.sink)(Delta::Text(fragment.into())),
            PartKind::Reasoning if !fragment.is_empty() => {
                (self.sink)(Delta::Reasoning(fragment.into()))
            }
            _ => {}
        }
    }

    /// Makes `whole` the body of the part, showing only what had not been streamed.
    pub fn set_body(&mut self, slot: Slot, whole: &str) {
        match whole.strip_prefix(self.body(slot)) {
            Some(rest) => self.append(slot, rest),
            None => {
                self.pieces[slot.0].body = whole.into();
                self.bytes += whole.len();
            }
        }
    }

    /// Sets whichever of a call's id and name is given and not yet known.
    pub fn identify(&mut self, slot: Slot, id: &str, name: &str) {
        let piece = &mut self.pieces[slot.0];
        for (field, value) in [(&mut piece.id, id), (&mut piece.name, name)] {
            if field.is_empty() {
                field.push_str(value);
                self.bytes += value.len();
            }
        }
    }

    /// The part's replay data, into which the caller is about to put `addition`.
    pub fn replay(&mut self, slot: Slot, addition: &Value) -> &mut Value {
        self.bytes += addition.to_string().len();
        self.pieces[slot.0].replay.get_or_insert_default()
    }

    pub fn set_replay(&mut self, slot: Slot, replay: Value) {
        let place = self.replay(slot, &replay);
        *place = replay;
    }

    pub fn body(&self, slot: Slot) -> &str {
        &self.pieces[slot.0].body
    }

    pub fn id(&self, slot: Slot) -> &str {
        &self.pieces[slot.0].id
    }

    pub fn name(&self, slot: Slot) -> &str {
        &self.pieces[slot.0].name
    }

    /// How many bytes of the reply have arrived.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn check_size(&self) -> Result<(), Failure> {
        let sources = self.searched.as_ref().map_or(0, |searched| searched.sources.len());
        if self.bytes > MAX_BYTES || self.pieces.len() + sources > MAX_PARTS {
            return Err(Failure::Oversized("16 MiB or 4096 parts for one reply"));
        }
        Ok(())
    }

    /// Leaves out empty parts, gives each call an id of its own, and reads no arguments as `{}`.
    pub fn finish(self) -> Reply {
        let mut ids = HashSet::new();
        let mut parts = Vec::new();
        for Piece { kind, body, mut id, name, replay } in self.pieces {
            match kind {
                PartKind::Text | PartKind::Reasoning if body.is_empty() && replay.is_none() => {}
                PartKind::Call if body.is_empty() && name.is_empty() => {}
                PartKind::Text => parts.push(Part::Text { text: body, replay }),
                PartKind::Reasoning => parts.push(Part::Reasoning { text: body, replay }),
                PartKind::Call => {
                    if id.is_empty() || ids.contains(&id) {
                        id = fresh_id(&ids);
                    }
                    ids.insert(id.clone());
                    let arguments = if body.trim().is_empty() { "{}".into() } else { body };
                    parts.push(Part::ToolCall(ToolCall { id, name, arguments, replay }));
                }
            }
        }
        Reply {
            model: String::new(),
            parts,
            stop: self.stop,
            usage: self.usage,
            searched: self.searched,
        }
    }
}
