//! Tells whether a file has changed without reading it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A file's times come from a clock that lags by up to a scheduler tick.
pub(crate) const CLOCK_LAG: Duration = Duration::from_millis(10);
/// The step of that clock on file systems that keep no fractions of a second.
const COARSE_LAG: Duration = Duration::from_secs(2);

pub(crate) fn changed_at(metadata: &std::fs::Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH
        + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}

/// A number that is the same only while the file or folder is, to be taken before it is read.
/// 0 when it is missing. One that changed just now may change again at the same time on its clock,
/// so its number never comes twice.
pub fn stamp(path: &Path) -> u64 {
    let Ok(metadata) = path.metadata() else { return 0 };
    let (changed, now) = (changed_at(&metadata), SystemTime::now());
    let lag = if metadata.ctime_nsec() == 0 { COARSE_LAG } else { CLOCK_LAG };
    let mut hasher = DefaultHasher::new();
    let unsettled = (changed + lag >= now && changed <= now + lag).then_some(now);
    (metadata.ino(), metadata.len(), changed, unsettled).hash(&mut hasher);
    hasher.finish()
}
