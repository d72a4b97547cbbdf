//! Opens sources, and reads what they offer.

mod choice;
mod dependencies;
mod discovery;
mod http;
mod naming;
pub(crate) mod plugins;
pub(crate) mod tree;
pub(crate) mod well_known;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use choice::Taken;
pub use choice::{Choice, Selection};
use gremio_catalog::Places;
use plugins::{Elsewhere, Plugins};
use reqwest::Url;
use tree::{Node, Reach, Tree};

use crate::artifact::{self, About, is_licence, licence_name};
use crate::files::{self, File, Files, below, split};
use crate::git::{Git, Mirror};
use crate::{Artifact, Error, Kind, Market, Result, Source, Via, archive};

#[derive(Clone, Debug)]
pub(crate) enum Place {
    /// A folder or a file of the source's tree.
    Tree(String),
    Web(well_known::Download),
}

/// An artifact as its source lists it.
#[derive(Clone, Debug)]
pub struct Offer {
    pub kind: Kind,
    pub name: String,
    pub about: About,
    /// The plugins that hold it.
    pub plugins: Vec<String>,
    pub(crate) place: Place,
    pub(crate) definition: Option<String>,
    /// Its folder's name.
    pub(crate) alias: Option<String>,
    /// Whether it is part of another or a sample, and so only taken by name.
    pub(crate) is_aside: bool,
    /// Of two with one name, the lower is the original.
    pub(crate) rank: (bool, usize),
    /// Each plugin that holds it, with a part of that plugin that is not installed.
    pub(crate) left_out: Vec<(String, &'static str)>,
}

impl Offer {
    fn new(kind: Kind, name: String, about: About, place: Place) -> Self {
        let (plugins, left_out) = Default::default();
        Self {
            kind,
            name,
            about,
            plugins,
            place,
            definition: None,
            alias: None,
            is_aside: false,
            rank: (false, 0),
            left_out,
        }
    }

    pub(crate) fn path(&self) -> &str {
        match &self.place {
            Place::Tree(path) => path,
            Place::Web(_) => "",
        }
    }

    pub(crate) fn answers_to(&self, name: &str) -> bool {
        artifact::slug(artifact::bare(name))
            .is_ok_and(|it| self.name == it || self.alias.as_ref() == Some(&it))
    }
}

/// A whole source as it was when it was opened, whichever folder of it was asked for.
pub(crate) struct Opened {
    /// Never [`Via::Web`].
    pub source: Source,
    pub commit: Option<String>,
    pub tree: Tree,
    /// By kind and name, and then the original first.
    pub offers: Vec<Offer>,
    pub elsewhere: Vec<Elsewhere>,
    /// What cannot be offered: each name, and why.
    pub broken: Vec<(String, String)>,
    pub title: Option<String>,
    pub description: Option<String>,
}

#[derive(Default)]
pub(crate) struct Memory {
    sources: Mutex<HashMap<Source, Arc<Opened>>>,
    http: http::Http,
}

impl Opened {
    fn empty(source: Source) -> Self {
        let (tree, offers, elsewhere, broken) = Default::default();
        Self {
            source,
            commit: None,
            tree,
            offers,
            elsewhere,
            broken,
            title: None,
            description: None,
        }
    }

    fn of(
        source: Source,
        commit: Option<String>,
        tree: Tree,
        title: &str,
        places: &Places,
    ) -> Self {
        let plugins = Plugins::read(&tree, source.path().is_some(), places);
        let mut opened = Self { commit, tree, ..Self::empty(source) };
        discovery::discover(&mut opened, &plugins, title);
        Self {
            elsewhere: plugins.elsewhere,
            title: plugins.title,
            description: plugins.description,
            ..opened
        }
    }

    pub fn named(&self, kind: Kind, name: &str) -> Option<&Offer> {
        let all = || self.offers.iter().filter(move |it| it.kind == kind);
        all().find(|it| it.name == name).or_else(|| all().find(|it| it.answers_to(name)))
    }

    /// The licence files nearest above an offer, each with its name.
    pub fn licences(&self, offer: &Offer) -> Files {
        let mut folder = offer.path();
        while !folder.is_empty() {
            folder = split(folder).0;
            let usual = ["LICENSE", "LICENCE", "License", "license", "COPYING", "NOTICE"];
            let names = usual.iter().flat_map(|it| {
                ["", ".md", ".txt", "-MIT", "-APACHE"].map(|end| format!("{it}{end}"))
            });
            let found = names
                .filter(|name| is_licence(name) && self.tree.is_file(&files::join(folder, name)));
            let read = |name: String| {
                Some((name.clone(), self.tree.file(&files::join(folder, &name)).ok()?))
            };
            let found = Files(found.filter_map(read).collect());
            if !found.0.is_empty() {
                return found;
            }
        }
        Files::default()
    }
}

impl Market<'_> {
    pub(crate) fn open(&self, source: &Source) -> Result<Arc<Opened>> {
        self.settings.permit(source)?;
        let whole = Source { folder: String::new(), pick: None, ..source.clone() };
        let known = || self.opened.sources.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = known().get(&whole) {
            return Ok(opened.clone());
        }
        let opened = Arc::new(self.open_anew(&whole)?);
        known().insert(whole, opened.clone());
        Ok(opened)
    }

    fn open_anew(&self, source: &Source) -> Result<Opened> {
        let places = self.places();
        let title = source.title();
        let of =
            |commit, tree, title: &str| Opened::of(source.clone(), commit, tree, title, places);
        match source.via {
            Via::Git => {
                let mirror = self.mirror(source)?;
                let commit = mirror.resolve(source.reference.as_deref())?;
                let tree = mirror.git.tree(&commit)?;
                drop(mirror);
                Ok(of(Some(commit), tree, &title))
            }
            Via::Folder => {
                let folder = Path::new(&source.location);
                let commit =
                    folder.join(".git").exists().then(|| Git::at(folder, places).commit("HEAD"));
                Ok(of(commit.flatten(), Tree::on_disk(folder)?, &title))
            }
            Via::Archive => {
                let (tree, wrapper) =
                    archive::unpack(&source.address(), &self.bytes(source)?.bytes)?;
                Ok(of(None, tree, &wrapper.unwrap_or(title)))
            }
            Via::File => {
                let identity = source.identity();
                let (folder, name) = split(&identity);
                let (path, title) = match name.to_lowercase().as_str() {
                    "skill.md" | "agent.md" => (name.to_string(), split(folder).1),
                    name if name.ends_with(".json") => (plugins::MARKETPLACE.into(), ""),
                    _ => (format!("agents/{name}"), ""),
                };
                Ok(of(None, Tree::of([(path, Node::Held(self.bytes(source)?))].into()), title))
            }
            Via::WellKnown => {
                let address = source.address();
                let missing = || {
                    Error::Unreachable(format!(
                        "there is no index of skills at {address}; check the address"
                    ))
                };
                self.open_index(source)?.ok_or_else(missing)
            }
            Via::Web => match self.open_index(source) {
                Ok(Some(opened)) => Ok(opened),
                Err(error @ (Error::Refused(_) | Error::Usage(_))) => Err(error),
                _ => self.open_anew(&Source { via: Via::Git, ..source.clone() }).map_err(|error| {
                    Error::Unreachable(format!(
                        "{} gave no /.well-known/agent-skills index, nor a repository: {error}",
                        source.address()
                    ))
                }),
            },
        }
    }

    pub(crate) fn mirror<'a>(&self, source: &'a Source) -> Result<Mirror<'a>> {
        self.settings.permit(source)?;
        Mirror::open(&self.cache("git"), source, self.places(), self.is_offline)
    }

    fn bytes(&self, source: &Source) -> Result<File> {
        let file = match source.path() {
            Some(path) => File::read(&path)?,
            None => File::plain(self.download(&url_of(source)?)?),
        };
        source.digest.iter().try_for_each(|it| http::verify(&source.location, &file.bytes, it))?;
        Ok(file)
    }

    pub(crate) fn read(&self, opened: &Opened, offer: &Offer, reach: Reach) -> Result<Artifact> {
        let files = match &offer.place {
            Place::Web(download) => self.download_offer(offer.kind, download)?,
            Place::Tree(path) if opened.tree.is_file(path) => {
                Files::one(offer.kind.main(), opened.tree.file(path)?)
            }
            Place::Tree(path) => opened.tree.files(path, reach)?,
        };
        let mut artifact = Artifact::new(offer.kind, &offer.name, files)?;
        // An index may list one name for a file that would load under another.
        let stated = crate::frontmatter::read(artifact.definition()).0.text("name");
        stated.filter(|_| offer.kind != Kind::Command).map(|it| artifact::slug(&it)).transpose()?;
        artifact.about.version = offer.about.version.clone().or(artifact.about.version);
        artifact.about.fill_from(&offer.about);
        if artifact.about.license.is_none() {
            artifact.about.license = opened.licences(offer).0.values().find_map(licence_name);
        }
        Ok(artifact)
    }
}

fn url_of(source: &Source) -> Result<Url> {
    Url::parse(&source.location)
        .map_err(|cause| Error::Usage(format!("`{}` is not a URL: {cause}", source.address())))
}

/// A source that a publisher wrote. Only one on this machine may name others on it.
pub(crate) fn named_by_another(written: &str, is_local: bool, places: &Places) -> Result<Source> {
    let source = Source::parse(written, Path::new("/dev/null"), places)?;
    if source.path().is_some() && !is_local {
        Err(Error::Refused(format!(
            "`{written}` is a place on this machine, which a remote source may not name"
        )))
    } else {
        Ok(source)
    }
}

/// Whether an offer is among those that a source's folder asks for. That may name its very file.
pub(crate) fn is_within(offer: &Offer, folder: &str) -> bool {
    let folder = folder.split(".claude-plugin").next().unwrap_or_default().trim_end_matches('/');
    offer.definition.as_deref().is_none_or(|path| below(path, folder).is_some())
}
