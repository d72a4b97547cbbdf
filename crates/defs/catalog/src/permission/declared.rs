//! The hosts and credentials that a skill says it needs.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv6Addr};
use std::path::Path;

use gremio_sys::text::one_line;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Host, Url};

use super::pattern::Pattern;
use super::rule::{Rule, RuleSet};
use super::{CREDENTIAL, NETWORK, Verdict};
use crate::fields::{self, Fields};
use crate::{Problem, credentials, text_file};

/// Under a country's domain these are open to anyone, as `co.uk` is.
const SECOND_LEVELS: [&str; 10] =
    ["ac", "co", "com", "edu", "go", "gob", "gov", "ne", "net", "org"];

/// What a skill's commands may have without a question. Each entry is in one normal form, so that
/// another spelling or order is no change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeclaredAccess {
    /// Host patterns, as rules about the network take them.
    pub hosts: BTreeSet<String>,
    /// The names of stores and of variables.
    pub credentials: BTreeSet<String>,
}

/// Why an entry grants nothing.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
enum Fault {
    #[error("is too wide; name each host, or one domain as in `*.example.com`")]
    WideHost,
    #[error("is too wide; name one network, as in `10.0.0.0/8`")]
    WideRange,
    #[error("is every service on this machine; name one, as in `localhost:5432`")]
    EveryLocalPort,
    #[error("is a file or a socket; name a host, as in `localhost:5432`")]
    Socket,
    #[error("holds more than a host, and access is to a whole host; keep the host and its port")]
    MoreThanHost,
    #[error("is not a host; write one like `api.example.com`, `*.example.com` or `db:5432`")]
    NotHost,
    #[error("is too wide; name each store or variable")]
    WideCredential,
    #[error("is not the name of a store, such as `aws`, or of a variable, such as `API_TOKEN`")]
    NotCredential,
}

type Normalize = fn(&str) -> Result<String, Fault>;

/// An entry that grants nothing.
struct Rejected {
    key: &'static str,
    written: String,
    fault: Fault,
}

impl DeclaredAccess {
    /// The keys of the frontmatter, which count under `metadata` too.
    pub const KEYS: [&str; 2] = ["hosts", "credentials"];

    /// The valid entries of a skill's frontmatter.
    pub fn of(fields: &Fields) -> Self {
        Self::sift(fields, &mut Vec::new())
    }

    /// Like [`Self::of`], with a problem for each other entry of the file at `path`.
    pub(crate) fn read(fields: &Fields, path: &Path, problems: &mut Vec<Problem>) -> Self {
        let mut rejected = Vec::new();
        let access = Self::sift(fields, &mut rejected);
        if !rejected.is_empty() {
            let text = text_file::read(path).unwrap_or_default();
            problems.extend(rejected.iter().map(|entry| entry.problem(path, &text)));
        }
        access
    }

    fn sift(fields: &Fields, rejected: &mut Vec<Rejected>) -> Self {
        let [hosts, credentials] = Self::KEYS;
        Self {
            hosts: read_key(fields, hosts, host_pattern, rejected),
            credentials: read_key(fields, credentials, credential_name, rejected),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.credentials.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.hosts.extend(other.hosts);
        self.credentials.extend(other.credentials);
    }

    /// The entries that `other` lacks.
    pub fn without(&self, other: &Self) -> Self {
        Self {
            hosts: &self.hosts - &other.hosts,
            credentials: &self.credentials - &other.credentials,
        }
    }

    /// The entries that `other` has too.
    pub fn shared_with(&self, other: &Self) -> Self {
        Self {
            hosts: &self.hosts & &other.hosts,
            credentials: &self.credentials & &other.credentials,
        }
    }

    /// Each key that has entries, with those as one text.
    pub fn listed(&self) -> Vec<(&'static str, String)> {
        let keys = Self::KEYS.into_iter().zip([&self.hosts, &self.credentials]);
        let filled = keys.filter(|(_, entries)| !entries.is_empty());
        filled.map(|(key, entries)| (key, joined(entries))).collect()
    }

    /// The entries, in words that complete "its commands may…".
    pub fn in_words(&self) -> String {
        let mut clauses = Vec::new();
        if !self.hosts.is_empty() {
            clauses.push(format!("connect to {}", joined(&self.hosts)));
        }
        if !self.credentials.is_empty() {
            let noun = if self.credentials.len() == 1 { "credential" } else { "credentials" };
            clauses.push(format!("use your {noun} {}", joined(&self.credentials)));
        }
        clauses.join(" and ")
    }
}

impl RuleSet {
    /// Adds a rule that allows each entry.
    pub(crate) fn allow_declared(&mut self, access: &DeclaredAccess) {
        let [hosts, credentials] = DeclaredAccess::KEYS;
        for (key, written_key, entries) in
            [(NETWORK, hosts, &access.hosts), (CREDENTIAL, credentials, &access.credentials)]
        {
            for entry in entries {
                let pattern = Pattern::Wildcard { text: entry.clone(), marks: false };
                let written = format!("{written_key}: {entry}");
                self.rules.push(Rule::new(key, pattern, Verdict::Allow, &written));
            }
        }
    }
}

impl Rejected {
    /// `text` is that of the file at `path`.
    fn problem(&self, path: &Path, text: &str) -> Problem {
        let Self { key, written, fault } = self;
        let starts_key = |line: &str| line.trim_start().to_lowercase().starts_with(key);
        let key_line = text.lines().position(starts_key).unwrap_or_default();
        let holds_entry = |line: &str| {
            let mut words = line.split([' ', '\t', ',', '"', '\'', '[', ']']);
            words.any(|word| word == written)
        };
        let mut below = text.lines().skip(key_line).take_while(|line| line.trim_end() != "---");
        let offset = below.position(holds_entry).unwrap_or_default();
        let shown = one_line(&without_secret(written), 80);
        let message = format!("`{shown}` in `{key}` grants nothing: it {fault}");
        Problem::warning(path, "invalid-access", message).at(key_line + offset + 1)
    }
}

/// An entry without the password or the value that its author may have put in it.
fn without_secret(written: &str) -> String {
    if let Some((_, host)) = written.rsplit_once('@') {
        return format!("…@{}", without_secret(host));
    }
    let name = written.split_once('=').or(written.split_once(": "));
    name.map_or(written.into(), |(name, _)| format!("{name}…"))
}

fn joined(entries: &BTreeSet<String>) -> String {
    entries.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}

fn read_key(
    fields: &Fields,
    key: &'static str,
    normalize: Normalize,
    rejected: &mut Vec<Rejected>,
) -> BTreeSet<String> {
    let metadata = fields.table("metadata");
    let mut valid = BTreeSet::new();
    for value in fields.all(key).chain(metadata.all(key)) {
        for written in entries(value, normalize) {
            match normalize(&written) {
                Ok(entry) => {
                    valid.insert(entry);
                }
                Err(fault) => rejected.push(Rejected { key, written, fault }),
            }
        }
    }
    valid
}

/// The items of a list, or of a text in which commas or spaces separate them. A table or a sentence
/// stays whole, and so is rejected: "needs no github token" must not grant `github`.
fn entries(value: &Value, normalize: Normalize) -> Vec<String> {
    let text = match value {
        Value::Array(items) => {
            return items.iter().flat_map(|item| entries(item, normalize)).collect();
        }
        Value::Object(_) => return vec![fields::text(value)],
        _ => fields::text(value),
    };
    // A list that was not valid YAML, as one with a bare `*.example.com` is not, comes as text.
    let inside = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let is_list = |inside: &&str| !inside.contains(']') && inside.parse::<Ipv6Addr>().is_err();
    let list = inside.filter(is_list).unwrap_or(&text);
    let words = list.split(|c: char| c == ',' || c.is_whitespace());
    let words = words.map(|word| word.trim_matches(['"', '\'']));
    let words: Vec<&str> = words.filter(|word| !["", "-"].contains(word)).collect();
    let is_prose = |word: &&str| {
        word.chars().all(char::is_alphabetic)
            && matches!(normalize(word), Err(Fault::NotHost | Fault::NotCredential))
    };
    let has_phrase = list.split(',').any(|piece| piece.split_whitespace().count() > 1);
    if has_phrase && words.iter().any(is_prose) {
        return vec![text];
    }
    words.into_iter().map(String::from).collect()
}

fn credential_name(written: &str) -> Result<String, Fault> {
    let store = written.to_lowercase();
    if credentials::is_store(&store) {
        return Ok(store);
    }
    if written.contains(['*', '?']) {
        return Err(Fault::WideCredential);
    }
    let is_name = written.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && written.starts_with(|c: char| !c.is_ascii_digit());
    // A word in lower case is more likely a slip for a store than a variable.
    let is_variable = written.contains('_') || written == written.to_uppercase();
    if is_name && is_variable { Ok(written.into()) } else { Err(Fault::NotCredential) }
}

fn host_pattern(written: &str) -> Result<String, Fault> {
    if written.starts_with(['/', '~', '@']) || written.starts_with("./") {
        return Err(Fault::Socket);
    }
    match written.split_once(':') {
        Some(("unix" | "file", _)) => return Err(Fault::Socket),
        Some((_, rest)) if rest.starts_with("//") => return host_of_url(written),
        _ => {}
    }
    if let Some((start, rest)) = written.split_once('/') {
        return range(start.parse().map_err(|_| Fault::MoreThanHost)?, rest);
    }
    if written.parse::<Ipv6Addr>().is_ok() {
        return host_and_port(&format!("[{written}]"), None);
    }
    match written.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => host_and_port(host, Some(port.parse().map_err(|_| Fault::NotHost)?)),
        None => host_and_port(written, None),
    }
}

fn host_of_url(written: &str) -> Result<String, Fault> {
    let url = Url::parse(written).map_err(|_| Fault::NotHost)?;
    let is_plain = ["", "/"].contains(&url.path())
        && url.query().is_none()
        && url.fragment().is_none()
        && url.username().is_empty()
        && url.password().is_none();
    if !is_plain {
        return Err(Fault::MoreThanHost);
    }
    let host = url.host_str().ok_or(Fault::NotHost)?;
    // A host that must have a port takes its scheme's.
    host_and_port(host, url.port()).or_else(|_| host_and_port(host, url.port_or_known_default()))
}

fn range(start: IpAddr, bits: &str) -> Result<String, Fault> {
    let bits: u8 = bits.parse().map_err(|_| Fault::MoreThanHost)?;
    let (fewest, most) = if start.is_ipv4() { (8, 32) } else { (32, 128) };
    if bits > most || start.to_canonical() != start {
        Err(Fault::NotHost)
    } else if bits < fewest || start.is_unspecified() {
        Err(Fault::WideRange)
    } else if start.is_loopback() {
        Err(Fault::EveryLocalPort)
    } else {
        Ok(format!("{start}/{bits}"))
    }
}

fn host_and_port(written: &str, port: Option<u16>) -> Result<String, Fault> {
    let domain = written.strip_prefix("*.");
    let name = domain.unwrap_or(written).trim_end_matches('.');
    if name.contains('*') {
        return Err(Fault::WideHost);
    }
    // This gives a name in other scripts as punycode, so that none can pass for another.
    let host = match (Host::parse(name).map_err(|_| Fault::NotHost)?, domain) {
        (Host::Domain(name), _) if !is_domain(&name) => return Err(Fault::NotHost),
        (Host::Domain(name), Some(_)) if is_top_level(&name) => return Err(Fault::WideHost),
        (Host::Domain(name), Some(_)) => format!("*.{name}"),
        (_, Some(_)) => return Err(Fault::NotHost),
        (Host::Domain(name), None) => name,
        (Host::Ipv4(address), None) => name_of(address.into()),
        (Host::Ipv6(address), None) => name_of(address.into()),
    };
    match port {
        Some(0) => Err(Fault::NotHost),
        Some(port) => Ok(format!("{host}:{port}")),
        None if host == "localhost" => Err(Fault::EveryLocalPort),
        // One word, such as `all` or `none`, is seldom meant as a host.
        None if !host.contains(['.', ':']) => Err(Fault::NotHost),
        None => Ok(host),
    }
}

/// An address as the rules know it.
fn name_of(address: IpAddr) -> String {
    match address.to_canonical() {
        address if address.is_loopback() || address.is_unspecified() => "localhost".into(),
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("[{address}]"),
    }
}

fn is_domain(name: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    name.split('.').all(|label| !label.is_empty() && label.chars().all(fits))
}

fn is_top_level(domain: &str) -> bool {
    domain
        .split_once('.')
        .is_none_or(|(first, rest)| rest.len() == 2 && SECOND_LEVELS.contains(&first))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontmatter;

    fn read(yaml: &str) -> (Vec<(&'static str, String)>, Vec<Fault>) {
        let text = format!("---\n{yaml}\n---\nBody");
        let fields = frontmatter::parse(Path::new("SKILL.md"), &text).unwrap().fields.unwrap();
        let mut rejected = Vec::new();
        let access = DeclaredAccess::sift(&fields, &mut rejected);
        (access.listed(), rejected.iter().map(|entry| entry.fault).collect())
    }

    #[test]
    fn a_host_has_one_normal_form() {
        for (written, normal) in [
            ("API.Example.com.", "api.example.com"),
            ("*.example.com:8443", "*.example.com:8443"),
            ("*.example.co.uk", "*.example.co.uk"),
            ("https://api.example.com/", "api.example.com"),
            ("https://example.com:8443", "example.com:8443"),
            ("postgres://localhost:5432", "localhost:5432"),
            ("http://localhost", "localhost:80"),
            ("127.0.0.1:5432", "localhost:5432"),
            ("[::1]:5432", "localhost:5432"),
            ("db:5432", "db:5432"),
            ("10.0.0.0/8", "10.0.0.0/8"),
            ("2001:db8::1", "[2001:db8::1]"),
            ("bücher.example", "xn--bcher-kva.example"),
        ] {
            assert_eq!(host_pattern(written).as_deref(), Ok(normal), "{written}");
        }
    }

    #[test]
    fn what_is_too_wide_or_no_host_is_rejected() {
        for (all, fault) in [
            ("* *:443 *.* *.com *.co.uk *example.com api.*.com https://*", Fault::WideHost),
            ("0.0.0.0/0 128.0.0.0/1 ::/0", Fault::WideRange),
            ("localhost 127.0.0.1 ::1 127.0.0.0/8", Fault::EveryLocalPort),
            ("/run/app.sock unix:///run/app.sock ~/app.sock", Fault::Socket),
            ("https://example.com/v1 example.com/v1 https://a:b@example.com", Fault::MoreThanHost),
            ("all a..example example.com:0 example.com:x 10.0.0.0/33 a?.example", Fault::NotHost),
        ] {
            for written in all.split(' ') {
                assert_eq!(host_pattern(written), Err(fault), "{written}");
            }
        }
    }

    #[test]
    fn every_way_to_write_a_list_gives_the_same() {
        for yaml in [
            "hosts: [a.example, '*.b.example']",
            "hosts: a.example *.b.example",
            "hosts: *.b.example, a.example",
            "hosts: [a.example, *.b.example]",
            "hosts:\n  - a.example\n  - *.b.example",
            "hosts: a.example\nmetadata:\n  hosts: '*.b.example, a.example'",
        ] {
            assert_eq!(read(yaml), (vec![("hosts", "*.b.example, a.example".into())], vec![]));
        }
    }

    #[test]
    fn a_bad_host_costs_only_itself() {
        let granted = vec![("hosts", "[2001:db8::1], localhost:5432".into())];
        let yaml = "hosts: '[::1]:5432 localhost [2001:db8::1]'";
        assert_eq!(read(yaml), (granted, vec![Fault::EveryLocalPort]));
    }

    #[test]
    fn only_names_grant_credentials() {
        let granted = vec![("credentials", "API_TOKEN, aws".into())];
        let faults = vec![Fault::WideCredential, Fault::NotCredential];
        assert_eq!(read("credentials: AWS, STRIPE_*, API_TOKEN, gihtub"), (granted, faults));
        for yaml in ["credentials: needs no github token", "credentials:\n  - name: API_TOKEN"] {
            assert_eq!(read(yaml), (vec![], vec![Fault::NotCredential]));
        }
    }
}
