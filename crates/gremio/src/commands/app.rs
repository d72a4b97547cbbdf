//! `gremio app`

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: &Arguments) -> crate::failure::Result {
    Err(crate::failure::Failure::usage("not available"))
}
