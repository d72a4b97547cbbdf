//! `gremio login`

use std::io::{self, BufRead, IsTerminal, Read};

use gremio_host::Keys;
use gremio_llm::{SERVICES, Service};

use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(Default, clap::Args)]
#[command(after_help = "The key is asked for without echo, or read from standard input.")]
pub struct Arguments {
    #[arg(help = provider_help())]
    provider: Option<String>,
    /// Forget the stored key
    #[arg(long)]
    remove: bool,
}

fn provider_help() -> String {
    let ids: Vec<&str> = SERVICES.iter().map(|service| service.id).collect();
    gremio_sys::text::one_of(&ids)
}

pub fn run(arguments: &Arguments) -> Result {
    let places = setup::places()?;
    let all = SERVICES.iter().map(|service| service.id).collect::<Vec<_>>().join(", ");
    let name = match &arguments.provider {
        Some(name) => name.clone(),
        None if io::stdin().is_terminal() => {
            screen::note(&format!("Which provider? ({all})"));
            read_line()?
        }
        None => String::new(),
    };
    // The name is not repeated, in case it was the key.
    let service = Service::find(&name.to_lowercase())
        .ok_or_else(|| Failure::usage(format!("name the provider, one of: {all}")))?;
    let key = if arguments.remove { None } else { Some(read_key(service)?) };
    let file = Keys::file(&places);
    Keys::store(&places, service, key.as_deref()).map_err(Failure::writing(&file))?;
    screen::line(&match key {
        Some(_) => format!(
            "Stored the key for {} in {}, which only you can read.",
            service.title,
            places.show(&file)
        ),
        None => format!("No key for {} is stored now.", service.title),
    });
    if let Some(variable) = Keys::load(&places).variable(service) {
        screen::note(&format!("{variable} is set, and is used instead."));
    }
    Ok(Exit::Done)
}

fn read_key(service: &Service) -> Result<String> {
    let key = if io::stdin().is_terminal() {
        dialoguer::Password::new()
            .with_prompt(format!("Key for {}", service.title))
            .allow_empty_password(true)
            .report(false)
            .interact()
            .map_err(Failure::usage)?
    } else {
        read_line()?
    };
    Keys::tidied(&key).map(String::from).map_err(Failure::usage)
}

fn read_line() -> Result<String> {
    let mut line = String::new();
    io::stdin().lock().take(16 * 1024).read_line(&mut line).map_err(Failure::usage)?;
    Ok(line.trim().into())
}
