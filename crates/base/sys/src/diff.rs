//! Unified diffs.

use std::time::Duration;

use similar::TextDiff;

/// After this long, the diff is still right but may not be the shortest.
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// The hunks that turn `old` into `new`, with three lines of context and no file names.
pub fn unified(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(old, new);
    diff.unified_diff().missing_newline_hint(false).to_string()
}
