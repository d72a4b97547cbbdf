//! The input is a response's body, and each of the four wire formats reads it.
#![no_main]

use std::collections::HashSet;
use std::sync::Mutex;

use gremio_llm::{Delta, ProviderError, Reply, Service};

/// The outcome of reading a body, and what was shown while it was read.
#[derive(Debug, PartialEq)]
struct Decoded {
    outcome: Result<Reply, ProviderError>,
    deltas: Vec<Delta>,
}

fn decode(service: &'static Service, chunks: &[&[u8]]) -> Decoded {
    let deltas = Mutex::new(Vec::new());
    let outcome = service.decode(chunks, &|delta| deltas.lock().expect("one thread").push(delta));
    Decoded { outcome, deltas: deltas.into_inner().expect("one thread") }
}

fn text_length(delta: &Delta) -> usize {
    if let Delta::Text(text) = delta { text.len() } else { 0 }
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let size = 1 + body.iter().map(|byte| usize::from(*byte)).sum::<usize>() % 23;
    let chunks: Vec<&[u8]> = body.chunks(size).collect();
    let is_clean = !body.contains(&b'\r') && !body.starts_with(b"\xef");
    let lines: Vec<&[u8]> = body.split(|byte| *byte == b'\n').collect();
    let windows = lines.join(&b"\r\n"[..]);
    for id in ["anthropic", "openai", "google", "openai-compatible"] {
        let service = Service::find(id).expect("a known service");
        let whole = decode(service, &[body]);
        assert_eq!(decode(service, &chunks), whole, "{id} in chunks of {size}");
        let reply = match whole.outcome {
            Ok(reply) => reply,
            Err(error) => {
                assert!(!error.to_string().contains(char::is_control), "{error:?}");
                continue;
            }
        };
        if is_clean {
            let marked = decode(service, &["\u{feff}".as_bytes(), &windows]);
            let outcome = marked.outcome.as_ref();
            assert_eq!(outcome, Ok(&reply), "{id} with a byte order mark and CRLF");
        }
        let mut ids = HashSet::new();
        assert!(reply.calls().all(|call| !call.id.is_empty() && ids.insert(&call.id)));
        assert!(reply.calls().all(|call| !call.arguments.trim().is_empty()));
        // On OpenAI's wire the finished item has the last word.
        let shown: usize = whole.deltas.iter().map(text_length).sum();
        assert!(id == "openai" || shown == reply.text().len());
    }
});
