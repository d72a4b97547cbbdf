//! Turns a prompt's blocks into a message. Only what the person typed is read for `@` and `/`.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use gremio_agent::Segment;
use gremio_agent::composer;
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::resolve;
use gremio_llm::Content;
use gremio_session::Session;
use gremio_session::verbs::Composed;
use gremio_sys::text;
use url::Url;

use crate::failure::{self, Result};

/// A provider would refuse any other image, and with it every later request of the thread.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_BASE64: usize = 5_000_000;

struct Draft<'a> {
    session: &'a Session,
    text: String,
    /// What stands in the text for each block that is not to be read for mentions.
    labels: Vec<String>,
    attachments: Vec<Segment>,
    notices: Vec<String>,
}

pub fn compose(session: &mut Session, blocks: Vec<ContentBlock>) -> Result<Composed> {
    let mut draft = Draft {
        session,
        text: String::new(),
        labels: Vec::new(),
        attachments: Vec::new(),
        notices: Vec::new(),
    };
    for block in blocks {
        draft.add(block)?;
    }
    let Draft { text, labels, attachments, notices, .. } = draft;
    if text.trim().is_empty() {
        return Err(failure::usage("the prompt is empty; say what to do"));
    }
    let Composed { mut message, control } = session.compose(&text).map_err(failure::of)?;
    for (index, label) in labels.iter().enumerate() {
        message.fill(&placeholder(index), label);
    }
    message.attachments.extend(attachments);
    message.notices.extend(notices);
    Ok(Composed { message, control })
}

fn placeholder(index: usize) -> String {
    format!("\u{fffc}{index}\u{fffc}")
}

/// The path of a `file:` URI, and its lines as a mention has them. Zed writes those as `#L10:40`.
fn file_of(uri: &str) -> Option<(PathBuf, String)> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let lines = url.fragment().and_then(|fragment| {
        let range = fragment.strip_prefix('L')?;
        let (first, last) = range.split_once([':', '-']).unwrap_or((range, range));
        let first: u64 = first.parse().ok()?;
        let last: u64 = last.trim_start_matches('L').parse().ok()?;
        Some(format!("#L{first}-{last}"))
    });
    let path = url.to_file_path().ok()?;
    // The project's places have their links resolved, and an editor's may not.
    let path =
        path.parent().zip(path.file_name()).map(|(folder, name)| resolve(folder).join(name))?;
    Some((path, lines.unwrap_or_default()))
}

impl Draft<'_> {
    fn add(&mut self, block: ContentBlock) -> Result<()> {
        match block {
            ContentBlock::Text(typed) => self.word(&typed.text),
            ContentBlock::Image(image) => {
                let name = image.uri.as_deref().and_then(file_of).map(|(path, _)| self.show(&path));
                self.image(&name.unwrap_or("image".into()), image.mime_type, image.data)?
            }
            ContentBlock::ResourceLink(link) => match file_of(&link.uri) {
                Some((path, lines)) if path.exists() => {
                    let name = self.show(&path) + &lines;
                    self.word(&composer::unambiguous(self.session.catalog(), "file", &name))
                }
                Some((path, _)) => self.leave_out(&self.show(&path), "it is not on disk; save it"),
                None => self.label(format!("[{}]({})", link.name, link.uri)),
            },
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(contents) => {
                    if let Some(name) = self.admit(&contents.uri) {
                        self.buffer(&name, &contents.uri, &contents.text);
                    }
                }
                EmbeddedResourceResource::BlobResourceContents(blob) => {
                    match (
                        self.admit(&blob.uri),
                        blob.mime_type.filter(|kind| kind.starts_with("image/")),
                    ) {
                        (Some(name), Some(kind)) => self.image(&name, kind, blob.blob)?,
                        (Some(name), None) => {
                            self.leave_out(&name, "it is neither text nor an image; link to it")
                        }
                        (None, _) => {}
                    }
                }
                _ => {
                    return Err(failure::usage("that kind of resource cannot be read; link to it"));
                }
            },
            _ => {
                return Err(failure::usage(
                    "a prompt may hold text, images and files, but no audio",
                ));
            }
        }
        Ok(())
    }

    fn show(&self, path: &std::path::Path) -> String {
        self.session.places().show(path)
    }

    /// Adds a word apart from what came before, so that no two blocks make one mention.
    fn word(&mut self, word: &str) {
        let is_apart = self.text.is_empty()
            || self.text.ends_with(char::is_whitespace)
            || word.starts_with(char::is_whitespace);
        self.text.extend([if is_apart { "" } else { " " }, word]);
    }

    fn label(&mut self, label: String) {
        self.word(&placeholder(self.labels.len()));
        self.labels.push(label);
    }

    fn leave_out(&mut self, name: &str, reason: &str) {
        self.notices.push(format!("`{name}` was left out: {reason}"));
        self.label(name.into());
    }

    /// The resource's name, unless it is a file that `@file` would be refused too.
    fn admit(&mut self, uri: &str) -> Option<String> {
        let Some((path, lines)) = file_of(uri) else { return Some(text::one_line(uri, 200)) };
        let policy = Policy::new(self.session.catalog(), self.session.agent());
        let name = self.show(&path) + &lines;
        let ruling = policy.judge(&Action::path("read", &path));
        if ruling.verdict == Verdict::Deny {
            self.leave_out(&name, &format!("it is refused by {}", ruling.reason));
            return None;
        }
        Some(name)
    }

    fn buffer(&mut self, name: &str, uri: &str, whole: &str) {
        let limit = self.session.model().inline_limit();
        let kept = &whole[..whole.floor_char_boundary(limit)];
        let mut body = kept.to_string();
        if kept.len() < whole.len() {
            body += "\n[cut here: the rest did not fit]";
            self.notices
                .push(format!("`{name}` was cut to its first {}", text::size(limit as u64)));
        }
        let file = file_of(uri).filter(|(_, lines)| lines.is_empty() && kept == whole);
        let seen = file.map(|(path, _)| gremio_agent::Seen::whole(&path, whole));
        self.attachments.push(Segment { seen, ..Segment::file(name, "", &body) });
        self.label(name.into());
    }

    fn image(&mut self, name: &str, media_type: String, data: String) -> Result<()> {
        let is_base64 =
            data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        let fault = if !IMAGE_TYPES.contains(&&*media_type) {
            "is not PNG, JPEG, GIF or WebP; convert it"
        } else if data.len() > MAX_IMAGE_BASE64 {
            "is too large for a model; scale it down"
        } else if data.is_empty() || !is_base64 {
            "is not base64; attach it again"
        } else {
            self.attachments.push(Segment::image(name, Content::Image { media_type, data }));
            self.label(format!("[{name}]"));
            return Ok(());
        };
        Err(failure::usage(format!("`{name}` {fault}")))
    }
}
