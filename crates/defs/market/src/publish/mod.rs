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
pub(crate) use versions::History;
pub use versions::{Bump, InvalidBump};

use crate::artifact::{About, definition, slug};
use crate::error::{RefusedError, UnreachableError, UsageError};
use crate::files::name_of;

use crate::local_definition::LocalDefinition;
use crate::review::review;
use crate::{
    Artifact, Error, Finding, GitError, Kind, Market, Result, Review, Source, frontmatter,
};

/// Each loss of a race means that someone else has landed, so this many can publish at once.
const ATTEMPTS: usize = 40;
const MAX_WAITS_FOR_LOCK: usize = 5;

#[derive(Clone, Debug, Serialize)]
pub struct Published {
    pub kind: Kind,
    pub name: String,
    pub version: String,
    /// This is false if the marketplace has it already.
    pub is_new: bool,
    /// The version that it follows, and who published that.
    pub follows: Option<(String, String)>,
    pub review: Review,
}

#[derive(Serialize)]
pub struct Release {
    pub marketplace: String,
    /// The branch that holds the change, when that is left for review.
    pub branch: Option<String>,
    /// The commit's id, once it is sent.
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
    /// Plans a release. It refuses secrets, and what `check` finds errors in. An empty `branch`
    /// gets a name.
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
        let mut reviews = review(&artifacts)?;
        self.refuse_errors(&artifacts, &mut reviews)?;
        if self.is_offline && to.path().is_none() {
            return Err(Error::Unreachable(UnreachableError::PublishOffline {
                address: to.address(),
            }));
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

    /// The skills that an artifact needs, followed by the artifact, all in the form to publish.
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
                    .map_or("name the folder of one skill or agent", |refusal| &refusal.reason);
                return Err(Error::Usage(UsageError::CannotPublish {
                    name: name.to_string(),
                    why: why.to_string(),
                }));
            };
            self.read(&taken.opened, taken.offer(), crate::fetch::tree::LinkLimit::Source)?
        } else {
            self.credited(self.local_definition(kind, name)?)?
        };
        if first.kind == Kind::Command {
            return Err(Error::Usage(UsageError::PublishCommand { name: name.to_string() }));
        }
        let mut all = vec![first];
        let mut visited = 0;
        while let Some(dependant) = all.get(visited) {
            visited += 1;
            let dependant_name = dependant.name.clone();
            // A need with a slash is a source, which whoever installs the artifact fetches.
            for need in dependant.needs().iter().filter(|need| !need.contains('/')) {
                let Some(definition) = self.local_skill(need) else {
                    warnings.push(format!(
                        "`{dependant_name}` needs `{need}`, which is no skill here and is not sent"
                    ));
                    continue;
                };
                let skill = self.credited(definition?)?;
                if !all.iter().any(|known| known.kind == skill.kind && known.name == skill.name) {
                    all.push(skill);
                }
            }
        }
        all.into_iter().rev().map(in_portable_form).collect()
    }

    /// A definition's artifact with all its evals. One that was added keeps its author and its
    /// licence in the listing.
    fn credited(&self, mut own: LocalDefinition) -> Result<Artifact> {
        if own.origin.scope == Scope::Builtin {
            let name = &own.artifact.name;
            return Err(Error::Usage(UsageError::PublishBuiltin { name: name.to_string() }));
        }
        self.credit(&mut own)?;
        self.add_evals(&mut own)?;
        Ok(own.artifact)
    }

    /// Fails if a review has errors, after the user's `[check]` levels apply as in `gremio check`.
    fn refuse_errors(&self, artifacts: &[Artifact], reviews: &mut [Review]) -> Result<()> {
        let mut errors = String::new();
        for (artifact, review) in artifacts.iter().zip(reviews) {
            review.findings.retain_mut(|finding| {
                let rules = &self.catalog.settings.check.rules;
                match rules.iter().rfind(|(code, ..)| same_key(code, finding.code)) {
                    Some((_, Some(severity), _)) => finding.severity = *severity,
                    // The rule is turned off.
                    Some((_, None, _)) => return false,
                    None => {}
                }
                true
            });
            for Finding { path, line, severity, code, message } in &review.findings {
                if *severity == Severity::Error {
                    errors += &format!("\n  {}/{path}:{line}: [{code}] {message}", artifact.name);
                }
            }
        }
        if errors.is_empty() {
            Ok(())
        } else {
            Err(Error::Refused(RefusedError::CheckErrors { errors: errors.to_string() }))
        }
    }
}

/// The artifact without what its `.gitignore` names, in the form that the strictest installer
/// takes.
fn in_portable_form(mut artifact: Artifact) -> Result<Artifact> {
    let main = artifact.kind.main_file();
    let mut ignored = GitignoreBuilder::new("");
    for line in artifact.files.text(".gitignore").unwrap_or_default().lines() {
        // Git passes over a bad pattern too.
        let _ = ignored.add_line(None, line);
    }
    if let Ok(ignored) = ignored.build() {
        artifact.files.retain(|path, _| {
            path == main || !ignored.matched_path_or_any_parents(Path::new(path), false).is_ignore()
        });
    }
    let name = slug(&gremio_catalog::search::fold(&artifact.name).replace(['_', '.'], "-"))?;
    if name != artifact.name || !name.is_ascii() || name.len() > 64 {
        let old = &artifact.name;
        let fix = format!("rename it, or publish a copy: `gremio fork {old} --as {name}`");
        return Err(Error::Refused(RefusedError::UnpublishableName {
            old: old.to_string(),
            fix: fix.to_string(),
        }));
    }
    let file = frontmatter::portable(artifact.definition(), &name, &artifact.about.description);
    artifact.files.insert(main.into(), file);
    for (path, file) in artifact.files.iter_mut() {
        let folder = path.strip_prefix("skills/").and_then(|rest| rest.strip_suffix("/SKILL.md"));
        if let Some(folder) = folder
            && let Ok((fields, body)) = definition(path, file)
        {
            let name = fields.text("name").unwrap_or(name_of(folder).into());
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

    /// Pushes the release. If someone else lands first,
    /// the release is worked out again on top of theirs.
    pub fn send(&mut self) -> Result<()> {
        let mut waits_in_vain = 0;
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
            tracing::debug!(attempt, "a push was refused");
            let longest_wait = 50 * attempt.min(10) as u64;
            std::thread::sleep(std::time::Duration::from_millis(fastrand::u64(..longest_wait)));
            if !self.remote.refresh()? {
                // The winner may hold the branch's lock without having moved it yet.
                let is_locked = matches!(refusal, GitError::Locked { .. });
                waits_in_vain = if is_locked { waits_in_vain + 1 } else { MAX_WAITS_FOR_LOCK };
            }
            if waits_in_vain >= MAX_WAITS_FOR_LOCK || attempt == ATTEMPTS {
                let fix = if self.branch.is_none() {
                    "; if its branch is protected, pass --branch"
                } else {
                    ""
                };
                return Err(Error::Unreachable(UnreachableError::Push {
                    address: self.marketplace.to_string(),
                    source: refusal,
                    fix: fix.to_string(),
                }));
            }
        }
        Ok(())
    }
}
