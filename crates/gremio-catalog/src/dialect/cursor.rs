//! Cursor.

use super::plugin;
use crate::Dialect::Cursor;
use crate::Scope;
use crate::loader::Loader;
use crate::source::{Holds, Layer};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("skills-cursor", Holds::Skills),
    ("agents", Holds::Agents),
    ("commands", Holds::Commands),
    ("rules", Holds::Rules),
];

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    let folder = layer.folder.join(".cursor");
    match layer.scope {
        Scope::Builtin | Scope::Org => return,
        Scope::User => {
            for (name, root) in plugin::folders(&folder.join("plugins/local")) {
                plugin::add(loader, layer, Cursor, &name, &root, None);
            }
        }
        Scope::Project => {
            loader.add(layer, Cursor, Holds::Instructions, layer.folder.join(".cursorrules"));
        }
    }
    loader.add_all(layer, Cursor, &folder, FOLDERS);
    loader.add_app_file(layer, Cursor, &folder.join("mcp.json"), None);
}
