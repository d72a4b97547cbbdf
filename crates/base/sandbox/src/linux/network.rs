//! A network namespace with nothing but a loopback, shared by all of a sandbox's commands.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::process::{getegid, geteuid};

/// Open descriptors keep the namespaces alive; no process has to.
pub(super) struct PrivateNetwork {
    /// The user namespace that owns the network, where gremio lacks the right to make one directly.
    owner: Option<File>,
    network: File,
}

impl PrivateNetwork {
    /// `None` where the system allows no such namespace.
    pub fn create() -> Option<Self> {
        let direct = geteuid().is_root().then(|| Self::create_with(false).ok()).flatten();
        direct.or_else(|| Self::create_with(true).ok())
    }

    fn create_with(user_namespace: bool) -> io::Result<Self> {
        let users = format!("{0} {0} 1", geteuid().as_raw());
        let groups = format!("{0} {0} 1", getegid().as_raw());
        let flags = libc::CLONE_NEWNET | if user_namespace { libc::CLONE_NEWUSER } else { 0 };
        let mut command = Command::new("/bin/sh");
        command.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: the closure makes only system calls, on data prepared before the fork.
        unsafe {
            command.pre_exec(move || {
                check(libc::unshare(flags))?;
                if user_namespace {
                    write_file(c"/proc/self/setgroups", "deny")?;
                    write_file(c"/proc/self/uid_map", &users)?;
                    write_file(c"/proc/self/gid_map", &groups)?;
                }
                raise_loopback()
            });
        }
        let mut holder = command.spawn()?;
        let open = |kind| File::open(format!("/proc/{}/ns/{kind}", holder.id()));
        let owner = user_namespace.then(|| open("user")).transpose();
        let network = open("net");
        let _ = holder.kill();
        holder.wait()?;
        Ok(Self { owner: owner?, network: network? })
    }

    /// Moves the calling process in. Async-signal-safe; the process must have a single thread.
    pub fn join(&self) -> io::Result<()> {
        self.join_owner()?;
        enter(&self.network)
    }

    /// Gives the calling process the right to make namespaces, and leaves it the host's network.
    pub fn join_owner(&self) -> io::Result<()> {
        self.owner.as_ref().map_or(Ok(()), enter)
    }
}

fn enter(namespace: &File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and the call takes no pointer.
    check(unsafe { libc::setns(namespace.as_raw_fd(), 0) }).map(drop)
}

fn write_file(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: zeroes are a valid `ifreq`, which outlives the call. `exec` closes the socket.
    unsafe {
        let socket = check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?;
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        check(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

pub(super) fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
