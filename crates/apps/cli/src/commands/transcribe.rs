//! `gremio transcribe`

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use gremio_session::voice::{MAX_BYTES, Transcriber};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{embedded, screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// WAV files; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// `en`, `es`, another code of two letters, or `auto`
    #[arg(long, value_name = "CODE")]
    language: Option<String>,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = setup::catalog(setup::places()?, false);
    setup::check_settings(&catalog)?;
    let transcriber = Transcriber::new(&catalog, Arc::new(embedded::models()));
    setup::block_on(async {
        for file in &arguments.files {
            let name = file.display().to_string();
            let wav = read(file)
                .map_err(|error| Failure::usage(format!("cannot read {name}: {error}")))?;
            let start = Instant::now();
            let text = transcriber.transcribe(wav, arguments.language.as_deref()).await;
            let text = text.map_err(Failure::from).map_err(|Failure { exit, message }| {
                Failure { exit, message: format!("{name}: {message}") }
            })?;
            let took = start.elapsed().as_secs_f64();
            screen::line(&if arguments.json {
                json!({"file": name, "text": text, "took": took}).to_string()
            } else {
                text
            });
        }
        Ok(Exit::Done)
    })
}

/// Reads a recording, but no more of it than shows that it is too large.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
