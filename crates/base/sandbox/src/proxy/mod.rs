//! The proxy through which a command without the host's network reaches it, host by host.
//!
//! Each command has a port of its own, which speaks HTTP, `CONNECT` and SOCKS 5. A name is judged
//! before it is looked up, since a lookup already sends text to whoever owns the name. If it leads
//! only to private addresses, one of those is judged too, and it is that one which is used.

mod destination;
mod exchange;
mod request;
mod upstream;
pub(crate) mod variables;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
pub use destination::{Addresses, Destination};
use request::Request;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
pub(crate) use upstream::Upstream;

use crate::loopback::Loopback;

/// How long each address of a host gets to answer.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// What a command sent before it ended may still be on its way.
const LAST_BYTES_WAIT: Duration = Duration::from_secs(5);
const BUFFER_BYTES: usize = 64 << 10;

/// Decides where one command may connect.
#[async_trait]
pub trait Gatekeeper: Send + Sync + std::fmt::Debug {
    /// `name` is the host that was found to have this private address, if it was not asked for by
    /// number. The call is dropped if the command ends.
    async fn admit(&self, destination: &Destination, name: Option<&str>) -> Result<(), Refusal>;

    /// Whether `admit` would agree without asking anyone. Seatbelt must know that at the launch.
    fn has_admitted(&self, _destination: &Destination) -> bool {
        false
    }

    /// Hears of a connection that was admitted, and could not be made.
    fn failed(&self, _destination: &Destination, _cause: &io::Error) {}
}

/// Why a connection is not allowed, as a sentence for whoever reads the command's output.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Unreachable(#[from] io::Error),
}

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// One command's way out.
pub(crate) struct Proxy {
    pub gatekeeper: Arc<dyn Gatekeeper>,
    /// The port of the loopback on which it listens.
    pub port: u16,
    pub upstream: Upstream,
    /// This is cancelled when the command ends.
    pub ended: CancellationToken,
    /// Whether the command has reached any server.
    pub was_used: AtomicBool,
}

impl Proxy {
    /// Serves until the command ends.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, loopback: Loopback) {
        while let Some(client) = self.ended.run_until_cancelled(accept(&listener)).await {
            let proxy = self.clone();
            let loopback = loopback.clone();
            tokio::spawn(async move {
                if loopback.comes_from(&client, &proxy) {
                    let _ = proxy.answer(client, &loopback).await;
                }
            });
        }
    }

    async fn answer(&self, client: TcpStream, loopback: &Loopback) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let opening = async {
            let request = Request::read(&mut client).await?;
            match self.connect(&request, loopback).await {
                Ok(server) => {
                    client.write_all(request.acceptance()).await?;
                    Ok(Some((server, request.body())))
                }
                Err(failure) => {
                    if let Failure::Unreachable(cause) = &failure {
                        self.gatekeeper.failed(&request.destination, cause);
                    }
                    request.reject(&failure, &mut client).await.map(|()| None)
                }
            }
        };
        let opened = self.ended.run_until_cancelled(opening).await;
        match opened.transpose()?.flatten() {
            Some((server, None)) => self.while_needed(carry(client, server)).await,
            Some((server, Some(body))) => {
                self.while_needed(exchange::exchange(client, server, body)).await
            }
            None => {}
        }
        Ok(())
    }

    /// Returns a stream to which the head of a plain HTTP request has been written already.
    async fn connect(
        &self,
        request: &Request,
        loopback: &Loopback,
    ) -> Result<Box<dyn Stream>, Failure> {
        let destination = &request.destination;
        let inside =
            if destination.is_local() { loopback.connect(destination.port).await } else { None };
        let mut server: Box<dyn Stream> = match inside {
            Some(server) => Box::new(server),
            None => {
                self.gatekeeper.admit(destination, None).await?;
                self.was_used.store(true, Ordering::Relaxed);
                if let Some(server) = self.upstream.connect(request).await? {
                    return Ok(server);
                }
                let addresses = destination.look_up().await?;
                if let Some(private) = &addresses.private {
                    self.gatekeeper.admit(private, Some(&destination.host)).await?;
                }
                Box::new(connect_to_any(&addresses.list).await?)
            }
        };
        server.write_all(&request.head_for_server()).await?;
        Ok(server)
    }

    /// Runs a copy until it ends, or the command has been gone for a while.
    pub async fn while_needed(&self, copy: impl Future<Output = ()>) {
        tokio::select! {
            () = copy => {}
            () = async {
                self.ended.cancelled().await;
                tokio::time::sleep(LAST_BYTES_WAIT).await;
            } => {}
        }
    }
}

/// Copies both ways until both ends have closed.
pub(crate) async fn carry(mut one: impl Stream, mut other: impl Stream) {
    let copy = tokio::io::copy_bidirectional_with_sizes;
    let _ = copy(&mut one, &mut other, BUFFER_BYTES, BUFFER_BYTES).await;
}

/// Waits out a failure, such as a shortage of descriptors.
pub(crate) async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((client, _)) => {
                let _ = client.set_nodelay(true);
                return client;
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// Fails as the first address did.
pub(crate) async fn connect_to_any(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut failure = None;
    for address in addresses {
        match tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await {
            Ok(Ok(server)) => return server.set_nodelay(true).map(|()| server),
            Ok(Err(error)) => failure.get_or_insert(error),
            Err(elapsed) => failure.get_or_insert(elapsed.into()),
        };
    }
    Err(failure.unwrap_or_else(|| io::Error::other("the name has no address")))
}
