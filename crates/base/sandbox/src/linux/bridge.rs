//! Makes the commands' private loopback and the user's behave as one, but for the questions.
//!
//! A port that one of the user's programs listens on has a stand-in on the private loopback. So
//! the port is as taken there as it is outside, and a connection to it can be put to the
//! gatekeeper of the command that made it. [`Ports`](super::ports::Ports) is the other direction.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use gremio_sys::lock;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::network::{PrivateNetwork, socket};
use super::processes::ProcessTable;
use super::sockets::{self, Socket};
use crate::proxy::{self, Proxy};
use crate::{Destination, UNKNOWN_PROGRAM};

/// Each stand-in takes a descriptor, of which a process usually has 1,024.
const MAX_STAND_INS: usize = 200;
/// From here up, ports are those that the kernel picks for a program that will take any.
const FIRST_PICKED_PORT: u16 = 32768;
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub(crate) struct Bridge {
    pub(super) network: Arc<PrivateNetwork>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    commands: Vec<Weak<Member>>,
    /// Dropping a guard closes the stand-in at that address.
    stand_ins: BTreeMap<SocketAddr, DropGuard>,
    /// The inodes of the sockets that gremio has opened on the user's loopback for jobs.
    published: HashSet<u32>,
}

/// A running command.
pub(crate) struct Member {
    pub supervisor: u32,
    /// Whether it is on the private loopback, and not on the host's network.
    pub is_inside: bool,
    pub proxy: Option<Arc<Proxy>>,
}

impl Bridge {
    /// Returns `None` where the kernel does not list sockets.
    pub(super) fn new(network: &Arc<PrivateNetwork>) -> Option<Arc<Self>> {
        sockets::listeners(Some(network)).ok()?;
        Some(Arc::new(Self { network: network.clone(), state: Mutex::default() }))
    }

    /// Follows a command for as long as `member` lives.
    pub fn add(self: &Arc<Self>, member: &Arc<Member>) {
        let mut state = lock(&self.state);
        state.commands.retain(|command| command.strong_count() > 0);
        state.commands.push(Arc::downgrade(member));
        let Some(proxy) = member.proxy.clone() else { return };
        let bridge = self.clone();
        tokio::spawn(async move {
            let pause = || proxy.ended.run_until_cancelled(tokio::time::sleep(LOOK_EVERY));
            while pause().await.is_some() {
                bridge.follow_users_ports(true);
            }
        });
    }

    /// Closes the stand-ins whose programs have gone, and may open those of new programs.
    pub fn follow_users_ports(self: &Arc<Self>, may_open: bool) {
        let mut state = lock(&self.state);
        if !may_open && state.stand_ins.is_empty() {
            return;
        }
        let mut listeners = sockets::listeners(None).unwrap_or_default();
        listeners.retain(|listener| !state.published.contains(&listener.inode));
        // Where there are too many, services on ports of their own come first, and then the newest.
        listeners.sort_by_key(|listener| {
            (listener.address.port() >= FIRST_PICKED_PORT, Reverse(listener.inode))
        });
        let addresses = listeners.into_iter().flat_map(Socket::local_addresses);
        let wanted: Vec<SocketAddr> = addresses.take(MAX_STAND_INS).collect();
        state.stand_ins.retain(|address, _| wanted.contains(address));
        for address in wanted.into_iter().filter(|_| may_open) {
            if !state.stand_ins.contains_key(&address)
                && let Ok(listener) = self.listen_inside(address)
            {
                let closed = CancellationToken::new();
                state.stand_ins.insert(address, closed.clone().drop_guard());
                let serving = stand_in(Arc::downgrade(self), listener, address);
                tokio::spawn(closed.run_until_cancelled_owned(serving));
            }
        }
    }

    /// Keeps a socket of gremio's own from being taken for one of the user's programs.
    pub(super) fn publish(
        &self,
        listen: impl FnOnce() -> io::Result<TcpListener>,
    ) -> io::Result<TcpListener> {
        let mut state = lock(&self.state);
        let listener = listen()?;
        state.published.insert(rustix::fs::fstat(&listener)?.st_ino as u32);
        Ok(listener)
    }

    pub fn listen_inside(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.socket_inside(address)?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(1024)
    }

    pub(super) async fn connect_inside(&self, addresses: &[SocketAddr]) -> Option<TcpStream> {
        for address in addresses {
            if let Ok(server) = self.socket_inside(*address).ok()?.connect(*address).await {
                return server.set_nodelay(true).ok().map(|()| server);
            }
        }
        None
    }

    /// Connects to the server that a command has on this port, if one has.
    pub async fn connect_to_command(&self, port: u16) -> Option<TcpStream> {
        if lock(&self.state).stand_ins.keys().any(|address| address.port() == port) {
            return None;
        }
        let listeners = sockets::listeners(Some(&self.network)).ok()?;
        let listener = listeners.into_iter().find(|listener| listener.address.port() == port)?;
        self.connect_inside(&listener.local_addresses()).await
    }

    fn socket_inside(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        let family = if address.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
        let kind = libc::SOCK_STREAM | libc::SOCK_NONBLOCK;
        let opened = self.network.open_inside(|| socket(family, kind, 0))?;
        Ok(TcpSocket::from_std_stream(opened.into()))
    }

    fn members(&self) -> Vec<Arc<Member>> {
        lock(&self.state).commands.iter().filter_map(Weak::upgrade).collect()
    }

    /// The proxy of the command that made a connection on the private loopback.
    pub fn proxy_of(&self, client: &TcpStream) -> Option<Arc<Proxy>> {
        let mut members = self.members();
        members.retain(|member| member.is_inside);
        if let [only] = &members[..] {
            return only.proxy.clone();
        }
        let far_end =
            sockets::client(&self.network, client.peer_addr().ok()?, client.local_addr().ok()?)?;
        holder(members, far_end)?.proxy.clone()
    }

    /// Whether it is a command that has the host's network which listens on this port there.
    fn is_a_jobs(&self, port: u16) -> bool {
        let mut members = self.members();
        members.retain(|member| !member.is_inside);
        !members.is_empty()
            && users_listener(port).is_some_and(|listener| holder(members, listener).is_some())
    }

    /// How many packets have had nowhere to go. It grows when a program passes the proxy by.
    pub fn stray_packets(&self) -> u64 {
        self.network.stray_packets().unwrap_or_default()
    }
}

fn holder(members: Vec<Arc<Member>>, socket: Socket) -> Option<Arc<Member>> {
    let processes = ProcessTable::read();
    let holds = |member: &Arc<Member>| {
        processes.sockets_below(member.supervisor).any(|inode| inode == socket.inode)
    };
    members.into_iter().find(holds)
}

fn users_listener(port: u16) -> Option<Socket> {
    sockets::listeners(None).ok()?.into_iter().find(|listener| listener.address.port() == port)
}

/// The name of the program that listens on a port of the user's, if one does.
pub fn program_on(port: u16) -> Option<String> {
    let listener = users_listener(port)?;
    Some(ProcessTable::read().holder_of(listener.inode).unwrap_or(UNKNOWN_PROGRAM.into()))
}

async fn stand_in(bridge: Weak<Bridge>, listener: TcpListener, address: SocketAddr) {
    loop {
        let client = proxy::accept(&listener).await;
        let Some(bridge) = bridge.upgrade() else { return };
        if let Some(proxy) = bridge.proxy_of(&client) {
            let is_a_jobs = bridge.is_a_jobs(address.port());
            tokio::spawn(pass_out(proxy, client, address, is_a_jobs));
        }
    }
}

async fn pass_out(proxy: Arc<Proxy>, client: TcpStream, address: SocketAddr, is_a_jobs: bool) {
    let destination = Destination::of(address);
    if !is_a_jobs {
        let admitted = proxy.ended.run_until_cancelled(proxy.gatekeeper.admit(&destination, None));
        if !matches!(admitted.await, Some(Ok(()))) {
            // A reset is an error to every client, where a plain end may pass for an empty answer.
            let _ = client.set_zero_linger();
            return;
        }
    }
    proxy.was_used.store(true, Ordering::Relaxed);
    match proxy::connect_to_any(&[address]).await {
        Ok(server) => proxy.while_needed(proxy::carry(client, server)).await,
        Err(cause) => proxy.gatekeeper.failed(&destination, &cause),
    }
}
