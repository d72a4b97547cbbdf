//! Plans and sends a release: one artifact, with the skills that it needs, in one commit.

mod layout;
mod remote;
mod secrets;
mod versions;

use std::path::Path;

use gremio_catalog::fields::same_key;
use gremio_catalog::{Scope, Severity};
use ignore::gitignore::GitignoreBuilder;
use remote::Remote;
use serde::Serialize;
pub use versions::Bump;
pub(crate) use versions::History;

use crate::artifact::{About, definition, slug};
use crate::files::split;
use crate::own::Own;
use crate::review::review;
use crate::{Artifact, Error, Kind, Market, Result, Review, Source, frontmatter};

/// Each loss of a race means that someone else has landed, so this many can publish at once.
const ATTEMPTS: usize = 40;

#[derive(Clone, Debug, Serialize)]
pub struct Published {
    pub kind: Kind,
    pub name: String,
    pub version: String,
    /// False if the marketplace has it already.
    pub is_new: bool,
    /// The version that it follows, and who published that.
    pub follows: Option<(String, String)>,
    pub review: Review,
}

#[derive(Serialize)]
pub struct Release {
    pub marketplace: String,
    /// Set when the change is left for review.
    pub branch: Option<String>,
    /// Set once it is sent.
    pub commit: Option<String>,
    /// The artifact that was named is the last.
    pub artifacts: Vec<Published>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    reviewed: Vec<(Artifact, Review)>,
    #[serde(skip)]
    bump: Bump,
    #[serde(skip)]
    remote: Remote,
}

impl Market<'_> {
    /// Refuses secrets and what `check` finds errors in. An empty `branch` gets a name.
    pub fn plan_publish(
        &self,
        kind: Option<Kind>,
        name: &str,
        to: &Source,
        bump: Bump,
        branch: Option<&str>,
    ) -> Result<Release> {
        self.settings.permit(to)?;
        let mut warnings = Vec::new();
        let artifacts = self.with_needs(kind, name, &mut warnings)?;
        secrets::refuse(&artifacts)?;
        let mut reviews = review(&artifacts.iter().collect::<Vec<_>>())?;
        self.refuse_errors(&artifacts, &mut reviews)?;
        if self.is_offline && to.path().is_none() {
            return Err(Error::Unreachable(format!(
                "cannot publish to {}: gremio is offline",
                to.address()
            )));
        }
        let mut release = Release {
            marketplace: to.address(),
            branch: None,
            commit: None,
            artifacts: Vec::new(),
            warnings,
            reviewed: artifacts.into_iter().zip(reviews).collect(),
            bump,
            remote: Remote::open(to, self.places())?,
        };
        release.draft()?;
        if let Some((branch, last)) = branch.zip(release.artifacts.last()) {
            let branch = if branch.is_empty() {
                format!("publish/{}-{}", last.name, last.version)
            } else {
                branch.into()
            };
            release.remote.switch(&branch)?;
            release.branch = Some(branch);
            release.draft()?;
        }
        Ok(release)
    }

    /// The skills that it needs come first.
    fn with_needs(
        &self,
        kind: Option<Kind>,
        name: &str,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Artifact>> {
        let path = self.places().absolute(name, &self.places().cwd);
        let first = if (name.contains('/') || name == ".") && path.exists() {
            let choice = self.choose(&self.source(name)?, &Default::default())?;
            let [taken] = &choice.taken[..] else {
                let why = choice
                    .refused
                    .first()
                    .map_or("name the folder of one skill or agent", |it| &it.reason);
                return Err(Error::Usage(format!("cannot publish {name}: {why}")));
            };
            self.read(&taken.opened, taken.offer(), crate::origin::tree::Reach::Source)?
        } else {
            self.credited(self.own(kind, name)?)?
        };
        if first.kind == Kind::Command {
            return Err(Error::Usage(format!(
                "`{name}` is a command, and a marketplace takes skills and agents"
            )));
        }
        let mut all = vec![first];
        for at in 0.. {
            let Some(user) = all.get(at) else { break };
            let (user, needs) = (user.name.clone(), user.needs());
            for need in needs.iter().filter(|need| !need.contains('/')) {
                match self.own_skill(need).map(|it| self.credited(it?)).transpose()? {
                    Some(skill)
                        if all
                            .iter()
                            .any(|it| (it.kind, &it.name) == (skill.kind, &skill.name)) => {}
                    Some(skill) => all.push(skill),
                    None => warnings.push(format!(
                        "`{user}` needs `{need}`, which is no skill here and is not sent"
                    )),
                }
            }
        }
        all.into_iter().rev().map(for_everyone).collect()
    }

    /// With all its evals. What was added keeps its author and its licence in the listing.
    fn credited(&self, mut own: Own) -> Result<Artifact> {
        if own.origin.scope == Scope::Builtin {
            let name = &own.artifact.name;
            return Err(Error::Usage(format!(
                "`{name}` is built in; `gremio fork {name} --as NAME` makes one of your own"
            )));
        }
        self.credit(&mut own)?;
        self.take_evals(&mut own)?;
        Ok(own.artifact)
    }

    /// The user's `[check]` levels apply, as in `gremio check`.
    fn refuse_errors(&self, artifacts: &[Artifact], reviews: &mut [Review]) -> Result<()> {
        let mut errors = String::new();
        for (artifact, review) in artifacts.iter().zip(reviews) {
            review.findings.retain_mut(|finding| {
                let set = self
                    .catalog
                    .settings
                    .check
                    .rules
                    .iter()
                    .rev()
                    .find(|rule| same_key(&rule.0, finding.code));
                set.map_or(Some(finding.severity), |it| it.1)
                    .map(|level| finding.severity = level)
                    .is_some()
            });
            for it in review.findings.iter().filter(|finding| finding.severity == Severity::Error) {
                errors += &format!(
                    "\n  {}/{}:{}: [{}] {}",
                    artifact.name, it.path, it.line, it.code, it.message
                );
            }
        }
        if errors.is_empty() {
            Ok(())
        } else {
            Err(Error::Refused(format!(
                "nothing was published, because `gremio check` finds errors:{errors}"
            )))
        }
    }
}

/// Without what its `.gitignore` names, and in the form that the strictest installer takes.
fn for_everyone(mut artifact: Artifact) -> Result<Artifact> {
    let main = artifact.kind.main();
    let mut ignored = GitignoreBuilder::new("");
    for line in artifact.files.text(".gitignore").unwrap_or_default().lines() {
        // Git passes over a bad pattern too.
        let _ = ignored.add_line(None, line);
    }
    if let Ok(ignored) = ignored.build() {
        artifact.files.0.retain(|path, _| {
            path == main || !ignored.matched_path_or_any_parents(Path::new(path), false).is_ignore()
        });
    }
    let name = slug(&gremio_catalog::search::fold(&artifact.name).replace(['_', '.'], "-"))?;
    if name != artifact.name || !name.is_ascii() || name.len() > 64 {
        let old = &artifact.name;
        let fix = format!("rename it, or publish a copy: `gremio fork {old} --as {name}`");
        return Err(Error::Refused(format!(
            "`{old}` cannot be published: a name is up to 64 of a-z, 0-9 and hyphens; {fix}"
        )));
    }
    let file = frontmatter::portable(artifact.definition(), &name, &artifact.about.description);
    artifact.files.0.insert(main.into(), file);
    for (path, file) in &mut artifact.files.0 {
        let folder = path.strip_prefix("skills/").and_then(|it| it.strip_suffix("/SKILL.md"));
        if let Some((folder, Ok((fields, body)))) = folder.map(|it| (it, definition(path, file))) {
            let name = fields.text("name").unwrap_or(split(folder).1.into());
            *file = frontmatter::portable(file, &name, &About::of(&fields, &body).description);
        }
    }
    Ok(artifact)
}

impl Release {
    /// Works out versions and files against the marketplace as it was last fetched.
    fn draft(&mut self) -> Result<layout::Commit> {
        let (commit, artifacts) = layout::draft(&self.remote, &self.reviewed, &self.bump)?;
        self.artifacts = artifacts;
        Ok(commit)
    }

    pub fn has_news(&self) -> bool {
        self.artifacts.iter().any(|artifact| artifact.is_new)
    }

    /// If someone else lands first, the release is worked out again on top of theirs.
    pub fn send(&mut self) -> Result<()> {
        let mut in_vain = 0;
        for attempt in 1.. {
            let commit = self.draft()?;
            if !self.has_news() {
                break;
            }
            let refusal = match self.remote.push(&commit) {
                Ok(id) => {
                    self.commit = Some(id);
                    break;
                }
                Err(error) => error,
            };
            std::thread::sleep(std::time::Duration::from_millis(fastrand::u64(
                ..50 * attempt.min(10) as u64,
            )));
            // The winner may hold the branch's lock without having moved it yet.
            in_vain += if self.remote.refresh()? {
                0
            } else if refusal.to_string().contains("lock") {
                1
            } else {
                5
            };
            if in_vain >= 5 || attempt == ATTEMPTS {
                let fix = if self.branch.is_none() {
                    "; if its branch is protected, pass --branch"
                } else {
                    ""
                };
                return Err(Error::Unreachable(format!(
                    "cannot push to {}: {refusal}{fix}",
                    self.marketplace
                )));
            }
        }
        Ok(())
    }
}
