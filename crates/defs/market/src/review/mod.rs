//! What a person would get with an artifact, found out without running any of it.

mod capabilities;
mod claims;
pub(crate) mod outside;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

pub use capabilities::{Capability, CapabilityKind};
pub use claims::Claim;
use gremio_catalog::permission::DeclaredAccess;
use gremio_catalog::{Catalog, Places, Severity, tokens};
pub use outside::OutsideReference;
use rayon::prelude::*;
use serde::Serialize;

use crate::artifact::About;
use crate::error::UnreachableError;
use crate::install::access;
use crate::{Artifact, Error, Kind, Result, frontmatter};

/// What is known of one artifact. Paths are relative to its folder.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub about: About,
    pub files: Vec<String>,
    pub bytes: u64,
    pub tokens: Tokens,
    /// What `gremio check` says of it, alone in a project.
    pub findings: Vec<Finding>,
    /// The publisher's eval results, which nobody has verified.
    pub claims: Vec<Claim>,
    pub powers: Vec<Capability>,
    /// The hosts and credentials that it and the skills inside its folder declare.
    #[serde(flatten)]
    pub access: DeclaredAccess,
    /// The files that it mentions and does not hold.
    pub outside: Vec<OutsideReference>,
    /// The skills that it declares.
    pub needs: Vec<String>,
    /// The names of the skills inside its folder, which load with it.
    pub carries: Vec<String>,
}

/// Estimates of what an artifact costs, in tokens.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tokens {
    /// What its name and description add to every request.
    pub listed: u64,
    /// What it adds once it is in use. An agent's includes the skills that it carries and equips.
    pub loaded: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub path: String,
    pub line: usize,
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
}

/// Returns one review for each artifact, in order. No two may have the same kind and name.
pub(crate) fn review<'a>(artifacts: impl IntoIterator<Item = &'a Artifact>) -> Result<Vec<Review>> {
    let artifacts: Vec<&Artifact> = artifacts.into_iter().collect();
    if artifacts.is_empty() {
        return Ok(Vec::new());
    }
    let project = ScratchProject::new()?;
    let place = |artifact: &Artifact| {
        project.root.join(".agents").join(artifact.kind.place(&artifact.name))
    };
    artifacts.par_iter().try_for_each(|artifact| {
        let path = place(artifact);
        match artifact.kind {
            Kind::Command => artifact.definition().write(&path, false),
            _ => artifact.files.write(&path, false),
        }
        .map_err(Error::writing(&path))
    })?;
    let places: HashMap<PathBuf, usize> =
        artifacts.iter().map(|artifact| place(artifact)).zip(0..).collect();
    // This finds the artifact that a file of the project belongs to, and the file's path inside it.
    let owner = |path: &Path| {
        let (folder, &at) = path.ancestors().find_map(|folder| places.get_key_value(folder))?;
        let mut inside = path.strip_prefix(folder).ok()?.to_string_lossy().into_owned();
        if inside.is_empty() {
            inside = artifacts[at].kind.main_file().into();
        }
        Some((at, inside))
    };
    let (findings, (mut reviews, declared)) = rayon::join(
        || project.check(),
        || {
            let reviews: Vec<Review> =
                artifacts.par_iter().map(|artifact| of_files(artifact)).collect();
            (reviews, capabilities::declared(&Catalog::of_project(&project.root)))
        },
    );
    for found in findings? {
        let Some((at, path)) = owner(&found.path) else { continue };
        // `check` takes a side file of an agent's own skill for an agent.
        if found.code == "not-an-agent" && path.contains('/') {
            continue;
        }
        let message = project.without_root(&found.message);
        let gremio_check::Finding { line, severity, code, .. } = found;
        reviews[at].findings.push(Finding { path, line, severity, code, message });
    }
    for (path, kind, what) in declared {
        let Some((at, path)) = owner(&path) else { continue };
        reviews[at].powers.retain(|power| kind != CapabilityKind::Tool || power.path != path);
        reviews[at].powers.push(Capability::new(
            kind,
            path,
            project.without_root(&what),
            &artifacts[at].files,
        ));
    }
    for review in &mut reviews {
        review.powers.sort();
        review.powers.dedup();
        // A link out of the folder is shown among the references, and not again as a dead link.
        let is_outside = |finding: &Finding| {
            review
                .outside
                .iter()
                .any(|need| need.path == finding.path && finding.message.contains(&need.needs))
        };
        review.findings.retain(|finding| finding.code != "dead-link" || !is_outside(finding));
    }
    Ok(reviews)
}

fn of_files(artifact: &Artifact) -> Review {
    let Artifact { name, about, files, .. } = artifact;
    let (fields, body) = frontmatter::read(artifact.definition());
    let carried = fields
        .words("skills")
        .into_iter()
        .filter_map(|word| files.get(&format!("skills/{word}/SKILL.md")));
    let carried: u64 = carried.map(|file| tokens::estimate(&frontmatter::body(file))).sum();
    Review {
        about: about.clone(),
        files: files.keys().cloned().collect(),
        bytes: files.bytes(),
        tokens: Tokens {
            listed: tokens::estimate(&format!("- {name}: {}\n", about.description)),
            loaded: tokens::estimate(&body) + carried,
        },
        findings: Vec::new(),
        claims: claims::read(files),
        powers: capabilities::scripts(files),
        access: access::declared_in(artifact.kind, files),
        outside: outside::find(files),
        needs: artifact.needs(),
        carries: artifact.carried().into_iter().collect(),
    }
}

/// A project that nothing of the user's reaches, so that what is found in it is the same for all.
struct ScratchProject {
    _folder: tempfile::TempDir,
    root: PathBuf,
}

impl ScratchProject {
    pub fn new() -> Result<Self> {
        let failed = || Error::writing(Path::new("a temporary folder"));
        let folder = tempfile::tempdir().map_err(failed())?;
        let root = folder.path().canonicalize().map_err(failed())?;
        fs::create_dir(root.join(".git")).map_err(failed())?;
        Ok(Self { _folder: folder, root })
    }

    pub fn check(&self) -> Result<Vec<gremio_check::Finding>> {
        let variables = [("GREMIO_ORG_DIR".into(), "/dev/null/org".into())].into();
        let places = Places::new(variables, Path::new("/dev/null/home"), &self.root);
        let report = gremio_check::check(&places, &[], &Default::default());
        Ok(report.map_err(|error| UnreachableError::Check(error.into()))?.problems)
    }

    /// A message with the project's root taken off its paths.
    fn without_root(&self, message: &str) -> String {
        message.replace(&format!("{}/", self.root.display()), "")
    }
}
