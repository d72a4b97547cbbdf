//! Commands that go on in the background, until they end, are killed, or gremio exits.

mod job;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_agent::{Segment, ToolContext, ToolError};
use gremio_sys::lock;
use job::Job;
pub use job::JobSummary;
pub(crate) use job::NewJob;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

const MAX_RUNNING: usize = 16;
/// A new job is watched for this long, which is time enough for most mistakes to show.
const FIRST_LOOK: Duration = Duration::from_secs(1);
/// A line with one of these words is given longer to listen, or the model would have to wait again.
const SERVER_WORDS: &str = "dev serve server start runserver preview vite uvicorn flask bootrun";
const FIRST_LOOK_AT_SERVER: Duration = Duration::from_secs(8);

#[derive(Default)]
pub(crate) struct Jobs {
    /// A job's number is its place here, from 1.
    all: Mutex<Vec<Arc<Job>>>,
    stop_all: CancellationToken,
    /// This is notified when a person sends the running command to the background.
    pub sent_to_background: Notify,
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
            ["jobs"] | ["jobs", "-l"] => Some(Self::List),
            ["wait" | "fg", job] => number(job).map(Self::Wait),
            ["kill", job] | ["kill", "-9" | "-15" | "-TERM" | "-KILL", job] => {
                number(job).map(Self::Kill)
            }
            _ => None,
        }
    }
}

/// The jobs that a line kills in commands of their own, with the rest of the line.
pub(crate) struct Kills {
    pub before: Vec<usize>,
    pub rest: String,
    pub after: Vec<usize>,
}

impl Kills {
    /// Only those at either end are found, since the shell alone can say what the middle is.
    pub fn around(line: &str) -> Self {
        let killed = |part: &str| match Control::parse(part) {
            Some(Control::Kill(number)) => Some(number),
            _ => None,
        };
        let (mut before, mut rest, mut after) = (Vec::new(), line.trim(), Vec::new());
        while let Some((number, tail)) = [";", "&&", "\n"].iter().find_map(|separator| {
            let (head, tail) = rest.split_once(separator)?;
            Some((killed(head)?, tail))
        }) {
            before.push(number);
            rest = tail.trim_start();
        }
        while let Some((head, tail)) = rest.rsplit_once([';', '\n'])
            && let Some(number) = killed(tail)
        {
            after.push(number);
            rest = head;
        }
        let is_whole = before.is_empty() && after.is_empty();
        Self { before, rest: if is_whole { line } else { rest }.into(), after }
    }
}

impl Jobs {
    /// Returns a note for each job.
    pub async fn kill(&self, numbers: &[usize], context: &ToolContext) -> Vec<String> {
        let mut notes = Vec::new();
        for number in numbers {
            notes.push(match self.control(context, Control::Kill(*number), FIRST_LOOK).await {
                Ok(_) => format!("job %{number} has ended"),
                Err(error) => error.to_string(),
            });
        }
        notes
    }

    pub fn running(&self) -> usize {
        lock(&self.all).iter().filter(|job| job.is_running()).count()
    }

    /// Fails if no more may start.
    pub fn check_room(&self) -> Result<(), ToolError> {
        if self.running() >= MAX_RUNNING {
            return Err(format!("{MAX_RUNNING} jobs are running already; kill one first.").into());
        }
        Ok(())
    }

    /// Takes over a running command, and returns its number.
    pub fn add(&self, new: NewJob, context: &ToolContext) -> usize {
        let mut all = lock(&self.all);
        let number = all.len() + 1;
        all.push(Job::start(number, new, self.stop_all.child_token(), context));
        number
    }

    /// Waits a moment for a new job to listen or to end. Returns its output so far with what it has
    /// done, and whether it has failed.
    pub async fn first_look(&self, number: usize, command: &str) -> (String, bool) {
        let Some(job) = self.get(number) else { return Default::default() };
        let command = command.to_lowercase();
        let mut words = command.split(|c: char| !c.is_alphanumeric());
        let is_server = words.any(|word| SERVER_WORDS.split(' ').any(|known| known == word));
        let time = if is_server && job.shares_ports { FIRST_LOOK_AT_SERVER } else { FIRST_LOOK };
        job.wait(time, |state| state.ending.is_some() || !state.ports.is_empty()).await;
        let is_running = job.is_running();
        let mut text = job.report();
        if is_running {
            text += &format!(
                "\n[job %{number}: `wait %{number}`, sent alone and with a timeout, gives its new \
                 output, and `kill %{number}` ends it. You will be told if it ends]"
            );
        }
        (text, job.has_failed())
    }

    pub async fn control(
        &self,
        context: &ToolContext,
        control: Control,
        timeout: Duration,
    ) -> Result<String, ToolError> {
        let own = self.of(context);
        let (Control::Wait(number) | Control::Kill(number)) = control else {
            let lines: Vec<String> = own.iter().map(|job| job.summary().to_string()).collect();
            return Ok(if lines.is_empty() { "No jobs.".into() } else { lines.join("\n") });
        };
        let job = own.iter().find(|job| job.number == number);
        let job = job.ok_or(format!("There is no job %{number}; jobs end when gremio exits."))?;
        if matches!(control, Control::Kill(_)) {
            job.stop();
        }
        job.wait(timeout, |state| state.ending.is_some()).await;
        Ok(job.report())
    }

    /// What the jobs of a thread have done since its model last heard of them.
    pub async fn news(&self, context: &ToolContext) -> Vec<Segment> {
        let mut news = Vec::new();
        for job in self.of(context) {
            news.extend(job.news(context).await);
        }
        news
    }

    /// A line for each of a thread's jobs that has not ended.
    pub fn reminders(&self, context: &ToolContext) -> Vec<String> {
        let mut lines = Vec::new();
        for job in self.of(context).iter().filter(|job| job.is_running()) {
            let JobSummary { number, command, ports, .. } = job.summary();
            let mut line = format!("job %{number} ({})", gremio_sys::text::one_line(&command, 200));
            line.extend(ports.iter().map(|port| format!(", on port {port}")));
            lines.push(line);
        }
        lines
    }

    pub fn summaries(&self) -> Vec<JobSummary> {
        lock(&self.all).iter().map(|job| job.summary()).collect()
    }

    /// Ends a job on a person's word. Returns whether it was running.
    pub async fn stop(&self, number: usize) -> bool {
        let Some(job) = self.get(number).filter(|job| job.is_running()) else { return false };
        job.stop();
        job.wait(FIRST_LOOK, |state| state.ending.is_some()).await;
        true
    }

    fn get(&self, number: usize) -> Option<Arc<Job>> {
        lock(&self.all).get(number.checked_sub(1)?).cloned()
    }

    /// A thread has its own jobs, and a person's thread has those of its subagents too.
    fn of(&self, context: &ToolContext) -> Vec<Arc<Job>> {
        let all = lock(&self.all);
        all.iter().filter(|job| job.threads.contains(context.thread())).cloned().collect()
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.stop_all.cancel();
    }
}
