//! The skill or agent that a suite is about.

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::fields::Fields;
use gremio_catalog::portability::Sort;
use gremio_catalog::text_file;
use gremio_catalog::{
    Agent, Catalog, Problem, Scope, Skill, find, is_env_file, near_misses, resolve,
};

use super::{EVALS_FOLDER, InputFile, ListFilesError};
use crate::names::slug;

#[derive(Debug, thiserror::Error)]
pub enum SubjectError {
    /// `fix` suggests a name that exists, or says how to find one.
    #[error("there is no skill or agent `{name}`; {fix}")]
    NotFound { name: String, fix: String },
    /// `path` is the definition's, as the person is shown it.
    #[error("{path}:{}: {}", .problem.line, .problem.message)]
    Invalid { path: String, problem: Box<Problem> },
    #[error("{}", .0.message)]
    UnreadableBody(Box<Problem>),
}

#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub is_agent: bool,
    pub description: String,
    pub(crate) body: String,
    /// Its definition, as it was found, with links unresolved.
    pub file: PathBuf,
    /// Whether the catalog has this very file. Otherwise each trial installs it.
    pub(crate) is_active: bool,
}

impl Subject {
    /// The `SKILL.md` or `AGENT.md` of a folder, in any letter case.
    pub(crate) fn file_in(folder: &Path) -> Option<PathBuf> {
        let mut files = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        files.find(|file| is_main_file(file))
    }

    /// Finds a subject by its name, its folder or its file.
    pub fn written(catalog: &Catalog, written: &str) -> Result<Self, SubjectError> {
        let path = catalog.places.absolute(written, &catalog.places.cwd);
        match Self::file_in(&path) {
            Some(file) => Self::at(catalog, &file),
            None if path.is_file() => Self::at(catalog, &path),
            None => Self::named(catalog, written),
        }
    }

    /// Finds a skill by its name, or else an agent, or else a command or a doc.
    pub(crate) fn named(catalog: &Catalog, name: &str) -> Result<Self, SubjectError> {
        if let Some(skill) = find(&catalog.skills, name) {
            return Self::of_skill(skill);
        }
        if let Some(agent) = catalog.agent(name) {
            return Ok(Self::of_agent(agent));
        }
        if let Some(other) = catalog.invocable(name).or(catalog.doc(name)) {
            return Self::of_skill(other);
        }
        let fix =
            match near_misses(catalog.findable().map(|findable| findable.name()), name).first() {
                Some(near) => format!("did you mean `{near}`?"),
                None => "`gremio list` shows those that there are".into(),
            };
        Err(SubjectError::NotFound { name: name.into(), fix })
    }

    /// Reads the subject that `file` defines, whether or not the catalog has it.
    pub(crate) fn at(catalog: &Catalog, file: &Path) -> Result<Self, SubjectError> {
        let real = resolve(file);
        if let Some(skill) =
            catalog.skills.iter().find(|skill| skill.folder.as_deref() == real.parent())
        {
            return Self::of_skill(skill);
        }
        if let Some(agent) = catalog.agents.iter().find(|agent| resolve(&agent.origin.path) == real)
        {
            return Ok(Self::of_agent(agent));
        }
        let fault = |problem: Problem| SubjectError::Invalid {
            path: catalog.places.show(file),
            problem: problem.into(),
        };
        let text = text_file::read(file).map_err(fault)?;
        let document = gremio_catalog::parse(file, &text).map_err(fault)?;
        let fields = document.fields.unwrap_or_else(Fields::default);
        let folder = real.parent().and_then(Path::file_name).unwrap_or_default();
        Ok(Self {
            name: fields.text("name").unwrap_or(folder.to_string_lossy().into()),
            is_agent: file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("agent.md")),
            description: fields.text("description").unwrap_or_default(),
            body: document.body.into(),
            file: file.into(),
            is_active: false,
        })
    }

    fn of_skill(skill: &Skill) -> Result<Self, SubjectError> {
        Ok(Self {
            name: skill.name.clone(),
            is_agent: false,
            description: skill.description.clone(),
            body: skill.body().map_err(|problem| SubjectError::UnreadableBody(problem.into()))?,
            file: skill.origin.path.clone(),
            is_active: true,
        })
    }

    fn of_agent(agent: &Agent) -> Self {
        Self {
            name: agent.name.clone(),
            is_agent: true,
            description: agent.description.clone(),
            body: agent.prompt.clone(),
            file: if agent.origin.scope == Scope::Builtin {
                PathBuf::new()
            } else {
                agent.origin.path.clone()
            },
            is_active: true,
        }
    }

    /// The folder that is all its own, if it has one.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.file.parent().filter(|_| is_main_file(&self.file))
    }

    /// Whether a Markdown file holds it, which a variant can take away or change.
    pub(crate) fn is_markdown(&self) -> bool {
        self.file.extension().is_some_and(|end| end.eq_ignore_ascii_case("md") || end == "mdc")
    }

    /// The key by which a suite that gremio writes names it.
    pub(crate) fn key_in_suites(&self) -> &'static str {
        if self.is_agent { "agent_name" } else { "skill_name" }
    }

    /// Where its own suites are kept.
    pub(crate) fn evals_folder(&self, catalog: &Catalog) -> PathBuf {
        match self.folder() {
            Some(folder) => folder.join(EVALS_FOLDER),
            None => catalog.places.cwd.join(EVALS_FOLDER).join(slug(&self.name)),
        }
    }

    /// Its own file and those beside it, without its evals, relative to their folder.
    pub(crate) fn files(&self) -> Result<Vec<InputFile>, ListFilesError> {
        let name = Path::new(self.file.file_name().unwrap_or_default());
        let skipped = |path: &Path| {
            path.as_os_str().eq_ignore_ascii_case(EVALS_FOLDER)
                || ["node_modules", ".venv", "__pycache__"].iter().any(|name| path.ends_with(name))
                || is_env_file(path)
        };
        match self.folder() {
            Some(folder) => InputFile::list(&resolve(folder), Path::new(""), skipped),
            None if self.is_markdown() => InputFile::list(&resolve(&self.file), name, |_| false),
            None => Ok(Vec::new()),
        }
    }

    /// Its file or folder, and each other of its name that would take its place: copies made for
    /// other harnesses, and what it shadows.
    pub(crate) fn locations(&self, catalog: &Catalog) -> Vec<PathBuf> {
        let whole = |file: &Path| match file.parent().filter(|_| is_main_file(file)) {
            // A repository that is one skill keeps its other files.
            Some(folder) if !catalog.places.cwd.starts_with(resolve(folder)) => {
                folder.to_path_buf()
            }
            _ => file.to_path_buf(),
        };
        let mut locations = vec![whole(&self.file)];
        let (sort, kind) =
            if self.is_agent { (Sort::Agent, "agent") } else { (Sort::Skill, "skill") };
        let shadowed = catalog
            .shadowed
            .iter()
            .filter(|shadowed| shadowed.name == self.name && shadowed.kind == kind);
        locations.extend(
            shadowed.map(|shadowed| whole(&shadowed.origin.path)).filter(|path| path.exists()),
        );
        let own = locations[0].file_name().unwrap_or_default().to_string_lossy().into_owned();
        let names = ["", ".md", ".agent.md", ".toml"].map(|end| format!("{}{end}", self.name));
        for (_, folder) in catalog.searched.iter().filter(|(holds, _)| *holds == sort) {
            let paths = names.iter().chain([&own]).map(|name| folder.path.join(name));
            locations.extend(paths.filter(|path| path.exists()));
        }
        locations
    }
}

pub(crate) fn is_main_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    name.eq_ignore_ascii_case("skill.md") || name.eq_ignore_ascii_case("agent.md")
}
