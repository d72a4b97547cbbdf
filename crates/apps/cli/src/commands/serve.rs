//! `gremio serve`

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gremio_catalog::Places;
use gremio_rooms::{Error, Limits, Node, Report};
use gremio_server::Oidc;
use gremio_sys::text::count;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};
use url::Url;

use crate::failure::{Exit, Failure, Result};
use crate::signals::Signals;
use crate::{embedded, flags, screen, setup};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Port 0 takes any free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:4747")]
    listen: String,
    /// Where people reach it, if that is by a name or through a proxy
    #[arg(long)]
    url: Option<Url>,
    /// See `gremio models`
    #[arg(long, short, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Trust the project, while this process lasts
    #[arg(long)]
    trust: bool,
    /// How many turns of other agents one that a person woke may lead to
    #[arg(long, value_name = "N", default_value_t = 6, help_heading = "Limits")]
    max_hops: u64,
    /// What those may cost, in US dollars, before no more are woken
    #[arg(long, value_name = "USD", default_value_t = 2.0, help_heading = "Limits")]
    max_chain_cost: f64,
    /// Turns that this server runs at once; with 0 it only serves people
    #[arg(long, value_name = "N", default_value_t = 100, help_heading = "Limits")]
    max_turns: usize,
    /// Requests a second for each person, in bursts of five seconds' worth
    #[arg(long, value_name = "N", default_value = "30", help_heading = "Limits")]
    rate: NonZeroU32,
    /// How long a server may be silent before another takes over its turns
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = 1..=3600)]
    #[arg(help_heading = "Limits")]
    lease: i64,
    /// How long running turns get to finish when it is stopped
    #[arg(long, value_name = "SECONDS", default_value_t = 20, help_heading = "Limits")]
    grace: u64,
    /// The provider's URL; its client secret goes in GREMIO_OIDC_CLIENT_SECRET
    #[arg(long, value_name = "URL", requires = "oidc_client_id", help_heading = "OpenID Connect")]
    oidc_issuer: Option<String>,
    #[arg(long, value_name = "ID", requires = "oidc_issuer", help_heading = "OpenID Connect")]
    oidc_client_id: Option<String>,
    /// Admit anyone with a verified address at this domain as a member; may be repeated
    #[arg(long, value_name = "DOMAIN", requires = "oidc_issuer", help_heading = "OpenID Connect")]
    oidc_domain: Vec<String>,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write every room, person and library to one file, while servers go on
    Backup { file: PathBuf },
    /// Fill an empty store from such a file
    Restore { file: PathBuf },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Failed(_) | Error::Unavailable(_) => Self::unfinished(error),
            _ => Self::usage(error),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let places = setup::places()?;
    let Some(command) = &arguments.command else {
        return setup::block_on_all_cores(serve(arguments, places));
    };
    let (verb, file, rooms) = setup::block_on(async {
        Ok(match command {
            Command::Backup { file } => {
                ("Saved", file, gremio_rooms::backup(&places, &places.cwd.join(file)).await?)
            }
            Command::Restore { file } => {
                ("Restored", file, gremio_rooms::restore(&places, &places.cwd.join(file)).await?)
            }
        })
    })?;
    if arguments.json {
        screen::json(&json!({"path": file, "rooms": rooms}))
    } else {
        screen::line(&format!("{verb} {}: {}", count(rooms as usize, "room"), file.display()))
    }
    Ok(Exit::Done)
}

async fn serve(arguments: &Arguments, places: Places) -> Result {
    let mut signals = Signals::listen()?;
    let listener = listen(&arguments.listen).await?;
    let address = listener.local_addr().map_err(Failure::unfinished)?;
    let url = public_url(arguments, address)?;
    let oidc = arguments.oidc_issuer.clone().zip(arguments.oidc_client_id.clone()).map(
        |(issuer, client_id)| Oidc {
            issuer,
            client_id,
            client_secret: places.variable("GREMIO_OIDC_CLIENT_SECRET").map(String::from),
            domains: arguments.oidc_domain.clone(),
        },
    );
    let mut catalog = setup::catalog(places, arguments.trust);
    setup::check_settings(&catalog)?;
    catalog.settings.model = arguments.model.clone().or(catalog.settings.model.take());
    flags::report_problems(&catalog);
    let project = catalog.places.root.clone();
    let report: Report = Arc::new(|message| screen::note(&format!("warning: {message}")));
    let limits = Limits {
        hops: arguments.max_hops,
        chain_cost: arguments.max_chain_cost,
        turns_at_once: arguments.max_turns,
        lease: Duration::from_secs(arguments.lease as u64),
    };
    let embedded = Arc::new(embedded::models());
    let config = gremio_rooms::Config { catalog, embedded, limits, report: report.clone() };
    let node = Arc::new(Node::open(config).await?);
    let link = gremio_server::link(&url, &node.invitations.owners_link().await?.token);
    if !address.ip().is_loopback() && url.scheme() == "http" {
        screen::note(
            "warning: tokens and messages cross the network in the clear; put an HTTPS \
             proxy in front, and name it with --url",
        );
    }
    if arguments.json {
        screen::json(&json!({
            "url": url.as_str(),
            "address": address,
            "link": link,
            "store": node.store_name(),
        }));
    } else {
        screen::line(&format!(
            "Serving the rooms of {}, stored in {}.",
            project.display(),
            node.store_name()
        ));
        screen::line(&format!("The owner's link, good once within a day:\n\n  {link}\n"));
    }
    let stopped = async {
        signals.next().await;
        screen::note(
            "Stopping. Turns that do not finish in time go on at the next start; signal \
             again not to wait.",
        );
        let grace = tokio::time::timeout(Duration::from_secs(arguments.grace), signals.next());
        node.stop(async { drop(grace.await) }).await;
    };
    let config =
        gremio_server::Config { node: node.clone(), url, rate: arguments.rate, oidc, report };
    gremio_server::serve(config, listener, stopped).await.map_err(Failure::unfinished)?;
    Ok(Exit::Done)
}

async fn listen(written: &str) -> Result<TcpListener> {
    // Each client holds a descriptor, and many systems allow only 1,024 until asked for more.
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let wanted = limit.current.max(Some(limit.maximum.unwrap_or(u64::MAX).min(65_536)));
    let _ = rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: wanted, ..limit },
    );
    let bind = async {
        let address =
            tokio::net::lookup_host(written).await?.next().ok_or(std::io::ErrorKind::NotFound)?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        // After a restart, every client comes back at once.
        socket.listen(4096)
    };
    bind.await.map_err(|error| {
        Failure::usage(format!(
            "cannot listen on {written}: {error}; give another address, as in --listen \
             127.0.0.1:4748"
        ))
    })
}

fn public_url(arguments: &Arguments, address: SocketAddr) -> Result<Url> {
    let own = if address.ip().is_unspecified() {
        format!("localhost:{}", address.port())
    } else {
        address.to_string()
    };
    let url = arguments
        .url
        .clone()
        .map_or_else(|| Url::parse(&format!("http://{own}")), Ok)
        .map_err(Failure::usage)?;
    if ["http", "https"].contains(&url.scheme())
        && url.as_str() == url.origin().ascii_serialization() + "/"
    {
        Ok(url)
    } else {
        Err(Failure::usage(
            "--url is a scheme and a host with no path, as in https://rooms.example.com",
        ))
    }
}
