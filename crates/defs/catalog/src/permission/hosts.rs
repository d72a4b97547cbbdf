//! Patterns for where a command connects.

use std::net::IpAddr;

use ipnet::IpNet;

use super::wildcard;

/// Whether a pattern such as `*.example.com`, `localhost:5432` or `10.0.0.0/8` covers a
/// destination, which is `host:port` in the sandbox's one spelling.
pub(super) fn covers(pattern: &str, destination: &str) -> bool {
    let Some((host, port)) = destination.rsplit_once(':') else { return false };
    let host = host.trim_matches(['[', ']']);
    if let Ok(range) = pattern.parse::<IpNet>() {
        let address = if host == "localhost" { "127.0.0.1" } else { host };
        return address.parse().is_ok_and(|address: IpAddr| range.contains(&address));
    }
    let authority = match pattern.split_once("://") {
        Some((_scheme, rest)) => rest.split('/').next().unwrap_or_default(),
        None => pattern,
    };
    let (wanted, wanted_port) = match authority.rsplit_once(':') {
        // The colons of an IPv6 address come before a port only if it has brackets.
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, port),
        _ => (authority, "*"),
    };
    wildcard(wanted_port, port, false) && wildcard(&spelled(wanted), host, false)
}

/// A pattern's host in the spelling that destinations have.
fn spelled(written: &str) -> String {
    let name = written.trim_matches(['[', ']']).trim_end_matches('.');
    match name.parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(address) if address.is_loopback() || address.is_unspecified() => "localhost".into(),
        Ok(address) => address.to_string(),
        Err(_) if name.is_ascii() => name.to_ascii_lowercase(),
        Err(_) => url::Host::parse(name).map_or_else(|_| name.into(), |host| host.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_cover_what_people_mean_by_them() {
        for (pattern, covered, other) in [
            ("Example.com.", "example.com:22", "www.example.com:22"),
            ("*.example.com", "a.b.example.com:443", "example.com:443"),
            ("*.example.com", "a.example.com:443", "a.example.com.evil.test:443"),
            ("example.com:8443", "example.com:8443", "example.com:443"),
            ("https://example.com/*", "example.com:443", "other.test:443"),
            ("*.año.test", "a.xn--ao-zja.test:80", "a.ano.test:80"),
            ("127.0.0.1:5432", "localhost:5432", "localhost:54321"),
            ("localhost", "localhost:1", "localhost.test:1"),
            ("10.0.0.0/8", "10.1.2.3:80", "10.example.com:80"),
            ("fd00::/8", "[fd00::1]:80", "[fe80::1]:80"),
            ("FD00:0::1", "[fd00::1]:80", "[fd00::2]:80"),
            ("[fd00::1]:22", "[fd00::1]:22", "[fd00::1]:80"),
        ] {
            assert!(covers(pattern, covered) && !covers(pattern, other), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_without_a_star_covers_no_other_host() {
        let mut random = fastrand::Rng::with_seed(20);
        let mut host = || {
            let labels = (0..random.usize(1..4)).map(|_| random.choice(["a", "b", "ab"]).unwrap());
            labels.collect::<Vec<_>>().join(".")
        };
        for _ in 0..5000 {
            let pattern = host();
            let other = host();
            assert_eq!(covers(&pattern, &format!("{other}:443")), pattern == other);
        }
    }
}
