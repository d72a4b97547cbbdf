//! Tells whether a file has changed without reading it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::AtFlags;

/// A file's times come from a clock that lags by up to a scheduler tick.
pub(crate) const CLOCK_LAG: Duration = Duration::from_millis(10);
/// The step of that clock on file systems that keep no fractions of a second.
const COARSE_LAG: Duration = Duration::from_secs(2);

pub(crate) fn changed_at(metadata: &std::fs::Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH
        + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}

/// A number that stays the same only while the file or folder does, and is 0 when that is missing.
/// Take it before reading. A file that changed just now may change again within the same tick of
/// its clock, so its number never comes twice.
pub fn stamp(path: &Path) -> u64 {
    stamp_in(rustix::fs::CWD, path)
}

/// The [`stamp`] of a path inside an open folder, which spares the kernel the way there.
pub(crate) fn stamp_in(folder: BorrowedFd, path: &Path) -> u64 {
    let Ok(file) = rustix::fs::statat(folder, path, AtFlags::empty()) else { return 0 };
    let changed = SystemTime::UNIX_EPOCH
        + Duration::new(file.st_ctime.max(0) as u64, file.st_ctime_nsec as u32);
    let now = SystemTime::now();
    let lag = if file.st_ctime_nsec == 0 { COARSE_LAG } else { CLOCK_LAG };
    let mut hasher = DefaultHasher::new();
    let unsettled = (changed + lag >= now && changed <= now + lag).then_some(now);
    (file.st_ino, file.st_size, changed, unsettled).hash(&mut hasher);
    hasher.finish()
}
