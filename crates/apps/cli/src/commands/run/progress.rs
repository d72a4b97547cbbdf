//! The line on standard error that shows how far an embedded model has got.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use gremio_agent::ThreadId;
use gremio_llm::Progress;

use crate::screen;

const REDRAW: Duration = Duration::from_millis(100);

/// A log cannot redraw a line, so it gets a new one this often.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

const CLEAR_LINE: &str = "\r\x1b[K";

/// What `--json` prints in place of the line.
#[derive(serde::Serialize)]
#[serde(tag = "type", rename = "progress")]
pub struct ProgressEvent<'a> {
    pub thread: &'a ThreadId,
    #[serde(flatten)]
    pub progress: &'a Progress,
}

pub struct ProgressLine {
    is_terminal: bool,
    is_drawn: bool,
    last_shown: Instant,
}

impl ProgressLine {
    pub fn new() -> Self {
        Self {
            is_terminal: io::stderr().is_terminal(),
            is_drawn: false,
            last_shown: Instant::now(),
        }
    }

    pub fn show(&mut self, progress: Progress) {
        let interval = if self.is_terminal { REDRAW } else { LOG_INTERVAL };
        if self.last_shown.elapsed() < interval {
            return;
        }
        self.last_shown = Instant::now();
        if self.is_terminal {
            let _ = write!(io::stderr(), "{CLEAR_LINE}· {progress}");
            self.is_drawn = true;
        } else {
            screen::note(&format!("· {progress}"));
        }
    }

    /// Makes way for other output.
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
