//! The Landlock backend.
//!
//! Landlock can only grant, and a grant covers everything beneath it. To keep one path out, each
//! folder on the way to it is left ungranted and its other entries are granted one by one.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, make_bitflags,
};
use rustix::fs::{FileType, Mode, OFlags};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};

use super::network::PrivateNetwork;
use super::seccomp;
use crate::layout::{Access, Layout};
use crate::paths::{entries, is_present};
use crate::process::Confine;
use crate::sandbox::Engine;
use crate::{Launch, Process, SandboxError, Setup};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Earlier versions let any file be truncated.
const OLDEST: ABI = ABI::V3;
const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | Execute});
const WRITE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{
    WriteFile | Truncate | RemoveDir | RemoveFile | MakeDir | MakeReg | MakeSock | MakeFifo | MakeSym
    | Refer
});
/// Root could read a disk's device, and with it every hidden file, so `/dev` is not granted whole.
const DEVICES: &[&str] = &["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"];
const SHARED_MEMORY: &str = "/dev/shm";

struct Landlock {
    /// Without it, a command that is denied the network cannot use the loopback either.
    network: Option<Arc<PrivateNetwork>>,
    /// Whether the kernel can tell one Unix socket's path from another's.
    governs_sockets: bool,
}

pub(super) fn probe(_: &Setup) -> Result<Box<dyn Engine>, String> {
    if !supports(AccessFs::from_all(OLDEST)) {
        return Err("this kernel has no Landlock, or one older than that of Linux 6.2".into());
    }
    let engine = Landlock {
        network: PrivateNetwork::create().map(Arc::new),
        governs_sockets: supports(AccessFs::ResolveUnix.into()),
    };
    match engine.try_script(":") {
        Ok(()) => Ok(Box::new(engine)),
        Err(error) => Err(format!("Landlock failed ({error})")),
    }
}

fn supports(access: BitFlags<AccessFs>) -> bool {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(access).and_then(Ruleset::create).is_ok()
}

impl Engine for Landlock {
    fn start(&self, mut launch: Launch, layout: Layout) -> Result<Process, SandboxError> {
        launch.variables.extend(layout.variables.clone());
        launch.point_java_at(&layout.temp);
        let confine = self.confine(&layout).map_err(SandboxError::Rules)?;
        Process::start(launch.into_command(), confine, layout.sweep)
    }

    fn caveat(&self) -> Option<String> {
        let loopback = match self.network {
            Some(_) => "",
            None => ", and commands without network cannot use the loopback",
        };
        Some(format!(
            "Landlock cannot protect paths inside a writable project, so commands can change \
             .git/hooks, .git/config and gremio.toml{loopback}. For the full sandbox, install \
             bubblewrap and allow it user namespaces."
        ))
    }
}

impl Landlock {
    fn try_script(&self, script: &str) -> Result<(), Failure> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).env_clear().stdin(Stdio::null());
        // SAFETY: a `Confine` is async-signal-safe.
        let output = unsafe { command.pre_exec(self.confine(&Layout::default())?) }.output()?;
        if output.status.success() { Ok(()) } else { Err(output.status.to_string().into()) }
    }

    fn confine(&self, layout: &Layout) -> Result<Confine, Failure> {
        let ruleset = Option::<OwnedFd>::from(self.ruleset(layout)?).ok_or("Landlock is off")?;
        let mut filters = Vec::new();
        if !layout.network {
            let mut families = vec![libc::AF_NETLINK];
            families.extend(self.network.iter().flat_map(|_| [libc::AF_INET, libc::AF_INET6]));
            families.extend(self.governs_sockets.then_some(libc::AF_UNIX));
            filters.push(seccomp::sockets(&families)?);
        }
        if layout.access(&layout.project) != Access::Write {
            filters.push(seccomp::frozen_attributes()?);
        }
        let network = self.network.clone().filter(|_| !layout.network);
        Ok(Box::new(move || {
            if let Some(network) = &network {
                network.join()?;
            }
            set_no_new_privs(true)?;
            drop_capabilities()?;
            // SAFETY: the call takes an open descriptor and no pointer.
            if unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }
                < 0
            {
                return Err(io::Error::last_os_error());
            }
            for filter in &filters {
                seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
            }
            Ok(())
        }))
    }

    fn ruleset(&self, layout: &Layout) -> Result<RulesetCreated, RulesetError> {
        let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(OLDEST))?;
        ruleset = ruleset.scope(Scope::Signal)?;
        let mut write = WRITE;
        if !layout.network && self.governs_sockets {
            ruleset = ruleset.handle_access(AccessFs::ResolveUnix)?;
            if self.network.is_none() {
                ruleset = ruleset.scope(Scope::AbstractUnixSocket)?;
            }
            write |= AccessFs::ResolveUnix;
        }
        let mut grants = Grants(ruleset.create()?);

        grants.add(Path::new("/"), AccessFs::ReadDir.into())?;
        for device in DEVICES {
            grants.add(&Path::new("/dev").join(device), READ | AccessFs::WriteFile)?;
        }
        let with = |wanted: fn(Access) -> bool| {
            let places = layout.places.iter().filter(move |(_, access)| wanted(**access));
            places.map(|(path, _)| path.as_path())
        };
        let in_project = |path: &Path| path.starts_with(&layout.project);
        let editable = layout.access(&layout.project) == Access::Write;
        // Keeping a path out of a writable folder stops files from being created beside it, which
        // a project cannot bear. Only keys that exist are worth that.
        let holds_keys = with(|it| it == Access::Hidden).any(|it| in_project(it) && is_present(it));
        let enforced = |path: &&Path| !(editable && in_project(path)) || holds_keys;

        let hidden: Vec<_> = with(|it| it == Access::Hidden).filter(enforced).collect();
        grants.add_around(Path::new("/"), READ, &[&hidden[..], &[Path::new("/dev")]].concat())?;
        let shared_memory = Some(Path::new(SHARED_MEMORY));
        for place in with(|it| it != Access::Hidden).chain(shared_memory) {
            grants.add_around(place, READ, &hidden)?;
        }
        let closed: Vec<_> = with(|it| it >= Access::Read).filter(enforced).collect();
        for place in with(|it| it == Access::Write).chain(shared_memory) {
            grants.add_around(place, write, &closed)?;
        }
        Ok(grants.0)
    }
}

struct Grants(RulesetCreated);

impl Grants {
    /// Grants `root` except for the `fences` in it.
    fn add_around(
        &mut self,
        root: &Path,
        access: BitFlags<AccessFs>,
        fences: &[&Path],
    ) -> Result<(), RulesetError> {
        let inside: Vec<_> = fences.iter().copied().filter(|it| it.starts_with(root)).collect();
        if inside.is_empty() {
            return self.add(root, access);
        }
        if !inside.contains(&root) {
            for entry in entries(root) {
                self.add_around(&entry.path(), access, &inside)?;
            }
        }
        Ok(())
    }

    /// Links are skipped: what they lead to has grants of its own or must have none.
    fn add(&mut self, path: &Path, mut access: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) else { return Ok(()) };
        match rustix::fs::fstat(&file).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
            Ok(FileType::Directory) => {}
            Ok(FileType::Symlink) | Err(_) => return Ok(()),
            Ok(_) => access &= AccessFs::from_file(ABI::V9),
        }
        (&mut self.0).add_rule(PathBeneath::new(file, access)).map(drop)
    }
}

/// Root keeps only its way with files, which Landlock bounds. With `no_new_privs`, `exec` gives
/// nothing back.
fn drop_capabilities() -> io::Result<()> {
    let kept = CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
    let mut sets = capabilities(None)?;
    sets.permitted &= kept;
    sets.effective &= kept;
    sets.inheritable = CapabilitySet::empty();
    Ok(set_capabilities(None, sets)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_namespaces_or_socket_rules_no_socket_opens() {
        let engine = Landlock { network: None, governs_sockets: false };
        let refused =
            "/bin/bash -c ': </dev/tcp/127.0.0.1/0' 2>&1 | /bin/grep -q 'socket: .*not permitted'";
        engine.try_script(refused).unwrap();
        assert!(engine.caveat().unwrap().contains("loopback"));
    }
}
