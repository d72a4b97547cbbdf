//! What the word after an `@` names.

use std::path::PathBuf;

use gremio_catalog::file_names::on_disk;
use gremio_catalog::{Agent, App, Catalog, Device, Mode, Skill, find, markdown};

/// The words that may stand before a colon, to choose among the meanings of a name.
const KINDS: [&str; 6] = ["skill", "doc", "agent", "app", "device", "file"];
/// A name with this many colons is not looked up again without its kind.
const MAX_COLONS: usize = 4;

/// A file or folder that a message names.
#[derive(Clone, Debug, PartialEq)]
pub struct FileMention {
    pub path: PathBuf,
    pub part: Part,
}

/// How much of a file the model is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// `@file` shows what the file is like.
    Shape,
    /// `@!file` shows its text.
    Whole,
    /// `@file#L10-40` shows the lines from the first number to the second.
    Lines(usize, usize),
}

pub(super) enum Meaning<'a> {
    Skill(&'a Skill),
    /// A doc, with the `#section` that is named, if any.
    Doc(&'a Skill, &'a str),
    Agent(&'a Agent),
    App(&'a App),
    Device(&'a Device),
    /// An app's resource, with its URI.
    Resource(&'a App, &'a str),
    File(FileMention),
}

impl Meaning<'_> {
    /// Before a colon, this word chooses it among the meanings of a name.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Skill(_) => "skill",
            Self::Doc(..) => "doc",
            Self::Agent(_) => "agent",
            Self::App(_) | Self::Resource(..) => "app",
            Self::Device(_) => "device",
            Self::File(_) => "file",
        }
    }
}

/// All that a word can mean, the likeliest first. Only a word that `leads` its message can be a
/// primary agent, since `@build` and `@plan` are common words.
pub(super) fn meanings<'a>(catalog: &'a Catalog, word: &'a str, leads: bool) -> Vec<Meaning<'a>> {
    // `@Service` is an annotation, even beside a skill called `service`.
    let is_meant =
        |name: &str| name == word || !word.starts_with(char::is_uppercase) || word.contains('-');
    let file = file_mention(catalog, word);
    let mut all = Vec::new();
    let skill = find(&catalog.skills, word).filter(|skill| is_meant(&skill.name));
    all.extend(skill.map(Meaning::Skill));
    // With its ending, a doc is a file like any other.
    let (page, section) = word.split_at(word.find('#').unwrap_or(word.len()));
    if !page.ends_with('/') && !file.as_ref().is_some_and(|file| file.path.is_file()) {
        all.extend(catalog.doc(page).map(|doc| Meaning::Doc(doc, section)));
    }
    if let Some(agent) = catalog.agent(word)
        && (leads || agent.mode != Mode::Primary)
        && is_meant(&agent.name)
    {
        all.push(Meaning::Agent(agent));
    }
    let app = find(&catalog.apps, word).filter(|app| is_meant(&app.name));
    all.extend(app.map(Meaning::App));
    let device = find(&catalog.settings.devices, word).filter(|device| is_meant(&device.name));
    all.extend(device.map(Meaning::Device));
    if let Some((app, uri)) = word.split_once(':') {
        all.extend(find(&catalog.apps, app).map(|app| Meaning::Resource(app, uri)));
    }
    all.extend(file.map(Meaning::File));

    if all.is_empty()
        && let Some((kind, name)) = word.split_once(':')
        && KINDS.contains(&kind)
        && name.matches(':').count() < MAX_COLONS
    {
        all = meanings(catalog, name, true);
        all.retain(|meaning| meaning.kind() == kind);
    }
    all
}

/// `@word`, in quotes if it would not otherwise be read whole.
pub fn written(word: &str) -> String {
    let bare = format!("@{word}");
    if markdown::mention_at(&bare, 0) == Some(word) { bare } else { format!("@\"{word}\"") }
}

/// The shortest mention that means this `kind` of `name`, and nothing else, anywhere in a message.
pub fn unambiguous(catalog: &Catalog, kind: &str, name: &str) -> String {
    if meanings(catalog, name, true).len() == 1 && meanings(catalog, name, false).len() == 1 {
        written(name)
    } else {
        written(&format!("{kind}:{name}"))
    }
}

/// A path is tried from the working directory, and then from the project's root.
fn file_mention(catalog: &Catalog, word: &str) -> Option<FileMention> {
    let (written, part) = match (split_lines(word), word.strip_prefix('!')) {
        (Some(path_and_lines), _) => path_and_lines,
        (None, Some(path)) => (path, Part::Whole),
        (None, None) => (word, Part::Shape),
    };
    let places = &catalog.places;
    for base in [&places.cwd, &places.root] {
        let path = on_disk(&places.absolute(written, base));
        if path.exists() {
            return Some(FileMention { path, part });
        }
    }
    None
}

/// Splits `file#L10-40`, `file#L10-L40` or `file#L10` into its path and its lines.
fn split_lines(word: &str) -> Option<(&str, Part)> {
    let (path, range) = word.rsplit_once("#L")?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let first = first.parse().ok()?;
    let last = last.trim_start_matches('L').parse().ok()?;
    Some((path.trim_start_matches('!'), Part::Lines(first, last)))
}
