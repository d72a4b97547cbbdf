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
use std::sync::{Arc, Mutex};

pub(crate) use choice::OfferRef;
pub use choice::{Choice, Selection};
use gremio_catalog::Places;
pub use http::DownloadError;
use plugins::{ExternalPlugin, Plugins};
use reqwest::Url;
use tree::{LinkLimit, Node, Tree};

use crate::artifact::{self, About, licence_name};
use crate::error::{RefusedError, UnreachableError, UsageError};
use crate::files::{self, File, Files, below, split};
use crate::files::{name_of, parent_of};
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
    /// The path of its definition in the source's tree.
    pub(crate) definition: Option<String>,
    /// The name of its folder, by which it may be asked for too.
    pub(crate) alias: Option<String>,
    /// Whether it is part of another or a sample, and so only taken by name.
    pub(crate) is_only_by_name: bool,
    pub(crate) rank: Rank,
    /// Each plugin that holds it, with a part of that plugin that is not installed.
    pub(crate) left_out: Vec<(String, &'static str)>,
}

/// Of two offers with one name, the one with the lower rank is the original.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// Whether it lies in a hidden folder or among docs.
    is_likely_a_copy: bool,
    depth: usize,
}

/// Something that a source lists and cannot offer.
#[derive(Clone)]
pub(crate) struct BrokenOffer {
    pub name: String,
    pub error: Arc<Error>,
}

impl BrokenOffer {
    fn new(name: &str, error: impl Into<Error>) -> Self {
        Self { name: name.into(), error: Arc::new(error.into()) }
    }
}

impl Offer {
    fn new(kind: Kind, name: String, about: About, place: Place) -> Self {
        Self {
            kind,
            name,
            about,
            plugins: Vec::new(),
            place,
            definition: None,
            alias: None,
            is_only_by_name: false,
            rank: Rank::default(),
            left_out: Vec::new(),
        }
    }

    pub(crate) fn path(&self) -> &str {
        match &self.place {
            Place::Tree(path) => path,
            Place::Web(_) => "",
        }
    }

    pub(crate) fn answers_to(&self, name: &str) -> bool {
        artifact::slug(artifact::unqualified(name))
            .is_ok_and(|slug| self.name == slug || self.alias.as_ref() == Some(&slug))
    }
}

/// A whole source as it was when it was opened, whichever folder of it was asked for.
pub(crate) struct OpenedSource {
    /// Its kind is never [`Via::Web`], which is settled when it is opened.
    pub source: Source,
    pub commit: Option<String>,
    pub tree: Tree,
    /// They are sorted by kind and name, and then the original comes first.
    pub offers: Vec<Offer>,
    pub elsewhere: Vec<ExternalPlugin>,
    pub broken: Vec<BrokenOffer>,
    pub title: Option<String>,
    pub description: Option<String>,
}

/// The sources that one request has opened, and its connections.
#[derive(Default)]
pub(crate) struct OpenedSources {
    sources: Mutex<HashMap<Source, Arc<OpenedSource>>>,
    http: http::Http,
}

impl OpenedSource {
    fn empty(source: Source) -> Self {
        Self {
            source,
            commit: None,
            tree: Tree::default(),
            offers: Vec::new(),
            elsewhere: Vec::new(),
            broken: Vec::new(),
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
        let all = || self.offers.iter().filter(move |offer| offer.kind == kind);
        all()
            .find(|offer| offer.name == name)
            .or_else(|| all().find(|offer| offer.answers_to(name)))
    }

    /// The licence files nearest above an offer, each with its name.
    pub fn licences(&self, offer: &Offer) -> Files {
        let mut folder = offer.path();
        while !folder.is_empty() {
            folder = parent_of(folder);
            let mut licences = Files::default();
            for stem in ["LICENSE", "LICENCE", "License", "license", "COPYING", "NOTICE"] {
                for ending in ["", ".md", ".txt", "-MIT", "-APACHE"] {
                    let name = format!("{stem}{ending}");
                    let path = files::join(folder, &name);
                    if self.tree.is_file(&path)
                        && let Ok(file) = self.tree.file(&path)
                    {
                        licences.insert(name, file);
                    }
                }
            }
            if !licences.is_empty() {
                return licences;
            }
        }
        Files::default()
    }
}

impl Market<'_> {
    /// Fetches a source if the settings allow it, unless this request has done so already.
    pub(crate) fn open(&self, source: &Source) -> Result<Arc<OpenedSource>> {
        self.settings.permit(source)?;
        let whole = Source { folder: String::new(), pick: None, ..source.clone() };
        let known = || gremio_sys::lock(&self.opened.sources);
        if let Some(opened) = known().get(&whole) {
            return Ok(opened.clone());
        }
        let started = std::time::Instant::now();
        let opened = Arc::new(self.open_anew(&whole)?);
        tracing::debug!(
            via = ?opened.source.via,
            offers = opened.offers.len(),
            broken = opened.broken.len(),
            took = ?started.elapsed(),
            "opened a source"
        );
        known().insert(whole, opened.clone());
        Ok(opened)
    }

    fn open_anew(&self, source: &Source) -> Result<OpenedSource> {
        let places = self.places();
        let title = source.title();
        let of = |commit, tree, title: &str| {
            OpenedSource::of(source.clone(), commit, tree, title, places)
        };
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
                    "skill.md" | "agent.md" => (name.to_string(), name_of(folder)),
                    name if name.ends_with(".json") => (plugins::MARKETPLACE.into(), ""),
                    _ => (format!("agents/{name}"), ""),
                };
                Ok(of(None, Tree::of([(path, Node::InMemory(self.bytes(source)?))].into()), title))
            }
            Via::WellKnown => {
                let address = source.address();
                let missing = || {
                    Error::Unreachable(UnreachableError::NoIndex { address: address.to_string() })
                };
                self.open_index(source)?.ok_or_else(missing)
            }
            Via::Web => match self.open_index(source) {
                Ok(Some(opened)) => Ok(opened),
                Err(error @ (Error::Refused(_) | Error::Usage(_))) => Err(error),
                _ => self.open_anew(&Source { via: Via::Git, ..source.clone() }).map_err(|error| {
                    Error::Unreachable(UnreachableError::NeitherIndexNorRepository {
                        address: source.address(),
                        source: error.into(),
                    })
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
        if let Some(digest) = &source.digest {
            http::verify(&source.location, &file.bytes, digest)?;
        }
        Ok(file)
    }

    /// Reads an offer's files, and completes what it says of itself from its source.
    pub(crate) fn read(
        &self,
        opened: &OpenedSource,
        offer: &Offer,
        link_limit: LinkLimit,
    ) -> Result<Artifact> {
        let files = match &offer.place {
            Place::Web(download) => self.download_offer(offer.kind, download)?,
            Place::Tree(path) if opened.tree.is_file(path) => {
                Files::one(offer.kind.main_file(), opened.tree.file(path)?)
            }
            Place::Tree(path) => opened.tree.files(path, link_limit)?,
        };
        let mut artifact = Artifact::new(offer.kind, &offer.name, files)?;
        // An index may list one name for a file that would load under another.
        let stated = crate::frontmatter::fields(artifact.definition()).text("name");
        if let Some(name) = stated
            && offer.kind != Kind::Command
        {
            artifact::slug(&name)?;
        }
        artifact.about.version = offer.about.version.clone().or(artifact.about.version);
        artifact.about.fill_from(&offer.about);
        if artifact.about.license.is_none() {
            artifact.about.license = opened.licences(offer).values().find_map(licence_name);
        }
        Ok(artifact)
    }
}

fn url_of(source: &Source) -> Result<Url> {
    Url::parse(&source.location).map_err(|cause| {
        Error::Usage(UsageError::InvalidUrl { address: source.address(), source: cause })
    })
}

/// A source that a publisher wrote. Only one on this machine may name others on it.
pub(crate) fn parse_publishers_source(
    written: &str,
    is_local: bool,
    places: &Places,
) -> Result<Source> {
    let source = Source::parse(written, Path::new("/dev/null"), places)?;
    if source.path().is_some() && !is_local {
        Err(Error::Refused(RefusedError::LocalPathInRemoteSource { written: written.to_string() }))
    } else {
        Ok(source)
    }
}

/// Whether an offer is among those that a source's folder asks for. That may name its very file.
pub(crate) fn is_within(offer: &Offer, folder: &str) -> bool {
    let folder = folder.split(".claude-plugin").next().unwrap_or_default().trim_end_matches('/');
    offer.definition.as_deref().is_none_or(|path| below(path, folder).is_some())
}
