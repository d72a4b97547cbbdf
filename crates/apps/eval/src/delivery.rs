//! The ways in which one text can reach a model, each as edits to a copy of the project.

use std::path::{Path, PathBuf};

use gremio_catalog::text_file;
use gremio_catalog::{Catalog, resolve};
use gremio_checkout::Git;
use serde_json::json;

use crate::Harness;
use crate::suite::{FOLDER, File, Subject};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Delivery {
    #[default]
    AsItIs,
    Without,
    /// As git has it at this revision.
    Revision(String),
    /// With this description in place of its own.
    Described(String),
    Skill,
    Subagent,
    Reference,
    AgentsMd,
    Doc,
}

/// One side of a comparison.
#[derive(Clone, Default)]
pub struct Variant {
    pub name: String,
    pub delivery: Delivery,
    pub model: Option<String>,
    pub harness: Option<Harness>,
}

#[derive(Clone, Default)]
pub(crate) struct Edits {
    /// Relative to the project's root.
    pub remove: Vec<PathBuf>,
    pub write: Vec<File>,
    /// Real paths outside the project.
    pub hidden: Vec<PathBuf>,
    /// The file that the first message refers to.
    pub reference: Option<PathBuf>,
}

impl Delivery {
    /// agentskills.io names the first three.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::AsItIs => "with_skill",
            Self::Without => "without_skill",
            Self::Revision(_) => "old_skill",
            Self::Described(_) => "described",
            Self::Skill => "as_skill",
            Self::Subagent => "as_subagent",
            Self::Reference => "as_reference",
            Self::AgentsMd => "in_agents_md",
            Self::Doc => "as_doc",
        }
    }

    /// Whether the subject is still the skill or agent that it was written as.
    pub(crate) fn keeps_its_form(&self) -> bool {
        matches!(self, Self::AsItIs | Self::Revision(_) | Self::Described(_))
    }
}

impl Edits {
    pub fn new(variant: &Variant, subject: &Subject, catalog: &Catalog) -> Result<Self, String> {
        let mut edits = Self::default();
        let places = &catalog.places;
        let is_kept = variant.delivery == Delivery::AsItIs
            || (variant.delivery == Delivery::Subagent && subject.is_agent);
        if is_kept && subject.is_active {
            return Ok(edits);
        }
        let entry = |path: &Path| Some(resolve(path.parent()?).join(path.file_name()?));
        for path in subject
            .homes(catalog)
            .iter()
            .flat_map(|home| [entry(home), Some(resolve(home))])
            .flatten()
        {
            match path.strip_prefix(&places.root) {
                Ok(inside) => edits.remove.push(inside.into()),
                Err(_) if resolve(&path) == path => edits.hidden.push(path),
                Err(_) => {}
            }
        }
        let start = places.cwd.strip_prefix(&places.root).unwrap_or(Path::new(""));
        let name = crate::slug(&subject.name);
        let mut files = subject.files()?;
        let own = PathBuf::from(subject.file.file_name().unwrap_or_default());
        match &variant.delivery {
            Delivery::Without => files.clear(),
            Delivery::Revision(revision) => files = at_revision(subject, revision, catalog)?,
            Delivery::Described(description) => {
                files.retain(|file| file.path != own);
                let text = text_file::read(&subject.file).map_err(|problem| problem.message)?;
                files.push(File::new(&own, crate::author::described(&text, description)));
            }
            _ if is_kept => {}
            other => {
                files.retain(|file| file.path != own);
                let beside = Path::new(".agents/files").join(&name);
                let note =
                    format!("\n\nThe files that this refers to are in {}.", beside.display());
                let body = subject.body.clone() + if files.is_empty() { "" } else { &note };
                let (path, text) =
                    converted(other, variant.harness.as_ref(), subject, &body, catalog);
                edits.reference = (*other == Delivery::Reference).then(|| start.join(&path));
                edits.write = placed(files, &start.join(beside));
                edits.write.push(File::new(start.join(path), text));
                return Ok(edits);
            }
        }
        let home = subject.folder().unwrap_or(&subject.file);
        let is_in_project = entry(home).is_some_and(|it| it.starts_with(&places.root));
        let folder =
            match subject.file.parent().and_then(|parent| parent.strip_prefix(&places.root).ok()) {
                Some(folder) if subject.is_active && is_in_project => folder.into(),
                _ if subject.is_agent && subject.folder().is_none() => {
                    start.join(agents_folder(variant.harness.as_ref()))
                }
                _ => start
                    .join(if subject.is_agent { ".agents/agents" } else { ".agents/skills" })
                    .join(name),
            };
        edits.write = placed(files, &folder);
        Ok(edits)
    }

    pub fn is_empty(&self) -> bool {
        self.remove.is_empty() && self.write.is_empty() && self.hidden.is_empty()
    }
}

fn placed(files: Vec<File>, folder: &Path) -> Vec<File> {
    files.into_iter().map(|file| File { path: folder.join(&file.path), ..file }).collect()
}

/// Gremio reads both, and most other harnesses read Claude Code's.
fn agents_folder(harness: Option<&Harness>) -> &'static str {
    if harness.is_none_or(|harness| harness.name == "opencode") {
        ".opencode/agents"
    } else {
        ".claude/agents"
    }
}

/// The file that holds the text in another form, relative to the folder that trials start in.
fn converted(
    delivery: &Delivery,
    harness: Option<&Harness>,
    subject: &Subject,
    body: &str,
    catalog: &Catalog,
) -> (PathBuf, String) {
    let name = crate::slug(&subject.name);
    let start = &catalog.places.cwd;
    let keys = format!("name: {name}\ndescription: {}", json!(subject.description));
    match delivery {
        Delivery::Skill => (
            format!(".agents/skills/{name}/SKILL.md").into(),
            format!("---\n{keys}\n---\n\n{body}\n"),
        ),
        Delivery::Subagent => (
            format!("{}/{name}.md", agents_folder(harness)).into(),
            format!("---\n{keys}\nmode: subagent\n---\n\n{body}\n"),
        ),
        Delivery::AgentsMd => {
            let earlier = text_file::read(&start.join("AGENTS.md")).unwrap_or_default();
            ("AGENTS.md".into(), format!("{}\n\n{body}\n", earlier.trim_end()).trim_start().into())
        }
        _ => {
            let mut folders = catalog.settings.docs.iter().flatten().map(Path::new);
            let folder = folders
                .find(|it| it.is_relative() && !it.starts_with("~") && !it.starts_with(".."));
            let mut path = folder.unwrap_or(Path::new("docs")).join(format!("{name}.md"));
            if start.join(&path).exists() {
                path.set_file_name(format!("{name}-rules.md"));
            }
            (path, format!("# {}\n\n{}\n\n{body}\n", subject.name, subject.description))
        }
    }
}

/// None, for a subject that did not exist then.
fn at_revision(subject: &Subject, revision: &str, catalog: &Catalog) -> Result<Vec<File>, String> {
    let git = Git::new(&catalog.places.variables);
    let real = resolve(&subject.file);
    let folder = real.parent().unwrap_or(&real);
    let commit = format!("{revision}^{{commit}}");
    let commit =
        git.path(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]);
    let commit = commit.map_err(|_| {
        format!(
            "git has no revision `{revision}` in {}; name a commit, branch or tag",
            catalog.places.show(folder)
        )
    })?;
    let own = subject.folder().map_or(real.file_name().unwrap_or_default(), |_| ".".as_ref());
    let arguments = ["ls-tree".as_ref(), "-rz".as_ref(), commit.as_os_str(), "--".as_ref(), own];
    let listing = git.run(folder, &arguments, b"").map_err(|error| error.to_string())?;
    let mut files = Vec::new();
    for line in String::from_utf8_lossy(&listing).split('\0') {
        let Some((facts, path)) = line.split_once('\t') else { continue };
        let [mode, "blob", id] = facts.split(' ').collect::<Vec<_>>()[..] else { continue };
        if mode.starts_with("100") && !Path::new(path).starts_with(FOLDER) {
            let content = git
                .run(folder, &["cat-file", "blob", id], b"")
                .map_err(|error| error.to_string())?;
            files.push(File { is_executable: mode == "100755", ..File::new(path, content) });
        }
    }
    Ok(files)
}
