//! Sources that are named by way of a marketplace: its own name, an artifact's, or a version.

use crate::artifact::slug;
use crate::error::UsageError;
use crate::error::hint;
use crate::publish::History;
use crate::{Error, Market, Result, Source, Via};

impl Market<'_> {
    /// Reads a source. Besides what [`Source::parse`] takes, it may be a marketplace's name,
    /// `NAME@MARKETPLACE`, or a name that one configured marketplace has.
    pub fn source(&self, written: &str) -> Result<Source> {
        let places = self.places();
        let written = written.trim();
        let (pick, market) = match written.split_once('@') {
            Some((name, market)) => (Some(name), market),
            None => (None, written),
        };
        if let Some(marketplace) = self.settings.marketplace(market) {
            let source = marketplace.source.clone().map_err(UsageError::UnusableMarketplace)?;
            return Ok(Source { pick: pick.map(String::from), ..source });
        }
        let is_name = !written.contains(['/', ':', '#', '@'])
            && slug(written).is_ok()
            && !written.starts_with(['-', '~']);
        if !is_name || places.cwd.join(written).exists() {
            return Source::parse(written, &places.cwd, places);
        }
        let listings = self.listings(&[]);
        let name = slug(written)?;
        let mut holders: Vec<&str> = listings
            .all
            .iter()
            .filter(|listed| listed.name == name)
            .map(|listed| &*listed.marketplace)
            .collect();
        holders.dedup();
        match holders[..] {
            [market] => self.source(&format!("{written}@{market}")),
            [] => Err(Error::Usage(UsageError::UnknownName {
                hint: hint(
                    listings.all.iter().map(|listed| &*listed.name),
                    written,
                    "name `owner/repo`, a git URL, a folder, an archive or a site",
                )
                .to_string(),
                warnings: listings
                    .warnings
                    .iter()
                    .map(|warning| format!("\n{warning}"))
                    .collect::<String>()
                    .to_string(),
                written: written.to_string(),
            })),
            _ => Err(Error::Usage(UsageError::InSeveralMarketplaces {
                marketplaces: holders.join(" and "),
                first: holders[0].to_string(),
                written: written.to_string(),
            })),
        }
    }

    /// The source at the commit that published a version.
    pub(super) fn at_version(&self, source: &Source, name: &str, version: &str) -> Result<Source> {
        let source = Source { via: Via::Git, ..source.clone() };
        let mirror = self.mirror(&source)?;
        let path = History::path(&slug(name)?);
        let head = mirror.resolve(source.reference.as_deref())?;
        let mut known = Vec::new();
        // The oldest first, since a later commit that touches the file may be an edit by hand.
        for commit in mirror.changes(&head, &path)?.into_iter().rev() {
            let text = mirror
                .git
                .run(&["cat-file", "blob", &format!("{commit}:{path}")])
                .unwrap_or_default();
            let history: History = serde_json::from_str(&text).unwrap_or_default();
            let latest = history.releases.last().map(|release| release.version.clone());
            if latest.as_deref() == Some(version.trim_start_matches('v')) {
                return source.clone().narrowed(Some(&commit), "");
            }
            known.extend(latest);
        }
        let known = if known.is_empty() {
            "none; name a tag with `--ref`".into()
        } else {
            known.join(", ")
        };
        Err(Error::Usage(UsageError::NoSuchVersion {
            address: source.to_string(),
            version: version.to_string(),
            name: name.to_string(),
            known: known.to_string(),
        }))
    }
}
