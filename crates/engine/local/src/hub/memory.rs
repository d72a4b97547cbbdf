//! How much memory a model may take.

use std::fs;
use std::path::Path;
use std::process::Command;

/// The bytes that are free or reclaimable, within this process's cgroup, if the system says.
pub(super) fn available() -> Option<u64> {
    if cfg!(target_os = "macos") {
        let output = Command::new("/usr/bin/vm_stat").env_clear().output().ok()?;
        return available_on_macos(&String::from_utf8_lossy(&output.stdout));
    }
    let machine = number_after("MemAvailable:", &fs::read_to_string("/proc/meminfo").ok()?)? << 10;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let in_group = available_in_cgroup(Path::new("/sys/fs/cgroup"), &groups);
    Some(in_group.map_or(machine, |bytes| bytes.min(machine)))
}

fn available_on_macos(vm_stat: &str) -> Option<u64> {
    let (_, after_label) = vm_stat.split_once("page size of ")?;
    let page_size = after_label.split(' ').next()?;
    let kinds = ["Pages free:", "Pages inactive:", "Pages speculative:", "Pages purgeable:"];
    let pages: u64 = kinds.iter().filter_map(|kind| number_after(kind, vm_stat)).sum();
    Some(pages * page_size.parse::<u64>().ok()?)
}

/// The least room under the limit of this process's cgroup and of those above it. The page cache
/// counts as room, since the kernel gives it back.
fn available_in_cgroup(mount: &Path, groups: &str) -> Option<u64> {
    let version_1 = groups.lines().find_map(|line| line.split_once(":memory:/"));
    let version_2 = groups.lines().find_map(|line| line.strip_prefix("0::/"));
    let (group, limit_file, used_key) = match version_1 {
        Some((_, group)) => {
            (mount.join("memory").join(group), "memory.limit_in_bytes", "total_rss ")
        }
        None => (mount.join(version_2?), "memory.max", "anon "),
    };
    let room = |folder: &Path| {
        let limit = number_after("", &fs::read_to_string(folder.join(limit_file)).ok()?)?;
        let used = number_after(used_key, &fs::read_to_string(folder.join("memory.stat")).ok()?)?;
        Some(limit.saturating_sub(used))
    };
    group.ancestors().take_while(|folder| folder.starts_with(mount)).filter_map(room).min()
}

/// The number on the first line that starts with `key`.
fn number_after(key: &str, text: &str) -> Option<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(key))?;
    rest.split_whitespace().next()?.trim_end_matches('.').parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_decides() {
        let mount = tempfile::tempdir().unwrap();
        for (group, limit, used) in [("a", "900", 300), ("a/b", "max", 100), ("a/b/c", "800", 100)]
        {
            let folder = mount.path().join(group);
            fs::create_dir(&folder).unwrap();
            fs::write(folder.join("memory.max"), limit).unwrap();
            fs::write(folder.join("memory.stat"), format!("anon {used}\nfile 500\n")).unwrap();
        }
        assert_eq!(available_in_cgroup(mount.path(), "0::/a/b/c\n"), Some(600));
        assert_eq!(available_in_cgroup(mount.path(), "0::/\n"), None);
    }

    #[test]
    fn macos_counts_the_pages_that_it_would_give_back() {
        let vm_stat = "Mach Virtual Memory Statistics: (page size of 16384 bytes)\n\
            Pages free:  3.\nPages active:  100.\nPages inactive:  7.\n";
        assert_eq!(available_on_macos(vm_stat), Some(10 * 16384));
    }

    #[test]
    fn this_machine_has_some() {
        assert!(available().unwrap() > 0);
    }
}
