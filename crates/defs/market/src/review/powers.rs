//! Everything in an artifact that could run, or widen access.

use std::path::PathBuf;

use gremio_catalog::Catalog;
use gremio_sys::text::sha256;
use serde::Serialize;

use crate::files::Files;

const PROGRAMS: &str =
    "sh bash zsh fish ps1 bat cmd py js mjs cjs ts mts rb pl php lua r jar exe wasm applescript";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PowerKind {
    Hook,
    Substitution,
    App,
    Permission,
    Tool,
    /// Runs only if the model or a person starts it, as any command does.
    Script,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Capability {
    pub kind: PowerKind,
    pub path: String,
    /// Completes "this file…".
    pub what: String,
    /// Of the code, for a file that is nothing else.
    #[serde(skip)]
    digest: String,
}

impl Capability {
    pub(super) fn new(kind: PowerKind, path: String, what: String, files: &Files) -> Self {
        let code = files.0.get(&path).filter(|_| kind >= PowerKind::Tool);
        Self { digest: code.map(|it| sha256(it.content())).unwrap_or_default(), kind, path, what }
    }
}

pub(super) fn scripts(files: &Files) -> Vec<Capability> {
    let script = |(path, file): (&String, &crate::files::File)| {
        let ending = path.rsplit_once('.').map(|it| it.1.to_lowercase()).unwrap_or_default();
        let is_code = PROGRAMS.split(' ').any(|it| it == ending)
            || [&b"#!"[..], b"\x7fELF"].iter().any(|it| file.bytes.starts_with(it))
            || file.executable && !["md", "txt", "json", "yaml", "yml"].contains(&&*ending);
        is_code.then(|| {
            Capability::new(
                PowerKind::Script,
                path.clone(),
                "is a script or a program".into(),
                files,
            )
        })
    };
    files.0.iter().filter_map(script).collect()
}

/// What `gremio trust` would list, and the apps that are only named.
pub(super) fn declared(catalog: &Catalog) -> Vec<(PathBuf, PowerKind, String)> {
    let kind = |what: &str| match what {
        _ if what.starts_with("runs ") && what.ends_with('`') => PowerKind::Substitution,
        _ if what.starts_with("runs ") => PowerKind::Hook,
        _ if what.starts_with("has the app") => PowerKind::App,
        _ if what.ends_with("custom tool") => PowerKind::Tool,
        _ => PowerKind::Permission,
    };
    let mut all: Vec<_> = catalog
        .trust_items()
        .into_iter()
        .map(|power| (power.path, kind(&power.what), power.what))
        .collect();
    let skills =
        catalog.skills.iter().chain(catalog.agents.iter().flat_map(|agent| &agent.own_skills));
    let users = skills
        .map(|it| (&it.origin, &it.apps))
        .chain(catalog.agents.iter().map(|agent| (&agent.origin, &agent.apps)));
    for (origin, apps) in users {
        for app in apps.iter().filter(|name| catalog.apps.iter().all(|app| app.name != **name)) {
            all.push((origin.path.clone(), PowerKind::App, format!("uses your app `{app}`")));
        }
    }
    // It would load once the other is gone, and nothing has looked inside it.
    for lost in &catalog.shadowed {
        let what = format!("is a second {} `{}`, and was not inspected", lost.kind, lost.name);
        all.push((lost.origin.path.clone(), PowerKind::Permission, what));
    }
    all
}
