//! Starts commands with `sandbox-exec`.

use std::collections::btree_map::{BTreeMap, Entry};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use gremio_sys::{files, lock, programs};

use super::folders::UserFolders;
use super::processes::{LSOF, Sessions};
use super::profile::profile;
use crate::layout::{Access, Layout};
use crate::loopback::Loopback;
use crate::sandbox::{Engine, Probe};
use crate::{Backend, Destination, Launch, Process, SandboxError, Setup};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

pub(crate) const ENGINES: &[(Backend, Probe)] = &[(Backend::Seatbelt, probe)];

struct Seatbelt {
    sessions: Arc<Sessions>,
    /// Commands that do not share a temporary folder do not share these either.
    user_folders: Mutex<BTreeMap<PathBuf, UserFolders>>,
    /// The folder that holds the stand-in for `mktemp`.
    programs: PathBuf,
}

fn probe(setup: &Setup) -> Result<Box<dyn Engine>, String> {
    let output = Command::new(PROGRAM)
        .args(["-p", &profile(&Layout::default(), &[&setup.scratch]), "/usr/bin/true"])
        .env_clear()
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("{PROGRAM} cannot be started ({error})"))?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        return Err(format!("Seatbelt failed ({})", message.trim()));
    }
    let programs = setup.scratch.join("bin/seatbelt");
    write_mktemp(&programs)
        .map_err(|error| format!("{} cannot be written ({error})", programs.display()))?;
    Ok(Box::new(Seatbelt { sessions: Arc::default(), user_folders: Mutex::default(), programs }))
}

fn write_mktemp(folder: &Path) -> io::Result<()> {
    let script = folder.join("mktemp");
    files::create_private_folder(folder)?;
    fs::write(&script, include_bytes!("mktemp.sh"))?;
    fs::set_permissions(script, fs::Permissions::from_mode(0o700))
}

impl Seatbelt {
    /// Returns the folders that only this sandbox's commands use.
    fn grant_user_folders(&self, layout: &mut Layout) -> Result<Vec<PathBuf>, SandboxError> {
        let mut all = lock(&self.user_folders);
        let folders = match all.entry(layout.temp.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let created = UserFolders::create(&layout.temp);
                entry.insert(created.map_err(SandboxError::prepare(Path::new("/var/folders")))?)
            }
        };
        layout.places.extend(folders.paths.iter().map(|path| (path.clone(), Access::Write)));
        layout.variables.extend(folders.variables());
        Ok(folders.paths.iter().chain([&layout.temp]).cloned().collect())
    }

    /// A profile cannot change or ask, so this goes by what listens and is allowed at the launch.
    fn close_users_ports(&self, layout: &mut Layout) -> Result<(), SandboxError> {
        let listed = self.sessions.users_ports();
        let mut ports =
            listed.map_err(|source| SandboxError::Start { program: LSOF.into(), source })?;
        if let Some(proxy) = &layout.proxy {
            ports.retain(|port| {
                *port != proxy.port && !proxy.gatekeeper.has_admitted(&Destination::local(*port))
            });
        }
        layout.closed_ports = ports;
        Ok(())
    }

    fn replace_mktemp(&self, launch: &mut Launch) {
        if let Some(search) = launch.variables.get_mut("PATH")
            && programs::find("mktemp", Some(search)) == Some("/usr/bin/mktemp".into())
        {
            *search = format!("{}:{search}", self.programs.display());
        }
    }
}

impl Engine for Seatbelt {
    fn start(&self, mut launch: Launch, layout: &mut Layout) -> Result<Process, SandboxError> {
        let private = self.grant_user_folders(layout)?;
        let private: Vec<&Path> = private.iter().map(PathBuf::as_path).collect();
        launch.variables.extend(layout.variables.clone());
        launch.point_java_at(&layout.temp);
        self.replace_mktemp(&mut launch);
        if !layout.network {
            self.close_users_ports(layout)?;
            // Java's usual sockets reach loopback as `::ffff:127.0.0.1`, which no rule can name.
            launch.add_java_option("-Djava.net.preferIPv4Stack=true");
        }
        let program = std::mem::replace(&mut launch.program, PROGRAM.into());
        let program = program.to_string_lossy().into_owned();
        launch
            .arguments
            .splice(..0, ["-p".into(), profile(layout, &private), "--".into(), program]);
        let keeps_strays = launch.keeps_strays;
        let sweep = layout.sweep.clone();
        Process::start(launch.into_command(), Box::new(|| Ok(())), sweep, keeps_strays)
    }

    fn loopback(&self) -> Option<Loopback> {
        Some(Loopback::Shared(self.sessions.clone()))
    }

    fn caveat(&self) -> Option<String> {
        let text = "The Seatbelt sandbox is untested. Commands share your loopback, so they can \
                    reach a local server that starts after them or belongs to another user.";
        Some(text.into())
    }
}
