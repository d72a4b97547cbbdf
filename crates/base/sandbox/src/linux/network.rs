//! A network namespace with nothing but a loopback, shared by all of a sandbox's commands.

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::ptr::null_mut;

use rustix::fs::{Mode, OFlags};
use rustix::process::{getegid, geteuid};

/// Open descriptors keep the namespaces alive; no process has to.
pub(crate) struct PrivateNetwork {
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

    /// Whether its mounts are made in a user namespace.
    pub fn has_owner(&self) -> bool {
        self.owner.is_some()
    }

    /// Opens a socket or a file as a process inside would. It then stays of that network.
    ///
    /// Only a process with one thread can go in, so `open` runs in a short-lived one that shares
    /// this one's memory and descriptors. It must be async-signal-safe.
    pub fn open_inside(&self, open: impl Fn() -> io::Result<OwnedFd>) -> io::Result<OwnedFd> {
        let mut opened = Err(io::ErrorKind::Interrupted.into());
        run_in_child(&mut || opened = self.join().and_then(|()| open()))?;
        opened
    }

    /// The packets that had no route, or no socket to take them, as a lookup of a name has not.
    pub fn stray_packets(&self) -> Option<u64> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let open = || Ok(rustix::fs::open(c"/proc/self/net/snmp", flags, Mode::empty())?);
        let table = io::read_to_string(File::from(self.open_inside(open).ok()?)).ok()?;
        // Each protocol has a line of names, and then a line of numbers.
        let count = |protocol: &str, name: &str| -> Option<u64> {
            let mut lines = table.lines().filter(|line| line.starts_with(protocol));
            let column = lines.next()?.split(' ').position(|known| known == name)?;
            lines.next()?.split(' ').nth(column)?.parse().ok()
        };
        Some(count("Ip:", "OutNoRoutes")? + count("Udp:", "NoPorts")?)
    }
}

/// The calling thread sleeps meanwhile, as it does for `vfork`.
fn run_in_child(mut work: &mut dyn FnMut()) -> io::Result<()> {
    extern "C" fn start(work: *mut c_void) -> c_int {
        // SAFETY: the pointer is to the caller's `work`, and the caller sleeps until this returns.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() };
        0
    }
    let mut stack = Vec::<u128>::with_capacity(4096);
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES;
    // SAFETY: the stack outlives the child, and with signals blocked no handler runs on it.
    unsafe {
        let mut all = std::mem::zeroed();
        let mut before = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let child = check(libc::clone(start, top.cast(), flags, (&raw mut work).cast()));
        if let Ok(child) = child {
            libc::waitpid(child, null_mut(), libc::__WCLONE);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
        child.map(drop)
    }
}

/// Async-signal-safe.
pub(super) fn socket(family: c_int, kind: c_int, protocol: c_int) -> io::Result<OwnedFd> {
    // SAFETY: the call takes no pointer, and nothing else owns the descriptor that it returns.
    unsafe {
        let descriptor = check(libc::socket(family, kind | libc::SOCK_CLOEXEC, protocol))?;
        Ok(OwnedFd::from_raw_fd(descriptor))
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
