//! Inline script metadata, as PEP 723 defines it.

use std::path::Path;

use gremio_catalog::Problem;

use crate::manifest::{self, Needs};

/// Reads a script's `script` block, if it has one. `text` has `\n` line ends.
pub(crate) fn read(path: &Path, text: &str) -> Result<Option<Needs>, Problem> {
    let fail = |at: usize, message| Problem::error(path, "script-header", message).at(at + 1);
    let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
    let opening = |from: usize| (from..lines.len()).find(|at| lines[*at] == "# /// script");
    let Some(start) = opening(0) else { return Ok(None) };
    let is_comment = |at: &usize| lines[*at] == "#" || lines[*at].starts_with("# ");
    // The last `# ///` of the comment closes the block, since a TOML string may hold one.
    let comment = (start + 1..lines.len()).take_while(is_comment);
    let end = comment.filter(|at| lines[*at] == "# ///").last().ok_or_else(|| {
        fail(start, "this header is never closed; start each line with `# ` and end with `# ///`")
    })?;
    if let Some(second) = opening(end) {
        return Err(fail(second, "this is a second `script` header; merge it into the first"));
    }
    // Blank lines stand for those above, so that a TOML line is the script's line.
    let mut toml = "\n".repeat(start + 1);
    for line in &lines[start + 1..end] {
        toml += line.strip_prefix("# ").unwrap_or("");
        toml.push('\n');
    }
    manifest::inline(path, &toml).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Option<Needs>, Problem> {
        read(Path::new("x.py"), &gremio_sys::text::decode(text.as_bytes()).unwrap_or_default())
    }

    #[test]
    fn any_header_reads_back_and_any_damage_is_placed() {
        const CODE: [&str; 6] = ["", "import os", "# note", "#", "x = '# /// script'", "# ñ"];
        const PACKAGES: [&str; 4] =
            ["six", "a-b[c]>=1,<2", "d ; os_name == 'nt'", "e @ https://h/e"];
        const DAMAGE: [&str; 9] =
            ["\n", "#", "\"", "[", "é", "# ///\n", "# /// script\n", "=", " "];
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut some = |from: &[&'static str]| -> Vec<&str> {
                (0..random.usize(..4)).map(|_| from[random.usize(..from.len())]).collect()
            };
            let before = some(&CODE);
            let packages = some(&PACKAGES);
            let after = some(&CODE);
            let listed: String =
                packages.iter().map(|package| format!("#   \"{package}\",\n#\n")).collect();
            let before: String = before.iter().map(|line| format!("{line}\n")).collect();
            let mut text = format!(
                "{}{before}# /// script\n# dependencies = [\n{listed}# ]\n# ///\n{}",
                if random.bool() { "\u{feff}" } else { "" },
                after.join("\n")
            );
            if random.bool() {
                text = text.replace('\n', "\r\n");
            }
            let found = parse(&text).expect(&text).expect(&text);
            assert_eq!(found.packages, packages, "seed {seed}");

            let at = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(at + random.usize(..4));
            text.replace_range(at..end, DAMAGE[random.usize(..DAMAGE.len())]);
            if let Err(problem) = parse(&text) {
                let lines = text.replace("\r\n", "\n").split(['\r', '\n']).count();
                assert!((1..=lines).contains(&problem.line), "seed {seed}: {problem:?}");
            }
        }
    }
}
