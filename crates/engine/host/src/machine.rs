//! This machine, as the agent loop's host.

mod hook;
mod isolation;
mod set_aside;
mod unmask;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use gremio_agent::composer::AppRequest;
use gremio_agent::{
    Effort, Grant, HookOutput, Host, HostError, INTERRUPTED_WHILE_RUNNING, Isolation, LiveSources,
    Match, Model, Redactor, RoomContext, Segment, Store, ThreadId, Tool, ToolContext, ToolError,
    ToolOutput, TurnError,
};
use gremio_catalog::permission::{Policy, Verdict};
use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Hook, HookEvent, Places};
use gremio_llm::Content;

use crate::apps::Apps;
use crate::custom::CustomTools;
use crate::devices::DeviceSources;
use crate::runner::{self, Checked, CommandError, Runner};
use crate::secrets::Withheld;
use crate::undo::Recorder;
use crate::{
    DeviceRegistry, Devices, Finder, GrantsError, JobSummary, Keys, Models, Sqlite, advice,
    capture, files, git_changes, project_grants, tools,
};

/// Dropping it ends the background jobs and removes the scratch folder.
pub struct Machine {
    places: Places,
    store: Arc<dyn Store>,
    room_context: Option<Arc<dyn RoomContext>>,
    pub device_registry: Arc<DeviceRegistry>,
    sources: DeviceSources,
    models: Models,
    /// The tools that an embedder wrote in Rust.
    added_tools: Vec<Arc<dyn Tool>>,
    pub(crate) custom: CustomTools,
    pub(crate) apps: Apps,
    runner: Arc<Runner>,
    recorder: Arc<Recorder>,
    finder: Arc<Finder>,
}

impl Machine {
    pub fn new(catalog: &Catalog, store: Arc<dyn Store>, models: Models) -> Self {
        let places = catalog.places.clone();
        let runner = Arc::new(Runner::new(catalog, &models.keys));
        let recorder =
            Arc::new(Recorder::new(&places, runner.variables().clone(), catalog.settings.undo));
        let custom = CustomTools::new(&runner, &recorder);
        let apps = Apps::new(&runner, &recorder, &models.keys);

        let room_context = None;
        let device_registry = Arc::new(DeviceRegistry::new(catalog, &models.keys));
        Self {
            places,
            store,
            room_context,
            sources: DeviceSources { devices: device_registry.clone() },
            device_registry,
            models,
            added_tools: Vec::new(),
            custom,
            apps,
            runner,
            recorder,
            finder: Arc::default(),
        }
    }

    /// Replaces the default finder, which matches by words alone.
    pub fn with_finder(self, finder: impl Into<Arc<Finder>>) -> Self {
        Self { finder: finder.into(), ..self }
    }

    /// Adds tools, each of which replaces any other of its name.
    pub fn with_tools(self, added_tools: Vec<Arc<dyn Tool>>) -> Self {
        Self { added_tools, ..self }
    }

    /// Puts its threads in a room, whose devices take the place of this machine's.
    pub fn with_room(self, room_context: Arc<dyn RoomContext>, devices: Arc<dyn Devices>) -> Self {
        Self { room_context: Some(room_context), sources: DeviceSources { devices }, ..self }
    }

    /// Has hints match by meaning as soon as they can. It returns at once, and is for a front end
    /// that lives long. What goes wrong shows in `gremio find`.
    pub fn warm_up(&self, catalog: &Arc<Catalog>) {
        let finder = self.finder.clone();
        let catalog = catalog.clone();
        std::thread::spawn(move || finder.warm_up(&catalog));
    }

    /// Runs a command line that a person typed, such as the check of `--until`. No rule applies to
    /// it, but the sandbox does, since it may run code that a model wrote.
    pub async fn check(&self, command: &str, thread: &ThreadId) -> Result<Checked, CommandError> {
        self.runner.check(&self.places, command, thread).await
    }

    /// How an app stands. Asking starts nothing.
    pub fn app_state(&self, name: &str) -> crate::apps::AppState {
        self.apps.state(name)
    }

    /// Every job that has been started, whether or not it still runs.
    pub fn jobs(&self) -> Vec<JobSummary> {
        self.runner.jobs.summaries()
    }

    /// Returns whether the job was running.
    pub async fn stop_job(&self, number: usize) -> bool {
        self.runner.jobs.stop(number).await
    }

    /// Makes a job of each command that an agent is waiting for.
    pub fn send_to_background(&self) {
        self.runner.jobs.sent_to_background.notify_waiters();
    }

    /// Takes back those of `grants` that hold in the whole project.
    pub fn revoke_in_project(&self, grants: &[Grant]) -> Result<(), GrantsError> {
        if self.project_grants().iter().any(|known| grants.contains(known)) {
            project_grants::update(&self.places, |kept| {
                kept.retain(|known| !grants.contains(known))
            })?;
        }
        Ok(())
    }
}

/// What no agent may read or change: keys, apps' tokens, trust, grants, and other threads' text.
pub fn sealed(places: &Places) -> [PathBuf; 5] {
    let tokens = places.data.join("tokens");
    [
        Keys::file(places),
        Trust::file(places),
        project_grants::folder(places),
        Sqlite::folder(places),
        tokens,
    ]
}

/// Runs blocking work off the loop's thread.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}

#[async_trait]
impl Host for Machine {
    fn store(&self) -> &dyn Store {
        &*self.store
    }

    fn room_context(&self) -> Option<&dyn RoomContext> {
        self.room_context.as_deref()
    }

    fn live_sources(&self) -> Option<&dyn LiveSources> {
        Some(&self.sources)
    }

    fn explain(&self, error: &TurnError) -> String {
        match &self.room_context {
            Some(room) => room.explain(error),
            None => advice::for_turn(error),
        }
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        tools::all(&self.runner, &self.recorder, &self.sources.devices)
    }

    async fn more_tools(&self, context: &ToolContext) -> Vec<Arc<dyn Tool>> {
        let custom = self.custom.tools(context).await;
        let from_apps = self.apps.tools(context).await;
        let mut tools = self.added_tools.clone();
        for mut group in [custom, from_apps] {
            group.retain(|tool| tools.iter().all(|earlier| earlier.name() != tool.name()));
            tools.extend(group);
        }
        tools
    }

    async fn ask_app(
        &self,
        context: &ToolContext,
        request: &AppRequest,
    ) -> Result<Vec<Content>, HostError> {
        Ok(self.apps.ask(context, request).await?)
    }

    async fn run_hook(
        &self,
        context: &ToolContext,
        hook: &Hook,
        payload: &str,
    ) -> Result<HookOutput, HostError> {
        // A formatter runs at one of these. Watching the rest too would slow every call.
        let may_format = matches!(
            hook.event,
            HookEvent::PostToolUse | HookEvent::Stop | HookEvent::SubagentStop
        );
        let watch =
            if may_format { self.recorder.before_hook(context).await } else { Default::default() };
        let output = hook::run(&self.runner, context, hook, payload).await;
        watch.end(context).await;
        output
    }

    async fn run_for_person(
        &self,
        context: &ToolContext,
        command: &str,
    ) -> Result<(String, bool), HostError> {
        self.runner.confinement.find_env_files(context.places());
        let nothing = Withheld::default();
        let mut running =
            self.runner.start(command, context.places(), Vec::new(), None, &nothing)?;
        let output = std::sync::Mutex::new(capture::Capture::for_turn(context));
        let exit = context.interruption().run_until_cancelled(running.show(&output, context)).await;
        running.process.kill();
        let _ = running.finish(&output).await;
        let ending = match exit {
            Some(exit) => runner::ending(&exit.map(|exit| exit.status)),
            None => format!("[{INTERRUPTED_WHILE_RUNNING}]"),
        };
        let output = format!("{}\n{ending}", gremio_sys::lock(&output).take().trim_end());
        Ok((output.trim_matches('\n').into(), !ending.is_empty()))
    }

    fn model(&self, name: &str, caller: &Model) -> Result<Option<Model>, HostError> {
        Ok(self.models.resolve(name, caller)?)
    }

    fn adjust(&self, policy: &mut Policy, threads: &[ThreadId]) {
        for thread in threads {
            policy.add_readable(&capture::folder(&self.places, thread));
        }
        policy.add_writable(&self.runner.scratch().join("tmp"));
        policy.guard(self.runner.sandbox.git_hooks(policy.root()));
        for path in &sealed(&self.places) {
            policy.seal(path);
        }
    }

    fn project_grants(&self) -> Vec<Grant> {
        project_grants::read(&self.places)
    }

    fn grant_in_project(&self, grants: &[Grant]) -> Result<(), HostError> {
        let mut grants = grants.to_vec();
        for grant in &mut grants {
            self.redact(&mut grant.what);
        }
        Ok(project_grants::update(&self.places, |kept| {
            kept.retain(|known| !grants.contains(known));
            kept.extend(grants);
        })?)
    }

    async fn job_news(&self, context: &ToolContext) -> Vec<Segment> {
        let mut news = self.runner.jobs.news(context).await;
        news.extend(self.runner.checks.news(context).await);
        news
    }

    fn running_jobs(&self, context: &ToolContext) -> Vec<String> {
        self.runner.jobs.reminders(context)
    }

    fn branch(&self, places: &Places) -> Option<String> {
        // A name is a stranger's text, so one that could pass for markup or a sentence is left out.
        let is_odd = |letter: char| letter.is_whitespace() || letter.is_control() || letter == '<';
        gremio_sys::git::branch(&places.root)
            .filter(|name| name.len() <= 200 && !name.contains(is_odd))
    }

    async fn has_uncommitted_changes(&self, places: &Places) -> Option<bool> {
        // The trials of an eval must get the same prompt, however busy the machine is.
        if places.hard_limits.is_some() {
            return None;
        }
        let root = places.root.clone();
        let variables = self.runner.variables().clone();
        blocking(move || gremio_checkout::has_uncommitted_changes(&root, &variables)).await
    }

    fn redact(&self, text: &mut String) {
        self.runner.mask.apply(text);
        self.models.keys.redact(text);
    }

    fn unmask(
        &self,
        arguments: &mut serde_json::Value,
        file: Option<&Path>,
    ) -> Result<(), ToolError> {
        unmask::arguments(&self.runner.mask, &self.models.keys, arguments, file)
    }

    async fn review_protected(&self, context: &ToolContext, written: &[PathBuf]) -> Vec<String> {
        for path in written {
            self.runner.sandbox.accept(path);
        }
        let mut notes = git_changes::review(&self.runner, context, &[]).await;
        notes.extend(set_aside::review(&self.runner, context).await);
        notes
    }

    fn image(&self, path: &Path) -> Result<Option<Content>, HostError> {
        Ok(files::image(path)?)
    }

    async fn document(
        &self,
        path: &Path,
        bytes: usize,
        redact: Redactor,
    ) -> Result<Option<ToolOutput>, HostError> {
        let path = path.to_owned();
        Ok(blocking(move || tools::document(&path, bytes, redact)).await?)
    }

    async fn shape(&self, path: &Path, policy: Arc<Policy>) -> Result<String, HostError> {
        let real = gremio_catalog::resolve(path);
        let path = path.to_owned();
        blocking(move || {
            // Rules are about real paths. A tree follows no links, so only its root needs
            // resolving.
            let may_show = |entry: &Path| {
                let entry = real.join(entry.strip_prefix(&path).unwrap_or(entry));
                policy.judge_real_path("read", &entry).verdict < Verdict::Deny
            };
            Ok(gremio_shape::shape(&path, &may_show)?)
        })
        .await
    }

    async fn project_files(&self, places: &Places) -> Vec<String> {
        const LIMIT: usize = 50_000;
        let places = places.clone();
        blocking(move || crate::project_files::visible_files(&places, LIMIT)).await
    }

    async fn find(&self, catalog: &Arc<Catalog>, query: &str, effort: Effort) -> Vec<Match> {
        let finder = self.finder.clone();
        let catalog = catalog.clone();
        let query = query.to_string();
        blocking(move || finder.find(&catalog, &query, effort)).await
    }

    async fn save(
        &self,
        thread: &ThreadId,
        files: Vec<(String, String)>,
    ) -> Result<PathBuf, HostError> {
        let folder = capture::folder(&self.places, thread);
        Ok(blocking(move || capture::save(&folder, &files).map(|()| folder)).await?)
    }

    async fn end_turn(&self, context: &ToolContext) -> Result<Vec<PathBuf>, HostError> {
        self.recorder.finish(context).await
    }

    async fn isolate(
        &self,
        places: &Places,
        thread: &ThreadId,
    ) -> Result<Box<dyn Isolation>, HostError> {
        isolation::open(&self.runner, places, thread).await
    }
}
