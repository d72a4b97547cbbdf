//! What the word after an `@` names.

use std::path::PathBuf;

use gremio_catalog::file_names::on_disk;
use gremio_catalog::{Agent, App, Catalog, Device, Mode, Skill, find, markdown};

#[derive(Clone, Debug, PartialEq)]
pub struct FileMention {
    pub path: PathBuf,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// `@file`
    Shape,
    /// `@!file`
    Whole,
    /// `@file#L10-40`
    Lines(usize, usize),
}

pub(super) enum Meaning<'a> {
    Skill(&'a Skill),
    /// With its `#section`, if one is named.
    Doc(&'a Skill, &'a str),
    Agent(&'a Agent),
    App(&'a App),
    Device(&'a Device),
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

/// The likeliest first. Only a word that `leads` its message can be a primary agent, since `@build`
/// and `@plan` are common words.
pub(super) fn meanings<'a>(catalog: &'a Catalog, word: &'a str, leads: bool) -> Vec<Meaning<'a>> {
    // `@Service` is an annotation, even beside a skill called `service`.
    let is_meant =
        |name: &str| name == word || !word.starts_with(char::is_uppercase) || word.contains('-');
    let file = file_mention(catalog, word);
    // With its ending, a doc is a file like any other.
    let (page, section) = word.split_at(word.find('#').unwrap_or(word.len()));
    let may_be_doc = !page.ends_with('/') && !file.as_ref().is_some_and(|file| file.path.is_file());
    let may_answer =
        |agent: &&Agent| (leads || agent.mode != Mode::Primary) && is_meant(&agent.name);
    let resource = |(app, uri)| Some(Meaning::Resource(find(&catalog.apps, app)?, uri));
    let all = [
        find(&catalog.skills, word).filter(|it| is_meant(&it.name)).map(Meaning::Skill),
        may_be_doc.then(|| catalog.doc(page)).flatten().map(|doc| Meaning::Doc(doc, section)),
        catalog.agent(word).filter(may_answer).map(Meaning::Agent),
        find(&catalog.apps, word).filter(|it| is_meant(&it.name)).map(Meaning::App),
        find(&catalog.settings.devices, word).filter(|it| is_meant(&it.name)).map(Meaning::Device),
        word.split_once(':').and_then(resource),
        file.map(Meaning::File),
    ];
    let mut all: Vec<Meaning> = all.into_iter().flatten().collect();
    if let (true, Some((kind, name))) = (all.is_empty(), word.split_once(':'))
        && ["skill", "doc", "agent", "app", "device", "file"].contains(&kind)
        && name.matches(':').count() < 4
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

fn file_mention(catalog: &Catalog, word: &str) -> Option<FileMention> {
    let range = word.rsplit_once("#L").and_then(|(path, range)| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some((
            path.trim_start_matches('!'),
            Part::Lines(first.parse().ok()?, last.trim_start_matches('L').parse().ok()?),
        ))
    });
    let whole = word.strip_prefix('!').map(|path| (path, Part::Whole));
    let (written, part) = range.or(whole).unwrap_or((word, Part::Shape));
    let places = &catalog.places;
    let paths = [&places.cwd, &places.root].into_iter().map(|base| places.absolute(written, base));
    paths
        .map(|path| on_disk(&path))
        .find(|path| path.exists())
        .map(|path| FileMention { path, part })
}
