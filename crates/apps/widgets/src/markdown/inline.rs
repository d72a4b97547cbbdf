//! Emphasis, code and links within one block.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::text::append;
use crate::{Line, Style, Theme, harmless};

/// This goes before the text, so that pulldown-cmark can only read it as a paragraph.
const PREFIX: &str = "x ";

/// Styles the text of one block. The result is harmless, but still holds `\n` at line ends for
/// wrapping to break at.
pub fn inline(theme: &Theme, base: Style, text: &str) -> Line {
    let text = text.trim();
    let mut line = Line::default();
    if text.is_empty() {
        return line;
    }
    // Indented by four, a later line cannot start a block either.
    let source = format!("{PREFIX}{}", text.replace('\n', "\n    "));
    let mut style = base;
    let mut outer_styles = Vec::new();
    // Without colour, the marks for code and for struck text stay as they were written.
    let keeps_marks = theme.code.fg.is_none();
    // Each open link has its URL, and the offset in `text_so_far` at which its text starts.
    let mut links = Vec::new();
    let mut text_so_far = String::new();
    let mut unseen_prefix = PREFIX;
    for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(tag) => {
                outer_styles.push(style);
                style = match tag {
                    Tag::Emphasis => style.italic(),
                    Tag::Strong => style.bold(),
                    Tag::Strikethrough if keeps_marks => {
                        append(&mut line, "~~", style);
                        style
                    }
                    Tag::Strikethrough => style.crossed_out(),
                    Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                        links.push((dest_url, text_so_far.len()));
                        style.underlined()
                    }
                    _ => style,
                };
            }
            Event::End(tag) => {
                if keeps_marks && tag == TagEnd::Strikethrough {
                    append(&mut line, "~~", style);
                }
                style = outer_styles.pop().unwrap_or(base);
                if matches!(tag, TagEnd::Link | TagEnd::Image)
                    && let Some((url, start)) = links.pop()
                    && !url.is_empty()
                    && url.strip_prefix("mailto:").unwrap_or(&url) != &text_so_far[start..]
                {
                    let space = if start == text_so_far.len() { "" } else { " " };
                    let url = harmless(&url).replace('\n', "␊");
                    append(&mut line, &format!("{space}({url})"), style.patch(theme.dim));
                }
            }
            Event::Text(text) | Event::InlineHtml(text) | Event::Html(text) => {
                let text = text.strip_prefix(unseen_prefix).unwrap_or(&text);
                unseen_prefix = "";
                text_so_far.push_str(text);
                append(&mut line, &harmless(text), style);
            }
            Event::Code(code) => {
                text_so_far.push_str(&code);
                let tick = if keeps_marks { "`" } else { "" };
                let code = format!("{tick}{}{tick}", harmless(&code));
                append(&mut line, &code, style.patch(theme.code));
            }
            Event::SoftBreak | Event::HardBreak => append(&mut line, "\n", style),
            _ => {}
        }
    }
    line
}
