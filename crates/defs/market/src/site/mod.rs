//! A marketplace as a static site: a list with search, a page for each artifact, and the well-known
//! index.

use std::path::Path;

use gremio_sys::text::sha256;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use serde::Serialize;
use serde_json::json;

use crate::error::{UnreachableError, UsageError};
use crate::fetch::tree::LinkLimit;
use crate::fetch::well_known::SCHEMA;
use crate::fetch::{OfferRef, OpenedSource};
use crate::files::{self, File, Files};
use crate::publish::History;
use crate::review::review;
use crate::transaction::{Content, Transaction};
use crate::{Artifact, Error, Kind, Market, Refusal, Result, Review, Source, archive, frontmatter};

/// This file says that the folder holds a site that may be replaced.
const MARK: &str = ".gremio-site";
const INDEX: &str = ".well-known/agent-skills";
const TEMPLATES: [(&str, &str); 3] = [
    ("frame.html", include_str!("frame.html")),
    ("list.html", include_str!("list.html")),
    ("artifact.html", include_str!("artifact.html")),
];

#[derive(Serialize)]
pub struct Site {
    pub title: String,
    pub skills: usize,
    pub agents: usize,
    pub refused: Vec<Refusal>,
    #[serde(skip)]
    files: Files,
}

#[derive(Serialize)]
struct Page<'a> {
    kind: Kind,
    name: &'a str,
    /// The folder of its page, from the site's root.
    place: String,
    download: String,
    review: &'a Review,
}

impl Market<'_> {
    /// Makes a site in memory. Every link is relative, so it works under any path. `url` is only
    /// for the commands that it shows.
    pub fn site(&self, source: &Source, title: Option<&str>, url: Option<&str>) -> Result<Site> {
        let choice = self.fetch_external_plugins(self.choose(source, &Default::default())?);
        let opened = self.open(source)?;
        let mut refused = choice.refused;
        let mut artifacts = Vec::<Artifact>::new();
        let mut seen = std::collections::HashSet::new();
        let is_shown = |taken: &&OfferRef| {
            taken.offer().kind != Kind::Command
                && seen.insert((taken.offer().kind, taken.offer().name.clone()))
        };
        for taken in choice.taken.iter().filter(is_shown) {
            match self.read(&taken.opened, taken.offer(), LinkLimit::Folder) {
                Ok(artifact) => artifacts.push(artifact),
                Err(error) => refused.push(Refusal::of(&taken.offer().name, &error)),
            }
        }
        let title = title.map(String::from).or(opened.title.clone()).unwrap_or(source.title());
        let count = |kind| artifacts.iter().filter(|artifact| artifact.kind == kind).count();
        let mut site = Site {
            title,
            skills: count(Kind::Skill),
            agents: count(Kind::Agent),
            refused,
            files: Files::default(),
        };
        let reviews = review(&artifacts)?;
        let downloads = site.add_index(&artifacts)?;
        let mut pages = Vec::new();
        for ((Artifact { kind, name, .. }, review), download) in
            artifacts.iter().zip(&reviews).zip(downloads)
        {
            pages.push(Page { kind: *kind, name, place: kind.place(name), download, review });
        }
        let failed = |error| Error::Unreachable(UnreachableError::SitePages { source: error });
        site.add_pages(&opened, &artifacts, &pages, url).map_err(failed)?;
        Ok(site)
    }
}

impl Site {
    fn put(&mut self, path: &str, bytes: impl AsRef<[u8]>) {
        self.files.insert(path.into(), File::plain(bytes));
    }

    /// Adds the well-known index and its downloads, and returns the path of each artifact's.
    /// Side files travel only in archives: served loose, a publisher's HTML would run as the
    /// site's.
    fn add_index(&mut self, artifacts: &[Artifact]) -> Result<Vec<String>> {
        let mut skills = Vec::new();
        let mut agents = Vec::new();
        let mut downloads = Vec::new();
        for artifact in artifacts {
            let Artifact { kind, name, about, files } = artifact;
            let (form, url, bytes) = match files.len() {
                1 => (
                    "skill-md",
                    format!("{}/{}", kind.place(name), kind.main_file()),
                    artifact.definition().bytes.to_vec(),
                ),
                _ => (
                    "archive",
                    format!("{}.tar.gz", kind.place(name)),
                    archive::tar_gz(files).map_err(Error::writing(Path::new(name)))?,
                ),
            };
            let mut entry = json!({
                "name": name,
                "type": form,
                "description": gremio_sys::text::one_line(&about.description, 1000),
                "url": url,
                "digest": format!("sha256:{}", sha256(&bytes)),
                "version": about.version,
                "license": about.license,
                "author": about.author,
            });
            if let Some(keys) = entry.as_object_mut() {
                keys.retain(|_, value| !value.is_null());
            }
            if *kind == Kind::Agent {
                agents.push(entry);
            } else {
                skills.push(entry);
            }
            downloads.push(format!("{INDEX}/{url}"));
            self.put(&format!("{INDEX}/{url}"), bytes);
        }
        let index = files::pretty(&json!({"$schema": SCHEMA, "skills": skills, "agents": agents}));
        self.files.insert(format!("{INDEX}/index.json"), index);
        Ok(downloads)
    }

    fn add_pages(
        &mut self,
        opened: &OpenedSource,
        artifacts: &[Artifact],
        pages: &[Page],
        url: Option<&str>,
    ) -> std::result::Result<(), minijinja::Error> {
        let mut templates = Environment::new();
        for (name, text) in TEMPLATES {
            templates.add_template(name, text)?;
        }
        templates.add_filter("thousands", |number: u64| gremio_sys::text::thousands(number));
        templates.add_filter("size", |bytes: u64| gremio_sys::text::size(bytes));
        templates.add_global("title", self.title.clone());
        templates.add_global("url", Value::from(url.map(|url| url.trim_end_matches('/'))));
        let list = context!(
            root => "./",
            pages => Value::from(Serde(pages)),
            description => opened.description.clone(),
        );
        self.put("index.html", templates.get_template("list.html")?.render(list)?);
        let skills: std::collections::HashSet<&str> =
            pages.iter().filter(|page| page.kind == Kind::Skill).map(|page| page.name).collect();
        for (artifact, page) in artifacts.iter().zip(pages) {
            let history = opened
                .tree
                .file(&History::path(page.name))
                .and_then(|file| files::json::<History>("", &file.bytes));
            let needs: Vec<_> = page
                .review
                .needs
                .iter()
                .map(|need| (need, skills.contains(need.as_str())))
                .collect();
            let body = gremio_sys::markdown::safe_html(&frontmatter::body(artifact.definition()));
            let facts = context!(
                root => "../../",
                page => Value::from(Serde(page)),
                needs => Value::from(Serde(&needs)),
                releases => Value::from(Serde(&history.unwrap_or_default().releases)),
                body => Value::from_safe_string(body),
            );
            self.put(
                &format!("{}/index.html", page.place),
                templates.get_template("artifact.html")?.render(facts)?,
            );
        }
        self.put("site.css", include_str!("site.css"));
        self.put("site.js", include_str!("site.js"));
        // GitHub Pages leaves out `.well-known` without it.
        self.put(".nojekyll", "");
        self.put(MARK, "Made by `gremio market site`, which replaces the pages here each time.\n");
        Ok(())
    }

    /// Replaces an earlier site in one step, and keeps other files such as a `CNAME`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let transaction = Transaction::begin(folder)?;
        let parts =
            ["skills", "agents", INDEX, "site.css", "site.js", ".nojekyll", "index.html", MARK];
        let holds_earlier_site = folder.join(MARK).exists();
        let existing =
            parts.iter().find(|part| **part != ".nojekyll" && folder.join(part).exists());
        if let Some(taken) = existing
            && !holds_earlier_site
        {
            return Err(Error::Usage(UsageError::SiteFolderInUse {
                folder: folder.to_path_buf(),
                taken: taken.to_string(),
            }));
        }
        let content = |part: &str| {
            if let Some(file) = self.files.get(part) {
                return Content::File(file.clone());
            }
            let inside: Files = self
                .files
                .iter()
                .filter_map(|(path, file)| Some((files::below(path, part)?.into(), file.clone())))
                .collect();
            if inside.is_empty() { Content::Nothing } else { Content::Folder(inside) }
        };
        transaction.commit(&parts.map(|part| (part.to_string(), content(part))))
    }
}
