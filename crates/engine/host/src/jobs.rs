//! Commands that go on in the background, until they end, are killed, or gremio exits.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gremio_agent::ThreadId;
use gremio_agent::ToolError;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::capture::Capture;
use crate::runner::{Running, ending};
use gremio_sys::lock;

const MAX_RUNNING: usize = 16;

#[derive(Default)]
pub(crate) struct Jobs {
    all: Mutex<Vec<Arc<Job>>>,
    stop_all: CancellationToken,
}

struct Job {
    thread: ThreadId,
    command: String,
    started: Instant,
    capture: Arc<Mutex<Capture>>,
    ending: watch::Receiver<Option<String>>,
    stop: CancellationToken,
}

/// The shell's own words for jobs, which would mean nothing to the new shell that each command
/// gets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Control {
    List,
    Wait(usize),
    Kill(usize),
}

impl Control {
    pub fn parse(command: &str) -> Option<Self> {
        let number = |word: &str| word.strip_prefix('%')?.parse().ok();
        let is_noise = |word: &&str| ["2>/dev/null", "2>&1", "||", "true"].contains(word);
        match command.split_whitespace().filter(|word| !is_noise(word)).take(4).collect::<Vec<_>>()
            [..]
        {
            ["jobs"] => Some(Self::List),
            ["wait" | "fg", job] => number(job).map(Self::Wait),
            ["kill", job] | ["kill", "-9" | "-15" | "-TERM" | "-KILL", job] => {
                number(job).map(Self::Kill)
            }
            _ => None,
        }
    }
}

impl Jobs {
    pub fn running(&self) -> usize {
        lock(&self.all).iter().filter(|job| job.ending.borrow().is_none()).count()
    }

    /// Returns what to tell the model.
    pub fn add(
        &self,
        thread: &ThreadId,
        command: &str,
        mut running: Running,
        capture: Capture,
    ) -> Result<String, ToolError> {
        if self.running() >= MAX_RUNNING {
            return Err(format!("{MAX_RUNNING} jobs are running already; kill one first.").into());
        }
        let capture = Arc::new(Mutex::new(capture));
        let stop = self.stop_all.child_token();
        let (ended, ending_of) = watch::channel(None);
        let job = Job {
            thread: thread.clone(),
            command: command.into(),
            started: Instant::now(),
            capture: capture.clone(),
            ending: ending_of,
            stop: stop.clone(),
        };
        tokio::spawn(async move {
            let text = match stop.run_until_cancelled(running.finish(&capture)).await {
                Some(status) => Some(ending(&status))
                    .filter(|text| !text.is_empty())
                    .unwrap_or("[exit code 0]".into()),
                None => {
                    running.process.kill();
                    let _ = running.finish(&capture).await;
                    "[killed]".into()
                }
            };
            ended.send_replace(Some(text));
        });
        let mut all = lock(&self.all);
        all.push(Arc::new(job));
        Ok(format!(
            "Started job %{0}. The command `wait %{0}` (with a timeout) gives its new output; \
             `kill %{0}` stops it.",
            all.len()
        ))
    }

    /// A thread sees only its own jobs.
    pub async fn control(
        &self,
        thread: &ThreadId,
        control: Control,
        timeout: Duration,
    ) -> Result<String, ToolError> {
        let all = lock(&self.all).clone();
        let mut own = (1..).zip(&all).filter(|(_, job)| job.thread == *thread);
        let (Control::Wait(number) | Control::Kill(number)) = control else {
            let lines: Vec<String> = own
                .map(|(number, job)| format!("%{number} {} {}", job.state(), job.command))
                .collect();
            return Ok(if lines.is_empty() { "No jobs.".into() } else { lines.join("\n") });
        };
        let (_, job) = own
            .find(|(known, _)| *known == number)
            .ok_or(format!("There is no job %{number}; jobs end when gremio exits."))?;
        if matches!(control, Control::Kill(_)) {
            job.stop.cancel();
        }
        let _ = tokio::time::timeout(timeout, job.ending.clone().wait_for(Option::is_some))
            .await
            .map(drop);
        let output = lock(&job.capture).take();
        Ok(format!("{}\n{}", output.trim_end(), job.state()).trim_start_matches('\n').into())
    }
}

impl Job {
    fn state(&self) -> String {
        let running = || format!("[still running after {} s]", self.started.elapsed().as_secs());
        self.ending.borrow().clone().unwrap_or_else(running)
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.stop_all.cancel();
    }
}
