//! Which embedding models `gremio index` has set up, and which of them suits a request.

use std::path::PathBuf;
use std::{fs, io};

use gremio_catalog::{Catalog, Places, Scope};
use gremio_search::is_english;

use super::{FinderError, item};
use crate::files;

const MULTILINGUAL: &str = "multilingual";
const ENGLISH: &str = "english";
/// How many descriptions are read to tell a catalog's language.
const SAMPLE: usize = 100;

/// The models that this user has indexed, for every project. Each is a listed name or a folder.
#[derive(Default)]
pub struct IndexedModels(pub Vec<String>);

/// All that matching caches.
pub(super) fn folder(places: &Places) -> PathBuf {
    places.cache.join("search")
}

impl IndexedModels {
    pub fn file(places: &Places) -> PathBuf {
        folder(places).join("models")
    }

    pub fn load(places: &Places) -> Self {
        let text = fs::read_to_string(Self::file(places)).unwrap_or_default();
        Self(text.lines().map(String::from).collect())
    }

    pub fn save(&self, places: &Places) -> io::Result<()> {
        files::write_atomically(places, &Self::file(places), self.0.join("\n").as_bytes())
    }

    /// Deletes the list, and every vector and lexical index. Returns whether there was any.
    pub fn remove_all(places: &Places) -> io::Result<bool> {
        match fs::remove_dir_all(folder(places)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// What `auto` stands for. A request may come in any language, but the English model is the
    /// better one where both it and the catalog are English.
    pub fn automatic(catalog: &Catalog) -> Self {
        let english = is_in_english(catalog).then_some(ENGLISH);
        Self([MULTILINGUAL].into_iter().chain(english).map(String::from).collect())
    }

    /// The models that the settings let this catalog use, the most widely useful first.
    pub(super) fn usable(catalog: &Catalog) -> Result<Self, FinderError> {
        let Self(mut models) = Self::load(&catalog.places);
        match catalog.settings.embedding_model.as_deref() {
            Some("none") => models.clear(),
            None | Some("auto") => {
                models.sort_by_key(|model| model != MULTILINGUAL);
                let has_more = models.len() > 1;
                models.retain(|model| model != ENGLISH || !has_more || is_in_english(catalog));
            }
            Some(chosen) => {
                let path = catalog.places.absolute(chosen, &catalog.places.root);
                models.retain(|model| model == chosen || path == *model);
                if models.is_empty() {
                    return Err(FinderError::NotIndexed(chosen.into()));
                }
            }
        }
        Ok(Self(models))
    }

    pub(super) fn for_request(&self, request: &str) -> Option<&str> {
        let english =
            self.0.iter().find(|model| *model == ENGLISH && is_english(request) == Some(true));
        english.or(self.0.first()).map(String::as_str)
    }
}

/// Allows for the odd description that is taken for another language.
fn is_in_english(catalog: &Catalog) -> bool {
    let own = catalog.findable().filter(|item| item::scope(*item) != Scope::Builtin);
    let sample = own.clone().step_by(own.count() / SAMPLE + 1);
    let are_english: Vec<bool> =
        sample.filter_map(|item| is_english(item.description()[0])).collect();
    20 * are_english.iter().filter(|is_english| !**is_english).count() < are_english.len()
}
