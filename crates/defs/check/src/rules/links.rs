//! Links and paths to files that are not there.

use std::collections::HashSet;
use std::path::Path;

use gremio_catalog::markdown::code_at;
use gremio_catalog::portability::Sort;

use crate::definition::Definition;
use crate::finding::Flag;
use crate::pattern::pattern;

pattern!(LINK = r#"\]\((?:<([^>\n]+)>|([^()\s]+))(?: "[^"\n]*")?\)"#);
pattern!(
    /// A path into one of a skill's usual folders.
    BUNDLED = r"(?:scripts|references|assets)/[\w./-]*\w\.[a-z]{1,5}\b"
    r"|\$\{CLAUDE_SKILL_DIR\}/[\w./-]*\w\.[a-z]{1,5}\b"
);
pattern!(
    /// A line that tells of a file to make, or of one that is only an example.
    HYPOTHETICAL = r"(?i-u)\b(?:e\.g|example|such as|create|generate|save|write|output"
    r"|if (?:present|it exists)|ejemplo|crea|genera|guarda|escribe)"
);

pub(super) fn check(file: &Definition, flags: &mut Vec<Flag>) {
    let mut seen = HashSet::new();
    check_links(file, &mut seen, flags);
    if file.target.sort == Sort::Skill {
        check_bundled_files(file, &mut seen, flags);
    }
}

/// `seen` holds the paths that have been looked for, so that each is reported once.
fn check_links<'a>(file: &Definition<'a>, seen: &mut HashSet<&'a str>, flags: &mut Vec<Flag>) {
    for link in LINK.captures_iter(file.document.body) {
        let Some(target) = link.get(1).or(link.get(2)) else { continue };
        let written = target.as_str().split(['#', '?']).next().unwrap_or_default();
        if is_relative_path(written)
            && code_at(file.code(), target.start()).is_none()
            && seen.insert(written.trim_start_matches("./"))
            && !exists(file, written)
        {
            let message = format!("`{written}` does not exist; add the file or mend the link");
            flags.push(Flag::new("dead-link", file.in_body(target.range()), message));
        }
    }
}

/// Whether a link's target is a real relative path, and not an address or a placeholder.
fn is_relative_path(written: &str) -> bool {
    let has_ending = Path::new(written).extension().is_some() || written.ends_with('/');
    has_ending
        && !written.starts_with(['/', '~'])
        && !written.starts_with("www.")
        && !written.contains([':', '{', '$', '*', '<', '[', '…', '@'])
        && !written.contains("...")
        && !written.contains("path/to")
}

/// Flags the paths such as `scripts/run.py` that a skill's text names and its folder lacks.
fn check_bundled_files<'a>(
    file: &Definition<'a>,
    seen: &mut HashSet<&'a str>,
    flags: &mut Vec<Flag>,
) {
    let body = file.document.body;
    for found in BUNDLED.find_iter(body) {
        let written = found.as_str().trim_start_matches("${CLAUDE_SKILL_DIR}/");
        let start = body[..found.start()].rfind('\n').map_or(0, |at| at + 1);
        let before = body[start..found.start()].trim_end_matches("./");
        let line = body[start..].lines().next().unwrap_or_default();
        let is_whole = before.is_empty() || before.ends_with([' ', '`', '"', '\'', '*', '\t']);
        let is_meant = found.as_str().starts_with('$')
            || (is_whole
                && !before.ends_with("[`")
                && !HYPOTHETICAL.is_match(&line.replace(written, "")));
        if is_meant
            && !seen.contains(written)
            && is_its_own(file, written, found.start())
            && seen.insert(written)
            && !exists(file, written)
        {
            let message = format!(
                "`{written}` is neither in the skill's folder nor in the project; add the file or \
                 mend the path"
            );
            flags.push(Flag::new("missing-file", file.in_body(found.range()), message));
        }
    }
}

/// Whether a path names a file of the skill. In a fenced block it is sample code, unless the block
/// is a command to run.
fn is_its_own(file: &Definition, written: &str, at: usize) -> bool {
    let language = code_at(file.code(), at).and_then(|code| code.language);
    language.is_none_or(|language| {
        !written.starts_with("assets/")
            && matches!(language, "" | "sh" | "bash" | "shell" | "console" | "powershell")
    })
}

fn exists(file: &Definition, written: &str) -> bool {
    let target = file.target;
    let places = file.project.places();
    let real = gremio_catalog::resolve(&target.path);
    let bases = [
        Some(target.folder()),
        real.parent(),
        target.base.as_deref(),
        Some(&places.cwd),
        Some(&places.root),
    ];
    let spellings = [written.to_string(), decoded(written)];
    bases
        .into_iter()
        .flatten()
        .any(|base| spellings.iter().any(|spelling| base.join(spelling).exists()))
}

/// A link with its percent escapes decoded, as in `my%20notes.md`.
fn decoded(link: &str) -> String {
    let mut parts = link.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(part.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into()
}
