//! What each app's tools cost when it last ran, for menus, which must not start it to find out.

use std::path::PathBuf;

use gremio_catalog::Places;

use super::launch::digest;

fn file(places: &Places, app: &str) -> PathBuf {
    places.cache.join("apps").join(digest(&format!("{:?}", (places.project(), app))) + ".tokens")
}

pub fn last_cost(places: &Places, app: &str) -> Option<u64> {
    std::fs::read_to_string(file(places, app)).ok()?.parse().ok()
}

pub(super) fn remember(places: &Places, app: &str, tokens: u64) {
    if last_cost(places, app) != Some(tokens) {
        // Without it, the menu only says that the cost is not known.
        let _ = gremio_sys::files::replace_cached(&file(places, app), tokens.to_string());
    }
}
