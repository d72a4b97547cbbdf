//! What `/proc` says of the processes of a command.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::paths::entries;

/// The live processes, each with its parent.
pub(crate) struct ProcessTable(HashMap<u32, u32>);

impl ProcessTable {
    pub fn read() -> Self {
        let with_parent = |entry: fs::DirEntry| {
            let id: u32 = entry.file_name().to_str()?.parse().ok()?;
            let stat = fs::read(entry.path().join("stat")).ok()?;
            let stat = String::from_utf8_lossy(&stat);
            // The name before these fields may hold anything.
            let mut fields = stat.rsplit_once(") ")?.1.split(' ');
            let is_dead = fields.next()? == "Z";
            if is_dead { None } else { Some((id, fields.next()?.parse().ok()?)) }
        };
        Self(entries(Path::new("/proc")).filter_map(with_parent).collect())
    }

    /// The descendants of a process, each after its parent.
    pub fn below(&self, ancestor: u32) -> Vec<u32> {
        let mut found = vec![ancestor];
        let mut next = 0;
        while let Some(&parent) = found.get(next).filter(|_| next <= self.0.len()) {
            found.extend(self.0.iter().filter(|(_, of)| **of == parent).map(|(id, _)| *id));
            next += 1;
        }
        found.split_off(1)
    }

    /// The name of a program that holds a socket, if it is the user's own.
    pub fn holder_of(&self, inode: u32) -> Option<String> {
        let id = self.0.keys().find(|id| sockets_of(**id).any(|held| held == inode))?;
        let name = fs::read(format!("/proc/{id}/comm")).ok()?;
        Some(String::from_utf8_lossy(&name).trim().into())
    }

    /// The inodes of the sockets that the descendants of a process hold.
    pub fn sockets_below(&self, ancestor: u32) -> impl Iterator<Item = u32> + use<> {
        self.below(ancestor).into_iter().flat_map(sockets_of)
    }
}

fn sockets_of(process: u32) -> impl Iterator<Item = u32> {
    entries(Path::new(&format!("/proc/{process}/fd"))).filter_map(|entry| {
        let target = entry.path().read_link().ok()?;
        target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    })
}

/// A process's program and arguments, with spaces between them. It is empty once that has exited.
pub(crate) fn command_line(process: u32) -> String {
    let bytes = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).replace('\0', " ").trim().into()
}
