//! The index under `/.well-known/`: version 0.1, which lists files, and 0.2, which has digests.

use gremio_catalog::fields::Fields;
use rayon::prelude::*;
use reqwest::Url;
use serde_json::Value;

use super::tree::LinkLimit;
use super::{BrokenOffer, Offer, OpenedSource, Place, http};
use crate::artifact::{About, slug};
use crate::error::{RefusedError, UsageError};
use crate::files::{self, File, FileCollector, Files, checked_path};
use crate::{Error, Kind, Market, Result, Source, Via, archive};

pub(crate) const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

const PARALLEL_DOWNLOADS: usize = 8;

/// How the files of an offer in an index are fetched.
#[derive(Clone, Debug)]
pub(crate) enum Download {
    /// Each path in a folder, with its address.
    Listed(Vec<(String, Url)>),
    /// One address has it all: an archive, or a definition with no side files.
    Whole { url: Url, digest: String, is_archive: bool },
}

impl Market<'_> {
    /// Opens a site's index. Returns `None` if the address has none.
    pub(super) fn open_index(&self, source: &Source) -> Result<Option<OpenedSource>> {
        let mut url = super::url_of(source)?;
        let path = url.path().trim_end_matches('/').to_string();
        let (site, rest) = path.split_once("/.well-known/").unwrap_or((&path, ""));
        let usual = "agent-skills";
        let older = "skills";
        let folders = if rest.starts_with(older) { [older, usual] } else { [usual, older] };
        let paths = if path.ends_with(".json") {
            vec![path.clone()]
        } else {
            folders.map(|folder| format!("{site}/.well-known/{folder}/index.json")).into()
        };
        for path in paths {
            url.set_path(&path);
            let Some((bytes, found_at)) = self.get(&url)? else { continue };
            // Many sites answer every address with their front page.
            if bytes.trim_ascii_start().starts_with(b"<") {
                continue;
            }
            let source = Source::at(Via::WellKnown, url.as_str());
            let index: Value = files::json(&source.address(), &bytes)?;
            return read(source, &Fields::of(&index), &found_at).map(Some);
        }
        Ok(None)
    }

    pub(super) fn download_offer(&self, kind: Kind, download: &Download) -> Result<Files> {
        match download {
            Download::Whole { url, digest, is_archive } => {
                let bytes = self.download(url)?;
                http::verify(url.as_str(), &bytes, digest)?;
                if *is_archive {
                    let (tree, _) = archive::unpack(url.path(), &bytes)?;
                    tree.files("", LinkLimit::Folder)
                } else {
                    Ok(Files::one(kind.main_file(), File::plain(bytes)))
                }
            }
            Download::Listed(listed) => {
                let mut collector = FileCollector::default();
                for batch in listed.chunks(PARALLEL_DOWNLOADS) {
                    let bodies: Vec<_> =
                        batch.par_iter().map(|(_, url)| self.download(url)).collect();
                    for ((path, _), bytes) in batch.iter().zip(bodies) {
                        let bytes = bytes?;
                        collector.add(
                            path,
                            File { executable: bytes.starts_with(b"#!"), bytes: bytes.into() },
                        )?;
                    }
                }
                Ok(collector.files)
            }
        }
    }
}

fn read(source: Source, index: &Fields, base: &Url) -> Result<OpenedSource> {
    let address = source.address();
    let schema = index.text("$schema");
    if let Some(schema) = &schema
        && schema != SCHEMA
        && !schema.contains("/0.1.")
    {
        return Err(Error::Refused(RefusedError::UnknownIndexSchema {
            address: address.to_string(),
            schema: schema.to_string(),
        }));
    }
    if !index.get("skills").is_some_and(Value::is_array) {
        return Err(Error::Usage(UsageError::NotAnIndex { address: address.to_string() }));
    }
    let mut opened = OpenedSource::empty(source);
    let has_digests = schema.as_deref() == Some(SCHEMA);
    // The format has only skills. Other clients ignore the `agents` that gremio's sites add.
    for (key, kind) in [("skills", Kind::Skill), ("agents", Kind::Agent)] {
        for entry in index.get(key).and_then(Value::as_array).into_iter().flatten().map(Fields::of)
        {
            let name = entry.text("name").unwrap_or_default();
            let download =
                if has_digests { whole(&entry, base) } else { listed(&entry, &name, base) };
            match slug(&name).and_then(|name| Ok((name, download?))) {
                Ok((name, download)) => {
                    opened.offers.push(Offer::new(
                        kind,
                        name,
                        About::of(&entry, ""),
                        Place::Web(download),
                    ));
                }
                Err(error) => opened.broken.push(BrokenOffer::new(&name, error)),
            }
        }
    }
    Ok(opened)
}

fn whole(entry: &Fields, base: &Url) -> Result<Download> {
    let lacks =
        |what: &str| Error::Refused(RefusedError::IncompleteIndexEntry { what: what.to_string() });
    let is_archive = match entry.text("type").as_deref() {
        Some("archive") => true,
        Some("skill-md") => false,
        _ => return Err(lacks("`type` of `skill-md` or `archive`")),
    };
    let url = entry.text("url").and_then(|written| base.join(&written).ok());
    let url = url
        .filter(|url| ["https", base.scheme()].contains(&url.scheme()))
        .ok_or_else(|| lacks("safe `url`"))?;
    let digest = entry.text("digest").filter(|digest| digest.starts_with("sha256:"));
    Ok(Download::Whole {
        url,
        digest: digest.ok_or_else(|| lacks("SHA-256 `digest`"))?,
        is_archive,
    })
}

fn listed(entry: &Fields, name: &str, base: &Url) -> Result<Download> {
    let stated = entry.get("files").and_then(Value::as_array).into_iter().flatten();
    let mut paths =
        stated.filter_map(Value::as_str).map(checked_path).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| !files::is_tool_leftover(path));
    if !paths.iter().any(|path| path.eq_ignore_ascii_case("skill.md")) {
        paths.push("SKILL.md".into());
    }
    let locate = |path: String| {
        let mut url = base.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop().push(name).extend(path.split('/'));
        }
        (path, url)
    };
    Ok(Download::Listed(paths.into_iter().map(locate).collect()))
}
