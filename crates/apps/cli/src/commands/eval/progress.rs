//! The bar on a terminal, and a line now and then in a log.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use gremio_eval::Progress;
use gremio_sys::lock;
use indicatif::{ProgressBar, ProgressStyle};

use crate::screen;

const LINE_EVERY: Duration = Duration::from_secs(30);

pub struct Bar {
    bar: Option<ProgressBar>,
    last_line: Mutex<Option<Instant>>,
}

impl Bar {
    pub fn new(quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg} {elapsed}");
        let bar = || {
            ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        };
        Self { bar: (!quiet).then(bar), last_line: Mutex::default() }
    }

    pub fn show(&self, Progress { total, passed, failed, errors, resumed, spent }: Progress) {
        let Some(bar) = &self.bar else { return };
        let done = passed + failed + errors;
        let mut last = lock(&self.last_line);
        let errors = if errors > 0 {
            format!(", {}", screen::count(errors, "error"))
        } else {
            String::new()
        };
        let cost = spent
            .cost
            .filter(|cost| *cost > 0.0)
            .map(|cost| format!(", ${cost:.2}"))
            .unwrap_or_default();
        let message = format!("{passed} passed, {failed} failed{errors}{cost}");
        if last.is_none() {
            let resumed = if resumed > 0 {
                format!(", of which an unfinished run made {resumed} (--fresh discards them)")
            } else {
                String::new()
            };
            screen::note(&format!("{}{resumed}", screen::count(total, "trial")));
            bar.enable_steady_tick(Duration::from_secs(1));
        }
        if last.get_or_insert_with(Instant::now).elapsed() > LINE_EVERY && bar.is_hidden() {
            screen::note(&format!("{done}/{total}: {message}"));
            *last = Some(Instant::now());
        }
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(message);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
