//! Finds the skills that an artifact declares.

use std::path::PathBuf;

use gremio_catalog::find;

use super::{Offer, OfferRef, OpenedSource, parse_publishers_source};
use crate::artifact::{slug, unqualified};
use crate::error::RefusedError;
use crate::{Artifact, Error, Kind, Market, Result, Source, Via};

impl OpenedSource {
    /// Finds a skill by name. Of several, it takes the one that shares a plugin with `to`.
    fn nearest(&self, to: &Offer, name: &str) -> Option<&Offer> {
        let is_kin = |offer: &&Offer| {
            offer.kind == Kind::Skill
                && offer.plugins.iter().any(|plugin| to.plugins.contains(plugin))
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
        taken: &OfferRef,
        artifact: &Artifact,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<OfferRef>> {
        let opened = &taken.opened;
        let mut found = Vec::new();
        for need in artifact.needs() {
            let offers = if need.contains('/') {
                let source =
                    parse_publishers_source(&need, opened.source.path().is_some(), self.places());
                match source.and_then(|source| self.choose(&source, &Default::default())) {
                    Ok(choice) => choice.taken,
                    // Other needs with a slash may be anything, such as a path or `CI/CD`.
                    Err(error) if need.contains(['@', ':']) => {
                        return Err(Error::Refused(RefusedError::Dependency {
                            source: error.into(),
                            need: need.to_string(),
                        }));
                    }
                    Err(_) => Vec::new(),
                }
            } else {
                Vec::from_iter(
                    OfferRef::find(opened, opened.nearest(taken.offer(), &need))
                        .or_else(|| self.sibling(taken, &need)),
                )
            };
            if offers.is_empty() && find(&self.catalog.skills, unqualified(&need)).is_none() {
                warnings.push(format!(
                    "`{}` needs `{need}`, which is no skill of its source or of yours",
                    artifact.name
                ));
            }
            found.extend(offers.into_iter().filter(|taken| taken.offer().kind == Kind::Skill));
        }
        Ok(found)
    }

    /// Finds a skill beside a source that is one artifact's own folder.
    fn sibling(&self, taken: &OfferRef, name: &str) -> Option<OfferRef> {
        let own = taken.opened.source.path().filter(|_| taken.opened.source.via == Via::Folder)?;
        let parent = own.parent()?;
        let name = slug(unqualified(name)).ok()?;
        let folders = [parent.into(), parent.join("skills"), parent.with_file_name("skills")];
        let folder = folders
            .iter()
            .map(|folder: &PathBuf| folder.join(&name))
            .find(|folder| folder.join("SKILL.md").is_file())?;
        let opened = self.open(&Source::at(Via::Folder, folder.to_string_lossy())).ok()?;
        OfferRef::find(&opened, opened.named(Kind::Skill, &name))
    }
}
