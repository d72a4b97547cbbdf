//! The loopback that confined commands have, and one command's ties to the network.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};

#[cfg(target_os = "linux")]
use crate::linux::Bridge;
use crate::proxy::{Proxy, Upstream, variables};
#[cfg(target_os = "macos")]
use crate::seatbelt::Sessions;
use crate::{Gatekeeper, Launch};

/// Where gremio can meet the commands that do not have the host's network.
#[derive(Clone)]
pub(crate) enum Loopback {
    /// They share a loopback of their own.
    #[cfg(target_os = "linux")]
    Private(Arc<Bridge>),
    /// They have the user's.
    #[cfg(target_os = "macos")]
    Shared(Arc<Sessions>),
}

#[cfg(target_os = "linux")]
impl Loopback {
    fn listen(&self) -> io::Result<TcpListener> {
        let Self::Private(bridge) = self;
        bridge.listen_inside((Ipv4Addr::LOCALHOST, 0).into())
    }

    /// Whether it is the command of `proxy` that made a connection, and not one beside it.
    pub fn comes_from(&self, client: &TcpStream, proxy: &Arc<Proxy>) -> bool {
        let Self::Private(bridge) = self;
        bridge.proxy_of(client).is_some_and(|found| Arc::ptr_eq(&found, proxy))
    }

    /// Connects to the server that a command has on this port, if one has.
    pub async fn connect(&self, port: u16) -> Option<TcpStream> {
        let Self::Private(bridge) = self;
        bridge.connect_to_command(port).await
    }
}

#[cfg(target_os = "macos")]
impl Loopback {
    fn listen(&self) -> io::Result<TcpListener> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        TcpListener::from_std(listener)
    }

    pub fn comes_from(&self, _client: &TcpStream, _proxy: &Arc<Proxy>) -> bool {
        true
    }

    /// Any other server on this loopback is the user's, and so for the gatekeeper to judge.
    pub async fn connect(&self, port: u16) -> Option<TcpStream> {
        let Self::Shared(sessions) = self.clone();
        if !tokio::task::spawn_blocking(move || sessions.own_port(port)).await.ok()? {
            return None;
        }
        TcpStream::connect(("localhost", port)).await.ok()
    }
}

/// A proxy that serves one command until this is dropped.
pub(crate) struct OpenProxy {
    pub proxy: Arc<Proxy>,
    _serving: DropGuard,
}

impl OpenProxy {
    /// Also points the launch's variables at it. Needs a tokio runtime.
    pub fn start(
        gatekeeper: Arc<dyn Gatekeeper>,
        loopback: Loopback,
        launch: &mut Launch,
        scratch: &Path,
    ) -> io::Result<Self> {
        let listener = loopback.listen()?;
        let proxy = Arc::new(Proxy {
            gatekeeper,
            port: listener.local_addr()?.port(),
            upstream: Upstream::named_in(&launch.variables),
            ended: CancellationToken::new(),
            was_used: AtomicBool::new(false),
        });
        variables::add(&mut launch.variables, proxy.port, scratch);
        tokio::spawn(proxy.clone().serve(listener, loopback));
        Ok(Self { _serving: proxy.ended.clone().drop_guard(), proxy })
    }

    pub fn was_used(&self) -> bool {
        self.proxy.was_used.load(Ordering::Relaxed)
    }
}
