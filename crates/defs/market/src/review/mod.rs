//! What a person would get with an artifact, found out without running any of it.

mod claims;
pub(crate) mod outside;
mod powers;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

pub use claims::Claim;
use gremio_catalog::{Catalog, Places, Severity, tokens};
pub use outside::Outside;
pub use powers::{Capability, PowerKind};
use rayon::prelude::*;
use serde::Serialize;

use crate::artifact::About;
use crate::{Artifact, Error, Kind, Result, frontmatter};

/// Paths are relative to the artifact's folder.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub about: About,
    pub files: Vec<String>,
    pub bytes: u64,
    pub tokens: Tokens,
    /// What `gremio check` says of it, alone in a project.
    pub findings: Vec<Finding>,
    /// Nobody has verified these.
    pub claims: Vec<Claim>,
    pub powers: Vec<Capability>,
    /// The files that it mentions and does not hold.
    pub outside: Vec<Outside>,
    /// The skills that it declares.
    pub needs: Vec<String>,
    /// The names of the skills inside its folder, which load with it.
    pub carries: Vec<String>,
}

/// Estimates.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tokens {
    /// In every request, for its name and description.
    pub listed: u64,
    /// Once it is in use. An agent's includes the skills that it carries and has equipped.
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

/// One for each artifact, in order. No two may have the same kind and name.
pub(crate) fn review(artifacts: &[&Artifact]) -> Result<Vec<Review>> {
    if artifacts.is_empty() {
        return Ok(Vec::new());
    }
    let bench = Bench::new()?;
    let place = |it: &Artifact| bench.root.join(".agents").join(it.kind.place(&it.name));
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
    let owner = |path: &Path| {
        let (folder, at) = path.ancestors().find_map(|folder| places.get_key_value(folder))?;
        let inside = path.strip_prefix(folder).ok()?.to_string_lossy();
        Some((
            *at,
            if inside.is_empty() { artifacts[*at].kind.main().into() } else { inside.into_owned() },
        ))
    };
    let (findings, (mut reviews, declared)) = rayon::join(
        || bench.check(),
        || {
            let reviews: Vec<Review> =
                artifacts.par_iter().map(|artifact| of_files(artifact)).collect();
            (reviews, powers::declared(&Catalog::of_project(&bench.root)))
        },
    );
    for found in findings? {
        let Some((at, path)) = owner(&found.path) else { continue };
        // `check` takes a side file of an agent's own skill for an agent.
        if found.code == "not-an-agent" && path.contains('/') {
            continue;
        }
        let line = found.line;
        let severity = found.severity;
        let code = found.code;
        reviews[at].findings.push(Finding {
            path,
            line,
            severity,
            code,
            message: bench.plain(&found.message),
        });
    }
    for (path, kind, what) in declared {
        let Some((at, path)) = owner(&path) else { continue };
        reviews[at].powers.retain(|power| kind != PowerKind::Tool || power.path != path);
        reviews[at].powers.push(Capability::new(
            kind,
            path,
            bench.plain(&what),
            &artifacts[at].files,
        ));
    }
    for review in &mut reviews {
        review.powers.sort();
        review.powers.dedup();
        let is_outside = |it: &Finding| {
            review
                .outside
                .iter()
                .any(|need| need.path == it.path && it.message.contains(&need.needs))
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
        .filter_map(|word| files.0.get(&format!("skills/{word}/SKILL.md")));
    let carried: u64 = carried.map(|file| tokens::estimate(&frontmatter::read(file).1)).sum();
    Review {
        about: about.clone(),
        files: files.0.keys().cloned().collect(),
        bytes: files.bytes(),
        tokens: Tokens {
            listed: tokens::estimate(&format!("- {name}: {}\n", about.description)),
            loaded: tokens::estimate(&body) + carried,
        },
        findings: Vec::new(),
        claims: claims::read(files),
        powers: powers::scripts(files),
        outside: outside::find(files),
        needs: artifact.needs(),
        carries: artifact.carried().into_iter().collect(),
    }
}

/// A scratch project that nothing of the user's reaches, so that what is found in it is the same for all.
struct Bench {
    _folder: tempfile::TempDir,
    root: PathBuf,
}

impl Bench {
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
        Ok(report.map_err(|error| Error::Unreachable(error.to_string()))?.problems)
    }

    fn plain(&self, message: &str) -> String {
        message.replace(&format!("{}/", self.root.display()), "")
    }
}
