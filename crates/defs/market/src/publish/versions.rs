//! `versions/NAME.json` in a marketplace: every version of one artifact. It only grows at the end.

use std::collections::BTreeMap;
use std::str::FromStr;

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::error::RefusedError;
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub enum Bump {
    /// The version in its file if that is the highest yet, and else the next patch.
    #[default]
    Next,
    Patch,
    Minor,
    Major,
    Exactly(Version),
}

#[derive(Debug, thiserror::Error)]
#[error("give a version such as 1.2.0, or patch, minor or major")]
pub struct InvalidBump;

impl FromStr for Bump {
    type Err = InvalidBump;

    fn from_str(text: &str) -> Result<Self, InvalidBump> {
        Ok(match text.to_lowercase().as_str() {
            "patch" => Self::Patch,
            "minor" => Self::Minor,
            "major" => Self::Major,
            _ => Self::Exactly(version(text).ok_or(InvalidBump)?),
        })
    }
}

/// Reads a version, which may be as loose as `v1.2`.
pub(super) fn version(text: &str) -> Option<Version> {
    let text = text.trim().trim_start_matches(['v', 'V']);
    ["", ".0", ".0.0"].iter().find_map(|end| Version::parse(&format!("{text}{end}")).ok())
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct History {
    pub version: u32,
    pub releases: Vec<Record>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub version: String,
    pub hash: String,
    pub date: String,
    pub publisher: String,
    /// The version of each skill that an agent was published with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skills: BTreeMap<String, String>,
}

impl History {
    pub const FORMAT: u32 = 1;

    pub fn path(name: &str) -> String {
        format!("versions/{name}.json")
    }

    /// The version for `new`, and whether it is a new one. `listed` is the marketplace's word on
    /// what was put there by hand, and `stated` the file's own.
    pub fn next(
        &self,
        name: &str,
        new: &Record,
        bump: &Bump,
        listed: Option<&str>,
        stated: Option<&str>,
    ) -> Result<(String, bool)> {
        let is_same = |release: &&Record| release.hash == new.hash && release.skills == new.skills;
        let known = self.releases.iter().map(|release| &*release.version).chain(listed);
        let highest = known.filter_map(version).max();
        let next = match (bump, &highest) {
            (Bump::Exactly(wanted), _) => {
                let taken = self.releases.iter().find(|release| {
                    version(&release.version)
                        .is_some_and(|known| known.cmp_precedence(wanted).is_eq())
                });
                if let Some(same) = taken.filter(is_same) {
                    return Ok((same.version.clone(), false));
                }
                if let Some(highest) =
                    highest.filter(|highest| highest.cmp_precedence(wanted).is_ge())
                {
                    let why = if taken.is_some() {
                        "is already published, and a published version never changes"
                    } else {
                        "is not the highest version"
                    };
                    return Err(Error::Refused(RefusedError::VersionNotHighest {
                        name: name.to_string(),
                        wanted: wanted.to_string(),
                        why: why.to_string(),
                        highest: highest.to_string(),
                    }));
                }
                wanted.clone()
            }
            _ if let Some(same) = self.releases.last().filter(is_same) => {
                return Ok((same.version.clone(), false));
            }
            (Bump::Next, _)
                if let Some(own) =
                    stated.and_then(version).filter(|own| Some(own) > highest.as_ref()) =>
            {
                own
            }
            (_, None) => Version::new(1, 0, 0),
            (Bump::Major, Some(highest)) => Version::new(highest.major.saturating_add(1), 0, 0),
            (Bump::Minor, Some(highest)) => {
                Version::new(highest.major, highest.minor.saturating_add(1), 0)
            }
            (Bump::Next | Bump::Patch, Some(highest)) => {
                // A pre-release is followed by the release that it led up to.
                let step = if highest.pre.is_empty() { 1 } else { 0 };
                Version::new(highest.major, highest.minor, highest.patch.saturating_add(step))
            }
        };
        Ok((next.to_string(), true))
    }
}
