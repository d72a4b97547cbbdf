//! The forms in which one text can reach a model, each as edits to a copy of the project.

use std::path::{Path, PathBuf};

use gremio_catalog::{Catalog, Problem, resolve, text_file};
use gremio_checkout::{CheckoutError, Git};
use serde_json::json;

use crate::Harness;
use crate::author::with_description;
use crate::names::slug;
use crate::suite::{EVALS_FOLDER, InputFile, ListFilesError, Subject, resolve_parent};

/// The form that the skill or agent under test has in a trial.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum SubjectForm {
    #[default]
    AsItIs,
    /// The subject is taken away.
    Without,
    /// The subject is as git has it at this revision.
    Revision(String),
    /// The subject has this description in place of its own.
    Described(String),
    Skill,
    Subagent,
    /// The text is a file that the first message refers to.
    Reference,
    /// The text is added to `AGENTS.md`.
    AgentsMd,
    /// The text is a doc, which the model may look up.
    Doc,
}

/// One side of a comparison.
#[derive(Clone, Default)]
pub struct Variant {
    pub name: String,
    pub form: SubjectForm,
    pub model: Option<String>,
    /// The harness that runs the variant, if that is not gremio.
    pub harness: Option<Harness>,
}

/// Why a variant of the subject cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum VariantError {
    #[error(transparent)]
    Files(#[from] ListFilesError),
    #[error("{}", .0.message)]
    Unreadable(Problem),
    #[error("git has no revision `{revision}` in {folder}; name a commit, branch or tag")]
    UnknownRevision { revision: String, folder: String, source: CheckoutError },
    #[error(transparent)]
    Git(#[from] CheckoutError),
}

/// What turns a copy of the project into a variant. Paths count from the project's root.
#[derive(Clone, Default)]
pub(crate) struct Edits {
    pub remove: Vec<PathBuf>,
    pub write: Vec<InputFile>,
    /// The subject's real paths outside the project, which are hidden as they cannot be removed.
    pub hidden: Vec<PathBuf>,
    /// The file that the first message refers to.
    pub reference: Option<PathBuf>,
}

impl SubjectForm {
    /// The name of the form's variant. The first three are agentskills.io's.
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
    pub(crate) fn is_as_written(&self) -> bool {
        matches!(self, Self::AsItIs | Self::Revision(_) | Self::Described(_))
    }
}

impl Edits {
    /// The edits take the subject away, and then put it back in the variant's form.
    pub fn new(
        variant: &Variant,
        subject: &Subject,
        catalog: &Catalog,
    ) -> Result<Self, VariantError> {
        let is_unchanged = variant.form == SubjectForm::AsItIs
            || (variant.form == SubjectForm::Subagent && subject.is_agent);
        if is_unchanged && subject.is_active {
            return Ok(Self::default());
        }
        let mut edits = Self::taking_away(subject, catalog);
        let mut files = subject.files()?;
        let definition = PathBuf::from(subject.file.file_name().unwrap_or_default());
        match &variant.form {
            _ if is_unchanged => {}
            SubjectForm::Without => files.clear(),
            SubjectForm::Revision(revision) => files = files_at(revision, subject, catalog)?,
            SubjectForm::Described(description) => {
                let text = text_file::read(&subject.file).map_err(VariantError::Unreadable)?;
                files.retain(|file| file.path != definition);
                files.push(InputFile::new(definition, with_description(&text, description)));
            }
            _ => {
                files.retain(|file| file.path != definition);
                edits.write_converted(variant, subject, files, catalog);
                return Ok(edits);
            }
        }
        edits.write = moved_into(&install_folder(variant, subject, catalog), files);
        Ok(edits)
    }

    pub fn is_empty(&self) -> bool {
        self.remove.is_empty() && self.write.is_empty() && self.hidden.is_empty()
    }

    /// Removes or hides each copy of the subject: both a link and what it leads to.
    fn taking_away(subject: &Subject, catalog: &Catalog) -> Self {
        let mut edits = Self::default();
        for location in subject.locations(catalog) {
            for path in resolve_parent(&location).into_iter().chain([resolve(&location)]) {
                if let Ok(inside) = path.strip_prefix(&catalog.places.root) {
                    edits.remove.push(inside.into());
                } else if resolve(&path) == path {
                    edits.hidden.push(path);
                }
            }
        }
        edits
    }

    /// Writes the subject's text in another form, and the files that it refers to elsewhere.
    fn write_converted(
        &mut self,
        variant: &Variant,
        subject: &Subject,
        supporting_files: Vec<InputFile>,
        catalog: &Catalog,
    ) {
        let start = start_folder(catalog);
        let supporting_folder = Path::new(".agents/files").join(slug(&subject.name));
        let mut body = subject.body.clone();
        if !supporting_files.is_empty() {
            let folder = supporting_folder.display();
            body += &format!("\n\nThe files that this refers to are in {folder}.");
        }
        let (path, text) = converted(variant, subject, &body, catalog);
        if variant.form == SubjectForm::Reference {
            self.reference = Some(start.join(&path));
        }
        self.write = moved_into(&start.join(supporting_folder), supporting_files);
        self.write.push(InputFile::new(start.join(path), text));
    }
}

/// The folder that trials start in, from the project's root.
fn start_folder(catalog: &Catalog) -> &Path {
    catalog.places.cwd.strip_prefix(&catalog.places.root).unwrap_or(Path::new(""))
}

/// Where the subject's files go: where they were, or else where the harness will find them.
fn install_folder(variant: &Variant, subject: &Subject, catalog: &Catalog) -> PathBuf {
    let root = &catalog.places.root;
    let location = subject.folder().unwrap_or(&subject.file);
    let is_in_project = resolve_parent(location).is_some_and(|path| path.starts_with(root));
    if subject.is_active
        && is_in_project
        && let Some(parent) = subject.file.parent()
        && let Ok(folder) = parent.strip_prefix(root)
    {
        return folder.into();
    }
    let start = start_folder(catalog);
    if subject.is_agent && subject.folder().is_none() {
        return start.join(agents_folder(variant));
    }
    let shared_folder = if subject.is_agent { ".agents/agents" } else { ".agents/skills" };
    start.join(shared_folder).join(slug(&subject.name))
}

fn moved_into(folder: &Path, files: Vec<InputFile>) -> Vec<InputFile> {
    files.into_iter().map(|file| InputFile { path: folder.join(&file.path), ..file }).collect()
}

/// Gremio reads both folders, and most other harnesses read Claude Code's.
fn agents_folder(variant: &Variant) -> &'static str {
    if variant.harness.as_ref().is_none_or(|harness| harness.name == "opencode") {
        ".opencode/agents"
    } else {
        ".claude/agents"
    }
}

/// The path and the text of the file that holds `body` in the variant's form. The path counts from
/// the folder that trials start in.
fn converted(
    variant: &Variant,
    subject: &Subject,
    body: &str,
    catalog: &Catalog,
) -> (PathBuf, String) {
    let name = slug(&subject.name);
    let keys = format!("name: {name}\ndescription: {}", json!(subject.description));
    match variant.form {
        SubjectForm::Skill => {
            let path = format!(".agents/skills/{name}/SKILL.md");
            (path.into(), format!("---\n{keys}\n---\n\n{body}\n"))
        }
        SubjectForm::Subagent => {
            let path = format!("{}/{name}.md", agents_folder(variant));
            (path.into(), format!("---\n{keys}\nmode: subagent\n---\n\n{body}\n"))
        }
        SubjectForm::AgentsMd => {
            let earlier =
                text_file::read(&catalog.places.cwd.join("AGENTS.md")).unwrap_or_default();
            let text = format!("{}\n\n{body}\n", earlier.trim_end());
            ("AGENTS.md".into(), text.trim_start().into())
        }
        _ => {
            let text = format!("# {}\n\n{}\n\n{body}\n", subject.name, subject.description);
            (doc_path(&name, catalog), text)
        }
    }
}

/// A path for a new doc, in the first of the project's own folders of docs.
fn doc_path(name: &str, catalog: &Catalog) -> PathBuf {
    let mut folders = catalog.settings.docs.iter().flatten().map(Path::new);
    let folder = folders
        .find(|path| path.is_relative() && !path.starts_with("~") && !path.starts_with(".."));
    let mut path = folder.unwrap_or(Path::new("docs")).join(format!("{name}.md"));
    if catalog.places.cwd.join(&path).exists() {
        path.set_file_name(format!("{name}-rules.md"));
    }
    path
}

/// The subject's files as git has them at `revision`. There are none if it did not exist then.
fn files_at(
    revision: &str,
    subject: &Subject,
    catalog: &Catalog,
) -> Result<Vec<InputFile>, VariantError> {
    let git = Git::new(&catalog.places.variables);
    let real_file = resolve(&subject.file);
    let folder = real_file.parent().unwrap_or(&real_file);
    let commit_name = format!("{revision}^{{commit}}");
    let commit = git
        .path(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &commit_name])
        .map_err(|source| VariantError::UnknownRevision {
            revision: revision.into(),
            folder: catalog.places.show(folder),
            source,
        })?;
    let pathspec = match subject.folder() {
        Some(_) => ".".as_ref(),
        None => real_file.file_name().unwrap_or_default(),
    };
    let arguments =
        ["ls-tree".as_ref(), "-rz".as_ref(), commit.as_os_str(), "--".as_ref(), pathspec];
    let listing = git.run(folder, &arguments, b"")?;
    let mut files = Vec::new();
    for line in String::from_utf8_lossy(&listing).split('\0') {
        let Some((header, path)) = line.split_once('\t') else { continue };
        let [mode, "blob", id] = header.split(' ').collect::<Vec<_>>()[..] else { continue };
        let is_regular_file = mode.starts_with("100");
        if is_regular_file && !Path::new(path).starts_with(EVALS_FOLDER) {
            let content = git.run(folder, &["cat-file", "blob", id], b"")?;
            files.push(InputFile {
                is_executable: mode == "100755",
                ..InputFile::new(path, content)
            });
        }
    }
    Ok(files)
}
