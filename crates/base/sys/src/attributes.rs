//! Extended attributes, which a file would lose when a new one is renamed over it.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::XattrFlags;

/// These vouch for the old content, and the kernel itself drops or renews them at a write.
const BOUND_TO_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

/// Gives `new` the extended attributes of the file at `old`, its access control list among them.
pub(crate) fn copy_attributes(old: &Path, new: &File) -> io::Result<()> {
    // A file that is missing has none, and neither has one on a file system without them.
    let Ok(length @ 1..) = rustix::fs::llistxattr_query(old) else { return Ok(()) };
    let mut names = vec![0_u8; length];
    let length = rustix::fs::llistxattr(old, &mut names[..])?;
    for name in names[..length].split(|byte| *byte == 0) {
        if name.is_empty() || BOUND_TO_CONTENT.contains(&name) {
            continue;
        }
        let copied = copy(old, new, name);
        // The system's own attributes may be closed to us, and it then sets them on the new file.
        if name.starts_with(b"user.") {
            copied?;
        }
    }
    Ok(())
}

fn copy(old: &Path, new: &File, name: &[u8]) -> io::Result<()> {
    let mut value = vec![0_u8; rustix::fs::lgetxattr_query(old, name)?];
    let length = rustix::fs::lgetxattr(old, name, &mut value[..])?;
    Ok(rustix::fs::fsetxattr(new, name, &value[..length], XattrFlags::empty())?)
}
