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

use crate::files;
use crate::origin::Opened;
use crate::{Kind, Market, Marketplace, Result, Source, Via, frontmatter};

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
    /// Where its body starts among the bodies, its length, and a hash of it.
    body: (usize, usize, u64),
    #[serde(skip)]
    bodies: Option<Arc<Stash>>,
}

#[derive(Debug)]
enum Stash {
    Fresh(Vec<u8>),
    /// Held open, so that another gremio may replace it. The bodies follow the first line.
    Kept(fs::File, usize),
}

#[derive(Serialize, Deserialize)]
struct Head {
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
        self.body.2
    }

    fn body(&self) -> String {
        let start = self.body.0;
        let mut bytes = vec![0; self.body.1.min(BODY_BYTES)];
        match self.bodies.as_deref() {
            Some(Stash::Fresh(all)) => bytes = all[start..start + self.body.1].into(),
            Some(Stash::Kept(file, head))
                if file.read_exact_at(&mut bytes, head.saturating_add(start) as u64).is_ok() => {}
            _ => bytes.clear(),
        }
        String::from_utf8_lossy(&bytes).into()
    }
}

#[derive(Default)]
pub struct Listings {
    /// In the order of their marketplaces.
    pub all: Vec<Listed>,
    /// The marketplaces that were out of reach, and what stood in for them.
    pub warnings: Vec<String>,
    /// How many gave a listing, fresh or not.
    pub answered: usize,
    words: std::path::PathBuf,
}

pub struct Hit<'a> {
    pub listed: &'a Listed,
    pub score: f32,
}

impl Listings {
    /// The best first. `similarities` has one entry for each of [`Self::all`]. An empty query lists.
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
                found.iter().map(|it| Hit { listed: &self.all[it.item], score: it.score }).collect()
            }
        };
        hits.into_iter()
            .filter(|hit| kind.is_none_or(|kind| hit.listed.kind == kind.word()))
            .take(limit)
            .collect()
    }
}

impl Market<'_> {
    /// Brings each marketplace's listing up to date, all at once. With none given, the configured ones.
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
            .map(|it| format!("{it}\n"))
            .collect();
        let mut listings = Listings {
            words: self.cache("words").join(&sha256(sources)[..24]),
            ..Listings::default()
        };
        for (marketplace, (listed, warning)) in marketplaces.iter().zip(found) {
            listings.answered += usize::from(listed.is_some());
            listings.all.extend(
                listed
                    .into_iter()
                    .flatten()
                    .map(|it| Listed { marketplace: marketplace.name.clone(), ..it }),
            );
            listings
                .warnings
                .extend(warning.map(|it| format!("the marketplace `{}` {it}", marketplace.name)));
        }
        listings
    }

    fn listing(&self, marketplace: &Marketplace) -> (Option<Vec<Listed>>, Option<String>) {
        let source = match &marketplace.source {
            Ok(source) => source,
            Err(why) => return (None, Some(format!("is left out: {why}"))),
        };
        if let Err(refusal) = self.settings.permit(source) {
            return (None, Some(format!("is left out: {refusal}")));
        }
        let path = self.cache("listings").join(&sha256(source.to_string())[..24]);
        let kept = read(&path);
        if self.is_offline && source.path().is_none() && kept.is_some() {
            return (kept.map(|it| it.listed), None);
        }
        match (
            self.refresh(source, &path, kept.as_ref().and_then(|kept| kept.commit.as_deref())),
            kept,
        ) {
            (Ok(Some(fresh)), _) => (Some(fresh), None),
            (Ok(None), kept) => (kept.map(|it| it.listed), None),
            (Err(error), Some(kept)) => {
                (Some(kept.listed), Some(format!("is searched as it last was: {error}")))
            }
            (Err(error), None) => (None, Some(format!("is left out: {error}"))),
        }
    }

    /// `None` if the repository is still at the commit that was listed.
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
        let mut head = Head { format: FORMAT, commit: opened.commit.clone(), listed };
        // With no cache, searching still works while the source answers.
        let _ = files::keep(
            path,
            &[&serde_json::to_vec(&head).unwrap_or_default(), &b"\n"[..], &bodies].concat(),
        );
        let bodies = Arc::new(Stash::Fresh(bodies));
        head.listed.iter_mut().for_each(|it| it.bodies = Some(bodies.clone()));
        Ok(Some(head.listed))
    }
}

fn list(opened: &Opened, folder: &str) -> (Vec<Listed>, Vec<u8>) {
    let mut offers: Vec<_> =
        opened.offers.iter().filter(|offer| crate::origin::is_within(offer, folder)).collect();
    offers.dedup_by_key(|offer| (offer.kind, &offer.name));
    let here = offers
        .into_iter()
        .map(|offer| (offer.kind.word(), &offer.name, &offer.about, offer.definition.as_deref()));
    let elsewhere = opened.elsewhere.iter().map(|it| ("plugin", &it.name, &it.about, None));
    let mut listed = Vec::new();
    let mut bodies = Vec::new();
    for (kind, name, about, definition) in here.chain(elsewhere) {
        let body = definition
            .and_then(|definition| opened.tree.file(definition).ok())
            .map(|it| frontmatter::read(&it).1)
            .unwrap_or_default();
        let body = &body[..body.floor_char_boundary(BODY_BYTES)];
        let stamp = u64::from_str_radix(&sha256(body)[..16], 16).unwrap_or_default();
        listed.push(Listed {
            name: name.clone(),
            kind: kind.into(),
            description: about.description.clone(),
            version: about.version.clone(),
            marketplace: String::new(),
            body: (bodies.len(), body.len(), stamp),
            bodies: None,
        });
        bodies.extend_from_slice(body.as_bytes());
    }
    (listed, bodies)
}

fn read(path: &Path) -> Option<Head> {
    let mut file = BufReader::new(fs::File::open(path).ok()?);
    let mut line = String::new();
    file.read_line(&mut line).ok()?;
    let mut head = serde_json::from_str::<Head>(&line).ok().filter(|it| it.format == FORMAT)?;
    let bodies = Arc::new(Stash::Kept(file.into_inner(), line.len()));
    head.listed.iter_mut().for_each(|it| it.bodies = Some(bodies.clone()));
    Some(head)
}
