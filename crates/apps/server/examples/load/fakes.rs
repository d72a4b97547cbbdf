//! The scripted model that gremio's agents ask, and the bare echo that gremio is compared with.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::broadcast;

use crate::{ROOMS, ROOMS_WITH_AGENT, Result};

const WORDS_PER_REPLY: usize = 18;
const TIME_PER_WORD: Duration = Duration::from_millis(50);

/// The echo has a channel for each room.
type Channels = Arc<Vec<broadcast::Sender<Arc<str>>>>;

/// Starts the model, and returns its URL.
pub fn serve_model() -> Result<String> {
    serve(Router::new().fallback(model_reply))
}

/// Starts a server that stores nothing, checks nothing, and makes up its own replies. Returns its
/// URL.
pub fn serve_echo() -> Result<String> {
    let channels: Channels = Arc::new((0..ROOMS).map(|_| broadcast::Sender::new(256)).collect());
    let router = Router::new()
        .route("/api/rooms/{room}/events", get(echo_events))
        .route("/api/rooms/{room}/messages", post(echo_message));
    serve(router.with_state(channels))
}

fn serve(router: Router) -> Result<String> {
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let url = format!("http://{}/", socket.local_addr()?);
    let listener = socket.listen(4096)?.tap_io(|stream| {
        let _ = stream.set_nodelay(true);
    });
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}

fn reply_words() -> impl Stream<Item = String> {
    stream::iter(0..WORDS_PER_REPLY).then(async |index| {
        tokio::time::sleep(TIME_PER_WORD).await;
        format!(" word{index}")
    })
}

fn data_event(data: &str) -> std::result::Result<Event, Infallible> {
    Ok(Event::default().data(data))
}

async fn model_reply(_request: Bytes) -> impl IntoResponse {
    let chunk = |delta: Value, finish_reason: Value| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
        json!({"choices": [choice]}).to_string()
    };
    let words = reply_words().map(move |word| chunk(json!({"content": word}), Value::Null));
    let end = stream::iter([chunk(json!({}), json!("stop")), "[DONE]".into()]);
    Sse::new(words.chain(end).map(|data| data_event(&data)))
}

async fn echo_events(
    State(channels): State<Channels>,
    Path(room): Path<usize>,
) -> impl IntoResponse {
    Sse::new(stream::unfold(channels[room].subscribe(), async |mut receiver| {
        let data = receiver.recv().await.ok()?;
        Some((data_event(&data), receiver))
    }))
}

async fn echo_message(
    State(channels): State<Channels>,
    Path(room): Path<usize>,
    Json(body): Json<Value>,
) -> Json<Value> {
    let send = move |item: Value| {
        let _ = channels[room].send(item.to_string().into());
    };
    send(json!({"type": "message", "text": body["text"]}));
    if room < ROOMS_WITH_AGENT {
        tokio::spawn(async move {
            let words = reply_words().inspect(|word| send(json!({"type": "delta", "text": word})));
            let reply: String = words.collect().await;
            send(json!({"type": "message", "text": reply.trim()}));
        });
    }
    Json(json!({}))
}
