//! JSON-RPC with a language server, over its standard input and output.

use std::io;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const MAX_HEADER_BYTES: u64 = 64 << 10;
const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// A server that has more to say than this waits until it is listened to.
const MAX_UNREAD: usize = 256;
/// The codes with which a server asks for a request to be sent again.
const TRY_AGAIN: [i64; 3] = [-32800, -32801, -32802];
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// Why a server gave no answer, in words that follow its name.
#[derive(Debug, thiserror::Error)]
pub(super) enum ServerError {
    #[error("has ended, or does not speak the protocol")]
    Ended,
    #[error("gave no answer in {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("refused `{method}` ({message})")]
    Refused { method: &'static str, message: String },
}

/// The errors and warnings that a server sent of its own accord.
pub(super) struct Published {
    uri: String,
    version: Option<i64>,
    pub diagnostics: Value,
}

impl Published {
    /// Whether they are about this version of a file. Not every server names the version.
    pub fn is_of(&self, path: &Path, version: i64) -> bool {
        let about = url::Url::parse(&self.uri).ok().and_then(|uri| uri.to_file_path().ok());
        about.as_deref() == Some(path) && self.version.is_none_or(|own| own == version)
    }
}

/// Reading and writing have tasks of their own, so that neither side can block the other.
pub(super) struct Connection {
    outgoing: mpsc::UnboundedSender<Value>,
    incoming: mpsc::Receiver<Value>,
    _tasks: JoinSet<io::Result<()>>,
    last_id: u64,
    settings: Value,
    /// Whether the server can be asked for a file's errors.
    pub can_be_asked: bool,
    /// Whether it has said that it is still loading the project. Only rust-analyzer says so.
    pub is_loading: bool,
}

impl Connection {
    pub fn new(output: pipe::Receiver, input: pipe::Sender, settings: Value) -> Self {
        let (outgoing, to_write) = mpsc::unbounded_channel();
        let (read, incoming) = mpsc::channel(MAX_UNREAD);
        let mut tasks = JoinSet::new();
        tasks.spawn(write_messages(input, to_write));
        tasks.spawn(read_messages(output, read));
        Self {
            outgoing,
            incoming,
            _tasks: tasks,
            last_id: 0,
            settings,
            can_be_asked: false,
            is_loading: false,
        }
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// That the server has gone shows when its output ends.
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let _ = self.outgoing.send(message);
    }

    pub async fn request(
        &mut self,
        method: &'static str,
        params: Value,
    ) -> Result<Value, ServerError> {
        loop {
            self.last_id += 1;
            self.send(json!({"id": self.last_id, "method": method, "params": params}));
            let mut answer = self.receive().await?;
            while answer["id"] != self.last_id || answer["method"].is_string() {
                answer = self.receive().await?;
            }
            let Some(code) = answer["error"]["code"].as_i64() else {
                return Ok(answer["result"].take());
            };
            if !TRY_AGAIN.contains(&code) {
                let message = answer["error"]["message"].as_str().unwrap_or_default();
                let message = gremio_sys::text::one_line(message, 300);
                return Err(ServerError::Refused { method, message });
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// Deals with the next message, and returns it if it holds errors. It is safe to cancel.
    pub async fn listen(&mut self) -> Result<Option<Published>, ServerError> {
        let mut message = self.receive().await?;
        if message["method"] != "textDocument/publishDiagnostics" || !message["params"].is_object()
        {
            return Ok(None);
        }
        let params = &mut message["params"];
        Ok(Some(Published {
            uri: params["uri"].as_str().unwrap_or_default().into(),
            version: params["version"].as_i64(),
            diagnostics: params["diagnostics"].take(),
        }))
    }

    /// The next message. If it is a request, it has been answered.
    async fn receive(&mut self) -> Result<Value, ServerError> {
        let message = self.incoming.recv().await.ok_or(ServerError::Ended)?;
        let params = &message["params"];
        let list = |key: &str| params[key].as_array().into_iter().flatten();
        let mut result = Value::Null;
        match message["method"].as_str() {
            None => return Ok(message),
            Some("experimental/serverStatus") => self.is_loading = params["quiescent"] == false,
            Some("client/registerCapability") => {
                self.can_be_asked |=
                    list("registrations").any(|entry| entry["method"] == "textDocument/diagnostic");
            }
            Some("workspace/configuration") => {
                result = list("items").map(|item| self.setting(item["section"].as_str())).collect();
            }
            Some("workspace/applyEdit") => result = json!({"applied": false}),
            Some(_) => {}
        }
        if !message["id"].is_null() {
            self.send(json!({"id": message["id"], "result": result}));
        }
        Ok(message)
    }

    /// The settings at a path of keys that are joined by dots.
    fn setting(&self, section: Option<&str>) -> Value {
        let keys = section.unwrap_or_default().split('.').filter(|key| !key.is_empty());
        keys.fold(&self.settings, |table, key| &table[key]).clone()
    }
}

async fn write_messages(
    mut input: pipe::Sender,
    mut messages: mpsc::UnboundedReceiver<Value>,
) -> io::Result<()> {
    while let Some(message) = messages.recv().await {
        let body = message.to_string();
        input.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).await?;
    }
    Ok(())
}

async fn read_messages(output: pipe::Receiver, messages: mpsc::Sender<Value>) -> io::Result<()> {
    let mut output = BufReader::new(output);
    loop {
        let mut body = vec![0; read_length(&mut output).await?];
        output.read_exact(&mut body).await?;
        let message = serde_json::Value::Object(serde_json::from_slice(&body)?);
        messages.send(message).await.map_err(io::Error::other)?;
    }
}

/// Reads a message's headers. Other lines are passed over, as a launcher's greeting may be one.
async fn read_length(output: &mut BufReader<pipe::Receiver>) -> io::Result<usize> {
    let mut lines = output.take(MAX_HEADER_BYTES).lines();
    let mut length = None;
    while let Some(line) = lines.next_line().await? {
        if let Some(number) = line.to_lowercase().strip_prefix("content-length:") {
            length = number.trim().parse().ok();
        } else if let Some(length) = length.filter(|_| line.is_empty()) {
            if length > MAX_MESSAGE_BYTES {
                break;
            }
            return Ok(length);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}
