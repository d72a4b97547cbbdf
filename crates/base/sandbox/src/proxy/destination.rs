//! Where a connection goes, in the one spelling that rules and people are shown.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::{fmt, io};

const LOCALHOST: &str = "localhost";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Destination {
    /// A name in lower case and in ASCII, or an address without brackets. Every spelling of this
    /// machine's loopback is `localhost`.
    pub host: String,
    pub port: u16,
}

/// Where a destination is to be reached.
pub struct Addresses {
    pub list: Vec<SocketAddr>,
    /// The private address that a name has led to, which must be allowed too.
    pub private: Option<Destination>,
}

impl Destination {
    /// Returns `None` for a text that is no host. Spellings such as `0x7f.1` become the address
    /// that a resolver would make of them.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        let address = match host.parse() {
            Ok(address) => address,
            Err(_) => match url::Host::parse(host).ok()? {
                url::Host::Ipv4(address) => address.into(),
                url::Host::Ipv6(address) => address.into(),
                url::Host::Domain(name) => return Self::named(&name, port),
            },
        };
        Some(Self::of(SocketAddr::new(address, port)))
    }

    fn named(name: &str, port: u16) -> Option<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        let name = name.strip_suffix('.').unwrap_or(name);
        if name.split('.').any(str::is_empty) || name.len() > 253 || !name.bytes().all(is_plain) {
            return None;
        }
        let host = if name.ends_with(".localhost") { LOCALHOST } else { name };
        Some(Self { host: host.into(), port })
    }

    pub fn of(address: SocketAddr) -> Self {
        let ip = address.ip().to_canonical();
        if ip.is_loopback() || ip.is_unspecified() {
            return Self::local(address.port());
        }
        Self { host: ip.to_string(), port: address.port() }
    }

    pub fn local(port: u16) -> Self {
        Self { host: LOCALHOST.into(), port }
    }

    /// Reads `host:port`, with an IPv6 address in brackets.
    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = text.rsplit_once(':')?;
        Self::new(host, port.parse().ok()?)
    }

    pub fn of_url(url: &url::Url) -> Option<Self> {
        Self::new(url.host_str()?, url.port_or_known_default()?)
    }

    /// Finds the addresses to connect to. A name that has public ones is reached at those alone.
    pub async fn look_up(&self) -> io::Result<Addresses> {
        let at_port = |address: IpAddr| SocketAddr::new(address, self.port);
        if self.is_local() {
            let both = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].map(at_port);
            return Ok(Addresses { list: both.into(), private: None });
        }
        if let Ok(address) = self.host.parse() {
            return Ok(Addresses { list: vec![at_port(address)], private: None });
        }
        let found = tokio::net::lookup_host((self.host.as_str(), self.port)).await?;
        let (private, mut public): (Vec<SocketAddr>, Vec<SocketAddr>) =
            found.partition(|address| is_private(address.ip()));
        // Many networks announce IPv6 and do not carry it.
        public.sort_by_key(SocketAddr::is_ipv6);
        Ok(match private.into_iter().min_by_key(SocketAddr::is_ipv6) {
            Some(address) if public.is_empty() => {
                Addresses { list: vec![address], private: Some(Self::of(address)) }
            }
            _ => Addresses { list: public, private: None },
        })
    }

    pub fn is_local(&self) -> bool {
        self.host == LOCALHOST
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') {
            write!(formatter, "[{host}]:{port}")
        } else {
            write!(formatter, "{host}:{port}")
        }
    }
}

/// Whether an address is of this machine or of a network that the internet cannot reach.
fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let [first, second, ..] = address.octets();
            // Carriers and overlay networks such as Tailscale use 100.64.0.0/10.
            let is_shared = first == 100 && (64..128).contains(&second);
            let is_special = first == 0 || first >= 224;
            address.is_private()
                || address.is_loopback()
                || address.is_link_local()
                || is_shared
                || is_special
        }
        IpAddr::V6(address) => match address.segments() {
            // A NAT64 gateway passes these on to the IPv4 address that they end in.
            [0x64, 0xff9b, ..] => is_private(Ipv4Addr::from_bits(address.to_bits() as u32).into()),
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_has_one_spelling() {
        for (written, shown) in [
            ("Example.COM.:443", "example.com:443"),
            ("año.example:80", "xn--ao-zja.example:80"),
            ("0x7f.1:5432", "localhost:5432"),
            ("[::ffff:127.0.0.1]:1", "localhost:1"),
            ("0.0.0.0:1", "localhost:1"),
            ("app.localhost:1", "localhost:1"),
            ("167772161:22", "10.0.0.1:22"),
            ("[FD00::1]:22", "[fd00::1]:22"),
        ] {
            assert_eq!(Destination::parse(written).unwrap().to_string(), shown);
        }
        for written in ["a b:1", "a/b:1", "user@a:1", "*.a:1", ":1", "a", "a:65536", "a\0.b:1"] {
            assert_eq!(Destination::parse(written), None, "{written}");
        }
    }

    #[test]
    fn reading_any_text_twice_changes_nothing() {
        let mut random = fastrand::Rng::with_seed(20);
        let parts = ["a", "B", ".", "0", "1", "x", "127", ":", "[", "]", "ñ", "%41", "-", "ffff"];
        for _ in 0..20_000 {
            let host: String =
                (0..random.usize(1..8)).map(|_| random.choice(parts).unwrap()).collect();
            if let Some(read) = Destination::new(&host, 1) {
                assert_eq!(Destination::parse(&read.to_string()), Some(read), "{host}");
            }
        }
    }

    #[test]
    fn private_addresses_are_known_in_every_form() {
        let private = "10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.100.1.1 127.0.0.2 0.0.0.0 \
                       ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1";
        assert!(private.split(' ').all(|text| is_private(text.parse().unwrap())));
        let public = "192.0.2.1 172.32.0.1 2001:db8::1 64:ff9b::c000:201";
        assert!(!public.split(' ').any(|text| is_private(text.parse().unwrap())));
    }
}
