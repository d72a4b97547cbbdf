//! How much memory a model may take.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Bytes that are free or reclaimable, within this process's cgroup; `None` if the system is mute.
pub(super) fn available() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let own = sysinfo::get_current_pid().ok().and_then(|pid| {
        let (only, details) = (ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing());
        system.refresh_processes_specifics(only, false, details);
        system.process(pid)?.cgroup_limits()
    });
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0)?;
    // A cgroup's own free figure counts the page cache as used, though the kernel gives it back.
    let cgroup = own.or_else(|| system.cgroup_limits());
    Some(cgroup.map_or(machine, |limit| machine.min(limit.total_memory.saturating_sub(limit.rss))))
}
