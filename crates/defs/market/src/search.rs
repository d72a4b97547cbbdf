//! What the marketplaces list, kept so that it can be searched with no network.

use std::borrow::Cow;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use gremio_search::{Index, IndexCache, Item};
use gremio_sys::text::sha256;
use serde::{Deserialize, Serialize};

use crate::fetch::OpenedSource;
use crate::{Error, Kind, Market, Marketplace, Result, Source, Via, frontmatter};

const FORMAT: u32 = 1;
/// The matcher reads no more of a body.
const BODY_BYTES: usize = 32 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub name: String,
    /// `skill`, `agent`, `command`, or `plugin` for one that is in another repository.
    pub kind: String,
    pub description: String,
    pub version: Option<String>,
    #[serde(skip)]
    pub marketplace: String,
    body: BodySpan,
    #[serde(skip)]
    bodies: Option<Arc<Bodies>>,
}

/// Where an artifact's body is among the bodies of its listing. It is cached as an array.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "(usize, usize, u64)", into = "(usize, usize, u64)")]
struct BodySpan {
    start: usize,
    length: usize,
    hash: u64,
}

impl From<(usize, usize, u64)> for BodySpan {
    fn from((start, length, hash): (usize, usize, u64)) -> Self {
        Self { start, length, hash }
    }
}

impl From<BodySpan> for (usize, usize, u64) {
    fn from(span: BodySpan) -> Self {
        (span.start, span.length, span.hash)
    }
}

/// The bodies of one listing, one after another.
#[derive(Debug)]
enum Bodies {
    Fresh(Vec<u8>),
    /// The cache's file is held open, so that another gremio may replace it. The bodies follow its
    /// first line, at `offset`.
    Cached {
        file: fs::File,
        offset: usize,
    },
}

/// The first line of a cached listing.
#[derive(Serialize, Deserialize)]
struct CachedListing {
    format: u32,
    commit: Option<String>,
    listed: Vec<Listed>,
}

impl Item for Listed {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.description)
    }

    fn stamp(&self) -> u64 {
        self.body.hash
    }

    fn body(&self) -> String {
        let BodySpan { start, length, .. } = self.body;
        match self.bodies.as_deref() {
            Some(Bodies::Fresh(all)) => String::from_utf8_lossy(&all[start..start + length]).into(),
            Some(Bodies::Cached { file, offset }) => {
                let mut bytes = vec![0; length.min(BODY_BYTES)];
                match file.read_exact_at(&mut bytes, offset.saturating_add(start) as u64) {
                    Ok(()) => String::from_utf8_lossy(&bytes).into(),
                    Err(_) => String::new(),
                }
            }
            None => String::new(),
        }
    }
}

#[derive(Default)]
pub struct Listings {
    /// The artifacts, in the order of their marketplaces.
    pub all: Vec<Listed>,
    /// The marketplaces that were out of reach, and what stood in for them.
    pub warnings: Vec<String>,
    /// How many marketplaces gave a listing, fresh or not.
    pub answered: usize,
    /// Where the index of their words is cached.
    words: std::path::PathBuf,
}

pub struct Hit<'a> {
    pub listed: &'a Listed,
    pub score: f32,
}

impl Listings {
    /// Returns the best matches first, or everything for an empty query. `similarities` has one
    /// entry for each of [`Self::all`].
    pub fn search(
        &self,
        query: &str,
        similarities: Option<&[Option<f32>]>,
        kind: Option<Kind>,
        limit: usize,
    ) -> Vec<Hit<'_>> {
        let hits: Vec<Hit> = match query.trim() {
            "" => self.all.iter().map(|listed| Hit { listed, score: 0.0 }).collect(),
            query => {
                let index = Index::complete(IndexCache::open(&self.words), &self.all);
                let found = index.search(
                    &self.all,
                    query,
                    similarities,
                    if kind.is_some() { usize::MAX } else { limit },
                );
                found
                    .iter()
                    .map(|found| Hit { listed: &self.all[found.item], score: found.score })
                    .collect()
            }
        };
        hits.into_iter()
            .filter(|hit| kind.is_none_or(|kind| hit.listed.kind == kind.word()))
            .take(limit)
            .collect()
    }
}

/// What one marketplace gave.
enum Listing {
    Current(Vec<Listed>),
    /// The marketplace is out of reach, and the cache stands in for it.
    Stale {
        listed: Vec<Listed>,
        error: Error,
    },
    Missing(Arc<Error>),
}

impl Market<'_> {
    /// Brings the listings of `only` up to date, all at once. An empty `only` means the configured
    /// marketplaces.
    pub fn listings(&self, only: &[Marketplace]) -> Listings {
        let marketplaces = if only.is_empty() { &self.settings.marketplaces } else { only };
        let found: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = marketplaces
                .iter()
                .map(|marketplace| scope.spawn(move || self.listing(marketplace)))
                .collect();
            threads
                .into_iter()
                .map(|thread| {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        });
        let sources: String = marketplaces
            .iter()
            .flat_map(|marketplace| &marketplace.source)
            .map(|source| format!("{source}\n"))
            .collect();
        let mut listings = Listings {
            words: self.cache("words").join(&sha256(sources)[..24]),
            ..Listings::default()
        };
        for (Marketplace { name, .. }, listing) in marketplaces.iter().zip(found) {
            let listed = match listing {
                Listing::Current(listed) => listed,
                Listing::Stale { listed, error } => {
                    listings.warnings.push(format!(
                        "the marketplace `{name}` is searched as it last was: {error}"
                    ));
                    listed
                }
                Listing::Missing(error) => {
                    listings
                        .warnings
                        .push(format!("the marketplace `{name}` is left out: {error}"));
                    continue;
                }
            };
            tracing::debug!(marketplace = name, artifacts = listed.len(), "read a listing");
            listings.answered += 1;
            listings.all.extend(
                listed.into_iter().map(|listed| Listed { marketplace: name.clone(), ..listed }),
            );
        }
        listings
    }

    fn listing(&self, marketplace: &Marketplace) -> Listing {
        let source = match &marketplace.source {
            Ok(source) => source,
            Err(error) => return Listing::Missing(error.clone()),
        };
        if let Err(refusal) = self.settings.permit(source) {
            return Listing::Missing(refusal.into());
        }
        let path = self.cache("listings").join(&sha256(source.to_string())[..24]);
        let Some(cached) = read(&path) else {
            return match self.refresh(source, &path, None) {
                Ok(fresh) => Listing::Current(fresh.unwrap_or_default()),
                Err(error) => Listing::Missing(error.into()),
            };
        };
        if self.is_offline && source.path().is_none() {
            return Listing::Current(cached.listed);
        }
        match self.refresh(source, &path, cached.commit.as_deref()) {
            Ok(fresh) => Listing::Current(fresh.unwrap_or(cached.listed)),
            Err(error) => Listing::Stale { listed: cached.listed, error },
        }
    }

    /// Lists a source anew and caches that at `path`. Returns `None` if the repository is still at
    /// the `known` commit.
    fn refresh(
        &self,
        source: &Source,
        path: &Path,
        known: Option<&str>,
    ) -> Result<Option<Vec<Listed>>> {
        let mut source = source.clone();
        if source.via == Via::Git {
            let commit = self.mirror(&source)?.resolve(source.reference.as_deref())?;
            if known == Some(&commit) {
                return Ok(None);
            }
            source.reference = Some(commit);
        }
        let opened = self.open(&source)?;
        let (listed, bodies) = list(&opened, &source.folder);
        let mut head = CachedListing { format: FORMAT, commit: opened.commit.clone(), listed };
        // With no cache, searching still works while the source answers.
        let _ = gremio_sys::files::replace_cached(
            path,
            [&serde_json::to_vec(&head).unwrap_or_default(), &b"\n"[..], &bodies].concat(),
        );
        let bodies = Arc::new(Bodies::Fresh(bodies));
        for listed in &mut head.listed {
            listed.bodies = Some(bodies.clone());
        }
        Ok(Some(head.listed))
    }
}

fn list(opened: &OpenedSource, folder: &str) -> (Vec<Listed>, Vec<u8>) {
    let mut offers: Vec<_> =
        opened.offers.iter().filter(|offer| crate::fetch::is_within(offer, folder)).collect();
    offers.dedup_by_key(|offer| (offer.kind, &offer.name));
    let here = offers
        .into_iter()
        .map(|offer| (offer.kind.word(), &offer.name, &offer.about, offer.definition.as_deref()));
    let elsewhere =
        opened.elsewhere.iter().map(|plugin| ("plugin", &plugin.name, &plugin.about, None));
    let mut listed = Vec::new();
    let mut bodies = Vec::new();
    for (kind, name, about, definition) in here.chain(elsewhere) {
        let body = definition
            .and_then(|definition| opened.tree.file(definition).ok())
            .map(|file| frontmatter::body(&file))
            .unwrap_or_default();
        let body = &body[..body.floor_char_boundary(BODY_BYTES)];
        let stamp = u64::from_str_radix(&sha256(body)[..16], 16).unwrap_or_default();
        listed.push(Listed {
            name: name.clone(),
            kind: kind.into(),
            description: about.description.clone(),
            version: about.version.clone(),
            marketplace: String::new(),
            body: BodySpan { start: bodies.len(), length: body.len(), hash: stamp },
            bodies: None,
        });
        bodies.extend_from_slice(body.as_bytes());
    }
    (listed, bodies)
}

fn read(path: &Path) -> Option<CachedListing> {
    let mut file = BufReader::new(fs::File::open(path).ok()?);
    let mut line = String::new();
    file.read_line(&mut line).ok()?;
    let mut head =
        serde_json::from_str::<CachedListing>(&line).ok().filter(|head| head.format == FORMAT)?;
    let bodies = Arc::new(Bodies::Cached { file: file.into_inner(), offset: line.len() });
    for listed in &mut head.listed {
        listed.bodies = Some(bodies.clone());
    }
    Some(head)
}
