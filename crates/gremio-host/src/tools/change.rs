//! A change to a file, as people are shown it.

use std::path::Path;
use std::time::Duration;

use gremio_agent::Change;
use gremio_catalog::text;

const MAX_FILE_BYTES: usize = 4 << 20;
/// Past this, a rougher diff is as true.
const PATIENCE: Duration = Duration::from_millis(200);

/// `old` is `None` for a new file.
pub(super) fn between(real: &Path, old: Option<&[u8]>, new: &[u8]) -> Change {
    let text = |bytes: &[u8]| (bytes.len() <= MAX_FILE_BYTES).then(|| text::decode(bytes))?;
    let patch = text(old.unwrap_or_default()).zip(text(new)).map(|(old, new)| {
        let diff = similar::TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
        diff.unified_diff().missing_newline_hint(false).to_string()
    });
    Change { path: real.into(), is_new: old.is_none(), patch }
}

/// To a file that may not exist, and is not read if it is too large to compare.
pub(super) fn replacing(real: &Path, new: &[u8]) -> Change {
    match real.metadata() {
        Ok(old) if !old.is_file() || old.len() > MAX_FILE_BYTES as u64 => {
            Change { path: real.into(), is_new: false, patch: None }
        }
        _ => between(real, std::fs::read(real).ok().as_deref(), new),
    }
}
