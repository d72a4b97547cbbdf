//! Runs a command that has been allowed, until it ends or becomes a job.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use gremio_agent::{INTERRUPTED_WHILE_RUNNING, ToolContext, ToolError, ToolOutput};
use gremio_sandbox::MainExit;
use gremio_sys::{lock, text};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::access::Access;
use super::hints;
use super::refusals::Refusals;
use crate::capture::Capture;
use crate::environments::{Line, missing_programs};
use crate::git_changes;
use crate::jobs::NewJob;
use crate::runner::{Runner, Running, ending};
use crate::undo::{Recorder, Watch};

/// A question that waits longer than this stops the command, whose own time limits would run out.
const PAUSE_AFTER: Duration = Duration::from_millis(300);
/// A command that was stopped finds its server's first answer waiting when it goes on.
const HEAD_START: Duration = Duration::from_millis(500);
/// Programs that stay behind only to be quicker next time. As jobs, they would do later commands'
/// work under this command's rules.
const HELPERS: &str = "GradleDaemon|KotlinCompileDaemon|mvnd|sccache|VBCSCompiler|MSBuild|bazel(|\
    gpg-agent|dirmngr|keyboxd|scdaemon|ssh-agent|[mux]|git maintenance|git gc|git-core/|\
    git-credential|watchman|/nx/|turbo daemon|eslint_d|dmypy|esbuild --service|dbus-";

pub(super) struct Call<'a> {
    pub runner: &'a Runner,
    pub recorder: &'a Recorder,
    pub context: &'a ToolContext,
    /// The line as the model wrote it.
    pub written: String,
    pub command: String,
    pub may_run_script: bool,
    pub timeout: Duration,
    pub background: bool,
    pub may_write: bool,
    pub lists_variables: bool,
    /// Whether it looks for processes that it did not start.
    pub seeks_processes: bool,
    pub access: Access,
    /// This is set for a skill's substitution, whose output is part of a text.
    pub substitution: Option<Vec<(String, String)>>,
}

/// Why gremio stopped waiting for a command.
enum Stop {
    Exited(std::io::Result<MainExit>),
    TimedOut,
    Interrupted,
    SentToBackground,
}

impl Call<'_> {
    /// `killed_before` and `killed_after` are the jobs that the line kills at its two ends.
    pub async fn run(
        self,
        killed_before: Vec<usize>,
        killed_after: Vec<usize>,
    ) -> Result<ToolOutput, ToolError> {
        let mut notes = self.runner.jobs.kill(&killed_before, self.context).await;
        let started = self.context.interruption().run_until_cancelled_owned(self.start()).await;
        let (mut running, watch) = started.ok_or(INTERRUPTED_WHILE_RUNNING)??;
        notes.extend(self.tell_of_closed_folders().await);
        if self.background {
            watch.leave_open();
            let number = self.make_job(running);
            let (report, has_failed) = self.runner.jobs.first_look(number, &self.written).await;
            notes.extend(self.review_git().await);
            notes.extend(self.runner.jobs.kill(&killed_after, self.context).await);
            return Ok(self.output(report, notes, has_failed));
        }

        let capture = Mutex::new(Capture::for_turn(self.context));
        let stop = self.wait(&mut running, &capture).await;
        let kept_because = self.reason_to_keep(&stop, &running, &mut notes);
        if kept_because.is_none() {
            running.process.kill();
            let _ = running.finish(&capture).await;
        }
        let output = lock(&capture).take();
        let ending = self.ending(stop);
        let has_failed = !ending.is_empty();
        notes.extend(self.explain(&running, &output, has_failed).await);
        notes.extend(self.review_git().await);
        notes.extend(self.runner.jobs.kill(&killed_after, self.context).await);
        if let Some(reason) = kept_because {
            watch.leave_open();
            let number = self.make_job(running);
            notes.push(format!(
                "{reason}, as job %{number}: send `wait %{number}` or `kill %{number}` alone"
            ));
        } else {
            watch.end(self.context).await;
        }
        let text = format!("{}\n{ending}", output.trim_end_matches('\n'));
        Ok(self.output(text, notes, has_failed))
    }

    async fn start(&self) -> Result<(Running, Watch), ToolError> {
        let Self { runner, context, .. } = *self;
        let Access { policy, withheld, approved, new_folders, .. } = &self.access;
        if self.background {
            runner.jobs.check_room()?;
        }
        let mut command = self.command.clone();
        if self.may_run_script {
            let line = Line::plan(&command, self.substitution.as_deref(), context)?;
            let hidden = policy.as_ref().map_or(&[][..], |policy| &policy.hidden);
            line.provide(runner, hidden, context).await?;
            command = line.text;
        }
        let is_closed = runner.confinement.closes_home(context.places());
        let edits =
            self.may_write && policy.as_ref().is_none_or(|policy| policy.edits && !is_closed);
        let watch =
            if edits { self.recorder.before_command(context).await } else { Watch::default() };
        let mut variables = self.access.variables.clone();
        variables.extend(self.substitution.clone().unwrap_or_default());
        for path in approved {
            runner.sandbox.accept(path);
        }
        for folder in new_folders {
            let failed =
                |error| format!("Cannot create {}: {error}.", context.places().show(folder));
            std::fs::create_dir_all(folder).map_err(failed)?;
        }
        let mut running =
            runner.start(&command, context.places(), variables, policy.as_ref(), withheld)?;
        running.denied_lines = self.access.denied_lines.clone();
        Ok((running, watch))
    }

    /// The time that a person takes to answer does not count against the command.
    async fn wait(&self, running: &mut Running, capture: &Mutex<Capture>) -> Stop {
        let interruption = self.context.interruption();
        let mut sent_to_background = std::pin::pin!(self.runner.jobs.sent_to_background.notified());
        let (_never, never_asking) = watch::channel(false);
        let mut asking =
            self.access.connections.as_ref().map_or(never_asking, |made| made.asking());
        let mut deadline = Instant::now() + self.timeout;
        loop {
            let asked_for_long = async {
                let _ = asking.wait_for(|is_asking| *is_asking).await;
                sleep(PAUSE_AFTER).await;
            };
            tokio::select! {
                exit = running.show(capture, self.context) => return Stop::Exited(exit),
                () = sleep_until(deadline) => return Stop::TimedOut,
                () = interruption.cancelled() => return Stop::Interrupted,
                () = &mut sent_to_background, if self.can_become_job() => {
                    return Stop::SentToBackground;
                }
                () = asked_for_long => {}
            }
            if *asking.borrow() {
                let paused = Instant::now();
                running.process.set_paused(true);
                let answered = async {
                    let _ = asking.wait_for(|is_asking| !*is_asking).await;
                    sleep(HEAD_START).await;
                };
                interruption.run_until_cancelled(answered).await;
                running.process.set_paused(false);
                deadline += paused.elapsed() + PAUSE_AFTER;
            }
        }
    }

    fn can_become_job(&self) -> bool {
        self.substitution.is_none() && self.runner.jobs.check_room().is_ok()
    }

    /// Why what is still running should go on as a job, if it should.
    fn reason_to_keep(
        &self,
        stop: &Stop,
        running: &Running,
        notes: &mut Vec<String>,
    ) -> Option<String> {
        match stop {
            Stop::SentToBackground => Some("the user sent it to the background".into()),
            Stop::Exited(Ok(MainExit { has_strays: true, .. })) => {
                let mut strays = running.process.programs().unwrap_or(vec!["a process".into()]);
                strays.retain(|line| !HELPERS.split('|').any(|helper| line.contains(helper)));
                let first = text::one_line(strays.first()?, 80);
                if !self.can_become_job() {
                    notes.push(format!("it left `{first}` running, which was ended"));
                    return None;
                }
                Some(format!("it left `{first}` running"))
            }
            _ => None,
        }
    }

    /// The last line of the output, which is empty for success.
    fn ending(&self, stop: Stop) -> String {
        match stop {
            Stop::Exited(exit) => ending(&exit.map(|exit| exit.status)),
            Stop::TimedOut => format!(
                "[timed out after {} s and was killed; raise timeout, or set background]",
                self.timeout.as_secs_f32()
            ),
            Stop::Interrupted => format!("[{INTERRUPTED_WHILE_RUNNING}]"),
            Stop::SentToBackground => String::new(),
        }
    }

    fn make_job(&self, running: Running) -> usize {
        let refusals = self.refusals();
        let new = NewJob {
            command: self.written.clone(),
            running,
            capture: Capture::for_job(self.context),
            link: self.access.connections.as_ref().map_or(self.context.link(), |made| made.link()),
            connections: self.access.connections.clone(),
            explain: Box::new(move |process, output| {
                refusals.iter().flat_map(|refusals| refusals.explain(process, output)).collect()
            }),
        };
        self.runner.jobs.add(new, self.context)
    }

    fn refusals(&self) -> Option<Refusals> {
        let policy = self.access.policy.as_ref()?;
        Some(Refusals {
            places: self.context.places().clone(),
            rules: self.context.policy(),
            command: self.written.clone(),
            edits: policy.edits,
            is_direct: policy.network && policy.gatekeeper.is_none(),
            has_proxy: self.runner.sandbox.has_proxy(),
            has_private_tmp: self.runner.sandbox.scratch_path("/tmp/\u{1}".as_ref()).is_some(),
            jobs: self.runner.jobs.summaries(),
        })
    }

    async fn explain(&self, running: &Running, output: &str, has_failed: bool) -> Vec<String> {
        let mut notes =
            Vec::from_iter(self.access.connections.iter().flat_map(|made| made.take_notes()));
        // A pipeline or a later command can hide the status 127.
        if has_failed || output.contains(": command not found") {
            let missing = missing_programs(output, self.context.places());
            notes.extend(missing.into_iter().map(|note| note.trim_matches(['[', ']']).to_owned()));
        }
        // What a line that only reads has printed is some file's text, unless it failed.
        if let Some(refusals) = self.refusals().filter(|_| has_failed || self.may_write) {
            notes.extend(refusals.explain(&running.process, output));
        }
        notes.extend(hints::about_new_worktrees(self).await);
        notes.extend(hints::about_hidden_tracked_files(self, output));
        notes.extend(hints::about_the_shell(self, output, has_failed));
        notes.extend(hints::about_credentials(self, output, has_failed));
        let stale = hints::about_stale_files(output).filter(|_| self.access.policy.is_some());
        let discarded = self.some_of(running.process.discarded()).map(|paths| {
            format!(
                "commands cannot change what is in a shared cache, so changes to {paths} were \
                 discarded"
            )
        });
        for note in stale.into_iter().chain(discarded) {
            self.context.notice(&note).await;
            notes.push(note);
        }
        notes
    }

    async fn review_git(&self) -> Vec<String> {
        git_changes::review(self.runner, self.context, &self.access.approved).await
    }

    fn output(&self, text: String, notes: Vec<String>, has_failed: bool) -> ToolOutput {
        let mut text = text.trim_end_matches('\n').to_owned();
        for note in notes {
            text += &format!("\n[{note}]");
        }
        if text.starts_with("\n[") {
            text.remove(0);
        }
        if text.is_empty() && self.substitution.is_none() {
            text = "[no output]".into();
        }
        if has_failed { ToolOutput::error(text) } else { ToolOutput::text(text) }
    }

    /// Tells people once, and returns the same for the model.
    async fn tell_of_closed_folders(&self) -> Option<String> {
        let folders = self.some_of(&self.access.closed_folders)?;
        let note = format!(
            "the rules deny too many single files to protect one by one, so for commands the \
             denials cover all of {folders}; deny whole folders instead"
        );
        if !self.runner.is_new(&note) {
            return None;
        }
        self.context.notice(&note).await;
        Some(note)
    }

    /// The first few of `paths`, for a note. `None` if there are none.
    fn some_of(&self, paths: &[PathBuf]) -> Option<String> {
        const SHOWN: usize = 3;
        let places = self.context.places();
        let shown: Vec<String> = paths.iter().take(SHOWN).map(|path| places.show(path)).collect();
        match paths.len() {
            0 => None,
            1..=SHOWN => Some(shown.join(", ")),
            count => Some(format!("{} and {} more", shown.join(", "), count - SHOWN)),
        }
    }
}
