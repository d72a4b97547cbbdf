//! The terminal interface: a view over a [`Conversation`]'s commands and updates.
//!
//! What is finished is printed into the terminal's own scrollback, where it can be selected and
//! searched as usual. Only the few lines below it are ever drawn again.

mod app;
mod devices;
mod first_run;
mod help;
mod ledger;
mod look;
mod pager;
mod picker;
mod prompt;
mod status;
mod terminal;
mod thread;
mod voice;

use std::sync::Arc;

use gremio_agent::ThreadId;
use gremio_catalog::Places;
use gremio_session::{Conversation, Embedded, Error, Overrides, Result, Start};
pub use gremio_widgets::notices;

pub struct Ending {
    /// If anything was said in it.
    pub thread: Option<ThreadId>,
    /// Whether a signal ended it, or the terminal went away.
    pub was_stopped: bool,
}

/// Needs a runtime with worker threads, so that no key waits for the agent.
pub async fn run(
    places: Places,
    overrides: Overrides,
    embedded: Arc<dyn Embedded>,
) -> Result<Ending> {
    let start = Start::new(places, overrides, "")?;
    let cannot =
        |error| Error::Failed(format!("cannot use the terminal: {error}; `gremio run` needs none"));
    let mut terminal = terminal::Terminal::open().map_err(cannot)?;
    let theme = look::theme(&start.catalog);
    let Some(start) = first_run::prepare(&mut terminal, theme, start, &*embedded).await? else {
        return Ok(Ending { thread: None, was_stopped: terminal.is_stopped() });
    };
    // An embedded model shows its own progress.
    let pause =
        matches!(start.models()?.main, gremio_host::Choice::Embedded(_)).then(|| terminal.pause());
    let opened = Conversation::open(start, embedded).await;
    drop(pause);
    let (conversation, events) = opened?;
    Ok(app::App::new(terminal, theme, conversation, &events).run().await)
}
