//! `gremio`, with no command

use std::io::{self, IsTerminal};

use crate::failure::{Exit, Failure, Result};
use crate::flags::Flags;
use crate::{embedded, screen, setup};

pub fn run(flags: &Flags) -> Result {
    let places = setup::places()?;
    if !(io::stdin().is_terminal() && io::stdout().is_terminal())
        || places.variable("TERM") == Some("dumb")
    {
        return Err(Failure::usage(
            "there is no terminal to draw on; for scripts and pipes, use: gremio run \"the \
             task\". `gremio --help` has the rest",
        ));
    }
    let ending = setup::block_on_with_workers(async {
        let ending = gremio_tui::run(flags.builder(places), &embedded::models()).await;
        ending.map_err(|error| Failure::of(error.is_usage(), error))
    })?;
    if let Some(thread) = ending.thread {
        screen::note(&format!("\nTo go on: gremio --thread {thread}"));
    }
    Ok(if ending.was_stopped { Exit::Interrupted } else { Exit::Done })
}
