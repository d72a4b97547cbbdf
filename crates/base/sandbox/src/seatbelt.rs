//! The macOS backend. Only the text of its profiles is tested; it has never run on macOS.

use std::path::Path;

use crate::layout::{Access, Layout};

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow file-read* user-preference-read)
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.system.logger"))
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
"#;

/// Name resolution and certificate checks are services of the system.
const NETWORK: &str = r#"(allow network* system-socket)
(allow mach-lookup
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// There is one loopback for the whole machine, and test suites need it.
const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// The last rule that matches decides, so each place comes after the places around it.
fn profile(layout: &Layout) -> String {
    let mut lines = Vec::new();
    if !layout.network {
        lines.push(format!("(allow network* (subpath {}))", quote(&layout.temp)));
    }
    for (path, access) in &layout.places {
        let place = format!("(subpath {})", quote(path));
        let enclosing = path.parent().map(|parent| layout.access(parent));
        if *access != Access::Hidden && enclosing == Some(Access::Hidden) {
            lines.push(format!("(allow file-read* {place})"));
            lines.push(format!("(allow file-read-metadata (path-ancestors {}))", quote(path)));
        }
        lines.push(match access {
            Access::Write => format!("(allow file-write* file-link {place})"),
            Access::Hidden => format!("(deny file-read* file-write* file-link {place})"),
            _ => format!("(deny file-write* file-link {place})"),
        });
    }
    // Rules match names, so renaming a folder would carry what is inside it out of their reach.
    for (path, _) in layout.places.iter().filter(|(_, access)| **access != Access::Write) {
        if let Some(root) = layout.writable_around(path) {
            for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(root)) {
                lines.push(format!("(deny file-write-unlink (literal {}))", quote(folder)));
            }
        }
    }
    lines.dedup();
    [BASE, if layout.network { NETWORK } else { LOOPBACK }, &lines.join("\n")].concat()
}

fn quote(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(target_os = "macos")]
pub(crate) use engine::ENGINES;

#[cfg(target_os = "macos")]
mod engine {
    use std::process::{Command, Stdio};

    use crate::layout::Layout;
    use crate::loopback::Loopback;
    use crate::sandbox::{Engine, Probe};
    use crate::{Backend, Launch, Process, SandboxError, Setup};

    const PROGRAM: &str = "/usr/bin/sandbox-exec";

    pub(crate) const ENGINES: &[(Backend, Probe)] = &[(Backend::Seatbelt, probe)];

    struct Seatbelt;

    fn probe(setup: &Setup) -> Result<Box<dyn Engine>, String> {
        let layout = Layout { temp: setup.scratch.clone(), ..Layout::default() };
        let output = Command::new(PROGRAM)
            .args(["-p", &super::profile(&layout), "/usr/bin/true"])
            .env_clear()
            .stdin(Stdio::null())
            .output()
            .map_err(|error| format!("{PROGRAM} cannot be started ({error})"))?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            return Err(format!("Seatbelt failed ({})", message.trim()));
        }
        Ok(Box::new(Seatbelt))
    }

    impl Engine for Seatbelt {
        fn start(&self, mut launch: Launch, layout: &mut Layout) -> Result<Process, SandboxError> {
            let program = std::mem::replace(&mut launch.program, PROGRAM.into());
            let program = program.to_string_lossy().into_owned();
            launch.arguments.splice(..0, ["-p".into(), super::profile(layout), program]);
            launch.variables.extend(layout.variables.clone());
            launch.point_java_at(&layout.temp);
            let keeps_strays = launch.keeps_strays;
            let sweep = layout.sweep.clone();
            Process::start(launch.into_command(), Box::new(|| Ok(())), sweep, keeps_strays)
        }

        fn loopback(&self) -> Option<Loopback> {
            Some(Loopback::Shared)
        }

        fn caveat(&self) -> Option<String> {
            let text = "The Seatbelt sandbox is untested. Commands without network can still \
                        reach services on this machine's loopback address.";
            Some(text.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(network: bool) -> Layout {
        let places = [
            ("/data", Access::Hidden),
            ("/data/p", Access::Write),
            ("/data/p/.git/hooks", Access::GitControl),
            ("/odd \"\\", Access::Write),
        ];
        let places = places.map(|(path, access)| (path.into(), access)).into();
        Layout { places, network, temp: "/t".into(), ..Layout::default() }
    }

    #[test]
    fn deeper_places_come_later_and_their_folders_stay_put() {
        let rules = r#"(allow network* (subpath "/t"))
(deny file-read* file-write* file-link (subpath "/data"))
(allow file-read* (subpath "/data/p"))
(allow file-read-metadata (path-ancestors "/data/p"))
(allow file-write* file-link (subpath "/data/p"))
(deny file-write* file-link (subpath "/data/p/.git/hooks"))
(allow file-write* file-link (subpath "/odd \"\\"))
(deny file-write-unlink (literal "/data/p/.git"))
(deny file-write-unlink (literal "/data/p"))"#;
        assert_eq!(profile(&layout(false)), [BASE, LOOPBACK, rules].concat());
    }

    #[test]
    fn the_network_opens_only_on_request() {
        assert!(profile(&layout(true)).contains(NETWORK));
        assert!(!profile(&layout(false)).contains("system-socket"));
    }
}
