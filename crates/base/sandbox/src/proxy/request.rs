//! What a client asks of the proxy, in each of its three protocols, and the answers to that.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use url::{Position, Url};

use super::{Destination, Failure, Stream};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 200;
/// How long the body of a refused request is read for, since closing on it would reset the answer.
const DRAIN_TIME: Duration = Duration::from_millis(500);

const SOCKS_VERSION: u8 = 5;
const SOCKS_CONNECT: u8 = 1;

pub(crate) struct Request {
    pub(super) destination: Destination,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Socks,
    Connect,
    /// A request for an `http://` URL, which the proxy passes on itself.
    Plain {
        method: String,
        url: Url,
        /// The header lines that are meant for the server.
        headers: Vec<u8>,
        /// Whether it asks to switch protocols, as a WebSocket does.
        is_upgrade: bool,
        body: Body,
    },
}

/// How the end of a plain request is found.
#[derive(Clone, Copy)]
pub(super) enum Body {
    Length(u64),
    Chunked,
}

impl Request {
    pub(super) async fn read(client: &mut BufReader<impl Stream>) -> io::Result<Self> {
        if client.fill_buf().await?.first() == Some(&SOCKS_VERSION) {
            return read_socks(client).await;
        }
        let mut head = Vec::new();
        let mut limited = (&mut *client).take(MAX_HEAD_BYTES);
        while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
            if limited.read_until(b'\n', &mut head).await? == 0 {
                break;
            }
        }
        let Some(request) = parse_http(&head) else {
            let text = "This is the sandbox's proxy. It takes http:// URLs, CONNECT and SOCKS 5.";
            client.write_all(&http_answer("400 Bad Request", text)).await?;
            return Err(io::ErrorKind::InvalidData.into());
        };
        Ok(request)
    }

    /// Returns `None` if all that follows the head is for the same server.
    pub(super) fn body(&self) -> Option<Body> {
        match self.kind {
            Kind::Plain { body, is_upgrade: false, .. } => Some(body),
            _ => None,
        }
    }

    /// What tells the client that it is connected.
    pub(super) fn acceptance(&self) -> &'static [u8] {
        match self.kind {
            Kind::Socks => &[SOCKS_VERSION, 0, 0, 1, 0, 0, 0, 0, 0, 0],
            Kind::Connect => b"HTTP/1.1 200 Connected\r\n\r\n",
            Kind::Plain { .. } => b"",
        }
    }

    pub(super) async fn reject(
        &self,
        failure: &Failure,
        client: &mut impl Stream,
    ) -> io::Result<()> {
        let (socks_code, status) = match failure {
            Failure::Refused(_) => (2, "403 Forbidden"),
            Failure::Unreachable(_) => (4, "502 Bad Gateway"),
        };
        let answer = match self.kind {
            Kind::Socks => vec![SOCKS_VERSION, socks_code, 0, 1, 0, 0, 0, 0, 0, 0],
            _ => http_answer(
                status,
                &format!("The sandbox did not connect to {}.", self.destination),
            ),
        };
        client.write_all(&answer).await?;
        client.shutdown().await?;
        let _ =
            tokio::time::timeout(DRAIN_TIME, tokio::io::copy(client, &mut tokio::io::sink())).await;
        Ok(())
    }

    /// What the server gets before the rest of the client's bytes.
    pub(super) fn head_for_server(&self) -> Vec<u8> {
        let Kind::Plain { url, is_upgrade, .. } = &self.kind else { return Vec::new() };
        let connection = if *is_upgrade { "upgrade" } else { "close" };
        self.head(&url[Position::BeforePath..Position::AfterQuery], connection, b"")
    }

    /// The same for another proxy. `more` holds whole header lines.
    pub(super) fn head_for_proxy(&self, more: &[u8]) -> Vec<u8> {
        let Kind::Plain { url, .. } = &self.kind else { return Vec::new() };
        let target = format!("http://{}", &url[Position::BeforeHost..Position::AfterQuery]);
        self.head(&target, "close", more)
    }

    /// The connection ends with its one request, since the next could be for another host.
    fn head(&self, target: &str, connection: &str, more: &[u8]) -> Vec<u8> {
        let Kind::Plain { method, url, headers, .. } = &self.kind else { return Vec::new() };
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let start =
            format!("{method} {target} HTTP/1.1\r\nHost: {host}\r\nConnection: {connection}\r\n");
        [start.as_bytes(), headers, more, b"\r\n"].concat()
    }
}

fn http_answer(status: &str, text: &str) -> Vec<u8> {
    let length = text.len() + 1;
    let headers =
        format!("Content-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close");
    format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}\n").into()
}

fn parse_http(head: &[u8]) -> Option<Request> {
    let mut slots = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut parsed = httparse::Request::new(&mut slots);
    if parsed.parse(head).ok()?.is_partial() {
        return None;
    }
    let method = parsed.method?;
    if method == "CONNECT" {
        return Some(Request {
            destination: Destination::parse(parsed.path?)?,
            kind: Kind::Connect,
        });
    }
    let url = Url::parse(parsed.path?).ok().filter(|url| url.scheme() == "http")?;
    let destination = Destination::of_url(&url)?;
    let mut headers = Vec::new();
    let mut is_upgrade = false;
    let mut body = None;
    for header in &*parsed.headers {
        let name = header.name.to_ascii_lowercase();
        let value = str::from_utf8(header.value).unwrap_or_default().trim();
        let framing = match name.as_str() {
            "content-length" => Some(Body::Length(value.parse().ok()?)),
            "transfer-encoding" if value.eq_ignore_ascii_case("chunked") => Some(Body::Chunked),
            "transfer-encoding" => return None,
            _ => None,
        };
        // With two, the next server could find another end.
        if framing.is_some_and(|framing| body.replace(framing).is_some()) {
            return None;
        }
        is_upgrade |= name == "upgrade";
        if !["host", "connection", "keep-alive"].contains(&&*name) && !name.starts_with("proxy-") {
            headers.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    let body = body.unwrap_or(Body::Length(0));
    let kind = Kind::Plain { method: method.into(), url, headers, is_upgrade, body };
    Some(Request { destination, kind })
}

/// Follows RFC 1928, with no authentication.
async fn read_socks(client: &mut impl Stream) -> io::Result<Request> {
    client.read_u8().await?;
    let _methods = read_counted(client).await?;
    client.write_all(&[SOCKS_VERSION, 0]).await?;
    let [_version, command, _reserved, form] = client.read_u32().await?.to_be_bytes();
    let host = match form {
        1 => Ipv4Addr::from_bits(client.read_u32().await?).to_string(),
        3 => String::from_utf8_lossy(&read_counted(client).await?).into_owned(),
        4 => Ipv6Addr::from_bits(client.read_u128().await?).to_string(),
        _ => String::new(),
    };
    match Destination::new(&host, client.read_u16().await?) {
        Some(destination) if command == SOCKS_CONNECT => {
            Ok(Request { destination, kind: Kind::Socks })
        }
        _ => {
            client.write_all(&[SOCKS_VERSION, 7, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
            Err(io::ErrorKind::InvalidData.into())
        }
    }
}

async fn read_counted(client: &mut impl Stream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GET: &[u8] = b"GET http://Site.test:81/a?b HTTP/1.1\r\nHost: other.test\r\n\
        Proxy-Authorization: x\r\nConnection: keep-alive\r\nAccept: */*\r\n\r\n";

    #[test]
    fn a_plain_request_is_passed_on_for_the_host_that_was_judged() {
        let request = parse_http(GET).unwrap();
        assert_eq!(request.destination.to_string(), "site.test:81");
        assert_eq!(
            String::from_utf8(request.head_for_server()).unwrap(),
            "GET /a?b HTTP/1.1\r\nHost: site.test:81\r\nConnection: close\r\nAccept: */*\r\n\r\n"
        );
    }

    #[tokio::test]
    async fn a_damaged_request_is_refused_or_stays_one_request() {
        let socks = b"\x05\x01\x00\x05\x01\x00\x03\x09site.test\x00\x50";
        let mut random = fastrand::Rng::with_seed(20);
        for _ in 0..5000 {
            let samples = [GET, socks, b"CONNECT site.test:443 HTTP/1.1\r\n\r\n"];
            let mut bytes = random.choice(samples).unwrap().to_vec();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                bytes[at] = random.choice(*b"\r\n :/@\0\xff\x05a1").unwrap();
            }
            let mut client = BufReader::new(tokio::io::join(&bytes[..], tokio::io::sink()));
            let Ok(request) = Request::read(&mut client).await else { continue };
            let head = request.head_for_server();
            let ends = head.windows(4).filter(|window| window == b"\r\n\r\n").count();
            assert!(ends <= 1, "{bytes:?}");
            assert!(!request.destination.host.contains(['\r', '\n', ' ', '/', '@']));
        }
    }
}
