//! What every command starts from: this process's surroundings.

use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places};

use tokio::runtime::Builder;

use crate::failure::{Failure, Result};

/// This process's folders and variables. It also undoes an interrupted install, so that no command
/// reads half of one.
pub fn places() -> Result<Places> {
    let places = gremio_session::places_of_process()?;
    gremio_market::Library::recover(&places);
    Ok(places)
}

pub fn catalog(places: Places, trust_all: bool) -> Catalog {
    let trust = if trust_all { Trust::everything() } else { Trust::stored(&places) };
    Catalog::load(places, trust)
}

/// Fails if a settings file did not load.
pub fn check_settings(catalog: &Catalog) -> Result<()> {
    match &catalog.settings_error {
        Some(error) => Err(Failure::usage(error)),
        None => Ok(()),
    }
}

/// Runs async work. One thread is enough: the work is waiting, and blocking calls have a pool of
/// their own.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    finish(Builder::new_current_thread(), work)
}

/// Runs async work for a front end that must answer keys while the agent works.
pub fn block_on_with_workers<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(2).thread_stack_size(8 << 20);
    finish(builder, work)
}

/// Runs async work for a server.
#[cfg(feature = "rooms")]
pub fn block_on_all_cores<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut builder = Builder::new_multi_thread();
    builder.thread_stack_size(8 << 20);
    finish(builder, work)
}

fn finish<T>(mut builder: Builder, work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = builder.enable_all().build().map_err(Failure::unfinished)?;
    let result = runtime.block_on(work);
    // Ends what is left, such as background jobs, without waiting for a search that was
    // interrupted.
    runtime.shutdown_background();
    result
}
