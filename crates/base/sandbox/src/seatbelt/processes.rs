//! What `ps` and `lsof` say of the processes of commands, and of who listens on which port.

use std::collections::BTreeSet;
use std::io;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use gremio_sys::lock;
use libc::pid_t;

use crate::Port;

pub(super) const LSOF: &str =
    if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "/usr/bin/lsof" };
/// A job's ports are asked for far more often than a program should be started.
const PORTS_STAY_FRESH: Duration = Duration::from_millis(500);

/// The processes of one running command. Its first one leads both a session and a group.
pub(crate) struct Session {
    leader: pid_t,
    ports: Mutex<Option<(Instant, Vec<Port>)>>,
}

impl Session {
    pub fn led_by(leader: pid_t) -> Self {
        Self { leader, ports: Mutex::default() }
    }

    fn holds(&self, process: pid_t) -> bool {
        // SAFETY: a plain system call.
        unsafe { libc::getsid(process) == self.leader }
    }

    /// The command lines of its processes.
    pub fn programs(&self) -> io::Result<Vec<String>> {
        let table = output_of("/bin/ps", &["-Aww", "-o", "pid=", "-o", "stat=", "-o", "args="])?;
        let own_line = |row: &str| {
            let (process, rest) = row.trim_start().split_once(' ')?;
            let (state, line) = rest.trim_start().split_once(' ')?;
            let is_own = !state.starts_with('Z') && self.holds(process.parse().ok()?);
            is_own.then(|| line.trim().to_owned())
        };
        Ok(table.lines().filter_map(own_line).collect())
    }

    /// The ports that its group listens on.
    pub fn ports(&self) -> Vec<Port> {
        let mut last = lock(&self.ports);
        if let Some((_, ports)) = last.as_ref().filter(|(at, _)| at.elapsed() < PORTS_STAY_FRESH) {
            return ports.clone();
        }
        let found = listeners(&["-a", "-g", &self.leader.to_string()]).unwrap_or_default();
        let numbers: BTreeSet<u16> = found.iter().map(|listener| listener.port).collect();
        let ports = numbers.into_iter().map(|number| Port { number, is_reachable: true });
        last.insert((Instant::now(), ports.collect())).1.clone()
    }
}

/// The running commands of one sandbox.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<Vec<Weak<Session>>>);

impl Sessions {
    pub fn add(&self, session: &Arc<Session>) {
        let mut sessions = lock(&self.0);
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(session));
    }

    fn hold(&self, process: pid_t) -> bool {
        lock(&self.0).iter().filter_map(Weak::upgrade).any(|session| session.holds(process))
    }

    /// The ports on which programs other than these commands listen.
    pub fn users_ports(&self) -> io::Result<Vec<u16>> {
        let others = listeners(&[])?.into_iter().filter(|listener| !self.hold(listener.process));
        let ports: BTreeSet<u16> = others.map(|listener| listener.port).collect();
        Ok(ports.into_iter().collect())
    }

    /// Whether these commands listen on a port, and no other program does.
    pub fn own_port(&self, port: u16) -> bool {
        let found = listeners_on(port);
        !found.is_empty() && found.iter().all(|listener| self.hold(listener.process))
    }
}

/// The name of the program that listens on a port, if one of the user's does.
pub fn program_on(port: u16) -> Option<String> {
    listeners_on(port).pop().map(|listener| listener.program)
}

struct Listener {
    process: pid_t,
    program: String,
    port: u16,
}

fn listeners_on(port: u16) -> Vec<Listener> {
    let mut found = listeners(&[]).unwrap_or_default();
    found.retain(|listener| listener.port == port);
    found
}

/// The listening TCP sockets of the user's processes. Those of other users cannot be seen.
fn listeners(selection: &[&str]) -> io::Result<Vec<Listener>> {
    // The first flags spare it every call that could wait for a name server or a file server.
    let arguments = [&["-bwnPl", "-iTCP", "-sTCP:LISTEN", "-Fpcn"], selection].concat();
    let mut found = Vec::new();
    let mut process = 0;
    let mut program = "";
    let fields = output_of(LSOF, &arguments)?;
    for field in fields.lines() {
        match field.split_at_checked(1) {
            Some(("p", number)) => process = number.parse().map_err(io::Error::other)?,
            Some(("c", name)) => program = name,
            Some(("n", address)) => {
                if let Some(Ok(port)) = address.rsplit(':').next().map(str::parse) {
                    found.push(Listener { process, program: program.into(), port });
                }
            }
            _ => {}
        }
    }
    Ok(found)
}

/// The status tells nothing, since `lsof` fails whenever it finds no match.
fn output_of(program: &str, arguments: &[&str]) -> io::Result<String> {
    let output = Command::new(program).args(arguments).env_clear().stdin(Stdio::null()).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::os::unix::process::CommandExt;

    use super::*;

    #[test]
    fn a_commands_server_is_told_from_the_users() {
        let users = TcpListener::bind("127.0.0.1:0").unwrap();
        let users_port = users.local_addr().unwrap().port();
        let code = "import socket, sys; server = socket.create_server(('127.0.0.1', 0)); \
                    print(server.getsockname()[1]); sys.stdin.read()";
        let mut command = Command::new("python3");
        command.args(["-uc", code]).stdin(Stdio::piped()).stdout(Stdio::piped());
        // SAFETY: `setsid` is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let mut server = command.spawn().unwrap();
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let port = line.parse().unwrap();
        let session = Arc::new(Session::led_by(server.id() as pid_t));
        let sessions = Sessions::default();
        sessions.add(&session);

        assert_eq!(session.ports(), [Port { number: port, is_reachable: true }]);
        let programs = session.programs().unwrap();
        assert!(matches!(&programs[..], [only] if only.ends_with(code)), "{programs:?}");
        assert!(program_on(port).unwrap().to_lowercase().starts_with("python"));
        assert!(sessions.own_port(port) && !sessions.own_port(users_port));
        let closed = sessions.users_ports().unwrap();
        assert!(closed.contains(&users_port) && !closed.contains(&port));

        drop(session);
        assert!(!sessions.own_port(port));
        server.wait().unwrap();
    }
}
