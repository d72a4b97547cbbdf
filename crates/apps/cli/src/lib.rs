//! The command line: parses it, runs one command, and turns the result into an exit status.

mod annotations;
mod commands;
mod dry_run;
mod embedded;
mod failure;
mod flags;
mod screen;
mod setup;
mod signals;
mod trace;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use commands::{
    acp, app, check, context, convert, doctor, equip, eval, export, find, index, list, login,
    market, mcp, models, new, run, serve, support, thread, tool, transcribe, trust, why,
};

/// A coding agent that runs every harness's skills, agents and commands unchanged. With no command,
/// it opens the terminal interface.
#[derive(Parser)]
#[command(name = "gremio", version, max_term_width = 100, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: flags::Flags,
    /// Print the licences of the syntax definitions that are built in
    #[arg(long, exclusive = true)]
    notices: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Do one task and print the answer
    Run(run::Arguments),
    /// Show the skills, agents, commands and instructions that apply here
    List(list::Arguments),
    /// Show the skills and docs that match a request
    Find(find::Arguments),
    /// Download an embedding model, so that requests match by meaning and across languages
    Index(index::Arguments),
    /// Show where a thread's context window goes, and what each part has cost
    Context(context::Arguments),
    /// List, show, fork, export, remove, prune, undo or redo stored threads
    #[command(subcommand)]
    Thread(thread::Command),
    /// Let this project run its commands and widen access
    Trust(trust::Arguments),
    /// Have an agent load a skill each time it runs, in every project
    Equip(equip::Arguments),
    /// Take an equipped skill off an agent
    Unequip(equip::Arguments),
    /// List custom tools, or call one without a model
    Tool(tool::Arguments),
    /// Say where a skill or agent was found, whether the model sees it, and what other harnesses
    /// make of it
    Why(why::Arguments),
    /// Create a skill, an agent or a custom tool
    New(new::Arguments),
    /// Turn a skill into an agent, or an agent into a skill
    Convert(convert::Arguments),
    /// List apps (MCP servers), look inside one, or sign in to it
    App(app::Arguments),
    /// Check this machine: sandbox, runtimes, keys, models, and what each skill's scripts would get
    Doctor(doctor::Arguments),
    /// Serve an editor over the Agent Client Protocol, on standard input and output
    Acp(acp::Arguments),
    /// Find what is wrong with skills, agents and commands
    Check(check::Arguments),
    /// Measure whether skills and agents fire, help and pay for themselves
    Eval(Box<eval::Arguments>),
    /// Write this project's definitions for another harness
    Export(export::Arguments),
    /// Offer skills, docs, tools and agents to any MCP client, on standard input and output
    Mcp(mcp::Arguments),
    /// Install skills and agents from a repository, a folder, an archive or a site
    Add(market::add::Arguments),
    /// Make your own copy of a skill or an agent, from a source or from another scope
    Fork(market::fork::Arguments),
    /// Bring what was added up to date, keeping local edits
    Update(market::update::Arguments),
    /// Uninstall what was added
    Remove(market::update::Arguments),
    /// Send a skill or an agent to a marketplace, which is a git repository
    Publish(market::publish::Arguments),
    /// Find skills and agents in the configured marketplaces
    Search(market::search::Arguments),
    /// List and name marketplaces, show what was added, or build a marketplace's site
    Market(market::Arguments),
    /// Serve rooms, where people and agents share a thread, on the web
    Serve(Box<serve::Arguments>),
    /// Print the words in WAV files, as `/voice` would hear them
    Transcribe(transcribe::Arguments),
    /// Store a provider's key
    Login(login::Arguments),
    /// List models, or download an embedded one
    Models(models::Arguments),
    /// Print the script that completes gremio's commands in a shell
    Completions(support::Completions),
    /// Print the man page
    Man(support::Man),
    /// Print the JSON Schema of gremio.toml, for editors
    Schema,
}

/// Runs the command line of this process, and returns its exit status.
pub fn main() -> ExitCode {
    let exit = perform(Cli::parse()).unwrap_or_else(|failure| {
        screen::note(&format!("error: {}", failure.message));
        failure.exit
    });
    ExitCode::from(exit as u8)
}

fn perform(cli: Cli) -> failure::Result {
    trace::start()?;
    if cli.notices {
        screen::line(&gremio_tui::notices());
        return Ok(failure::Exit::Done);
    }
    let Some(command) = cli.command else { return commands::terminal::run(&cli.flags) };
    match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::List(arguments) => list::run(&arguments),
        Command::Find(arguments) => find::run(&arguments),
        Command::Index(arguments) => index::run(&arguments),
        Command::Context(arguments) => context::run(&arguments),
        Command::Thread(command) => thread::run(&command),
        Command::Trust(arguments) => trust::run(&arguments),
        Command::Equip(arguments) => equip::run(&arguments, true),
        Command::Unequip(arguments) => equip::run(&arguments, false),
        Command::Tool(arguments) => tool::run(&arguments),
        Command::New(arguments) => new::run(&arguments),
        Command::App(arguments) => app::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Acp(arguments) => acp::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Mcp(arguments) => mcp::run(&arguments),
        Command::Why(arguments) => why::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Add(arguments) => market::add::run(&arguments),
        Command::Fork(arguments) => market::fork::run(&arguments),
        Command::Update(arguments) => market::update::update(&arguments),
        Command::Remove(arguments) => market::update::remove(&arguments),
        Command::Publish(arguments) => market::publish::run(&arguments),
        Command::Search(arguments) => market::search::run(&arguments),
        Command::Market(arguments) => market::run(&arguments),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Transcribe(arguments) => transcribe::run(&arguments),
        Command::Login(arguments) => login::run(&arguments),
        Command::Models(arguments) => models::run(&arguments),
        Command::Completions(arguments) => support::completions(&arguments),
        Command::Man(arguments) => support::man(&arguments),
        Command::Schema => support::schema(),
    }
}
