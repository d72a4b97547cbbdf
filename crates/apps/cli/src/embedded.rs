//! Shows the work of the embedded models on standard error: their downloads, and indexing.

use std::cell::OnceCell;
use std::sync::Mutex;

use gremio_agent::Model;
use gremio_catalog::{Catalog, Places};
use gremio_host::{Finder, Report};
use gremio_session::Embedded;
use gremio_session::embedded::{BuiltIn, FetchEvent, offline};
use gremio_sys::lock;
use indicatif::{ProgressBar, ProgressStyle};

use crate::screen;

/// The embedded models, with a bar for each download.
pub fn models() -> BuiltIn {
    let bar = Mutex::new(None::<ProgressBar>);
    BuiltIn::showing(move |event| {
        let mut bar = lock(&bar);
        match (event, bar.as_ref()) {
            (FetchEvent::Notice(text), Some(bar)) => bar.suspend(|| screen::note(&text)),
            (FetchEvent::Notice(text), None) => screen::note(&text),
            (FetchEvent::Started(bytes), _) => {
                *bar = Some(new_bar(bytes, "{wide_bar} {bytes}/{total_bytes}, {eta} left"));
            }
            (FetchEvent::Progressed(bytes), Some(bar)) => bar.set_position(bytes),
            (FetchEvent::Ended, Some(shown)) => {
                shown.finish_and_clear();
                *bar = None;
            }
            (FetchEvent::Progressed(_) | FetchEvent::Ended, None) => {}
        }
    })
}

/// The chat model of this name, if it needs no download. Nothing is printed.
pub fn on_disk(name: &str, catalog: &Catalog) -> Option<Model> {
    BuiltIn::silent().open(name, &offline(&catalog.places), &catalog.settings).ok()
}

/// A finder that matches by meaning too, if an embedding model is on this machine.
pub fn finder(places: &Places) -> Finder {
    BuiltIn::silent().finder(places)
}

/// Shows a bar if `work` reports that there is something to do.
pub fn with_bar<T>(title: &str, work: impl FnOnce(Report) -> T) -> T {
    let bar = OnceCell::new();
    let start = |total| new_bar(total, "{msg} {wide_bar} {pos}/{len}, {eta} left");
    let outcome = work(&|done, total| {
        if total > 0 {
            let bar = bar.get_or_init(|| start(total as u64).with_message(title.to_string()));
            bar.set_position(done as u64);
        }
    });
    if let Some(bar) = bar.get() {
        bar.finish_and_clear();
    }
    outcome
}

fn new_bar(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template);
    ProgressBar::new(length).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
