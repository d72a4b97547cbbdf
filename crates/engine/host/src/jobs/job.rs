//! One job: the task that follows it, and what people and the model have yet to hear of it.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gremio_agent::{Segment, ThreadId, ThreadLink, ToolContext};
use gremio_sandbox::{Port, Process, UNKNOWN_PROGRAM, program_on};
use gremio_sys::{lock, text};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::capture::Capture;
use crate::connections::Connections;
use crate::runner::{Running, ending};

/// A server is often asked for a page as soon as it is up, so a young job is looked at more often.
const LOOK_WHEN_YOUNG: Duration = Duration::from_millis(25);
const LOOK_LATER: Duration = Duration::from_millis(250);
const YOUTH: Duration = Duration::from_secs(3);
/// A suite of tests may open hundreds, and those after these are shared without a word.
const MAX_REPORTED_PORTS: usize = 5;
const SUCCESS: &str = "[exit code 0]";
const KILLED: &str = "[killed]";

/// Says what the sandbox had to do with a failed command's output.
pub(crate) type Explain = Box<dyn Fn(&Process, &str) -> Vec<String> + Send>;

pub(crate) struct NewJob {
    pub command: String,
    pub running: Running,
    pub capture: Capture,
    pub link: ThreadLink,
    pub connections: Option<Arc<Connections>>,
    pub explain: Explain,
}

pub(super) struct Job {
    pub number: usize,
    /// The thread that started it, and the person's.
    pub threads: [ThreadId; 2],
    /// A room's or an eval's loopback is shared with other people's work, so it gets no ports.
    pub shares_ports: bool,
    command: String,
    started: Instant,
    capture: Mutex<Capture>,
    state: watch::Sender<State>,
    stop: CancellationToken,
    link: ThreadLink,
    unheard: Mutex<Unheard>,
}

#[derive(Default)]
pub(super) struct State {
    pub ports: Vec<Port>,
    /// How it ended, as in `[exit code 1]`.
    pub ending: Option<String>,
}

#[derive(Default)]
struct Unheard {
    /// The notes that the model has not read.
    notes: Vec<String>,
    /// Whether the model knows that it has ended.
    knows_the_end: bool,
    /// What people could not be told, since the thread was closed.
    for_people: Vec<String>,
}

/// A job as people see it.
#[derive(Clone, Debug)]
pub struct JobSummary {
    pub number: usize,
    pub command: String,
    /// How long it has run, or how it ended.
    pub state: String,
    pub is_running: bool,
    /// The ports of `localhost` that lead to it.
    pub ports: Vec<u16>,
    /// The last of its output.
    pub latest: String,
}

impl fmt::Display for JobSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "%{} {} {}", self.number, self.state, self.command)?;
        self.ports.iter().try_for_each(|port| write!(formatter, " · http://localhost:{port}"))
    }
}

impl Job {
    pub fn start(
        number: usize,
        new: NewJob,
        stop: CancellationToken,
        context: &ToolContext,
    ) -> Arc<Self> {
        let NewJob { command, running, capture, link, connections, explain } = new;
        let job = Arc::new(Self {
            number,
            threads: [context.thread().clone(), context.persons_thread().clone()],
            shares_ports: context.places().hard_limits.is_none(),
            command: text::one_line(&command, 120),
            started: Instant::now(),
            capture: Mutex::new(capture),
            state: watch::Sender::default(),
            stop,
            link,
            unheard: Mutex::default(),
        });
        tokio::spawn(job.clone().follow(running, connections, explain));
        job
    }

    async fn follow(
        self: Arc<Self>,
        mut running: Running,
        connections: Option<Arc<Connections>>,
        explain: Explain,
    ) {
        let mut reported = Vec::new();
        let ending = loop {
            let pause = if self.started.elapsed() < YOUTH { LOOK_WHEN_YOUNG } else { LOOK_LATER };
            let finish = tokio::time::timeout(pause, running.finish(&self.capture));
            match self.stop.run_until_cancelled(finish).await {
                Some(Ok(status)) if status.as_ref().is_ok_and(|status| status.success()) => {
                    break SUCCESS.into();
                }
                Some(Ok(status)) => break ending(&status),
                Some(Err(_still_running)) => {}
                None => {
                    running.process.kill();
                    let _ = running.finish(&self.capture).await;
                    break KILLED.into();
                }
            }
            if self.shares_ports {
                self.note_ports(running.process.share_ports(), &mut reported).await;
            }
            lock(&self.unheard).notes.extend(connections.iter().flat_map(|made| made.take_notes()));
        };
        let mut notes: Vec<String> =
            connections.iter().flat_map(|made| made.take_notes()).collect();
        if ![SUCCESS, KILLED].contains(&&*ending) {
            notes.extend(explain(&running.process, &lock(&self.capture).latest()));
        }
        drop(running);
        lock(&self.unheard).notes.extend(notes);
        let message = match ending.as_str() {
            KILLED => "was stopped".into(),
            other => format!("ended: {}", other.trim_matches(['[', ']'])),
        };
        self.state.send_replace(State { ports: Vec::new(), ending: Some(ending) });
        self.tell_people(message).await;
    }

    async fn note_ports(&self, ports: Vec<Port>, reported: &mut Vec<Port>) {
        for port in &ports {
            if reported.contains(port) || reported.len() >= MAX_REPORTED_PORTS {
                continue;
            }
            reported.push(*port);
            let number = port.number;
            let message = if port.is_reachable {
                format!("listens on http://localhost:{number}")
            } else {
                let holder = program_on(number).unwrap_or(UNKNOWN_PROGRAM.into());
                format!("listens on port {number}, which {holder} has taken outside the sandbox")
            };
            let advice =
                if port.is_reachable { "the user can open it" } else { "use another port" };
            lock(&self.unheard).notes.push(format!("job %{} {message}; {advice}", self.number));
            self.tell_people(message).await;
        }
        self.state
            .send_if_modified(|state| std::mem::replace(&mut state.ports, ports) != state.ports);
    }

    /// `deed` completes "job %1 (its command) …".
    async fn tell_people(&self, deed: String) {
        let message =
            format!("job %{} ({}) {deed}", self.number, text::one_line(&self.command, 40));
        if !self.link.report_job(self.number, &message).await {
            lock(&self.unheard).for_people.push(message);
        }
    }

    pub fn is_running(&self) -> bool {
        self.state.borrow().ending.is_none()
    }

    pub fn has_failed(&self) -> bool {
        self.state.borrow().ending.as_ref().is_some_and(|ending| ending != SUCCESS)
    }

    pub fn stop(&self) {
        self.stop.cancel();
    }

    pub async fn wait(&self, timeout: Duration, is_over: impl FnMut(&State) -> bool) {
        let _ = tokio::time::timeout(timeout, self.state.subscribe().wait_for(is_over)).await;
    }

    /// Its new output, its state and its notes, for a model that has asked.
    pub fn report(&self) -> String {
        // The state is read first, so that no output comes after an end that is reported.
        let JobSummary { state, is_running, .. } = self.summary();
        let output = lock(&self.capture).take();
        let mut unheard = lock(&self.unheard);
        unheard.knows_the_end = !is_running;
        let mut text = format!("{}\n{state}", output.trim_end());
        for note in unheard.notes.drain(..) {
            text += &format!("\n[{note}]");
        }
        text.trim_start_matches('\n').into()
    }

    /// What a model that has not asked should know.
    pub async fn news(&self, context: &ToolContext) -> Option<Segment> {
        self.link.reattach(context);
        let missed = std::mem::take(&mut lock(&self.unheard).for_people);
        for message in missed {
            self.link.report_job(self.number, &message).await;
        }
        let JobSummary { number, command, state, is_running, latest, .. } = self.summary();
        let mut unheard = lock(&self.unheard);
        let has_just_ended = !is_running && !std::mem::replace(&mut unheard.knows_the_end, true);
        let mut lines = Vec::new();
        if has_just_ended {
            lines.push(format!("Job %{number} ({command}) has ended: {state}"));
        }
        lines.extend(unheard.notes.drain(..).map(|note| format!("[{note}]")));
        if lines.is_empty() {
            return None;
        }
        let mut news = Segment::message("jobs", &lines.join("\n"));
        if has_just_ended && !latest.trim().is_empty() {
            // What a program printed must not pass for gremio's own word.
            let output = latest.trim_end().replace("</", "<\\/");
            news.text += &format!("\n<output of=\"job %{number}\">\n{output}\n</output>");
        }
        Some(news)
    }

    pub fn summary(&self) -> JobSummary {
        let state = self.state.borrow();
        let running = || format!("[still running after {} s]", self.started.elapsed().as_secs());
        let reachable = state.ports.iter().filter(|port| port.is_reachable);
        JobSummary {
            number: self.number,
            command: self.command.clone(),
            state: state.ending.clone().unwrap_or_else(running),
            is_running: state.ending.is_none(),
            ports: reachable.map(|port| port.number).take(MAX_REPORTED_PORTS).collect(),
            latest: lock(&self.capture).latest(),
        }
    }
}
