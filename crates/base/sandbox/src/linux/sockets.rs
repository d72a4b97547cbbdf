//! Asks the kernel about the TCP sockets of one network, by netlink. Reading `/proc/net/tcp` takes
//! several milliseconds, however few there are.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use super::network::{PrivateNetwork, socket};

/// These are from `linux/sock_diag.h`, `linux/inet_diag.h` and `net/tcp_states.h`.
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const LISTENING: u32 = 1 << 10;
const HEADER_BYTES: usize = 16;
const SOCKET_ID_BYTES: usize = 48;
const INODE_OFFSET: usize = 68;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Socket {
    pub address: SocketAddr,
    /// The number by which `/proc` names it among a process's descriptors.
    pub inode: u32,
}

impl Socket {
    /// The addresses of `localhost` at which it takes connections.
    pub fn local_addresses(self) -> Vec<SocketAddr> {
        let v4 = IpAddr::from(Ipv4Addr::LOCALHOST);
        let v6 = IpAddr::from(Ipv6Addr::LOCALHOST);
        let addresses = match self.address.ip().to_canonical() {
            IpAddr::V4(Ipv4Addr::LOCALHOST | Ipv4Addr::UNSPECIFIED) => vec![v4],
            IpAddr::V6(Ipv6Addr::LOCALHOST) => vec![v6],
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => vec![v4, v6],
            _ => Vec::new(),
        };
        addresses.into_iter().map(|ip| SocketAddr::new(ip, self.address.port())).collect()
    }
}

/// The listening sockets of a private network, or with `None` of the host's.
pub(super) fn listeners(network: Option<&PrivateNetwork>) -> io::Result<Vec<Socket>> {
    let mut kernel = open(network)?;
    let any = [0; SOCKET_ID_BYTES];
    let mut found = ask(&mut kernel, libc::AF_INET, None, &any)?;
    // A kernel may be built without IPv6.
    found.extend(ask(&mut kernel, libc::AF_INET6, None, &any).unwrap_or_default());
    Ok(found)
}

/// The socket at the `client`'s end of a connection.
pub(super) fn client(
    network: &PrivateNetwork,
    client: SocketAddr,
    server: SocketAddr,
) -> Option<Socket> {
    let mut id = [client.port().to_be_bytes(), server.port().to_be_bytes()].concat();
    for address in [client, server] {
        match address.ip() {
            IpAddr::V4(ip) => id.extend(ip.octets().into_iter().chain([0; 12])),
            IpAddr::V6(ip) => id.extend(ip.octets()),
        }
    }
    // This stands for any interface, and then any cookie.
    id.extend([0; 4].into_iter().chain([0xff; 8]));
    let family = if client.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
    ask(&mut open(Some(network)).ok()?, family, Some(u32::MAX), &id).ok()?.pop()
}

fn open(network: Option<&PrivateNetwork>) -> io::Result<File> {
    let open = || socket(libc::AF_NETLINK, libc::SOCK_DGRAM, libc::NETLINK_SOCK_DIAG);
    network.map_or_else(open, |network| network.open_inside(open)).map(File::from)
}

/// Asks for the one socket that has this `id` and one of `states`, or else for all that listen.
fn ask(
    kernel: &mut File,
    family: libc::c_int,
    states: Option<u32>,
    id: &[u8],
) -> io::Result<Vec<Socket>> {
    let is_one = states.is_some();
    let flags = libc::NLM_F_REQUEST | if is_one { 0 } else { libc::NLM_F_DUMP };
    let length = (HEADER_BYTES + 8 + SOCKET_ID_BYTES) as u32;
    let request = [
        &length.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &(flags as u16).to_ne_bytes(),
        &[0; 8],
        &[family as u8, libc::IPPROTO_TCP as u8, 0, 0],
        &states.unwrap_or(LISTENING).to_ne_bytes(),
        id,
    ];
    kernel.write_all(&request.concat())?;

    let mut found = Vec::new();
    let mut buffer = vec![0; 32 << 10];
    loop {
        let count = kernel.read(&mut buffer)?;
        let mut rest = &buffer[..count];
        while let Some((kind, body, later)) = split_message(rest) {
            if kind != SOCK_DIAG_BY_FAMILY {
                // Both an error and the end of a list hold a negated error number, or zero.
                return match bytes_at(body, 0).map_or(0, i32::from_ne_bytes) {
                    0 => Ok(found),
                    code => Err(io::Error::from_raw_os_error(-code)),
                };
            }
            found.extend(read_socket(body));
            rest = later;
        }
        if is_one || count == 0 {
            return Ok(found);
        }
    }
}

/// The type and the body of the first message, and the messages after it.
fn split_message(bytes: &[u8]) -> Option<(u16, &[u8], &[u8])> {
    let length = u32::from_ne_bytes(bytes_at(bytes, 0)?) as usize;
    let kind = u16::from_ne_bytes(bytes_at(bytes, 4)?);
    let later = bytes.get(length.next_multiple_of(4)..).unwrap_or_default();
    Some((kind, bytes.get(HEADER_BYTES..length)?, later))
}

fn read_socket(body: &[u8]) -> Option<Socket> {
    let ip = if libc::c_int::from(*body.first()?) == libc::AF_INET {
        IpAddr::from(bytes_at::<4>(body, 8)?)
    } else {
        IpAddr::from(bytes_at::<16>(body, 8)?)
    };
    let address = SocketAddr::new(ip, u16::from_be_bytes(bytes_at(body, 4)?));
    Some(Socket { address, inode: u32::from_ne_bytes(bytes_at(body, INODE_OFFSET)?) })
}

fn bytes_at<const COUNT: usize>(bytes: &[u8], start: usize) -> Option<[u8; COUNT]> {
    bytes.get(start..)?.first_chunk().copied()
}
