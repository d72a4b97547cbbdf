//! Opens a turn as a real one would, to see its first request. Nothing is stored or sent.

use std::sync::Arc;

use gremio_llm::Request;
use tokio_util::sync::CancellationToken;

use crate::composer::Message;
use crate::files::FileStamps;
use crate::shared::ThreadShared;
use crate::turn::PersonsTurn;
use crate::{Event, HistorySnapshot, Host, MemoryStore, Model, Options, ThreadId};

/// What a message would have sent.
pub struct DryRun {
    /// The thread's own events, followed by those that the message would add.
    pub events: Vec<Event>,
    pub model: Model,
    pub request: Request,
}

/// Works out the first request for `message`. `events` are those of the thread that it would go on
/// with, if there is one.
pub async fn dry_run(
    host: Arc<dyn Host>,
    options: &Options,
    mut events: Vec<Event>,
    message: Message,
) -> DryRun {
    let shared = Arc::new(ThreadShared {
        is_dry_run: true,
        questions: options.questions,
        ..ThreadShared::new(host)
    });
    let thread = events.first().map_or_else(ThreadId::random, |event| event.thread.clone());
    let scratch = MemoryStore::default();
    let journal =
        shared.journal(thread.clone(), scratch.log(&thread), HistorySnapshot::of(&events));
    let request = PersonsTurn {
        shared: &shared,
        journal: &journal,
        options,
        cancel: CancellationToken::new(),
        starts_session: false,
        stamps: FileStamps::default(),
    };
    let turn = request.run(message).await;
    events.extend(scratch.events(&thread));
    DryRun { events, model: turn.scope.model.clone(), request: turn.requester.next_request() }
}
