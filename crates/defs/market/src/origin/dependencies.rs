//! Finds the skills that an artifact declares.

use std::path::PathBuf;

use gremio_catalog::find;

use super::{Offer, Opened, Taken, named_by_another};
use crate::artifact::{bare, slug};
use crate::{Artifact, Error, Kind, Market, Result, Source, Via};

impl Opened {
    /// Of several skills with one name, the one in the same plugin.
    fn nearest(&self, to: &Offer, name: &str) -> Option<&Offer> {
        let is_kin = |it: &&Offer| {
            it.kind == Kind::Skill && it.plugins.iter().any(|plugin| to.plugins.contains(plugin))
        };
        self.offers
            .iter()
            .filter(is_kin)
            .find(|offer| offer.answers_to(name))
            .or_else(|| self.named(Kind::Skill, name))
    }
}

impl Market<'_> {
    /// The offers that an artifact declares. A name is looked for only in its own source, so that
    /// nobody can supply it by publishing the same name elsewhere.
    pub(crate) fn dependencies(
        &self,
        taken: &Taken,
        artifact: &Artifact,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Taken>> {
        let opened = &taken.opened;
        let mut found = Vec::new();
        for need in artifact.needs() {
            let offers = if need.contains('/') {
                let source = named_by_another(&need, opened.source.path().is_some(), self.places());
                match source.and_then(|source| self.choose(&source, &Default::default())) {
                    Ok(choice) => choice.taken,
                    Err(error) if need.contains(['@', ':']) => {
                        return Err(Error::Refused(format!("it needs `{need}`: {error}")));
                    }
                    Err(_) => Vec::new(),
                }
            } else {
                Vec::from_iter(
                    Taken::find(opened, opened.nearest(taken.offer(), &need))
                        .or_else(|| self.sibling(taken, &need)),
                )
            };
            if offers.is_empty() && find(&self.catalog.skills, bare(&need)).is_none() {
                warnings.push(format!(
                    "`{}` needs `{need}`, which is no skill of its source or of yours",
                    artifact.name
                ));
            }
            found.extend(offers.into_iter().filter(|offer| offer.offer().kind == Kind::Skill));
        }
        Ok(found)
    }

    /// For a source that is one artifact's own folder: the skill beside it.
    fn sibling(&self, taken: &Taken, name: &str) -> Option<Taken> {
        let own = taken.opened.source.path().filter(|_| taken.opened.source.via == Via::Folder)?;
        let parent = own.parent()?;
        let name = slug(bare(name)).ok()?;
        let folders = [parent.into(), parent.join("skills"), parent.with_file_name("skills")];
        let folder = folders
            .iter()
            .map(|folder: &PathBuf| folder.join(&name))
            .find(|it| it.join("SKILL.md").is_file())?;
        let opened = self.open(&Source::at(Via::Folder, folder.to_string_lossy())).ok()?;
        Taken::find(&opened, opened.named(Kind::Skill, &name))
    }
}
