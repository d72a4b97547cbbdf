//! Language servers: each starts at the first change to a file of its kind, and runs on.

mod client;
mod connection;
mod server;
mod watcher;

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_agent::{Segment, ThreadId, ToolContext};
use gremio_catalog::CheckerKind;
use gremio_sys::{lock, text};
use server::{Answers, Server};
use tokio::sync::mpsc::error::TryRecvError;
use tokio::time::{Instant, timeout_at};
use watcher::Watcher;

use super::launch::Launcher;
use super::programs::{self, Program};
use super::{Edited, Fault, MAX_BYTES, listed};
use crate::runner::Runner;

/// Each may take gigabytes, so the one that was used longest ago makes room.
const MAX_RUNNING: usize = 6;
const MAX_WAIT: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Servers {
    /// The one that was used last comes last.
    running: Mutex<Vec<Arc<Running>>>,
    /// The programs that have failed, which are not started again.
    failed: Mutex<HashSet<String>>,
    late: Mutex<Vec<Check>>,
}

struct Running {
    program: Program,
    /// Stands for the program in its folder.
    identity: String,
    /// The agent that it was started for.
    agent: String,
    /// Stands for what it is kept from.
    confinement: String,
    server: Server,
}

/// A change about which a server may have more to say.
struct Check {
    thread: ThreadId,
    /// It hears what comes too late for a subagent, unless that has a worktree of its own.
    parent: Option<ThreadId>,
    running: Arc<Running>,
    edited: Edited,
    language: String,
    answers: Answers,
    /// Whether the first of those has been taken.
    is_answered: bool,
}

impl Check {
    fn is_of(&self, context: &ToolContext, path: &Path) -> bool {
        self.thread == *context.thread() && self.edited.real == path
    }

    /// Whether the model has yet to hear the first answer, or one that has come since.
    fn is_unheard(&self) -> bool {
        !self.is_answered || !self.answers.is_empty()
    }

    /// The errors that have come and still hold. It fails once no more can come.
    fn take_late(&mut self) -> Result<Vec<Fault>, TryRecvError> {
        let mut faults = self.answers.try_recv()?;
        self.is_answered = true;
        while let Ok(more) = self.answers.try_recv() {
            faults.extend(more);
        }
        if faults.is_empty() {
            return Ok(faults);
        }
        let now = present_text(&self.edited.real).ok_or(TryRecvError::Disconnected)?;
        // A command, a hook or undo has changed the file since, and may have mended it.
        if now != self.edited.new {
            self.edited.new = now;
            self.answers = self.running.server.check(self.edited.clone(), self.language.clone());
            self.is_answered = false;
            faults.clear();
        }
        Ok(faults)
    }

    fn heading(&self, faults: &[Fault]) -> String {
        let errors = text::count(faults.len(), "new error");
        format!("{} finds {errors} in {}", self.running.program.name, self.edited.shown)
    }
}

impl Servers {
    /// A note from each server that finds new errors in time.
    pub async fn check(
        &self,
        runner: &Runner,
        context: &ToolContext,
        edited: &Edited,
    ) -> Vec<String> {
        let programs = programs::choose(CheckerKind::Server, runner, context, edited).await;
        if programs.is_empty() {
            return Vec::new();
        }
        let Some(launcher) = Launcher::new(runner, context).await else { return Vec::new() };
        let mut checks = Vec::new();
        for program in programs {
            let language = program.language.clone();
            if let Some(running) = self.running(program, &launcher, runner, context).await {
                checks.push(self.submit(running, edited.clone(), language, context));
            }
        }
        let wait = Duration::from_secs(context.catalog().settings.limits.lsp_wait);
        let started = Instant::now();
        let mut notes = Vec::new();
        for (mut check, is_behind) in checks {
            // A server that is still at an earlier change has had its wait.
            let deadline = if is_behind { started } else { started + wait.min(MAX_WAIT) };
            // The file is written, so an interruption ends the wait and leaves the result.
            let answer = timeout_at(deadline, check.answers.recv());
            if let Some(Ok(Some(faults))) = context.interruption().run_until_cancelled(answer).await
            {
                check.is_answered = true;
                if !faults.is_empty() {
                    notes.push(format!("{}:\n{}", check.heading(&faults), listed(&faults)));
                }
            }
            lock(&self.late).push(check);
        }
        self.report_failures(context).await;
        notes
    }

    /// Also returns whether the server is still busy with a change that nobody waits for.
    fn submit(
        &self,
        running: Arc<Running>,
        mut edited: Edited,
        language: String,
        context: &ToolContext,
    ) -> (Check, bool) {
        let mut late = lock(&self.late);
        let is_behind = late.iter().any(|check| {
            Arc::ptr_eq(&check.running, &running) && !check.is_answered && check.answers.is_empty()
        });
        let is_superseded = |check: &mut Check| {
            check.is_of(context, &edited.real) && check.running.identity == running.identity
        };
        let earlier = late.extract_if(.., is_superseded).last();
        // If the model has not heard about the change before, the two are judged as one.
        if let Some(earlier) = earlier.filter(Check::is_unheard) {
            edited.old = earlier.edited.old;
        }
        let check = Check {
            thread: context.thread().clone(),
            parent: context.undo_id().map(|_| context.persons_thread().clone()),
            answers: running.server.check(edited.clone(), language.clone()),
            is_answered: false,
            running,
            edited,
            language,
        };
        (check, is_behind)
    }

    /// The errors that have come for the thread since its last step.
    pub async fn news(&self, context: &ToolContext) -> Vec<Segment> {
        let mut news = Vec::new();
        lock(&self.late).retain_mut(|check| {
            if check.thread != *context.thread() && check.parent.as_ref() != Some(context.thread())
            {
                return true;
            }
            let faults = match check.take_late() {
                Ok(faults) if faults.is_empty() => return true,
                Ok(faults) => faults,
                Err(error) => return error == TryRecvError::Empty,
            };
            let heading = format!("After an earlier change, {}.", check.heading(&faults));
            let mut segment = Segment::message("checks", &heading.replace("</", "<\\/"));
            // What a server says must not pass for gremio's own word.
            segment.text +=
                &format!("\n<errors>\n{}\n</errors>", listed(&faults).replace("</", "<\\/"));
            news.push(segment);
            true
        });
        self.report_failures(context).await;
        news
    }

    /// Drops what is still to come about a file.
    pub fn forget(&self, context: &ToolContext, path: &Path) {
        lock(&self.late).retain(|check| !check.is_of(context, path));
    }

    /// The server for `program`, which is started if need be.
    async fn running(
        &self,
        mut program: Program,
        launcher: &Launcher,
        runner: &Runner,
        context: &ToolContext,
    ) -> Option<Arc<Running>> {
        let identity = format!("{:?}", (&program.name, &program.path, &program.folder));
        if lock(&self.failed).contains(&identity) {
            return None;
        }
        // Cargo and Go must write somewhere before they can describe a project.
        let builds = runner.scratch().join("lsp");
        for (variable, name) in [("CARGO_TARGET_DIR", "cargo"), ("GOCACHE", "go")] {
            let folder = builds.join(name).display().to_string();
            program.variables.entry(variable.into()).or_insert(folder);
        }
        let agent = context.agent().name.clone();
        let confinement = launcher.fingerprint();
        let title = program.title();
        let start = || {
            let mut all = lock(&self.running);
            let is_wanted = |running: &mut Arc<Running>| {
                running.identity == identity && running.confinement == confinement
            };
            let found = all.extract_if(.., is_wanted).last();
            let running = match found {
                Some(running) => running,
                None => {
                    // The agent's rules now hide other files than its earlier server's do.
                    all.retain(|running| running.identity != identity || running.agent != agent);
                    fs::create_dir_all(&builds)?;
                    let piped = launcher.writing_in(&builds).start(runner, &program)?;
                    let watcher = Watcher::new(&program.folder, context.places());
                    let server = Server::new(piped, program.clone(), watcher);
                    Arc::new(Running {
                        program,
                        identity: identity.clone(),
                        agent,
                        confinement,
                        server,
                    })
                }
            };
            if all.len() == MAX_RUNNING {
                all.remove(0);
            }
            all.push(running.clone());
            Ok::<_, std::io::Error>(running)
        };
        match start() {
            Ok(running) => {
                // One that has been put aside lives on only while it owes an answer.
                let all = lock(&self.running);
                lock(&self.late).retain(|check| {
                    check.is_unheard() || all.iter().any(|kept| Arc::ptr_eq(kept, &check.running))
                });
                Some(running)
            }
            Err(error) => {
                self.give_up(identity, &title, &format!("cannot start: {error}"), context).await;
                None
            }
        }
    }

    async fn report_failures(&self, context: &ToolContext) {
        let has_failed = |running: &mut Arc<Running>| running.server.failure().is_some();
        let failed: Vec<_> = lock(&self.running).extract_if(.., has_failed).collect();
        for running in failed {
            let Some(cause) = running.server.failure() else { continue };
            self.give_up(running.identity.clone(), &running.program.title(), cause, context).await;
        }
    }

    async fn give_up(&self, identity: String, title: &str, cause: &str, context: &ToolContext) {
        let is_first = lock(&self.failed).insert(identity);
        if is_first {
            context.notice(&format!("{title} is off for this run, as it {cause}")).await;
        }
    }
}

fn present_text(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= 4 * MAX_BYTES as u64)?;
    text::decode(&fs::read(path).ok()?)
}
