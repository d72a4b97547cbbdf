//! `gremio serve` in a build without the feature `rooms`, which says how to get it.

use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    ignored: Vec<String>,
}

pub fn run(_: &Arguments) -> Result {
    Err(Failure::usage("this gremio was built without rooms; install one with the `rooms` feature"))
}
