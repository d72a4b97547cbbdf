//! Unified diffs.

use std::time::{Duration, Instant};

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, TextDiff};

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

/// The hunks of a patch that holds the files' own bytes, whatever their encoding. As for git, only
/// a line feed ends a line.
pub fn exact_hunks(old: &[u8], new: &[u8]) -> Vec<u8> {
    let old: Vec<&[u8]> = old.split_inclusive(|byte| *byte == b'\n').collect();
    let new: Vec<&[u8]> = new.split_inclusive(|byte| *byte == b'\n').collect();
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let mut hunks = Vec::new();
    for hunk in similar::group_diff_ops(steps, 3) {
        hunks.extend(format!("{}\n", UnifiedHunkHeader::new(&hunk)).bytes());
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            hunks.extend(change.tag().to_string().bytes());
            hunks.extend(change.value());
            if !change.value().ends_with(b"\n") {
                hunks.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_hunks_keep_every_byte_and_take_no_carriage_return_for_a_line_end() {
        assert_eq!(
            exact_hunks(b"a\rb\r\n\xf1\n", b"a\rb\r\nn\r"),
            b"@@ -1,2 +1,2 @@\n a\rb\r\n-\xf1\n+n\r\n\\ No newline at end of file\n"
        );
    }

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
