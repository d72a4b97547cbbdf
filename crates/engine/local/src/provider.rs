//! The provider: a queue of requests in front of the one thread that owns the model.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Instant;

use async_trait::async_trait;
use gremio_llm::{Delta, Progress, Provider, ProviderError, Reply, Request, Sink};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::engine::{Engine, Listener, read_text_files};
use crate::network::{Watcher, Weights};
use crate::{LocalError, ModelFiles};

pub(crate) struct LocalProvider {
    files: ModelFiles,
    /// Dropping this ends the thread, which frees the weights.
    queue: OnceLock<std::io::Result<mpsc::Sender<Job>>>,
}

struct Job {
    request: Request,
    /// This channel closes when the caller drops its future.
    updates: UnboundedSender<Update>,
}

enum Update {
    Delta(Delta),
    Done(Result<Reply, LocalError>),
}

impl LocalProvider {
    pub fn new(files: ModelFiles) -> Self {
        Self { files, queue: OnceLock::new() }
    }

    fn start(&self) -> std::io::Result<mpsc::Sender<Job>> {
        let files = self.files.clone();
        let (queue, jobs) = mpsc::channel();
        thread::Builder::new().name("local-model".into()).spawn(move || serve(&files, jobs))?;
        Ok(queue)
    }
}

#[async_trait]
impl Provider for LocalProvider {
    fn show(&self, request: &Request) -> Result<String, ProviderError> {
        let mut weights = Weights::open(&self.files.location)?;
        let (template, vocabulary) = read_text_files(&self.files, &mut weights)?;
        Ok(template.render(request, &vocabulary)?)
    }

    async fn complete(&self, request: &Request, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let started = self.queue.get_or_init(|| self.start());
        let queue = started.as_ref().map_err(|error| LocalError::inference(error.to_string()))?;
        let (updates, mut incoming) = unbounded_channel();
        // A job that cannot be queued is dropped, which closes `incoming`.
        let _ = queue.send(Job { request: request.clone(), updates });
        while let Some(update) = incoming.recv().await {
            match update {
                Update::Delta(delta) => sink(delta),
                Update::Done(outcome) => return Ok(outcome?),
            }
        }
        Err(LocalError::inference("it stopped without a reply").into())
    }
}

impl Listener for Job {
    fn stream(&self, text: &str) {
        if !text.is_empty() {
            let _ = self.updates.send(Update::Delta(Delta::Text(text.into())));
        }
    }
}

impl Watcher for Job {
    fn report(&self, progress: Progress) {
        let _ = self.updates.send(Update::Delta(Delta::Progress(progress)));
    }

    fn is_cancelled(&self) -> bool {
        self.updates.is_closed()
    }
}

/// Answers jobs one after another, until the provider is dropped.
fn serve(files: &ModelFiles, jobs: mpsc::Receiver<Job>) {
    let mut engine = None;
    for job in jobs.iter().filter(|job| !job.is_cancelled()) {
        // A token takes hundreds of small parallel steps. From inside the pool, none of them has
        // to wake a thread and sleep until it is done.
        let run = || candle_core::utils::with_threadpool(|| answer(&mut engine, files, &job));
        match panic::catch_unwind(AssertUnwindSafe(run)) {
            Ok(outcome) => {
                let _ = job.updates.send(Update::Done(outcome));
            }
            // The cache may be half written, so the next request loads the model afresh.
            Err(_) => engine = None,
        }
    }
}

fn answer(engine: &mut Option<Engine>, files: &ModelFiles, job: &Job) -> Result<Reply, LocalError> {
    let engine = match engine {
        Some(engine) => engine,
        None => engine.insert(Engine::load(files, job)?),
    };
    let started = Instant::now();
    let outcome = engine.reply(&job.request, job);
    let elapsed = started.elapsed();
    match &outcome {
        Ok(reply) => tracing::debug!(
            ?elapsed,
            stop = ?reply.stop,
            input_tokens = reply.usage.input,
            cached_tokens = reply.usage.cached,
            output_tokens = reply.usage.output,
            "the embedded model replied"
        ),
        Err(_) => {
            tracing::debug!(?elapsed, cancelled = job.is_cancelled(), "the embedded model stopped");
        }
    }
    outcome
}
