//! The bubblewrap backend. Apart from overlays, it uses only options that version 0.4 has.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};

use super::mounts::Mounts;
use super::network::PrivateNetwork;
use super::private_tmp::PrivateTmp;
use super::seccomp;
use crate::layout::Layout;
use crate::sandbox::Engine;
use crate::staging::Staging;
use crate::{Launch, Process, SandboxError, Setup};

/// Root keeps its way with files that it may write, and loses the power to change mounts.
const ROOT: &str =
    "--cap-drop ALL --cap-add CAP_DAC_OVERRIDE --cap-add CAP_FOWNER --cap-add CAP_CHOWN";
/// In a container, root may be allowed user namespaces and no others.
const CONTAINED_ROOT: &str = "--unshare-user --cap-drop ALL";
/// The families that a network namespace contains. A virtual machine's sockets, for one, are not.
const CONTAINED_FAMILIES: &[libc::c_int] =
    &[libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

struct Bubblewrap {
    program: PathBuf,
    privileges: &'static str,
    /// Without it, each command gets a network of its own.
    network: Option<Arc<PrivateNetwork>>,
    scratch: PathBuf,
    tmp: Mutex<PrivateTmp>,
    overlays: Mutex<Overlays>,
}

#[derive(Default)]
struct Overlays {
    works: BTreeMap<PathBuf, bool>,
    last: Option<PathBuf>,
    /// Which caches can have an overlay, by their device and by whether their writes are staged.
    /// One launch answers for all the caches of a file system.
    works_on_device: BTreeMap<(u64, bool), bool>,
    mount_points: Option<Vec<PathBuf>>,
}

pub(super) fn probe(setup: &Setup) -> Result<Box<dyn Engine>, String> {
    let mut engine = Bubblewrap {
        program: setup.find_program("bwrap").ok_or("bubblewrap is not installed")?,
        privileges: "",
        network: None,
        scratch: setup.scratch.clone(),
        tmp: Mutex::default(),
        overlays: Mutex::default(),
    };
    let root = rustix::process::geteuid().is_root();
    let mut networks = vec![PrivateNetwork::create().map(Arc::new)];
    if networks[0].is_some() {
        // A set-user-id bubblewrap does not work from inside a user namespace.
        networks.push(None);
    }
    let mut failure = String::new();
    for network in networks {
        for privileges in if root { &[ROOT, CONTAINED_ROOT][..] } else { &[""] } {
            (engine.privileges, engine.network) = (privileges, network.clone());
            match engine.try_launch(None, None) {
                Ok(()) => return Ok(Box::new(engine)),
                Err(message) => failure = message,
            }
        }
    }
    Err(format!("bubblewrap failed ({failure})"))
}

impl Bubblewrap {
    fn command(&self, network: bool) -> Command {
        let mut command = Command::new(&self.program);
        // The supervisor is the parent, and has one thread that outlives the command.
        command.args(["--die-with-parent", "--unshare-pid", "--unshare-ipc"]);
        command.args(self.privileges.split_whitespace()).env_clear().current_dir("/");
        if !network && self.network.is_none() {
            command.arg("--unshare-net");
        }
        command
    }

    fn try_launch(&self, overlay: Option<&Path>, staging: Option<&Staging>) -> Result<(), String> {
        let mut command = self.command(false);
        command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
        if let Some(folder) = overlay {
            command.arg("--overlay-src").arg(folder);
            match staging {
                Some(staging) => command.arg("--overlay").arg(staging.upper()).arg(staging.work()),
                None => command.arg("--tmp-overlay"),
            };
            command.arg(folder);
        }
        command.args(["/bin/sh", "-c", ":"]).stdin(Stdio::null());
        if let Some(network) = self.network.clone() {
            // SAFETY: `join` is async-signal-safe.
            unsafe { command.pre_exec(move || network.join()) };
        }
        let output = command.output().map_err(|error| error.to_string())?;
        let message = String::from_utf8_lossy(&output.stderr);
        match message.lines().next() {
            _ if output.status.success() => Ok(()),
            Some(line) => Err(line.trim_start_matches("bwrap: ").to_owned()),
            None => Err(output.status.to_string()),
        }
    }
}

impl Engine for Bubblewrap {
    fn start(&self, mut launch: Launch, layout: &mut Layout) -> Result<Process, SandboxError> {
        launch.variables.extend(layout.variables.clone());
        let mut tmp = gremio_sys::lock(&self.tmp);
        let mounts = Mounts::new(layout, &mut launch, &mut tmp);
        drop(tmp);

        let mut command = self.command(layout.network);
        command.args(mounts.arguments(&layout.temp));
        let filter =
            (!layout.network).then(filter_file).transpose().map_err(SandboxError::Rules)?;
        if let Some(filter) = &filter {
            command.args(["--seccomp", &filter.as_raw_fd().to_string()]);
        }
        for (name, value) in &launch.variables {
            // The loader's variables would act on bubblewrap itself, outside the sandbox. The
            // others stay off the command line, which every user can read.
            if name.starts_with("LD_") || name == "TMPDIR" {
                command.args(["--setenv", name, value]);
            } else {
                command.env(name, value);
            }
        }
        command.arg("--chdir").arg(&launch.directory);
        command.arg("--").arg(&launch.program).args(&launch.arguments);
        command.stdin(launch.stdin).stdout(launch.stdout).stderr(launch.stderr);

        let network = self.network.clone().filter(|_| !layout.network);
        let confine = move || {
            if let Some(filter) = &filter {
                fcntl_setfd(filter, FdFlags::empty())?;
            }
            network.as_ref().map_or(Ok(()), |network| network.join())
        };
        Process::start(command, Box::new(confine), layout.sweep.clone())
    }

    fn caveat(&self) -> Option<String> {
        let text = "Each command has a loopback of its own on this system, so a server started by \
                    one cannot be reached from the next. Allow user namespaces, or the network.";
        self.network.is_none().then(|| text.into())
    }

    fn has_overlay(&self, project: Option<&Path>) -> bool {
        let mut overlays = gremio_sys::lock(&self.overlays);
        let folder = project.or(overlays.last.as_deref()).unwrap_or(&self.scratch).to_owned();
        overlays.last = Some(folder.clone());
        *overlays.works.entry(folder).or_insert_with_key(|folder| {
            folder.canonicalize().is_ok_and(|folder| self.try_launch(Some(&folder), None).is_ok())
        })
    }

    fn can_overlay(&self, cache: &Path, staging: Option<&Staging>) -> bool {
        let Ok(metadata) = cache.metadata() else { return false };
        let mut overlays = gremio_sys::lock(&self.overlays);
        // An overlay would not show what is mounted inside the folder.
        let mut mount_points = overlays.mount_points.get_or_insert_with(mount_points).iter();
        if mount_points.any(|point| point != cache && point.starts_with(cache)) {
            return false;
        }
        let works = overlays.works_on_device.entry((metadata.dev(), staging.is_some()));
        *works.or_insert_with(|| self.try_launch(Some(cache), staging).is_ok())
    }

    fn scratch_path(&self, inside: &Path) -> Option<PathBuf> {
        gremio_sys::lock(&self.tmp).outside(inside)
    }
}

fn mount_points() -> Vec<PathBuf> {
    let table = std::fs::read("/proc/self/mounts").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let points = table.lines().filter_map(|line| line.split(' ').nth(1));
    points.map(|point| point.replace("\\040", " ").into()).collect()
}

fn filter_file() -> Result<File, Box<dyn std::error::Error + Send + Sync>> {
    let mut file = File::from(memfd_create(c"seccomp", MemfdFlags::CLOEXEC)?);
    file.write_all(&seccomp::to_bytes(&seccomp::sockets(CONTAINED_FAMILIES)?))?;
    io::Seek::rewind(&mut file)?;
    Ok(file)
}
