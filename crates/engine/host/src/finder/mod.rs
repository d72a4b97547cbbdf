//! Matches requests against the catalog, with whatever is ready or with all that can be.

mod indexed;
mod item;
mod meaning;
mod words;

use std::sync::Arc;

use gremio_agent::{Effort, HostError, Match, Strength};
use gremio_catalog::{Catalog, Scope};
use gremio_search::Embedder;
pub use indexed::IndexedModels;
pub use meaning::Encoded;
use meaning::Meaning;
use words::Words;

/// Loads an embedding model that is on this machine, by the name that `gremio index` knew it by.
/// It blocks, and never downloads.
pub type LoadEmbedder = Box<dyn Fn(&str) -> Result<Arc<dyn Embedder>, HostError> + Send + Sync>;

/// A function that is told how many vectors are made and how many are needed.
pub type Report<'a> = &'a dyn Fn(usize, usize);

/// Why a search could not match by meaning.
#[derive(Debug, thiserror::Error)]
pub enum FinderError {
    #[error("`{0}` is not indexed yet; run `gremio index`")]
    NotIndexed(String),
    #[error("this gremio has no embedding models")]
    NoModels,
    /// The model could not be loaded or run, or its vectors could not be saved.
    #[error(transparent)]
    Model(#[from] HostError),
}

/// This is more than any catalog's budget or search's answer has room for.
const MOST_MATCHES: usize = 200;

/// Searches the catalog. It does nothing until it is asked. Its methods block, and any thread may
/// call them.
#[derive(Default)]
pub struct Finder {
    words: Arc<Words>,
    meaning: Meaning,
}

pub struct Found {
    /// Their items are places in [`Catalog::findable`].
    pub matches: Vec<gremio_search::Match>,
    /// The embedding model that took part.
    pub model: Option<String>,
    /// Why one that should have did not.
    pub fault: Option<String>,
}

impl Finder {
    /// The default matches by words alone.
    pub fn new(load: LoadEmbedder) -> Self {
        Self { words: Arc::default(), meaning: Meaning::new(load) }
    }

    pub fn search(
        &self,
        catalog: &Arc<Catalog>,
        query: &str,
        effort: Effort,
        limit: usize,
        report: Report,
    ) -> Found {
        let mut found = Found { matches: Vec::new(), model: None, fault: None };
        if is_bare(catalog) || query.trim().is_empty() {
            return found;
        }
        let entries = item::all(catalog);
        let compared = self.meaning.compare(catalog, &entries, query, effort, report);
        let mut similarities = None;
        match compared {
            Ok(Some((model, compared))) => {
                found.model = Some(model);
                similarities = Some(compared);
            }
            Ok(None) => {}
            Err(error) => found.fault = Some(error.to_string()),
        }
        let search = || {
            let index = self.words.index(catalog, &entries, effort);
            (index.search(&entries, query, similarities.as_deref(), limit), index.is_complete())
        };
        found.matches = match search() {
            // The search met damage in the cache, which the next one repairs.
            (_, false) if effort == Effort::Thorough => search().0,
            (matches, true) => matches,
            (matches, false) => {
                self.words.read_in_background(catalog);
                matches
            }
        };
        found
    }

    /// How near in meaning each of `items`, which are not the catalog's, is to a request. `None`
    /// until `gremio index` has set up a model.
    pub fn similarities(
        &self,
        catalog: &Catalog,
        items: &[impl gremio_search::Item],
        query: &str,
        report: Report,
    ) -> Result<Option<Vec<Option<f32>>>, FinderError> {
        Ok(self.meaning.compare_others(catalog, items, query, report)?.map(|(_, all)| all))
    }

    /// Reads all bodies, loads the indexed models and makes missing vectors, so that instant
    /// searches have them from then on.
    pub fn warm_up(&self, catalog: &Arc<Catalog>) -> Result<(), FinderError> {
        if is_bare(catalog) {
            return Ok(());
        }
        let entries = item::all(catalog);
        self.words.index(catalog, &entries, Effort::Thorough);
        self.meaning.warm_up(catalog, &entries)
    }

    /// Caches all bodies, and all of `model`'s vectors.
    pub fn index(
        &self,
        catalog: &Arc<Catalog>,
        model: &str,
        report: Report,
    ) -> Result<Encoded, FinderError> {
        let entries = item::all(catalog);
        self.words.index(catalog, &entries, Effort::Thorough);
        self.meaning.index(catalog, &entries, model, report)
    }

    pub(crate) fn find(&self, catalog: &Arc<Catalog>, query: &str, effort: Effort) -> Vec<Match> {
        let plain = |found: &gremio_search::Match| Match {
            entry: found.item,
            score: found.score,
            strength: match found.strength {
                gremio_search::Strength::Weak => Strength::Weak,
                gremio_search::Strength::Strong => Strength::Strong,
                gremio_search::Strength::Confident => Strength::Confident,
            },
        };
        let found = self.search(catalog, query, effort, MOST_MATCHES, &|_, _| {});
        found.matches.iter().map(plain).collect()
    }
}

/// Whether it holds only what gremio comes with.
fn is_bare(catalog: &Catalog) -> bool {
    catalog.findable().all(|item| item::scope(item) == Scope::Builtin)
}
