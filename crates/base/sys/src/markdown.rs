//! Turns Markdown that anyone may have written into HTML in which nothing runs, loads or hides.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// HTML in the text is shown as the text that a model would read, and an image as a link to it.
pub fn safe_html(markdown: &str) -> String {
    // Each link that is open has an entry: its target if that is shown as text, or else `None`.
    let mut open_links = Vec::new();
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
        }
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
            level: demoted(level),
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        }),
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(demoted(level))),
        // Alignment would be an inline style, which the pages' security policy forbids.
        Event::Start(Tag::Table(columns)) => {
            Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
        }
        Event::Start(
            Tag::Link { link_type, dest_url, title, id }
            | Tag::Image { link_type, dest_url, title, id },
        ) => {
            if dest_url.starts_with("https://") || dest_url.starts_with("http://") {
                open_links.push(None);
                Event::Start(Tag::Link { link_type, dest_url, title, id })
            } else {
                open_links.push(Some(dest_url.to_string()));
                Event::Text("".into())
            }
        }
        Event::End(TagEnd::Link | TagEnd::Image) => match open_links.pop().flatten() {
            Some(target) => Event::Text(format!(" ({target})").into()),
            None => Event::End(TagEnd::Link),
        },
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// The page around the text keeps the first two levels of heading for itself.
fn demoted(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_is_shown_as_text() {
        assert_eq!(safe_html("a <b>c</b>"), "<p>a &lt;b&gt;c&lt;/b&gt;</p>\n");
    }

    #[test]
    fn only_a_web_address_becomes_a_link_and_no_image_loads() {
        assert_eq!(safe_html("[a](notes.md)"), "<p>a (notes.md)</p>\n");
        assert_eq!(
            safe_html("![a](https://example.com/a.png)"),
            "<p><a href=\"https://example.com/a.png\">a</a></p>\n"
        );
    }

    #[test]
    fn headings_come_below_the_pages_own() {
        assert_eq!(safe_html("# a\n##### b"), "<h3>a</h3>\n<h6>b</h6>\n");
    }
}
