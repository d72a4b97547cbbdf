//! Whose work an artifact is, and under which licence.

use std::path::Path;

use gremio_catalog::Scope;

use crate::artifact::{is_licence, licence_name};
use crate::files::{File, Files};
use crate::install::{ArtifactKey, LockEntry};
use crate::local_definition::LocalDefinition;
use crate::{Artifact, Kind, Library, Market, Result};

const CREDITS: &str = "CREDITS.md";

pub(crate) struct Credit {
    pub source: String,
    pub commit: Option<String>,
    /// The licence files that cover it from outside its folder.
    pub licences: Files,
    /// Whether `add` put it where it is.
    pub is_added: bool,
}

impl Market<'_> {
    /// Finds whose work a definition is. If it was added, this fills in what its source says of it.
    pub(crate) fn credit(
        &self,
        LocalDefinition { artifact, origin, folder }: &mut LocalDefinition,
    ) -> Result<Credit> {
        let places = self.places();
        let mut credit = Credit {
            source: places.show(&origin.path),
            commit: None,
            licences: Files::default(),
            is_added: false,
        };
        if origin.scope == Scope::Builtin {
            return Ok(credit);
        }
        let library = Library::open(places, origin.scope)?;
        let entry = library.lock()?.get(artifact.kind, &artifact.name).cloned();
        if let Some(entry) = entry
            && origin.path.starts_with(&library.root)
        {
            credit = self.credit_added(artifact, entry, &library);
        } else {
            let above = folder
                .ancestors()
                .take_while(|folder| folder.starts_with(&library.base) && *folder != places.home);
            let nearest = above.map(licences_in).find(|licences| !licences.is_empty());
            credit.licences = nearest.unwrap_or_default();
        }
        if artifact.about.license.is_none() {
            artifact.about.license = credit.licences.values().find_map(licence_name);
        }
        Ok(credit)
    }

    fn credit_added(&self, artifact: &mut Artifact, entry: LockEntry, library: &Library) -> Credit {
        let key = ArtifactKey::new(artifact.kind, &artifact.name);
        let found = entry
            .source_to_fetch(&library.base, self.places())
            .and_then(|source| source.narrowed(entry.commit.as_deref(), ""))
            .and_then(|pinned| self.locate(&pinned, &key, &entry));
        let mut licences = Files::default();
        // The credit still names the source if that is out of reach.
        if let Ok(taken) = found {
            licences = taken.opened.licences(taken.offer());
            artifact.about.fill_from(&taken.offer().about);
        }
        artifact.about.version = entry.version;
        Credit { source: entry.source, commit: entry.commit, licences, is_added: true }
    }
}

impl Credit {
    /// Puts the licence and a note of its origin inside a copy.
    pub fn attach(&self, artifact: &mut Artifact) {
        if artifact.kind == Kind::Command {
            return artifact.set("forked-from", self.source.as_str().into());
        }
        if !artifact.files.keys().any(|path| is_licence(path)) {
            artifact.files.add_missing("", &self.licences);
        }
        let about = &artifact.about;
        let facts = [
            ("Version", &about.version),
            ("Commit", &self.commit),
            ("Author", &about.author),
            ("Licence", &about.license),
        ];
        let mut text = format!("Forked from `{}`, in {}.\n\n", artifact.name, self.source);
        for (label, value) in facts {
            if let Some(value) = value {
                text += &format!("- {label}: {value}\n");
            }
        }
        let earlier = artifact.files.text(CREDITS).unwrap_or("# Credits\n".into());
        artifact.files.insert(
            CREDITS.into(),
            File::plain(format!("{}\n\n{}\n", earlier.trim_end(), text.trim_end())),
        );
    }
}

fn licences_in(folder: &Path) -> Files {
    let mut licences = Files::default();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|file_type| file_type.is_file())
            && let Ok(name) = entry.file_name().into_string()
            && is_licence(&name)
            && let Ok(file) = File::read(&entry.path())
        {
            licences.insert(name, file);
        }
    }
    licences
}
