//! What a release changes in a marketplace's repository.
//!
//! Each artifact is a folder under `skills/` or `agents/`, where the `skills` CLI looks, and that
//! folder is a plugin in Claude Code's `marketplace.json`.

use std::collections::BTreeMap;

use gremio_sys::text::sha256;
use serde_json::{Value, json};

use super::remote::Remote;
use super::versions::Record;
use super::{Bump, History, Published};
use crate::artifact::slug;
use crate::error::{RefusedError, UsageError};
use crate::fetch::plugins::MARKETPLACE;
use crate::fetch::tree::Tree;
use crate::files::{self, File, Files};
use crate::{Artifact, Error, Kind, Result, Review};

/// Claude Code keeps these, and names like them, for Anthropic's own marketplaces.
const RESERVED: [&str; 7] = [
    "claude",
    "anthropic",
    "agent-skills",
    "healthcare",
    "life-sciences",
    "knowledge-work",
    "-plugins",
];

#[derive(Default)]
pub(super) struct Commit {
    pub message: String,
    /// These folders are emptied before the files are written.
    pub folders: Vec<String>,
    pub files: Files,
}

/// What an empty repository starts with.
pub(super) fn setup(remote: &Remote) -> Commit {
    let title = slug(&gremio_catalog::search::fold(&remote.title).replace(['_', '.'], "-"))
        .unwrap_or_default();
    let is_fit =
        title.is_ascii() && !title.is_empty() && !RESERVED.iter().any(|word| title.contains(word));
    let name = if is_fit { title } else { format!("market-{}", &sha256(&remote.address)[..8]) };
    let listing = json!({
        "name": name,
        "owner": {"name": remote.publisher},
        "metadata": {"description": "Published with gremio."},
        "plugins": [],
    });
    let mut files = Files::one(MARKETPLACE, files::pretty(&listing));
    files.insert(
        "README.md".into(),
        File::plain(include_str!("readme.md").replace("NAME_OF_IT", &name)),
    );
    Commit { message: "Set up the marketplace".into(), folders: Vec::new(), files }
}

struct CommitBuilder<'a> {
    remote: &'a Remote,
    tree: Tree,
    plugins: Vec<Value>,
    commit: Commit,
}

/// Works out a release's commit. The last of `reviewed` is the artifact that was named, and the
/// others are the skills that it needs.
pub(super) fn draft(
    remote: &Remote,
    reviewed: &[(Artifact, Review)],
    bump: &Bump,
) -> Result<(Commit, Vec<Published>)> {
    let tree = remote.tree()?;
    let mut commit = setup(remote);
    let file = if tree.is_file(MARKETPLACE) {
        tree.file(MARKETPLACE)?
    } else {
        commit.files[MARKETPLACE].clone()
    };
    // Only an empty repository gets the files of the set-up.
    if tree.has("") {
        commit.files.clear();
    }
    let mut listing: Value =
        files::json(&format!("{MARKETPLACE} in {}", remote.address), &file.bytes)?;
    let Some(plugins) =
        listing.get_mut("plugins").and_then(Value::as_array_mut).map(std::mem::take)
    else {
        return Err(Error::Refused(RefusedError::NoPluginList {
            address: remote.address.to_string(),
        }));
    };
    let mut builder = CommitBuilder { remote, tree, plugins, commit };
    let mut published = Vec::new();
    let mut versions = BTreeMap::new();
    let Some(((named, review), skills)) = reviewed.split_last() else {
        unreachable!("one is always named")
    };
    let mut named = named.clone();
    let mut shared = Vec::new();
    for (skill, review) in skills {
        if !builder.is_anothers(skill)? && skill.name != named.name {
            shared.push((skill, review));
        } else if named.kind == Kind::Agent {
            // It travels inside the agent, where it replaces nobody's.
            named.files.add_missing(&skill.kind.place(&skill.name), &skill.files);
        } else {
            let user = &named.name;
            let name = &skill.name;
            return Err(Error::Refused(RefusedError::DependencyNameTaken {
                user: user.to_string(),
                name: name.to_string(),
            }));
        }
    }
    let names: Vec<&str> = shared.iter().map(|(skill, _)| &*skill.name).collect();
    for (skill, review) in &shared {
        let added = builder.add(skill, review, None, BTreeMap::new(), &names)?;
        if named.kind == Kind::Agent {
            versions.insert(added.name.clone(), added.version.clone());
        }
        published.push(added);
    }
    published.push(builder.add(&named, review, Some(bump), versions, &names)?);
    let CommitBuilder { plugins, mut commit, .. } = builder;
    listing["plugins"] = plugins.into();
    commit.files.insert(MARKETPLACE.into(), files::pretty(&listing));
    let new: Vec<String> = published
        .iter()
        .rev()
        .filter(|artifact| artifact.is_new)
        .map(|artifact| format!("{} {}", artifact.name, artifact.version))
        .collect();
    commit.message = format!("Publish {}", new.join(", "));
    Ok((commit, published))
}

impl CommitBuilder<'_> {
    fn history(&self, name: &str) -> Result<History> {
        let path = History::path(name);
        if !self.tree.is_file(&path) {
            return Ok(History { version: History::FORMAT, releases: Vec::new() });
        }
        let history: History = files::json(
            &format!("{path} in {}", self.remote.address),
            &self.tree.file(&path)?.bytes,
        )?;
        if history.version > History::FORMAT {
            Err(Error::Usage(UsageError::NewerHistory {
                address: self.remote.address.to_string(),
                path: path.to_string(),
            }))
        } else {
            Ok(history)
        }
    }

    fn plugin(&self, name: &str) -> Option<&Value> {
        self.plugins.iter().find(|plugin| plugin["name"] == name)
    }

    /// The source of the plugin that has this artifact's name, if that plugin is something else.
    fn rival_plugin(&self, artifact: &Artifact) -> Option<&Value> {
        let place = artifact.kind.place(&artifact.name);
        let source = &self.plugin(&artifact.name)?["source"];
        let path = source.as_str().and_then(|written| files::checked_path(written).ok());
        if path == Some(place) { None } else { Some(source) }
    }
    /// Whether publishing this skill would replace what another person wrote.
    fn is_anothers(&self, skill: &Artifact) -> Result<bool> {
        let releases = self.history(&skill.name)?.releases;
        let hash = skill.files.hash();
        if self.rival_plugin(skill).is_some() {
            return Ok(true);
        }
        if releases.is_empty() {
            return Ok(self.tree.has(&skill.kind.place(&skill.name)));
        }
        let is_ours =
            |release: &Record| release.hash == hash || release.publisher == self.remote.publisher;
        Ok(!releases.iter().any(is_ours))
    }

    /// Adds an artifact to the commit, unless the marketplace has it. A skill that only comes along
    /// has no `bump`. `skills` holds the versions that an agent is published with, and `shared` the
    /// names of the skills that are published beside it.
    fn add(
        &mut self,
        artifact: &Artifact,
        review: &Review,
        bump: Option<&Bump>,
        skills: BTreeMap<String, String>,
        shared: &[&str],
    ) -> Result<Published> {
        let Artifact { kind, name, about, .. } = artifact;
        let place = artifact.kind.place(&artifact.name);
        if let Some(source) = self.rival_plugin(artifact) {
            return Err(Error::Refused(RefusedError::NameTaken {
                location: source.to_string(),
                name: name.to_string(),
            }));
        }
        let mut history = self.history(name)?;
        let date = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let mut record = Record {
            version: String::new(),
            hash: artifact.files.hash(),
            date,
            publisher: self.remote.publisher.clone(),
            skills,
        };
        let follows = history
            .releases
            .last()
            .map(|release| (release.version.clone(), release.publisher.clone()));
        let listed = self.plugin(name).and_then(|plugin| plugin["version"].as_str());
        let (version, is_new) = match (bump, &follows) {
            // An old copy must not undo what was published since.
            (None, Some((latest, _)))
                if history.releases.iter().any(|release| release.hash == record.hash) =>
            {
                (latest.clone(), false)
            }
            _ => history.next(
                name,
                &record,
                bump.unwrap_or(&Bump::Next),
                listed,
                about.version.as_deref(),
            )?,
        };
        if is_new {
            record.version = version.clone();
            history.releases.push(record);
            self.commit.files.insert(History::path(name), files::pretty(&history));
            self.commit.files.add_missing(&place, &artifact.files);
            self.commit.folders.push(place);
            self.list(artifact, &version, shared);
        }
        Ok(Published {
            kind: *kind,
            name: name.clone(),
            version,
            is_new,
            follows: follows.filter(|_| is_new),
            review: review.clone(),
        })
    }

    /// Lists an artifact as a plugin, and keeps the keys that people added by hand. Entries go in
    /// name order, so that branches seldom conflict.
    fn list(&mut self, artifact: &Artifact, version: &str, shared: &[&str]) {
        let Artifact { kind, name, about, .. } = artifact;
        let (key, path) =
            if *kind == Kind::Agent { ("agents", "./AGENT.md") } else { ("skills", "./") };
        let needs = artifact.needs();
        let needs: Vec<_> = shared
            .iter()
            .filter(|skill| needs.iter().any(|need| slug(need).is_ok_and(|need| need == **skill)))
            .collect();
        let own = json!({
            "name": name,
            "source": format!("./{}", kind.place(name)),
            "description": about.description,
            "version": version,
            "author": {"name": about.author.as_ref().unwrap_or(&self.remote.publisher)},
            "license": about.license,
            "strict": false,
            key: [path],
            "dependencies": (!needs.is_empty()).then_some(needs),
        });
        let mut entry = self.plugin(name).and_then(Value::as_object).cloned().unwrap_or_default();
        entry.extend(own.as_object().cloned().unwrap_or_default());
        entry.retain(|_, value| !value.is_null());
        match self.plugins.iter_mut().find(|plugin| plugin["name"] == *name) {
            Some(old) => *old = entry.into(),
            None => {
                let at =
                    self.plugins.iter().position(|plugin| plugin["name"].as_str() > Some(name));
                self.plugins.insert(at.unwrap_or(self.plugins.len()), entry.into());
            }
        }
    }
}
