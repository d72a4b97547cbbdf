//! Where artifacts come from, as people write it.

use std::path::{Path, PathBuf};

use gremio_catalog::{Places, resolve};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::address::{identity, without_password};
use crate::error::UsageError;
use crate::files::{checked_path, join};
use crate::{Error, Result, archive};

const HOSTS: [(&str, &str); 4] = [
    ("github", "github.com"),
    ("gitlab", "gitlab.com"),
    ("bitbucket", "bitbucket.org"),
    ("codeberg", "codeberg.org"),
];
pub(crate) const SOURCE_FORMS: &str =
    "name `owner/repo`, a git URL, a folder, an archive or a site";

/// In a forge's address for browsing, one of these stands between the repository and the ref.
const BROWSING_MARKS: [&str; 7] =
    ["/-/tree/", "/-/blob/", "/src/branch/", "/src/tag/", "/src/commit/", "/tree/", "/blob/"];

/// How a source is fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    Git,
    Folder,
    Archive,
    /// A `SKILL.md` or a `marketplace.json`, alone at its address.
    File,
    WellKnown,
    /// An address that has a well-known index, or else is a git repository.
    Web,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub via: Via,
    /// A URL or an absolute path. It may hold a password: show [`Self::address`].
    pub(crate) location: String,
    /// A branch, a tag or a commit.
    pub reference: Option<String>,
    /// Only what lies in this folder is offered. It is empty for the whole source.
    pub folder: String,
    /// The one artifact that is wanted, from `SOURCE@NAME`.
    pub pick: Option<String>,
    /// What an archive's SHA-256 must be.
    pub digest: Option<String>,
}

impl Source {
    pub(crate) fn at(via: Via, location: impl Into<String>) -> Self {
        let location = location.into();
        Self { via, location, reference: None, folder: String::new(), pick: None, digest: None }
    }

    /// Reads a source. Paths start from `base`, and one that exists wins over `owner/repo`.
    pub fn parse(written: &str, base: &Path, places: &Places) -> Result<Self> {
        let written = written.trim();
        if written.is_empty() || written.starts_with('-') || written.contains(char::is_control) {
            return Err(Error::Usage(UsageError::NotASource {
                written: written.escape_debug().to_string(),
            }));
        }
        let exists = |text: &str| places.absolute(text, base).exists();
        let (rest, pick) = match written.rsplit_once('@') {
            Some((rest, name))
                if rest.contains('/')
                    && !name.contains(['/', ':', '#'])
                    && !exists(written)
                    && !is_host(rest) =>
            {
                (rest, Some(name.to_string()))
            }
            _ => (written, None),
        };
        let (rest, fragment) = rest.split_once('#').filter(|_| !exists(rest)).unwrap_or((rest, ""));
        let mut source = if rest.starts_with(['.', '/', '~']) || exists(rest) {
            Self::local(&resolve(&places.absolute(rest, base)))?
        } else {
            Self::remote(rest, places)?
        };
        source.pick = pick.filter(|name| !name.is_empty());
        if let Some(digest) = fragment.strip_prefix("sha256=").or(fragment.strip_prefix("sha256:"))
        {
            source.digest = Some(digest.to_lowercase());
            return match source.via {
                Via::Archive | Via::File => Ok(source),
                Via::Web => Ok(Self { via: Via::Archive, ..source }),
                _ => Err(Error::Usage(UsageError::DigestOfRepository)),
            };
        }
        let (reference, folder) = fragment.split_once(':').unwrap_or((fragment, ""));
        source.narrowed(Some(reference), folder)
    }

    /// The same source at another ref, or in a folder further down.
    pub fn narrowed(mut self, reference: Option<&str>, folder: &str) -> Result<Self> {
        if let Some(reference) = reference.filter(|reference| !reference.is_empty()) {
            let is_odd = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
            if reference.starts_with(['-', '+'])
                || reference.contains(is_odd)
                || reference.contains("..")
            {
                return Err(Error::Usage(UsageError::InvalidRef {
                    reference: reference.escape_debug().to_string(),
                }));
            }
            if !matches!(self.via, Via::Git | Via::Folder | Via::Web) {
                return Err(Error::Usage(UsageError::RefOfNonRepository {
                    address: self.address(),
                    reference: reference.to_string(),
                }));
            }
            self.via = Via::Git;
            self.reference = Some(reference.into());
        }
        self.folder = join(&self.folder, &checked_path(folder.trim_matches('/'))?);
        Ok(self)
    }

    fn local(path: &Path) -> Result<Self> {
        let at = |via, path: &Path| Self::at(via, path.to_string_lossy());
        let parent = path.parent().unwrap_or(path);
        let name = path.file_name().unwrap_or_default();
        let name = name.to_string_lossy().to_lowercase();
        if is_bare_repository(path) {
            Ok(at(Via::Git, path))
        } else if name == ".claude-plugin"
            || ["skill.md", "agent.md"].contains(&&*name) && path.is_file()
        {
            Ok(at(Via::Folder, parent))
        } else if path.is_dir() {
            Ok(at(Via::Folder, path))
        } else if !path.exists() {
            let repository = path.ancestors().find(|folder| is_bare_repository(folder));
            let missing = || Error::Usage(UsageError::PathMissing { path: path.to_path_buf() });
            let repository = repository.ok_or_else(missing)?;
            let inside = path.strip_prefix(repository).unwrap_or(path).to_string_lossy();
            at(Via::Git, repository).narrowed(None, &inside)
        } else if parent.ends_with(".claude-plugin") {
            Self::local(parent)
        } else if name.ends_with(".md") || name.ends_with(".json") {
            Ok(at(Via::File, path))
        } else {
            Ok(at(Via::Archive, path))
        }
    }

    fn remote(written: &str, places: &Places) -> Result<Self> {
        let unknown =
            || Error::Usage(UsageError::NotASource { written: without_password(written) });
        if let Some(rest) = written.strip_prefix("git+") {
            return Self::repository(rest, places).ok_or_else(unknown)?;
        }
        for (short, host) in HOSTS {
            let by_name = written.strip_prefix(short).and_then(|rest| rest.strip_prefix(':'));
            if let Some(rest) =
                by_name.or(written.strip_prefix(host).and_then(|rest| rest.strip_prefix('/')))
            {
                return Self::web(&format!("https://{host}/{rest}"));
            }
        }
        let lower = written.to_lowercase();
        if lower.starts_with("http://") || lower.starts_with("https://") {
            return Self::web(written);
        }
        if written.contains(':') {
            return Self::repository(written, places).ok_or_else(unknown)?;
        }
        let is_name = |part: &&str| {
            !part.is_empty()
                && !part.starts_with('.')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if written.split_once('/').is_some_and(|(host, _)| host.contains('.') && is_name(&host)) {
            return Self::web(&format!("https://{written}"));
        }
        let mut parts = written.splitn(3, '/');
        let (owner, name) =
            parts.next().filter(is_name).zip(parts.next().filter(is_name)).ok_or_else(unknown)?;
        Self::github(&format!("{owner}/{name}"), places).narrowed(None, parts.next().unwrap_or(""))
    }

    pub(crate) fn github(repository: &str, places: &Places) -> Self {
        let host = places.variable("GH_HOST").unwrap_or("github.com");
        Self::at(Via::Git, format!("https://{host}/{}.git", repository.trim_end_matches(".git")))
    }

    /// Returns `None` unless git would take the text for an address, and start no helper program.
    fn repository(written: &str, places: &Places) -> Option<Result<Self>> {
        let (start, rest) = written.split_once("://").or(written.split_once(':'))?;
        let is_url = written.contains("://");
        if is_url && start == "file" {
            let path = resolve(&places.cwd.join(&*percent_decode_str(rest).decode_utf8_lossy()));
            if path.is_file() {
                return Some(Self::local(&path));
            }
        }
        let is_sound = if is_url {
            ["https", "http", "ssh", "git", "file"].contains(&start)
        } else {
            !start.is_empty() && !start.contains('/') && !start.starts_with('-')
        };
        if !is_sound
            || rest.starts_with(['-', ':'])
            || rest.is_empty()
            || rest.split('/').any(|part| part == "..")
        {
            return None;
        }
        // A folder may follow the repository, after `//` or `.git/`.
        let cut =
            rest.get(1..)?.find("//").map(|at| at + 1).or(rest.find(".git/").map(|at| at + 4));
        let (location, folder) =
            written.split_at(written.len() - rest.len() + cut.unwrap_or(rest.len()));
        Some(Self::at(Via::Git, location.trim_end_matches('/')).narrowed(None, folder))
    }

    fn web(written: &str) -> Result<Self> {
        let invalid = |cause| {
            Error::Usage(UsageError::InvalidUrl {
                address: without_password(written),
                source: cause,
            })
        };
        let url = Url::parse(written).map_err(invalid)?;
        let path = url.path().trim_end_matches('/');
        let host = url.host_str().unwrap_or_default();
        let git = |repository: &str| {
            let mut url = url.clone();
            url.set_path(repository);
            url.set_query(None);
            Self::at(Via::Git, url)
        };
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();

        // A repository's own path has two parts or more, and one of them may be `tree`.
        let start = path.match_indices('/').nth(2).map_or(path.len(), |(offset, _)| offset);
        let first_mark = BROWSING_MARKS
            .iter()
            .filter_map(|mark| Some((start + path[start..].find(mark)?, mark.len())))
            .min();
        let browsed =
            first_mark.map(|(offset, length)| (&path[..offset], &path[offset + length..]));
        let lower = path.to_lowercase();
        if let Some((repository, rest)) = browsed {
            let (reference, folder) = rest.split_once('/').unwrap_or((rest, ""));
            return git(&format!("{repository}.git"))
                .narrowed(Some(&decoded(reference)), &decoded(folder));
        }
        if let Some((repository, folder)) =
            path.split_once("//").or(path.find(".git/").map(|at| path.split_at(at + 4)))
        {
            return git(repository).narrowed(None, &decoded(folder));
        }
        let is_forge =
            HOSTS.iter().any(|(_, forge)| *forge == host) && path.matches('/').count() >= 2;
        Ok(if archive::is_named_as_one(path) {
            Self::at(Via::Archive, url)
        } else if lower.ends_with(".git") || lower.contains("/_git/") {
            git(path)
        } else if lower.ends_with(".md") || lower.ends_with("marketplace.json") {
            Self::at(Via::File, url)
        } else if lower.contains("/.well-known/") || lower.ends_with(".json") {
            Self::at(Via::WellKnown, url)
        } else if is_forge && host == "gitlab.com" {
            // Only GitLab has groups within groups.
            git(&format!("{path}.git"))
        } else if is_forge {
            git(&format!("{}.git", &path[..start])).narrowed(None, &decoded(&path[start..]))?
        } else {
            Self::at(Via::Web, url.as_str().trim_end_matches('/'))
        })
    }
    /// Its location, fit to show and to store.
    pub fn address(&self) -> String {
        without_password(&self.location)
    }

    /// Where it is, if that is on this machine.
    pub(crate) fn path(&self) -> Option<PathBuf> {
        match self.location.strip_prefix("file://") {
            Some(path) => Some(percent_decode_str(path).decode_utf8_lossy().into_owned().into()),
            None => self.location.starts_with('/').then(|| self.location.clone().into()),
        }
    }

    /// A text that is the same for every way to write one place: `host/path`, or a real path.
    pub(crate) fn identity(&self) -> String {
        let plain = match self.path() {
            Some(path) => resolve(&path).to_string_lossy().into_owned(),
            None => identity(&self.location),
        };
        plain.trim_end_matches(".git").trim_end_matches('/').into()
    }

    /// The last part of its location, which names what has no other name.
    pub(crate) fn title(&self) -> String {
        let identity = self.identity();
        let last = identity.rsplit('/').next().unwrap_or_default();
        let endings = [".zip", ".skill", ".tar.gz", ".tgz", ".tar"];
        endings.iter().find_map(|ending| last.strip_suffix(ending)).unwrap_or(last).into()
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let address = self.address();
        let reference = self.reference.as_deref().unwrap_or_default();
        match (reference, self.folder.as_str()) {
            ("", "") => write!(formatter, "{address}"),
            (_, "") => write!(formatter, "{address}#{reference}"),
            (_, folder) => write!(formatter, "{address}#{reference}:{folder}"),
        }
    }
}

/// Whether what follows an `@` after this is a host's name.
fn is_host(before: &str) -> bool {
    before.split_once("://").is_some_and(|(_, rest)| !rest.contains('/'))
}

pub(crate) fn is_bare_repository(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir()
}
