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

/// A patch for one file, as `git apply` takes it: the two names, the hunks, and a mark wherever a
/// text ends without a line feed.
pub fn patch(old_name: &str, old: &str, new_name: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(old, new);
    format!("--- {old_name}\n+++ {new_name}\n{}", diff.unified_diff())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_patch_marks_a_missing_line_feed() {
        let hunk = "@@ -1 +1 @@\n-one\n+two\n";
        assert_eq!(unified("one\n", "two"), hunk);
        assert_eq!(
            patch("a/x", "one\n", "b/x", "two"),
            format!("--- a/x\n+++ b/x\n{hunk}\\ No newline at end of file\n")
        );
    }
}
