//! Keeps embedding models loaded, and their vectors in step with the catalog.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use gremio_agent::Effort;
use gremio_catalog::Catalog;
use gremio_search::{Item, ItemVectors, VectorCache};
use gremio_sys::lock;

use super::indexed::{self, IndexedModels};
use super::item::CatalogItem;
use super::{FinderError, LoadEmbedder, Report};
use gremio_agent::HostError;

#[derive(Default)]
pub(super) struct Meaning {
    load: Option<LoadEmbedder>,
    models: Mutex<HashMap<String, Arc<Model>>>,
}

#[derive(Default)]
struct Model {
    /// This is locked while the model loads or encodes items. It is `None` until it has loaded.
    vectors: Mutex<Option<VectorCache>>,
    /// This is locked only to look or to swap.
    latest: Mutex<Option<(Weak<Catalog>, Arc<ItemVectors>)>>,
}

/// What indexing with one model came to.
pub struct Encoded {
    pub entries: usize,
    /// Those that had no vector before.
    pub new: usize,
}

/// A model's name, and each entry's similarity to a request.
type Compared = (String, Vec<Option<f32>>);

impl Meaning {
    pub fn new(load: LoadEmbedder) -> Self {
        Self { load: Some(load), models: Mutex::default() }
    }

    pub fn compare(
        &self,
        catalog: &Arc<Catalog>,
        entries: &[CatalogItem],
        request: &str,
        effort: Effort,
        report: Report,
    ) -> Result<Option<Compared>, FinderError> {
        let is_cold = effort == Effort::Instant && lock(&self.models).is_empty();
        if self.load.is_none() || is_cold {
            return Ok(None);
        }
        let usable = IndexedModels::usable(catalog)?;
        let Some(name) = usable.for_request(request) else { return Ok(None) };
        let item_vectors = match effort {
            Effort::Instant => self.model(name).available_now(catalog, entries),
            Effort::Thorough => Some(self.complete_vectors(catalog, entries, name, report)?),
        };
        let compared = item_vectors.map(|vectors| vectors.compare(request)).transpose();
        Ok(compared.map_err(HostError::from)?.map(|all| (name.into(), all)))
    }

    /// Compares items that are not the catalog's, so only their vectors are kept.
    pub fn compare_others(
        &self,
        catalog: &Catalog,
        items: &[impl Item],
        request: &str,
        report: Report,
    ) -> Result<Option<Compared>, FinderError> {
        let Some(load) = &self.load else { return Ok(None) };
        let usable = IndexedModels::usable(catalog)?;
        let Some(name) = usable.for_request(request) else { return Ok(None) };
        let mut vectors = VectorCache::open(load(name)?, Some(&indexed::folder(&catalog.places)));
        let compared = vectors
            .update(items, report)
            .and_then(|_| vectors.item_vectors(items).compare(request));
        Ok(Some((name.into(), compared.map_err(HostError::from)?)))
    }

    pub fn warm_up(
        &self,
        catalog: &Arc<Catalog>,
        entries: &[CatalogItem],
    ) -> Result<(), FinderError> {
        if self.load.is_none() {
            return Ok(());
        }
        let IndexedModels(names) = IndexedModels::usable(catalog)?;
        names.iter().try_for_each(|name| {
            self.complete_vectors(catalog, entries, name, &|_, _| {}).map(drop)
        })
    }

    /// Unlike a search, fails if the vectors cannot be saved.
    pub fn index(
        &self,
        catalog: &Arc<Catalog>,
        entries: &[CatalogItem],
        name: &str,
        report: Report,
    ) -> Result<Encoded, FinderError> {
        let (new, _) = self.update(catalog, entries, name, report)?;
        match lock(&self.model(name).vectors).as_mut().and_then(VectorCache::take_unsaved) {
            Some(error) => Err(FinderError::Model(error.into())),
            None => Ok(Encoded { entries: entries.len(), new }),
        }
    }

    fn complete_vectors(
        &self,
        catalog: &Arc<Catalog>,
        entries: &[CatalogItem],
        name: &str,
        report: Report,
    ) -> Result<Arc<ItemVectors>, FinderError> {
        match self.model(name).current(catalog).filter(|vectors| vectors.is_complete()) {
            Some(item_vectors) => Ok(item_vectors),
            None => Ok(self.update(catalog, entries, name, report)?.1),
        }
    }

    fn update(
        &self,
        catalog: &Arc<Catalog>,
        entries: &[CatalogItem],
        name: &str,
        report: Report,
    ) -> Result<(usize, Arc<ItemVectors>), FinderError> {
        let model = self.model(name);
        let mut held = lock(&model.vectors);
        let vectors = match &mut *held {
            Some(vectors) => vectors,
            unloaded => {
                let load = self.load.as_ref().ok_or(FinderError::NoModels)?;
                let folder = indexed::folder(&catalog.places);
                unloaded.insert(VectorCache::open(load(name)?, Some(&folder)))
            }
        };
        let new = vectors.update(entries, report).map_err(HostError::from)?;
        Ok((new, model.publish(catalog, vectors.item_vectors(entries))))
    }

    fn model(&self, name: &str) -> Arc<Model> {
        lock(&self.models).entry(name.into()).or_default().clone()
    }
}

impl Model {
    fn current(&self, catalog: &Arc<Catalog>) -> Option<Arc<ItemVectors>> {
        let (known, item_vectors) = lock(&self.latest).clone()?;
        (known.as_ptr() == Arc::as_ptr(catalog)).then_some(item_vectors)
    }

    /// Waits for nothing, so entries that are new go without a vector.
    fn available_now(
        &self,
        catalog: &Arc<Catalog>,
        entries: &[CatalogItem],
    ) -> Option<Arc<ItemVectors>> {
        self.current(catalog).or_else(|| {
            let mut vectors = self.vectors.try_lock().ok()?;
            Some(self.publish(catalog, vectors.as_mut()?.item_vectors(entries)))
        })
    }

    fn publish(&self, catalog: &Arc<Catalog>, item_vectors: ItemVectors) -> Arc<ItemVectors> {
        lock(&self.latest).insert((Arc::downgrade(catalog), item_vectors.into())).1.clone()
    }
}
