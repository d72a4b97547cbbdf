//! A Markdown file's frontmatter and headings.

use gremio_catalog::markdown::{code, code_at};
use serde_json::Value;

use crate::budget::{self, OutlineLine, clip};
use crate::head::Head;
use crate::structured::yaml_documents;

pub(crate) fn describe(head: &Head) -> String {
    let (text, partial) = head.up_to(2 << 20);
    let (front, body) = split(text);
    let front = front.map(|(mark, block)| frontmatter(mark, block) + "\n").unwrap_or_default();
    let headings = headings(body, text[..text.len() - body.len()].lines().count());
    if headings.is_empty() {
        return format!("{front}No headings.{partial}");
    }
    let room = budget::BODY.saturating_sub(budget::cost(&front) + budget::cost(&partial) + 8);
    format!("{front}Headings, by line:\n{}{partial}", budget::outline(&headings, room, "heading"))
}

/// The frontmatter's mark and content, and what follows it.
fn split(text: &str) -> (Option<(&str, &str)>, &str) {
    let mut lines = text.split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    let mark = first.trim_end();
    let mut end = first.len();
    for line in lines.take_while(|_| matches!(mark, "---" | "+++")) {
        if line.trim_end() == mark || line.trim_end() == "..." {
            return (Some((mark, &text[first.len()..end])), &text[end + line.len()..]);
        }
        end += line.len();
    }
    (None, text)
}

fn frontmatter(mark: &str, block: &str) -> String {
    let parsed = (mark == "---" && block.len() < 64 << 10).then(|| yaml_documents(block));
    let fields: Vec<String> = match parsed.as_ref().map(|documents| documents.as_deref()) {
        Some(Ok([Value::Object(map)])) => {
            let plain =
                |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
            map.iter().map(|(key, value)| format!("{key}: {}", plain(value))).collect()
        }
        // TOML and invalid YAML still read well as they were written.
        _ => block
            .lines()
            .filter(|line| line.starts_with(char::is_alphanumeric))
            .map(Into::into)
            .collect(),
    };
    let shown: Vec<_> =
        fields.iter().take(40).map(|field| format!("  {}", clip(field, 36))).collect();
    budget::fit(130, shown.len(), |n| {
        format!("Frontmatter:\n{}", budget::list(&shown, n, fields.len(), "key", "\n"))
    })
}

/// The headings of `body`, each after the number of its line in the file.
fn headings(body: &str, lines_before: usize) -> Vec<OutlineLine> {
    let fences = code(body);
    let mut found = Vec::new();
    let mut offset = 0;
    let mut paragraph = Vec::new();
    for (line, number) in body.split_inclusive('\n').zip(lines_before + 1..) {
        let is_code = code_at(&fences, offset).is_some_and(|code| code.language.is_some());
        offset += line.len();
        let text = line.trim();
        let title = text.trim_start_matches('#');
        let level = text.len() - title.len();
        let underline = ['=', '-'].iter().position(|mark| text.chars().all(|c| c == *mark));
        if is_code || text.is_empty() || line.starts_with("    ") || line.starts_with('\t') {
            paragraph.clear();
        } else if (1..=6).contains(&level) && title.starts_with([' ', '\t']) {
            found.push(OutlineLine { depth: level, text: format!("{number} {text}") });
            paragraph.clear();
        } else if let Some(level) = underline {
            if let [title] = paragraph[..]
                && !str::starts_with(title, ['-', '*', '>', '|', '<'])
            {
                let depth = level + 1;
                let text = format!("{} {} {title}", number - 1, "#".repeat(depth));
                found.push(OutlineLine { depth, text });
            }
            paragraph.clear();
        } else {
            paragraph.push(text);
        }
    }
    found
}
