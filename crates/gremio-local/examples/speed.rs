//! Measures an embedded model: `cargo run -p gremio-local --example speed -- [MODEL] [WORDS]`.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use gremio_llm::{AnswerFormat, Content, Message, Request};
use gremio_local::Hub;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let choice = std::env::args().nth(1).unwrap_or_default();
    let words = std::env::args().nth(2).map_or(Ok(500), |text| text.parse())?;
    let files = Hub::new(&|name| std::env::var(name).ok()).fetch(&choice, Arc::new(drop))?;
    println!("{}", files.name);
    let model = files.into_provider();
    let request = |text: String, answer: String| Request {
        messages: vec![Message::User(vec![Content::text(text)])],
        answer_format: Some(AnswerFormat::Pattern(answer)),
        ..Request::default()
    };

    let start = Instant::now();
    model.complete(&request("Hello".into(), "H".into()), &drop).await?;
    println!("load and first token: {:.1} s", start.elapsed().as_secs_f64());

    let counting = (1..30).map(|number| format!("{number} ")).collect();
    let (request, first) = (request("word ".repeat(words), counting), OnceLock::new());
    let start = Instant::now();
    let note_first = |_| _ = first.set(start.elapsed());
    let usage = model.complete(&request, &note_first).await?.usage;
    let reading = *first.get().ok_or("the model wrote nothing")?;
    let (read, written) = (usage.input - usage.cached, usage.output - 1);
    println!("prompt: {read} tokens, {:.0} a second", read as f64 / reading.as_secs_f64());
    let writing = start.elapsed() - reading;
    println!("reply: {written} tokens, {:.1} a second", written as f64 / writing.as_secs_f64());
    Ok(())
}
