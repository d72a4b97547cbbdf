//! An HTTP server on loopback that records requests and misbehaves on demand.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::response::{Ending, Response};

/// One request as it arrived.
#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// The request target: a path, or a whole URL when the server is used as a proxy.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// The body as it was sent, for when it is not text.
    pub bytes: Vec<u8>,
}

impl Received {
    /// The value of the first header with this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The body as JSON. Panics if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect("the request body is JSON")
    }
}

type Handler = dyn Fn(&Received) -> Response + Send + Sync;

/// An HTTP server on a free loopback port, which serves until the test process ends.
pub struct Server {
    address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    /// Plays `script` in order, then refuses with status 400.
    pub fn script(script: impl IntoIterator<Item = Response>) -> Self {
        Self::with(playing(script))
    }

    /// Answers through `handler`, which runs on one thread for each connection. It has no list of
    /// models: a request for that gets status 404, and is not recorded.
    pub fn with(handler: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Self {
        Self::start(handler, |request| {
            request.method == "GET" && request.target.ends_with("/models")
        })
    }

    /// Like [`Server::with`], but `handler` also answers requests for the list of models.
    pub fn with_list(handler: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Self {
        Self::start(handler, |_| false)
    }

    fn start(
        handler: impl Fn(&Received) -> Response + Send + Sync + 'static,
        is_ignored: fn(&Received) -> bool,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = listener.local_addr().expect("a bound address");
        let received = Arc::new(Mutex::new(Vec::new()));
        let log = received.clone();
        let handler = Arc::new(handler);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let log = log.clone();
                let handler = handler.clone();
                thread::spawn(move || serve(&stream, &log, &*handler, is_ignored));
            }
        });
        Self { address, received }
    }

    /// `http://127.0.0.1:PORT`, with no final slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests so far, in the order in which they arrived.
    pub fn received(&self) -> Vec<Received> {
        self.received.lock().expect("no panic").clone()
    }
}

/// A handler that plays `script` in order, then refuses with status 400.
pub fn playing(script: impl IntoIterator<Item = Response>) -> Box<Handler> {
    let script = Mutex::new(script.into_iter().collect::<Vec<_>>().into_iter());
    let over = Response::json(400, &json!({"error": {"message": "the script is over"}}));
    Box::new(move |_| script.lock().expect("no panic").next().unwrap_or_else(|| over.clone()))
}

/// Answers the requests of one connection.
fn serve(
    stream: &TcpStream,
    log: &Mutex<Vec<Received>>,
    handler: &Handler,
    is_ignored: fn(&Received) -> bool,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    while let Some(request) = read_request(&mut reader)? {
        if is_ignored(&request) {
            write_response(stream, &Response::new(404, "text/plain", "no such page"))?;
            continue;
        }
        log.lock().expect("no panic").push(request.clone());
        let response = handler(&request);
        write_response(stream, &response)?;
        match response.ending {
            Ending::Complete => {}
            Ending::Dropped => break,
            Ending::Stalled => {
                // Reading ends when the client leaves.
                io::copy(&mut reader, &mut io::sink())?;
                break;
            }
        }
    }
    Ok(())
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Option<Received>> {
    // The head ends at the first empty line.
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let Some(first) = lines.next() else { return Ok(None) };
    let mut words = first.split(' ').map(String::from);
    let method = words.next().unwrap_or_default();
    let target = words.next().unwrap_or_default();
    let headers = lines
        .filter_map(|line| line.split_once(':').map(|(key, text)| (key.into(), text.trim().into())))
        .collect();
    let mut request = Received { method, target, headers, body: String::new(), bytes: Vec::new() };
    let length = request.header("content-length").and_then(|text| text.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_end(&mut request.bytes)?;
    request.body = String::from_utf8_lossy(&request.bytes).into();
    Ok(Some(request))
}

fn write_response(mut stream: &TcpStream, response: &Response) -> io::Result<()> {
    let mut head = format!("HTTP/1.1 {} Scripted\r\n", response.status);
    for (name, value) in &response.headers {
        head += &format!("{name}: {value}\r\n");
    }
    stream.write_all((head + "transfer-encoding: chunked\r\n\r\n").as_bytes())?;
    for chunk in response.body.chunks(response.chunk_bytes) {
        stream
            .write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())?;
    }
    match response.ending {
        Ending::Complete => stream.write_all(b"0\r\n\r\n"),
        Ending::Dropped | Ending::Stalled => Ok(()),
    }
}
