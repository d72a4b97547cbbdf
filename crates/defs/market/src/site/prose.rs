//! A publisher's Markdown as HTML in which nothing runs, loads or hides.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// HTML is shown as the text that a model would read, and an image as a link to it.
pub fn html(markdown: &str) -> String {
    // The page has the first two levels.
    let lower = |level| HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6);
    let mut links = Vec::new();
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
        }
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
            level: lower(level),
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        }),
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lower(level))),
        // Alignment would be an inline style, which the page's policy forbids.
        Event::Start(Tag::Table(columns)) => {
            Event::Start(Tag::Table(vec![pulldown_cmark::Alignment::None; columns.len()]))
        }
        Event::Start(
            Tag::Link { link_type, dest_url, title, id }
            | Tag::Image { link_type, dest_url, title, id },
        ) => {
            let is_web = ["https://", "http://"].iter().any(|it| dest_url.starts_with(it));
            links.push((!is_web).then(|| dest_url.to_string()));
            if is_web {
                Event::Start(Tag::Link { link_type, dest_url, title, id })
            } else {
                Event::Text("".into())
            }
        }
        Event::End(TagEnd::Link | TagEnd::Image) => match links.pop().flatten() {
            Some(path) => Event::Text(format!(" ({path})").into()),
            None => Event::End(TagEnd::Link),
        },
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
