//! The terminal interface: a view over a [`Session`]'s commands and updates.
//!
//! What is finished is printed into the terminal's own scrollback, where it can be selected and
//! searched as usual. Only the few lines below it are ever drawn again.

mod app;
mod changes;
mod clipboard;
mod copy;
mod devices;
mod error;
mod first_run;
mod form;
mod help;
mod ledger;
mod look;
mod notification;
mod pager;
mod picker;
mod prompt;
mod status;
mod terminal;
mod thread;
mod voice;

pub use error::{Error, Result};

use gremio_agent::{Questions, ThreadId};
use gremio_host::Choice;
use gremio_session::{Approvals, Builder, Embedded};
pub use gremio_widgets::notices;

/// How the terminal interface ended.
pub struct Ending {
    /// The thread, if anything was said in it.
    pub thread: Option<ThreadId>,
    /// Whether a signal ended it, or the terminal went away.
    pub was_stopped: bool,
}

/// Runs until the person leaves. It needs a runtime with worker threads, so that no key waits for
/// the agent. `embedded` lists the models that a first run offers.
pub async fn run(builder: Builder, embedded: &dyn Embedded) -> Result<Ending> {
    let loaded = builder.approvals(Approvals::Ask).questions(Questions::Awaited).load("")?;
    let mut terminal = terminal::Terminal::open().map_err(Error::Terminal)?;
    let theme = look::theme(loaded.catalog());
    let Some(mut loaded) = first_run::prepare(&mut terminal, theme, loaded, embedded).await? else {
        return Ok(Ending { thread: None, was_stopped: terminal.is_stopped() });
    };
    // An embedded model shows its own progress.
    let pause = matches!(loaded.models()?.main, Choice::Embedded(_)).then(|| terminal.pause());
    let opened = loaded.open().await;
    drop(pause);
    let mut session = opened?;
    let history = session.take_history();
    Ok(app::App::new(terminal, theme, session, &history).run().await)
}
