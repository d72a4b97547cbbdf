//! Whose work an artifact is, and under which licence.

use std::path::Path;

use gremio_catalog::Scope;

use crate::artifact::{is_licence, licence_name};
use crate::files::{File, Files};
use crate::own::Own;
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
    /// Also fills in what its source says of it, if it was added.
    pub(crate) fn credit(&self, Own { artifact, origin, folder }: &mut Own) -> Result<Credit> {
        let places = self.places();
        let key = (artifact.kind, artifact.name.clone());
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
        match library
            .lock()?
            .entries
            .remove(&key)
            .filter(|_| origin.path.starts_with(&library.root))
        {
            Some(entry) => {
                let pinned = entry
                    .origin(&library.base, places)
                    .and_then(|it| it.narrowed(entry.commit.as_deref(), ""));
                // The credit still names the source if that is out of reach.
                if let Ok(taken) = pinned.and_then(|pinned| self.locate(&pinned, &key, &entry)) {
                    credit.licences = taken.opened.licences(taken.offer());
                    artifact.about.fill_from(&taken.offer().about);
                }
                artifact.about.version = entry.version;
                (credit.source, credit.commit, credit.is_added) =
                    (entry.source, entry.commit, true);
            }
            None => {
                let above = folder.ancestors().take_while(|folder| {
                    folder.starts_with(&library.base) && *folder != places.home
                });
                credit.licences =
                    above.map(licences_in).find(|it| !it.0.is_empty()).unwrap_or_default();
            }
        }
        artifact.about.license = artifact
            .about
            .license
            .take()
            .or_else(|| credit.licences.0.values().find_map(licence_name));
        Ok(credit)
    }
}

impl Credit {
    /// Puts the licence and a note of its origin inside a copy.
    pub fn attach(&self, artifact: &mut Artifact) {
        if artifact.kind == Kind::Command {
            return artifact.set("forked-from", self.source.as_str().into());
        }
        if !artifact.files.0.keys().any(|path| is_licence(path)) {
            artifact.files.graft("", &self.licences);
        }
        let about = &artifact.about;
        let facts = [
            ("Version", &about.version),
            ("Commit", &self.commit),
            ("Author", &about.author),
            ("Licence", &about.license),
        ];
        let mut text = format!("Forked from `{}`, in {}.\n\n", artifact.name, self.source);
        text.extend(
            facts
                .iter()
                .filter_map(|(label, value)| Some(format!("- {label}: {}\n", value.as_ref()?))),
        );
        let earlier = artifact.files.text(CREDITS).unwrap_or("# Credits\n".into());
        artifact.files.0.insert(
            CREDITS.into(),
            File::plain(format!("{}\n\n{}\n", earlier.trim_end(), text.trim_end())),
        );
    }
}

fn licences_in(folder: &Path) -> Files {
    let names = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|it| it.file_type().is_ok_and(|it| it.is_file()));
    let names =
        names.filter_map(|it| it.file_name().into_string().ok()).filter(|it| is_licence(it));
    Files(
        names
            .filter_map(|name| Some((name.clone(), File::read(&folder.join(name)).ok()?)))
            .collect(),
    )
}
