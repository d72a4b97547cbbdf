//! Writes a layout as a Seatbelt profile.
//!
//! The last rule that matches decides, so each place comes after the places around it. Rules match
//! real paths, such as `/private/tmp` for `/tmp`, and those of a layout are real.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::layout::{Access, Layout};

const BASE: &str = include_str!("base.sb");

const NETWORK: &str = r#"(allow network-bind network-inbound network-outbound system-socket)
(allow mach-lookup
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"#;

/// There is one loopback for the whole machine, and test suites need it. A rule for connections
/// must name their remote end, since the local end of every one of them counts as `localhost`.
const LOOPBACK: &str = r#"(allow network-bind (local ip "*:*"))
(allow network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"#;

/// Programs in Go, and others that use the system's TLS, have this service check certificates.
const CERTIFICATES: &str = r#"(allow mach-lookup (global-name "com.apple.trustd.agent"))"#;

const KEYCHAIN: &str = r#"(allow mach-lookup
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.securityd.xpc"))"#;

/// A command can make Unix sockets in the `private` folders, where no other program has any.
pub(super) fn profile(layout: &Layout, private: &[&Path]) -> String {
    let mut rules = vec![BASE.to_owned()];
    rules.push(if layout.network { NETWORK } else { LOOPBACK }.into());
    if layout.network || layout.proxy.is_some() {
        rules.push(CERTIFICATES.into());
    }
    if layout.keychain {
        rules.push(KEYCHAIN.into());
    }
    for port in &layout.closed_ports {
        rules.push(format!("(deny network-outbound (remote ip \"localhost:{port}\"))"));
    }
    rules.extend(socket_rules(layout, private));
    rules.extend(file_rules(layout));
    for folder in fixed_names(layout) {
        rules.push(format!("(deny file-write-unlink (literal {}))", quote(folder)));
    }
    rules.join("\n")
}

/// Rules about files do not stop a connection, so a hidden socket needs one of its own.
fn socket_rules(layout: &Layout, private: &[&Path]) -> Vec<String> {
    let mut rules = Vec::new();
    let mut verdicts: BTreeMap<&Path, &str> = BTreeMap::new();
    for (path, access) in &layout.places {
        if *access == Access::Hidden {
            verdicts.insert(path, "deny");
        } else if layout.network && is_in_hidden_folder(layout, path) {
            verdicts.insert(path, "allow");
        }
    }
    for folder in private {
        let sockets = format!("(local unix-socket (subpath {}))", quote(folder));
        rules.push(format!("(allow network-bind network-inbound {sockets})"));
        verdicts.insert(folder, "allow");
    }
    verdicts.extend(layout.sockets.iter().map(|socket| (socket.as_path(), "allow")));
    for (path, verdict) in verdicts {
        let sockets = format!("(remote unix-socket (subpath {}))", quote(path));
        rules.push(format!("({verdict} network-outbound {sockets})"));
    }
    rules
}

fn file_rules(layout: &Layout) -> Vec<String> {
    let mut rules = Vec::new();
    for (path, access) in &layout.places {
        let place = format!("(subpath {})", quote(path));
        if *access != Access::Hidden && is_in_hidden_folder(layout, path) {
            rules.push(format!("(allow file-read* file-clone {place})"));
            rules.push(format!("(allow file-read-metadata (path-ancestors {}))", quote(path)));
        }
        rules.push(match access {
            Access::Write => format!("(allow file-write* file-link {place})"),
            Access::Hidden => format!("(deny file-read* file-clone file-write* file-link {place})"),
            _ => format!("(deny file-write* file-link {place})"),
        });
    }
    rules
}

/// What must be neither renamed nor removed. Rules match names, so renaming a folder would carry
/// what is inside it out of their reach. And a link in place of a writable folder would choose what
/// the next command can write.
fn fixed_names(layout: &Layout) -> BTreeSet<&Path> {
    let mut names = BTreeSet::new();
    for (path, access) in &layout.places {
        match layout.writable_around(path) {
            Some(root) if *access != Access::Write => {
                names.extend(path.ancestors().skip(1).take_while(|name| name.starts_with(root)));
            }
            None if *access == Access::Write => {
                names.insert(path.as_path());
            }
            _ => {}
        }
    }
    names
}

fn is_in_hidden_folder(layout: &Layout, path: &Path) -> bool {
    path.parent().is_some_and(|parent| layout.access(parent) == Access::Hidden)
}

fn quote(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(network: bool) -> Layout {
        let places = [
            ("/data", Access::Hidden),
            ("/data/p", Access::Write),
            ("/data/p/.git/hooks", Access::GitControl),
            ("/odd \"\\", Access::Write),
        ];
        let places = places.map(|(path, access)| (path.into(), access)).into();
        Layout { places, network, ..Layout::default() }
    }

    #[test]
    fn deeper_places_come_later_and_their_folders_stay_put() {
        let rules = r#"(deny network-outbound (remote ip "localhost:5432"))
(allow network-bind network-inbound (local unix-socket (subpath "/t")))
(allow network-outbound (remote unix-socket (subpath "/agent")))
(deny network-outbound (remote unix-socket (subpath "/data")))
(allow network-outbound (remote unix-socket (subpath "/t")))
(deny file-read* file-clone file-write* file-link (subpath "/data"))
(allow file-read* file-clone (subpath "/data/p"))
(allow file-read-metadata (path-ancestors "/data/p"))
(allow file-write* file-link (subpath "/data/p"))
(deny file-write* file-link (subpath "/data/p/.git/hooks"))
(allow file-write* file-link (subpath "/odd \"\\"))
(deny file-write-unlink (literal "/data/p"))
(deny file-write-unlink (literal "/data/p/.git"))
(deny file-write-unlink (literal "/odd \"\\"))"#;
        let sockets = vec!["/agent".into()];
        let layout = Layout { sockets, closed_ports: vec![5432], ..layout(false) };
        assert_eq!(profile(&layout, &[Path::new("/t")]), [BASE, LOOPBACK, rules].join("\n"));
    }

    #[test]
    fn the_network_opens_neither_the_keychain_nor_a_hidden_socket() {
        let online = profile(&layout(true), &[]);
        let sockets = r#"(deny network-outbound (remote unix-socket (subpath "/data")))
(allow network-outbound (remote unix-socket (subpath "/data/p")))"#;
        assert!(online.starts_with(&[BASE, NETWORK, CERTIFICATES, sockets].join("\n")));
        assert!(!online.contains("SecurityServer"));
        assert!(profile(&Layout { keychain: true, ..layout(false) }, &[]).contains(KEYCHAIN));
    }
}
