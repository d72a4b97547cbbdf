//! Keeps hosts warm between calls. A host serves only calls that would start the very same one.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_agent::ToolError;
use gremio_catalog::Variables;
use gremio_toolhost::{Host, Start};
use tokio::time::Instant;

use crate::runner::Runner;
use gremio_sys::lock;

const IDLE_LIFETIME: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Pool {
    /// Each idle host, with the time at which it is stopped.
    idle: Arc<Mutex<Vec<(Instant, IdleHost)>>>,
}

struct IdleHost {
    host: Host,
    settings: String,
    code: String,
    protected: Protected,
}

/// The paths that a policy protects, each with the file that it names. A mount guards one file, so
/// a host must not outlive any of them being created or replaced.
#[derive(PartialEq)]
struct Protected(Vec<(PathBuf, Option<u64>)>);

impl Protected {
    fn of(start: &Start) -> Self {
        let paths = start.policy.iter().flat_map(|policy| {
            let git = [".git", ".git/config", ".git/hooks"].map(|name| policy.project.join(name));
            policy.read_only.iter().chain(&policy.hidden).cloned().chain(git)
        });
        Self::now(paths)
    }

    fn now(paths: impl Iterator<Item = PathBuf>) -> Self {
        Self(
            paths.map(|path| (path.clone(), path.metadata().ok().map(|file| file.ino()))).collect(),
        )
    }

    fn is_intact(&self) -> bool {
        *self == Self::now(self.0.iter().map(|(path, _)| path.clone()))
    }
}

/// A host in use. Dropping it, as an interruption does, signals the tool and then kills it.
pub(super) struct Lease {
    kept: Option<IdleHost>,
    is_reusable: bool,
}

impl Pool {
    /// `code` changes with any file that a host may have loaded, since a runtime never reloads one.
    pub fn lease(
        &self,
        start: &Start,
        code: String,
        runner: &Runner,
        variables: &Variables,
    ) -> Result<Lease, ToolError> {
        let settings = format!("{start:?} {:?}", variables.keys());
        let found = {
            let mut idle = lock(&self.idle);
            let at =
                idle.iter().position(|(_, kept)| kept.settings == settings && kept.code == code);
            at.map(|at| idle.swap_remove(at).1)
        };
        let kept = match found.filter(|kept| kept.host.is_ready() && kept.protected.is_intact()) {
            Some(kept) => kept,
            None => {
                let host = Host::start(start, &runner.sandbox, variables)
                    .map_err(|error| error.to_string())?;
                IdleHost { host, settings, code, protected: Protected::of(start) }
            }
        };
        // An overlay would go on showing old files, and the writes that were to be thrown away.
        let is_overlaid = start.policy.as_ref().is_some_and(|policy| !policy.edits)
            && runner.sandbox.discards_writes();
        Ok(Lease { kept: Some(kept), is_reusable: !is_overlaid })
    }

    /// Takes back a host. One whose tool has created a protected file ends, which sets the file
    /// aside.
    pub async fn release(&self, mut lease: Lease, is_sound: bool) {
        let Some(mut kept) = lease.kept.take() else { return };
        if !(is_sound && lease.is_reusable && kept.protected.is_intact()) {
            return kept.host.stop().await;
        }
        let expiry = Instant::now() + IDLE_LIFETIME;
        let idle = Arc::downgrade(&self.idle);
        lock(&self.idle).push((expiry, kept));
        tokio::spawn(async move {
            tokio::time::sleep_until(expiry).await;
            idle.upgrade().inspect(|idle| lock(idle).retain(|(end, _)| *end > expiry));
        });
    }
}

impl Lease {
    pub fn host(&mut self) -> &mut Host {
        &mut self.kept.as_mut().expect("only `release` and `drop` take the host").host
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (Some(mut kept), Ok(runtime)) =
            (self.kept.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move { kept.host.abort().await });
        }
    }
}
