//! The ports that one command listens on, and their way out to the user's loopback.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::bridge::Bridge;
use super::processes::ProcessTable;
use super::sockets::{self, Socket};
use crate::{Port, proxy};

#[derive(Default)]
pub(crate) struct Ports {
    /// Whether each listening socket of its network is the command's, by inode.
    is_own: HashMap<u32, bool>,
    /// Dropping a guard closes that port on the user's loopback.
    published: HashMap<u16, DropGuard>,
}

impl Ports {
    /// Lists the ports of the command under `supervisor`. If that is behind a `bridge`, they are
    /// opened on the user's loopback.
    pub fn share(&mut self, supervisor: u32, bridge: Option<&Arc<Bridge>>) -> Vec<Port> {
        let listeners = self.own_listeners(supervisor, bridge);
        let mut numbers: Vec<u16> = listeners.iter().map(|socket| socket.address.port()).collect();
        numbers.sort_unstable();
        numbers.dedup();
        self.published.retain(|port, _| numbers.contains(port));
        let mut ports = Vec::new();
        for number in numbers {
            if let Some(bridge) = bridge.filter(|_| !self.published.contains_key(&number)) {
                let on_port = listeners.iter().filter(|socket| socket.address.port() == number);
                let inside = on_port.flat_map(|socket| socket.local_addresses()).collect();
                self.published
                    .extend(publish(bridge, number, inside).ok().map(|open| (number, open)));
            }
            let is_reachable = bridge.is_none() || self.published.contains_key(&number);
            ports.push(Port { number, is_reachable });
        }
        ports
    }

    fn own_listeners(&mut self, supervisor: u32, bridge: Option<&Arc<Bridge>>) -> Vec<Socket> {
        let network = bridge.map(|bridge| &*bridge.network);
        let mut listeners = sockets::listeners(network).unwrap_or_default();
        listeners.retain(|socket| !socket.local_addresses().is_empty());
        if listeners.iter().any(|socket| !self.is_own.contains_key(&socket.inode)) {
            let held: Vec<u32> = ProcessTable::read().sockets_below(supervisor).collect();
            let judge = |socket: &Socket| (socket.inode, held.contains(&socket.inode));
            self.is_own = listeners.iter().map(judge).collect();
        }
        listeners.retain(|socket| self.is_own[&socket.inode]);
        listeners
    }
}

/// Listens on the user's loopback only, whatever address the command chose. A browser tries both
/// addresses of `localhost`, so another program on either would get some of its requests.
fn publish(bridge: &Arc<Bridge>, port: u16, inside: Vec<SocketAddr>) -> io::Result<DropGuard> {
    let listen_at = |ip: IpAddr| bridge.publish(|| listen(SocketAddr::new(ip, port)));
    let mut listeners = vec![listen_at(Ipv4Addr::LOCALHOST.into())?];
    match listen_at(Ipv6Addr::LOCALHOST.into()) {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Err(error),
        second => listeners.extend(second),
    }
    let closed = CancellationToken::new();
    for listener in listeners {
        let serving = pass_in(listener, bridge.clone(), inside.clone());
        tokio::spawn(closed.clone().run_until_cancelled_owned(serving));
    }
    Ok(closed.drop_guard())
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(1024)
}

async fn pass_in(listener: TcpListener, bridge: Arc<Bridge>, inside: Vec<SocketAddr>) {
    loop {
        let client = proxy::accept(&listener).await;
        let bridge = bridge.clone();
        let inside = inside.clone();
        tokio::spawn(async move {
            if let Some(server) = bridge.connect_inside(&inside).await {
                proxy::carry(client, server).await;
            }
        });
    }
}
