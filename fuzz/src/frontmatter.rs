//! The frontmatter of a Markdown file.

use std::path::Path;

use gremio_catalog::Problem;
use gremio_catalog::fields::Fields;
use gremio_catalog::frontmatter::parse;
use gremio_sys::text;

pub fn read(text: &str) -> Result<(Option<Fields>, &str), Problem> {
    let document = parse(Path::new("SKILL.md"), text)?;
    Ok((document.fields, document.body))
}

pub fn check(bytes: &[u8]) {
    let Some(clean) = text::decode(bytes) else { return };
    if clean.starts_with('\u{feff}') {
        return;
    }
    // The parser is given what `decode` returns, so equal texts are equal results.
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(text::decode(windows.as_bytes()).as_ref(), Some(&clean));

    let Ok((fields, body)) = read(&clean) else { return };
    assert!(clean.trim_end().ends_with(body), "the body is not the end of the file");
    if fields.is_none() {
        assert_eq!(body.trim(), clean.trim(), "a file without frontmatter lost text");
    }
    a_switch_is_never_lost(&clean, bytes.len());
}

/// Wherever in the frontmatter a switch is put, it holds or the file is refused.
fn a_switch_is_never_lost(text: &str, choice: usize) {
    let Some(rest) = text.strip_prefix("---\n") else { return };
    let mut lines: Vec<&str> = rest.lines().take_while(|line| line.trim_end() != "---").collect();
    lines.insert(choice % (lines.len() + 1), "disable-model-invocation: true");
    let text = format!("---\n{}\n---\n", lines.join("\n"));
    if let Ok((fields, _)) = read(&text) {
        let holds = fields.is_some_and(|fields| fields.closes("disable-model-invocation", true));
        assert!(holds, "the switch was lost in {text:?}");
    }
}
