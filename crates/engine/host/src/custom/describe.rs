//! Finds out what tools one file holds: from its header, from the cache, or by loading it.

use gremio_agent::ToolError;
use gremio_catalog::permission::Action;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use gremio_catalog::permission::UNSANDBOXED;
use gremio_catalog::{ToolFile, ToolKind};
use gremio_toolhost::{Contents, Fault, FaultKind, Host, Message, Request, SchemaCache, header};

use super::Shared;
use super::access::{Access, Needs};
use super::caller::Caller;
use super::installer::ModuleEnvironment;

/// Every request waits for it, so it is shorter than a call's.
const LOAD_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a file gets in a process that other files have loaded in, before it is tried in one of
/// its own.
const SHARED_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_SOURCE_BYTES: u64 = 64 << 10;

/// Loads any number of modules in one process, which can neither write nor reach the network.
pub(super) struct Describer<'a> {
    shared: &'a Shared,
    caller: Caller<'a>,
    /// The process, with the settings that it was started under.
    host: Option<(String, Host)>,
}

/// The start of a file, as text.
pub(super) fn head(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Changes whenever what a module says of itself might.
pub(super) fn version(file: &ToolFile, environment: &ModuleEnvironment, caller: Caller) -> String {
    // A plugin is told the directory, and may answer differently in each.
    let directory = (file.kind == ToolKind::Plugin).then(|| &caller.places().cwd);
    format!("{} {} {directory:?}", file.digest, environment.version)
}

/// A skill's `tools/` may predate gremio and hold anything, so its other files pass unremarked.
pub(super) fn script(file: &ToolFile, in_skill: bool) -> Contents {
    let path = &file.origin.path;
    let sidecar = file.sidecar();
    let source = if sidecar.is_file() { &sidecar } else { path };
    let text = match head(source) {
        Ok(text) => text,
        Err(error) => return Fault::new(format!("it cannot be read: {error}")).into(),
    };
    match header::parse(&file.name, &text) {
        Ok(Some(tool)) => return Contents { tools: vec![tool], faults: Vec::new() },
        Err(fault) => return Fault { file: Some(source.clone()), ..fault }.into(),
        Ok(None) => {}
    }
    let is_program = text.starts_with("#!")
        || text.contains("__main__")
        || gremio_sys::programs::is_program(path);
    if in_skill || !is_program || file.name.starts_with(['_', '.']) {
        return Contents::default();
    }
    let place = if text.contains('\0') {
        format!("in {}.tool beside it", file.name)
    } else {
        "at its top".into()
    };
    Fault::new(format!(
        "it is not a tool, as it has no header; put a comment `description: …` {place}, or start \
         its name with `_` if it is a helper"
    ))
    .into()
}

impl<'a> Describer<'a> {
    pub fn new(shared: &'a Shared, caller: Caller<'a>) -> Self {
        Self { shared, caller, host: None }
    }

    pub async fn module(
        &mut self,
        file: &ToolFile,
        environment: &ModuleEnvironment,
        in_skill: bool,
    ) -> Contents {
        let path = &file.origin.path;
        let caller = self.caller;
        let cache = SchemaCache::new(&caller.places().cache);
        // An author who asks again has probably mended something.
        let cached = cache
            .get(path, &version(file, environment, caller))
            .filter(|contents| matches!(caller, Caller::Agent(_)) || contents.faults.is_empty());
        let contents = match cached {
            Some(contents) => contents,
            None => {
                let source = head(path).unwrap_or_default();
                if source.starts_with("#!") && header::parse("", &source) != Ok(None) {
                    return script(file, in_skill);
                }
                // Loading a command-line program would run it.
                if in_skill && !(source.contains("export") && source.contains("execute")) {
                    return Contents::default();
                }
                self.load_and_keep(file, in_skill).await
            }
        };
        if !(environment.can_install()
            && contents.faults.iter().any(|fault| fault.kind == FaultKind::Package))
        {
            return contents;
        }
        match self.shared.installer.install(file, environment, &self.shared.runner, caller).await {
            Ok(()) => self.load_and_keep(file, in_skill).await,
            Err(why) => {
                let explain = |fault: Fault| Fault {
                    message: format!("{}; {why}", fault.message),
                    kind: FaultKind::Error,
                    ..fault
                };
                Contents { faults: contents.faults.into_iter().map(explain).collect(), ..contents }
            }
        }
    }

    /// What is wrong with the machine, and not with the file, is not cached.
    async fn load_and_keep(&mut self, file: &ToolFile, in_skill: bool) -> Contents {
        let mut contents = match self.load(file).await {
            Ok(contents) => contents,
            Err(reason) => return Fault::new(reason.to_string()).into(),
        };
        let is_helper = in_skill || file.name.starts_with(['_', '.']);
        let exports = || head(&file.origin.path).is_ok_and(|source| source.contains("export"));
        if contents == Contents::default() && !is_helper && !exports() {
            let message = "it is not a tool, as it exports nothing; add `export default tool({…})`";
            contents = Fault::new(message).into();
        }
        let version = version(file, &ModuleEnvironment::of(file, self.caller), self.caller);
        // Without the cache, the next start is only slower.
        let _ = SchemaCache::new(&self.caller.places().cache).put(
            &file.origin.path,
            &version,
            &contents,
        );
        contents
    }

    async fn load(&mut self, file: &ToolFile) -> Result<Contents, ToolError> {
        let Shared { runner, installer, .. } = self.shared;
        let caller = self.caller;
        let Access { mut policy, variables, .. } =
            Access::new(runner, caller, Needs { writes: false, network: false }, None);
        match &mut policy {
            Some(policy) => policy.network = false,
            None => {
                let summary = "load the custom tools";
                let actions = [Action::whole(UNSANDBOXED)];
                installer
                    .once(summary, caller, caller.authorize(&file.name, summary, &actions))
                    .await?
            }
        }
        let start =
            installer.start(file, &ModuleEnvironment::of(file, caller), policy, caller).await?;
        let settings = format!("{start:?}");
        let context = caller.context();
        let plugin = file.kind == ToolKind::Plugin;
        let limit = LOAD_TIMEOUT.min(caller.timeout());
        loop {
            let used = self.host.take().filter(|(known, _)| *known == settings);
            let is_fresh = used.is_none();
            let mut host = match used {
                Some((_, host)) => host,
                None => Host::start(&start, &runner.sandbox, &variables)
                    .map_err(|error| error.to_string())?,
            };
            host.send(&Request::Describe { file: &file.origin.path, plugin, context: &context })
                .await
                .map_err(|error| error.to_string())?;
            let timeout = if is_fresh { limit } else { limit.min(SHARED_TIMEOUT) };
            let fault = match tokio::time::timeout(timeout, host.receive()).await {
                Ok(Ok(Message::Described(contents))) => {
                    self.host = Some((settings, host));
                    return Ok(contents);
                }
                // A file loaded earlier may be to blame, so it gets a process to itself.
                _ if !is_fresh => continue,
                Ok(Ok(Message::Failed { fault })) => fault,
                Ok(Ok(_)) => Fault::new("it did not say what tools it has"),
                Ok(Err(ending)) => Fault::new(format!("while it was loading, {ending}")),
                Err(_) => Fault::new(format!(
                    "it did not load within {} s; move its slow work into `execute`",
                    limit.as_secs()
                )),
            };
            return Ok(fault.into());
        }
    }
}
