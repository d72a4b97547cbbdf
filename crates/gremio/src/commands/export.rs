//! `gremio export`

use crate::failure::{Exit, Result};

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: &Arguments) -> Result {
    Ok(Exit::Done)
}
