//! The Landlock backend.
//!
//! Landlock can only grant, and a grant covers everything beneath it. To keep one path out, each
//! folder on the way to it is left ungranted and its other entries are granted one by one. New
//! files in those folders are then out of reach, so inside writable folders mounts do the job
//! wherever the system allows them.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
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

use super::Bridge;
use super::covers::Covers;
use super::network::PrivateNetwork;
use super::seccomp;
use crate::layout::{Access, Layout};
use crate::loopback::Loopback;
use crate::paths::{entries, is_present};
use crate::process::Confine;
use crate::sandbox::Engine;
use crate::{Launch, Process, SandboxError, Setup, build_folders};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Earlier versions let any file be truncated.
const OLDEST: ABI = ABI::V3;
const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | Execute});
const WRITE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{
    WriteFile | Truncate | RemoveDir | RemoveFile | MakeDir | MakeReg | MakeSock | MakeFifo
    | MakeSym | Refer
});
/// Adds entries to a folder, and can do nothing to those that are in it.
const CREATE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{MakeDir | MakeReg});
/// Root could read a disk's device, and with it every hidden file, so `/dev` is not granted whole.
const DEVICES: &[&str] = &["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"];
const SHARED_MEMORY: &str = "/dev/shm";

struct Landlock {
    /// Without it, a command that is denied the network cannot use the loopback either.
    network: Option<Arc<PrivateNetwork>>,
    bridge: Option<Arc<Bridge>>,
    /// Whether the kernel can tell one Unix socket's path from another's.
    governs_sockets: bool,
    /// Whether a command can be given mounts of its own.
    has_mounts: bool,
}

pub(super) fn probe(_: &Setup) -> Result<Box<dyn Engine>, String> {
    if !supports(AccessFs::from_all(OLDEST)) {
        return Err("this kernel has no Landlock, or one older than that of Linux 6.2".into());
    }
    let network = PrivateNetwork::create().map(Arc::new);
    let mut engine = Landlock {
        bridge: network.as_ref().and_then(Bridge::new),
        network,
        governs_sockets: supports(AccessFs::ResolveUnix.into()),
        has_mounts: false,
    };
    if engine.network.is_some() && engine.try_script(":", Covers::trial()).is_ok() {
        engine.has_mounts = true;
        return Ok(Box::new(engine));
    }
    match engine.try_script(":", Covers::default()) {
        Ok(()) => Ok(Box::new(engine)),
        Err(error) => Err(format!("Landlock failed ({error})")),
    }
}

fn supports(access: BitFlags<AccessFs>) -> bool {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(access).and_then(Ruleset::create).is_ok()
}

impl Engine for Landlock {
    fn start(&self, mut launch: Launch, layout: &mut Layout) -> Result<Process, SandboxError> {
        launch.variables.extend(layout.variables.clone());
        launch.point_java_at(&layout.temp);
        let covers = if self.has_mounts { Covers::new(layout) } else { Covers::default() };
        if !self.has_mounts && layout.access(&layout.project) == Access::Write {
            make_up_for_mounts(layout, &launch);
        }
        let confine =
            self.confine(layout, covers, &launch.directory).map_err(SandboxError::Rules)?;
        let keeps_strays = launch.keeps_strays;
        Process::start(launch.into_command(), confine, layout.sweep.clone(), keeps_strays)
    }

    fn loopback(&self) -> Option<Loopback> {
        self.bridge.clone().map(Loopback::Private)
    }

    fn has_mounts(&self) -> bool {
        self.has_mounts
    }

    fn caveat(&self) -> Option<String> {
        if self.has_mounts {
            let text = "Landlock cannot keep commands from changing what is in your build caches. \
                        For the full sandbox, install bubblewrap.";
            return Some(if self.bridge.is_some() { text } else { super::NO_BRIDGE }.into());
        }
        let loopback = match self.network {
            Some(_) => "",
            None => ". A command gets all of the network, or none and no loopback",
        };
        Some(format!(
            "Without user namespaces, Landlock cannot keep commands from changing your build \
             caches, and protects .git/hooks and .git/config only by putting them back{loopback}. \
             For the full sandbox, install bubblewrap and allow it user namespaces."
        ))
    }
}

/// Has the sweep put back the project's read-only files, and lets builds start beside a hidden one.
fn make_up_for_mounts(layout: &mut Layout, launch: &Launch) {
    let mut hides_some = false;
    for (path, access) in &layout.places {
        if path.starts_with(&layout.project) {
            hides_some |= *access == Access::Hidden && is_present(path);
            if matches!(access, Access::Read | Access::GitControl) {
                layout.sweep.keep_content(&layout.project, path);
            }
        }
    }
    // A command that makes a folder by name would fail if the folder were there already.
    if hides_some && !launch.arguments.iter().any(|argument| argument.contains("mkdir")) {
        for output in build_folders::usual_outputs(&layout.project) {
            output.prepare(&mut layout.sweep);
        }
    }
}

impl Landlock {
    fn try_script(&self, script: &str, covers: Covers) -> Result<(), Failure> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).env_clear().stdin(Stdio::null());
        let confine = self.confine(&Layout::default(), covers, Path::new("/"))?;
        // SAFETY: a `Confine` is async-signal-safe.
        let output = unsafe { command.pre_exec(confine) }.output()?;
        if output.status.success() { Ok(()) } else { Err(output.status.to_string().into()) }
    }

    fn confine(
        &self,
        layout: &Layout,
        covers: Covers,
        directory: &Path,
    ) -> Result<Confine, Failure> {
        let ruleset = self.ruleset(layout, &covers)?;
        let ruleset = Option::<OwnedFd>::from(ruleset).ok_or("Landlock is off")?;
        let directory = CString::new(directory.as_os_str().as_bytes())?;
        let mut filters = Vec::new();
        if !layout.network {
            let mut families = vec![libc::AF_NETLINK];
            families.extend(self.network.iter().flat_map(|_| [libc::AF_INET, libc::AF_INET6]));
            let has_sockets = self.governs_sockets || !layout.sockets.is_empty();
            families.extend(has_sockets.then_some(libc::AF_UNIX));
            filters.push(seccomp::sockets(&families)?);
        }
        if layout.access(&layout.project) != Access::Write {
            filters.push(seccomp::frozen_attributes()?);
        }
        let network = self.network.clone();
        let is_online = layout.network;
        Ok(Box::new(move || {
            match &network {
                Some(network) if !is_online => network.join()?,
                Some(network) if !covers.is_empty() => network.join_owner()?,
                _ => {}
            }
            if !covers.is_empty() {
                covers.apply(&directory)?;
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

    fn ruleset(&self, layout: &Layout, covers: &Covers) -> Result<RulesetCreated, RulesetError> {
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
        let mut grants = Grants { ruleset: ruleset.create()?, hidden_files: Vec::new() };

        grants.add(Path::new("/"), AccessFs::ReadDir.into())?;
        for socket in layout.sockets.iter().filter(|_| self.governs_sockets) {
            grants.add(socket, AccessFs::ResolveUnix.into())?;
        }
        for device in DEVICES {
            grants.add(&Path::new("/dev").join(device), READ | AccessFs::WriteFile)?;
        }
        let with = |wanted: fn(Access) -> bool| {
            let places = layout.places.iter().filter(move |(_, access)| wanted(**access));
            places.map(|(path, _)| path.as_path())
        };
        let editable = layout.access(&layout.project) == Access::Write;
        // Keeping a path out of a writable folder stops new files beside it from being used, which
        // a project can hardly bear. Only a hidden path that exists is worth that.
        let enforced = |path: &&Path| {
            let is_spared = editable && path.starts_with(&layout.project)
                || self.has_mounts && layout.writable_around(path).is_some();
            let is_secret = layout.access(path) == Access::Hidden && is_present(path);
            !covers.protects(path) && (is_secret || !is_spared)
        };

        let hidden: Vec<_> = with(|access| access == Access::Hidden).filter(enforced).collect();
        let files = hidden.iter().filter_map(|path| path.metadata().ok());
        grants.hidden_files = files.map(|file| (file.dev(), file.ino())).collect();
        grants.add_around(Path::new("/"), READ, &[&hidden[..], &[Path::new("/dev")]].concat())?;
        let shared_memory = Some(Path::new(SHARED_MEMORY));
        for place in with(|access| access != Access::Hidden).chain(shared_memory) {
            grants.add_around(place, READ, &hidden)?;
        }
        let closed: Vec<_> = with(|access| access >= Access::Read).filter(enforced).collect();
        for place in with(|access| access == Access::Write).chain(shared_memory) {
            grants.add_around(place, write, &closed)?;
        }
        if editable && !self.has_mounts {
            grants.add(&layout.project, CREATE)?;
        }
        Ok(grants.ruleset)
    }
}

struct Grants {
    ruleset: RulesetCreated,
    /// Files are known by device and inode. A grant to a hard link would open the file under all
    /// its names.
    hidden_files: Vec<(u64, u64)>,
}

impl Grants {
    /// Grants `root` except for the `fences` in it.
    fn add_around(
        &mut self,
        root: &Path,
        access: BitFlags<AccessFs>,
        fences: &[&Path],
    ) -> Result<(), RulesetError> {
        let inside: Vec<_> =
            fences.iter().copied().filter(|fence| fence.starts_with(root)).collect();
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
        let Ok(stat) = rustix::fs::fstat(&file) else { return Ok(()) };
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => {}
            FileType::Symlink => return Ok(()),
            _ if self.hidden_files.contains(&(stat.st_dev, stat.st_ino)) => return Ok(()),
            _ => access &= AccessFs::from_file(ABI::V9),
        }
        (&mut self.ruleset).add_rule(PathBeneath::new(file, access)).map(drop)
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
    use std::collections::BTreeMap;
    use std::fs;

    use super::*;
    use crate::Policy;
    use crate::sweep::Sweep;

    const WITHOUT_NAMESPACES: Landlock =
        Landlock { network: None, bridge: None, governs_sockets: false, has_mounts: false };

    /// Whether `script` succeeds in `top/project`, which has a hidden `.env` and read-only rules.
    fn succeeds(top: &Path, script: &str) -> bool {
        let project = top.join("project");
        let variables = BTreeMap::from([("PATH".to_owned(), "/usr/bin:/bin".to_owned())]);
        let setup = Setup {
            home: top.join("home"),
            variables: variables.clone(),
            scratch: top.join("scratch"),
            only: None,
        };
        let policy = Policy {
            project: project.clone(),
            edits: true,
            read_only: vec![project.join(".claude/settings.json")],
            hidden: vec![project.join(".env")],
            ..Policy::default()
        };
        let launch = Launch {
            program: "/bin/sh".into(),
            arguments: vec!["-ec".into(), script.into()],
            directory: project,
            variables,
            stdin: Stdio::null(),
            stdout: Stdio::null(),
            stderr: Stdio::null(),
            keeps_strays: false,
        };
        let engine = WITHOUT_NAMESPACES;
        let mut layout = Layout::new(&setup, &policy, &launch, &engine, Sweep::default()).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let run = async { engine.start(launch, &mut layout).unwrap().wait().await.unwrap() };
        runtime.block_on(run).success()
    }

    fn project_with(files: &[&str]) -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        for name in files {
            let path = top.path().join("project").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "old").unwrap();
        }
        top
    }

    #[test]
    fn without_namespaces_or_socket_rules_no_socket_opens() {
        let engine = WITHOUT_NAMESPACES;
        let refused =
            "/bin/bash -c ': </dev/tcp/127.0.0.1/0' 2>&1 | /bin/grep -q 'socket: .*not permitted'";
        engine.try_script(refused, Covers::default()).unwrap();
        assert!(engine.caveat().unwrap().contains("loopback"));
    }

    #[test]
    fn without_namespaces_a_hidden_file_leaves_the_project_buildable() {
        let top = project_with(&[".env", "Cargo.toml"]);
        assert!(succeeds(top.path(), "mkdir out"));
        assert!(succeeds(top.path(), "echo x > out/f; echo x > target/f; cat out/f target/f"));
        succeeds(top.path(), "ln .env second");
        for script in ["cat .env", "cat second", "echo x > .env", "mv .env moved", "rm .env"] {
            assert!(!succeeds(top.path(), script), "{script}");
        }
    }

    #[test]
    fn without_namespaces_a_read_only_file_is_put_back() {
        let top = project_with(&[".claude/settings.json", ".git/HEAD", ".git/config"]);
        assert!(succeeds(top.path(), "echo new | tee .git/config .git/hooks/pre-commit"));
        assert_eq!(fs::read_to_string(top.path().join("project/.git/config")).unwrap(), "old");
        assert!(!top.path().join("project/.git/hooks/pre-commit").exists());
        let settings = top.path().join("project/.claude/settings.json");
        for script in ["echo {} > .claude/settings.json", "rm -r .claude"] {
            assert!(succeeds(top.path(), script));
            assert_eq!(fs::read_to_string(&settings).unwrap(), "old");
            assert_eq!(entries(settings.parent().unwrap()).count(), 2);
        }
    }
}
