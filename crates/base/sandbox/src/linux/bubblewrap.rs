//! The bubblewrap backend. Apart from overlays, it uses only options that version 0.4 has.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};

use super::Bridge;
use super::covers::Covers;
use super::mounts::Mounts;
use super::network::PrivateNetwork;
use super::private_tmp::PrivateTmp;
use super::seccomp;
use crate::drafts::Draft;
use crate::layout::Layout;
use crate::loopback::Loopback;
use crate::process::Confine;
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
    bridge: Option<Arc<Bridge>>,
    /// Whether a link can be mounted over a file, which takes Linux 5.12.
    mounts_links: OnceLock<bool>,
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
        bridge: None,
        mounts_links: OnceLock::new(),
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
            match engine.try_launch(None, Covers::default()) {
                Ok(()) => {
                    engine.bridge = engine.network.as_ref().and_then(Bridge::new);
                    return Ok(Box::new(engine));
                }
                Err(message) => failure = message,
            }
        }
    }
    Err(format!("bubblewrap failed ({failure})"))
}

impl Bubblewrap {
    fn command(&self, network: bool) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["--unshare-pid", "--unshare-ipc"]);
        command.args(self.privileges.split_whitespace()).env_clear().current_dir("/");
        if !network && self.network.is_none() {
            command.arg("--unshare-net");
        }
        command
    }

    /// Joins the namespaces that the command needs, and makes the mounts that bubblewrap cannot.
    fn enter(&self, is_online: bool, covers: Covers) -> Confine {
        let network = self.network.clone();
        Box::new(move || {
            match &network {
                Some(network) if !is_online => network.join()?,
                Some(network) if !covers.is_empty() => network.join_owner()?,
                _ => {}
            }
            if covers.is_empty() { Ok(()) } else { covers.apply(c"/") }
        })
    }

    fn is_in_user_namespace(&self) -> bool {
        // Gremio may be in one itself, as in a rootless container.
        static IS_CONTAINED: LazyLock<bool> = LazyLock::new(|| {
            let users = std::fs::read_to_string("/proc/self/uid_map").unwrap_or_default();
            !users.contains(&u32::MAX.to_string())
        });
        *IS_CONTAINED || self.network.as_ref().is_some_and(|network| network.has_owner())
    }

    fn try_launch(&self, overlay: Option<&Path>, covers: Covers) -> Result<(), String> {
        let mut command = self.command(false);
        command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
        if let Some(folder) = overlay {
            command.arg("--overlay-src").arg(folder).arg("--tmp-overlay").arg(folder);
        }
        command.args(["/bin/sh", "-c", ":"]).stdin(Stdio::null());
        // SAFETY: a `Confine` is async-signal-safe.
        unsafe { command.pre_exec(self.enter(false, covers)) };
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
        // Its cache is on another mount, so uv would warn at each install that it cannot link.
        launch.variables.entry("UV_LINK_MODE".into()).or_insert("copy".into());
        if let Some(settings) = &layout.ssh_settings {
            // This shows the copies through the private `/tmp`.
            let copy = settings.copy.display().to_string();
            launch.variables.insert("GREMIO_SSH_SETTINGS".into(), copy);
        }
        let mut tmp = gremio_sys::lock(&self.tmp);
        let mounts = Mounts::new(layout, &mut launch, &mut tmp);
        drop(tmp);

        let mut command = self.command(layout.network);
        if !launch.keeps_strays {
            // The supervisor is the parent, and has one thread that outlives the command.
            command.arg("--die-with-parent");
        }
        command.args(mounts.arguments(&layout.temp));
        if let Some(settings) = &layout.ssh_settings {
            command.arg("--ro-bind").arg(&settings.copy).arg(&settings.original);
        }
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

        let covers = Covers::for_bubblewrap(layout, self.is_in_user_namespace());
        let mut enter = self.enter(layout.network, covers);
        let confine = move || {
            if let Some(filter) = &filter {
                fcntl_setfd(filter, FdFlags::empty())?;
            }
            enter()
        };
        Process::start(command, Box::new(confine), layout.sweep.clone(), launch.keeps_strays)
    }

    fn loopback(&self) -> Option<Loopback> {
        self.bridge.clone().map(Loopback::Private)
    }

    fn has_mounts(&self) -> bool {
        self.network.is_some()
    }

    fn can_mount(&self, draft: &Draft) -> bool {
        let try_link = || {
            let mut covers = Covers::default();
            covers.add_link(draft);
            self.try_launch(None, covers).is_ok()
        };
        !draft.is_config || *self.mounts_links.get_or_init(try_link)
    }

    fn caveat(&self) -> Option<String> {
        let text = "Each command has a loopback of its own on this system, so a server started by \
                    one cannot be reached from the next. Allow user namespaces, or the network.";
        if self.network.is_none() {
            return Some(text.into());
        }
        self.bridge.is_none().then(|| super::NO_BRIDGE.into())
    }

    fn has_overlay(&self, project: Option<&Path>) -> bool {
        let mut overlays = gremio_sys::lock(&self.overlays);
        let folder = project.or(overlays.last.as_deref()).unwrap_or(&self.scratch).to_owned();
        overlays.last = Some(folder.clone());
        *overlays.works.entry(folder).or_insert_with_key(|folder| {
            let works = |folder: PathBuf| self.try_launch(Some(&folder), Covers::default()).is_ok();
            folder.canonicalize().is_ok_and(works)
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
        *works.or_insert_with(|| {
            let mut covers = Covers::default();
            if let Some(staging) = staging {
                covers.add_overlay(staging, self.is_in_user_namespace());
            }
            self.try_launch(staging.is_none().then_some(cache), covers).is_ok()
        })
    }

    fn scratch_path(&self, inside: &Path) -> Option<PathBuf> {
        gremio_sys::lock(&self.tmp).outside(&self.scratch.join("tmp"), inside)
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
