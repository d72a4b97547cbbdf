//! Starts a language server or a formatter, under the rules of the agent that edits.

use std::io;
use std::path::Path;

use gremio_agent::ToolContext;
use gremio_catalog::Variables;
use gremio_catalog::permission::Verdict;
use gremio_sandbox::{Backend, Piped, Policy};
use gremio_sys::text;

use super::notify_once;
use super::programs::Program;
use crate::runner::Runner;
use crate::secrets::Withheld;

const NO_SANDBOX: &str = "language servers and formatters do not run, as there is no sandbox; \
    set `edit_checks = false`, or allow `unsandboxed`";

/// It reads what the agent may read, has no network, and changes nothing in the project.
#[derive(Clone)]
pub(super) struct Launcher {
    /// It is `None` where there is no sandbox, and the rules allow any command without one.
    policy: Option<Policy>,
    variables: Variables,
}

impl Launcher {
    /// Tells people if nothing may be started.
    pub async fn new(runner: &Runner, context: &ToolContext) -> Option<Self> {
        let places = context.places();
        let (mut denied, rules) = runner.confinement.denied(&context.policy(), places, false);
        let withheld = Withheld::under(&rules, places, runner.variables());
        let mut variables = withheld.environment(runner.variables());
        variables.insert("NO_COLOR".into(), "1".into());
        variables.insert("RUSTUP_AUTO_INSTALL".into(), "0".into());
        // If it cannot be made, the launch fails and names it.
        let _ = gremio_sys::files::create_private_folder(runner.scratch());
        if runner.sandbox.backend() == Backend::None {
            let needed = denied.to_run_unconfined(&rules, true);
            if needed.iter().all(|action| rules.judge(action).verdict == Verdict::Allow) {
                return Some(Self { policy: None, variables });
            }
            notify_once(runner, context, NO_SANDBOX).await;
            return None;
        }
        denied.hide_env_files(&rules, &[]);
        let mut policy = runner.confinement.onlooker(places, denied);
        withheld.hide_in(&mut policy);
        Some(Self { policy: Some(policy), variables })
    }

    /// Stands for what a program is kept from. One that runs on must start again if this changes.
    pub fn fingerprint(&self) -> String {
        let mut hidden: Vec<_> = self.policy.iter().flat_map(|policy| &policy.hidden).collect();
        hidden.sort();
        // A file is hidden by a mount, which is lost when the file is replaced.
        let inodes: Vec<_> = hidden.iter().map(|path| inode(path)).collect();
        text::fingerprint([format!("{hidden:?}{inodes:?}{:?}", self.variables)], 32)
    }

    /// Lets the program write in a folder of its own.
    pub fn writing_in(&self, folder: &Path) -> Self {
        let mut launcher = self.clone();
        if let Some(policy) = &mut launcher.policy {
            policy.writable.push(folder.into());
        }
        launcher
    }

    pub fn start(&self, runner: &Runner, program: &Program) -> io::Result<Piped> {
        let mut variables = self.variables.clone();
        variables.extend(program.variables.clone());
        runner.sandbox.spawn_piped(
            program.path.clone(),
            program.arguments.clone(),
            program.folder.clone(),
            variables,
            self.policy.as_ref(),
        )
    }
}

fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().as_ref().map(std::os::unix::fs::MetadataExt::ino)
}
