//! The properties of the parsers in `gremio-catalog`, and of the composer in `gremio-agent`. Each
//! module's `check` panics when one does not hold for its input.

pub mod contract;
pub mod expand;
pub mod frontmatter;
pub mod mentions;
pub mod permissions;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places};

/// The catalog of `fuzz/project`, with nothing of this machine's in it.
pub static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let home = Path::new(Catalog::NO_HOME);
    let project = env!("CARGO_MANIFEST_DIR");
    let places = Places::new(Default::default(), home, &Path::new(project).join("project"));
    let root = places.cwd.clone();
    let org = PathBuf::from("/dev/null/org");
    Catalog::load(Places { root, org, main_checkout: None, ..places }, Trust::everything())
});

/// The first line of an input, and the rest.
fn head(input: &str) -> (&str, &str) {
    input.split_once('\n').unwrap_or((input, ""))
}
