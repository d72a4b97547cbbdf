//! The command line: parses it, runs one command, and turns the result into an exit status.

mod commands;
mod embedded;
mod failure;
mod screen;
mod setup;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use commands::{equip, list, login, models, run, thread, trust};

/// A coding agent that runs every harness's skills, agents and commands unchanged.
#[derive(Parser)]
#[command(name = "gremio", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Do one task and print the answer
    Run(run::Arguments),
    /// Show the skills, agents, commands and instructions that apply here
    List(list::Arguments),
    /// List, show, fork, export, remove or undo stored threads
    #[command(subcommand)]
    Thread(thread::Command),
    /// Let this project run its commands and widen access
    Trust(trust::Arguments),
    /// Have an agent load a skill each time it runs, in every project
    Equip(equip::Arguments),
    /// Take an equipped skill off an agent
    Unequip(equip::Arguments),
    /// Store a provider's key
    Login(login::Arguments),
    /// List models, or download an embedded one
    Models(models::Arguments),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Run(arguments) => run::run(&arguments),
        Command::List(arguments) => list::run(&arguments),
        Command::Thread(command) => thread::run(&command),
        Command::Trust(arguments) => trust::run(&arguments),
        Command::Equip(arguments) => equip::run(&arguments, true),
        Command::Unequip(arguments) => equip::run(&arguments, false),
        Command::Login(arguments) => login::run(&arguments),
        Command::Models(arguments) => models::run(&arguments),
    };
    let exit = result.unwrap_or_else(|failure| {
        screen::note(&format!("error: {}", failure.message));
        failure.exit
    });
    ExitCode::from(exit as u8)
}
