//! Prints gremio's traces on standard error, if `GREMIO_LOG` asks for them.

use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;

use crate::failure::{Failure, Result};

/// With no subscriber, a trace costs one comparison, and its fields are never worked out.
pub fn start() -> Result<()> {
    let Some(wanted) = std::env::var("GREMIO_LOG").ok().filter(|wanted| !wanted.is_empty()) else {
        return Ok(());
    };
    let targets: Targets = wanted.parse().map_err(|error| {
        Failure::usage(format!(
            "GREMIO_LOG is not valid ({error}); use `debug`, or a list such as \
             `gremio_llm=debug,gremio_agent=debug`"
        ))
    })?;
    // Other libraries trace headers, queries and messages, which may hold secrets.
    let only_ours = filter_fn(|metadata| metadata.target().starts_with("gremio"));
    let printer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry().with(targets).with(only_ours).with(printer).init();
    Ok(())
}
