//! `gremio completions`, `gremio man` and `gremio schema`: the files that go with an installation.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::failure::{Exit, Failure, Result};
use crate::{Cli, screen};

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct Man {
    /// Write a page for each command into this folder, in place of printing the main one
    #[arg(long, value_name = "FOLDER")]
    to: Option<PathBuf>,
}

pub fn completions(arguments: &Completions) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "gremio", &mut script);
    print(&script)
}

pub fn man(arguments: &Man) -> Result {
    let command = Cli::command().disable_help_subcommand(true);
    if let Some(folder) = &arguments.to {
        std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder))
            .map_err(Failure::writing(folder))?;
        return Ok(Exit::Done);
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(command).render(&mut page).map_err(Failure::unfinished)?;
    print(&page)
}

pub fn schema() -> Result {
    print(format!("{:#}\n", gremio_catalog::Settings::schema()).as_bytes())
}

fn print(text: &[u8]) -> Result {
    screen::print(&String::from_utf8_lossy(text));
    Ok(Exit::Done)
}
