//! The process between gremio and a command, which sees to it that the command's whole tree ends.
//!
//! It is a fork of gremio that never calls `exec`, so everything here is limited to system calls:
//! no allocation, lock or panic. It waits for the command to exit or for the lifeline, a pipe whose
//! other end only gremio holds, to close. That covers a kill, a drop and gremio's own death alike.
//! Gremio also writes to that pipe: the number of each guard that the sweep is to leave out, or
//! an order.

use std::io;
use std::mem::zeroed;
use std::os::fd::RawFd;
use std::ptr::{null, null_mut};

use libc::{c_int, pid_t};

use crate::sweep::Sweep;

/// Sent in place of a guard's number, it ends the command as closing the lifeline does.
pub(crate) const END: usize = usize::MAX;
pub(crate) const PAUSE: usize = END - 1;
pub(crate) const RESUME: usize = END - 2;
/// Helpers that exit with their parent, and bubblewrap's own, get this many pauses to do so.
const PAUSES_FOR_STRAYS: u32 = 2;
/// The sweep's urgent guards are checked after each pause.
const PAUSE_NANOSECONDS: libc::c_long = 100_000_000;

/// Forks, and returns only in the child that is to become the command. Call it from `pre_exec`.
///
/// With a `reporter`, processes may outlive the main one, whose status is then written there.
pub(crate) fn fork_command(
    lifeline: RawFd,
    reporter: Option<RawFd>,
    sweep: &mut Sweep,
) -> io::Result<()> {
    // SAFETY: all of these are async-signal-safe, and every pointer is to a live local. The caller
    // has just been forked and has a single thread, so forking again inherits no held lock.
    unsafe {
        let mut all = zeroed();
        let mut before = zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
        libc::signal(libc::SIGCHLD, wake as extern "C" fn(c_int) as libc::sighandler_t);
        libc::setsid();
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                // A session of its own has no controlling terminal to read from or type into.
                libc::setsid();
                #[cfg(target_os = "linux")]
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                close_on_exec_from(3);
                libc::sigprocmask(libc::SIG_SETMASK, &before, null_mut());
                Ok(())
            }
            command => supervise(command, lifeline, reporter, sweep),
        }
    }
}

/// A signal interrupts `pselect` only if it has a handler.
extern "C" fn wake(_: c_int) {}

fn supervise(command: pid_t, lifeline: RawFd, reporter: Option<RawFd>, sweep: &mut Sweep) -> ! {
    // SAFETY: this process never returns to the code that owns the descriptors being closed.
    unsafe {
        // Its memory is a copy of gremio's, keys included: no debugger and no core file.
        #[cfg(target_os = "linux")]
        {
            libc::prctl(libc::PR_SET_NAME, c"reaper".as_ptr());
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
        }
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::dup2(lifeline, 0);
        if let Some(reporter) = reporter {
            libc::dup2(reporter, 1);
        }
        close_from(if reporter.is_some() { 2 } else { 1 });
    }
    let exited = wait_for_end(command, sweep);
    if let Some(status) = exited.filter(|_| reporter.is_some()) {
        wait_for_strays(command, status, sweep);
    }
    let status = exited.unwrap_or_else(|| {
        let mut status = 0;
        // SAFETY: `command` is a child that has not been reaped, so the id is still its own.
        unsafe {
            libc::kill(command, libc::SIGKILL);
            libc::waitpid(command, &mut status, 0);
        }
        status
    });
    end_strays(command);
    while is_lifeline_ready() && take_order(None, sweep) {}
    sweep.run();
    exit_with(status)
}

/// Returns the command's wait status, or `None` if the lifeline closed first.
fn wait_for_end(command: pid_t, sweep: &mut Sweep) -> Option<c_int> {
    loop {
        let mut status = 0;
        // SAFETY: the pointer is to a live local.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            ended if ended == command => return Some(status),
            1.. => continue,
            _ => {}
        }
        if wait_for_news(command, sweep.has_urgent(), sweep) == News::End {
            return None;
        }
    }
}

/// Waits until the rest of the command has exited too, or the lifeline has closed.
fn wait_for_strays(group: pid_t, status: c_int, sweep: &mut Sweep) {
    let mut pauses = 0;
    while has_strays(group) {
        let has_reported = pauses >= PAUSES_FOR_STRAYS;
        // Elsewhere orphans do not become this process's children, so no signal tells of their end.
        let is_timed = !has_reported || sweep.has_urgent() || cfg!(not(target_os = "linux"));
        match wait_for_news(group, is_timed, sweep) {
            News::End => return,
            News::Pause if !has_reported => pauses += 1,
            News::Pause | News::Other => continue,
        }
        if pauses == PAUSES_FOR_STRAYS {
            // SAFETY: the pointer is to a live local of that length.
            unsafe { libc::write(1, (&raw const status).cast(), size_of::<c_int>()) };
        }
    }
}

fn has_strays(group: pid_t) -> bool {
    // SAFETY: plain system calls. Signal 0 only asks whether the group has members.
    unsafe {
        loop {
            match libc::waitpid(-1, null_mut(), libc::WNOHANG) {
                1.. => {}
                0 => return true,
                _ => return libc::killpg(group, 0) == 0,
            }
        }
    }
}

#[derive(PartialEq)]
enum News {
    /// The command is to end.
    End,
    /// Nothing happened for a pause's length.
    Pause,
    Other,
}

/// Sleeps until a child exits, the lifeline has something or, if `is_timed`, a pause is over.
fn wait_for_news(group: pid_t, is_timed: bool, sweep: &mut Sweep) -> News {
    let pause = libc::timespec { tv_sec: 0, tv_nsec: PAUSE_NANOSECONDS };
    let timeout = if is_timed { &raw const pause } else { null() };
    // SAFETY: every pointer is to a live local, and zeroes are valid for these C types.
    let ready = unsafe {
        let mut mask = zeroed();
        libc::sigfillset(&mut mask);
        libc::sigdelset(&mut mask, libc::SIGCHLD);
        let mut readable = zeroed();
        libc::FD_SET(0, &mut readable);
        libc::pselect(1, &mut readable, null_mut(), null_mut(), timeout, &mask)
    };
    match ready {
        1.. if !take_order(Some(group), sweep) => News::End,
        0 => {
            sweep.run_urgent();
            News::Pause
        }
        _ => News::Other,
    }
}

fn is_lifeline_ready() -> bool {
    let mut lifeline = libc::pollfd { fd: 0, events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one live local.
    unsafe { libc::poll(&mut lifeline, 1, 0) > 0 }
}

/// Reads one order or guard's number from the lifeline. Returns false if the command is to end.
/// `group` is the command's, until that has ended.
fn take_order(group: Option<pid_t>, sweep: &mut Sweep) -> bool {
    let mut number = [0; size_of::<usize>()];
    // SAFETY: the pointer is to a live local of that length.
    let count = unsafe { libc::read(0, number.as_mut_ptr().cast(), number.len()) };
    let number = usize::from_ne_bytes(number);
    if count != size_of::<usize>() as isize || number == END {
        return false;
    }
    match (number, group) {
        (PAUSE | RESUME, Some(group)) => {
            let signal = if number == PAUSE { libc::SIGSTOP } else { libc::SIGCONT };
            // SAFETY: a plain system call. A group's id is not reused while it has members.
            unsafe { libc::killpg(group, signal) };
        }
        _ => sweep.release(number),
    }
    true
}

/// Kills the command's process group and, on Linux, every descendant that left it.
fn end_strays(group: pid_t) {
    // SAFETY: plain system calls. A group's id is not reused while it has members.
    unsafe {
        while libc::killpg(group, libc::SIGKILL) == 0 && libc::waitpid(-group, null_mut(), 0) > 0 {}
        #[cfg(target_os = "linux")]
        loop {
            match libc::waitpid(-1, null_mut(), libc::WNOHANG) {
                1.. => {}
                // A stray that cannot be signalled, such as one run through sudo, is left behind.
                0 if kill_children() => drop(libc::waitpid(-1, null_mut(), 0)),
                _ => break,
            }
        }
    }
}

/// Orphans become this process's children, so killing those repeatedly reaches every descendant.
/// Returns whether there was one to kill.
#[cfg(target_os = "linux")]
fn kill_children() -> bool {
    use std::mem::MaybeUninit;

    use rustix::fs::{Mode, OFlags, RawDir, open};
    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

    let Ok(processes) = open(c"/proc", OFlags::DIRECTORY, Mode::empty()) else { return false };
    let mut buffer = [MaybeUninit::uninit(); 8192];
    let mut listing = RawDir::new(processes, &mut buffer);
    let mut killed = false;
    while let Some(Ok(entry)) = listing.next() {
        let number = entry.file_name().to_str().ok().and_then(|name| name.parse().ok());
        let Some(process) = number.and_then(Pid::from_raw) else { continue };
        // `waitid` fails for any process that is not a child, and with these options reaps nothing.
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if waitid(WaitId::Pid(process), peek).is_ok() {
            killed |= kill_process(process, Signal::KILL).is_ok();
        }
    }
    killed
}

/// Ends as the command did, by the same code or signal.
fn exit_with(status: c_int) -> ! {
    // SAFETY: plain system calls on a live local.
    unsafe {
        if libc::WIFSIGNALED(status) {
            let signal = libc::WTERMSIG(status);
            let mut only = zeroed();
            libc::sigemptyset(&mut only);
            libc::sigaddset(&mut only, signal);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_UNBLOCK, &only, null_mut());
            libc::kill(libc::getpid(), signal);
            libc::_exit(128 + signal);
        }
        libc::_exit(libc::WEXITSTATUS(status))
    }
}

/// # Safety
/// Nothing may use or close these descriptors afterwards.
unsafe fn close_from(first: RawFd) {
    // SAFETY: passed on to the caller.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) == 0 {
            return;
        }
        for descriptor in first..descriptor_limit() {
            libc::close(descriptor);
        }
    }
}

/// A descriptor that gremio itself inherited would be a way round every rule.
fn close_on_exec_from(first: RawFd) {
    // SAFETY: setting the flag invalidates no descriptor.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) == 0 {
            return;
        }
        for descriptor in first..descriptor_limit() {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}

/// Capped, because the limit may be a billion and descriptors are given out from the lowest.
fn descriptor_limit() -> RawFd {
    const CAP: u64 = 8192;
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.unwrap_or(CAP).min(CAP) as RawFd
}
