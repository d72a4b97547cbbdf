//! Everything in an artifact that could run, or widen access.

use std::path::PathBuf;

use gremio_catalog::Catalog;
use gremio_catalog::trust::TrustKind;
use gremio_sys::text::sha256;
use serde::Serialize;

use crate::files::{File, Files};

const PROGRAMS: &str =
    "sh bash zsh fish ps1 bat cmd py js mjs cjs ts mts rb pl php lua r jar exe wasm applescript";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CapabilityKind {
    Hook,
    Substitution,
    App,
    Permission,
    Tool,
    /// A script runs only if the model or a person starts it, as any command does.
    Script,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Capability {
    pub kind: CapabilityKind,
    pub path: String,
    /// A clause that completes "this file…".
    pub what: String,
    /// The digest of a tool's or a script's code, so that a change to it counts as new.
    #[serde(skip)]
    digest: String,
}

impl Capability {
    pub(super) fn new(kind: CapabilityKind, path: String, what: String, files: &Files) -> Self {
        let code = files.get(&path).filter(|_| kind >= CapabilityKind::Tool);
        Self {
            digest: code.map(|file| sha256(file.content())).unwrap_or_default(),
            kind,
            path,
            what,
        }
    }
}

pub(super) fn scripts(files: &Files) -> Vec<Capability> {
    let scripts = files.iter().filter(|(path, file)| is_code(path, file));
    let what = "is a script or a program";
    scripts
        .map(|(path, _)| Capability::new(CapabilityKind::Script, path.clone(), what.into(), files))
        .collect()
}

fn is_code(path: &str, file: &File) -> bool {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending).to_lowercase();
    let is_data = ["md", "txt", "json", "yaml", "yml"].contains(&ending.as_str());
    PROGRAMS.split(' ').any(|known| known == ending)
        || file.bytes.starts_with(b"#!")
        || file.bytes.starts_with(b"\x7fELF")
        || (file.executable && !is_data)
}

/// What `gremio trust` would list, and the apps that are only named.
pub(super) fn declared(catalog: &Catalog) -> Vec<(PathBuf, CapabilityKind, String)> {
    let kind = |kind: TrustKind| match kind {
        TrustKind::Substitution => CapabilityKind::Substitution,
        TrustKind::Hook => CapabilityKind::Hook,
        TrustKind::App => CapabilityKind::App,
        TrustKind::CustomTool => CapabilityKind::Tool,
        TrustKind::Device | TrustKind::Read | TrustKind::Setting => CapabilityKind::Permission,
    };
    let mut all: Vec<_> = catalog
        .trust_items()
        .into_iter()
        .map(|item| (item.path, kind(item.kind), item.what))
        .collect();
    let skills =
        catalog.skills.iter().chain(catalog.agents.iter().flat_map(|agent| &agent.own_skills));
    let users = skills
        .map(|skill| (&skill.origin, &skill.apps))
        .chain(catalog.agents.iter().map(|agent| (&agent.origin, &agent.apps)));
    for (origin, apps) in users {
        for app in apps.iter().filter(|name| catalog.apps.iter().all(|app| app.name != **name)) {
            all.push((origin.path.clone(), CapabilityKind::App, format!("uses your app `{app}`")));
        }
    }
    // It would load once the other is gone, and nothing has looked inside it.
    for lost in &catalog.shadowed {
        let what = format!("is a second {} `{}`, and was not inspected", lost.kind, lost.name);
        all.push((lost.origin.path.clone(), CapabilityKind::Permission, what));
    }
    all
}
