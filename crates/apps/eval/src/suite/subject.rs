//! The skill or agent that a suite is about.

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::fields::Fields;
use gremio_catalog::portability::Sort;
use gremio_catalog::text_file;
use gremio_catalog::{Agent, Catalog, Scope, Skill, find, is_env_file, near_misses, resolve};

use super::{FOLDER, File};

#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub is_agent: bool,
    pub description: String,
    pub(crate) body: String,
    /// As it was found, with links unresolved.
    pub file: PathBuf,
    /// Whether the catalog has this very file. Otherwise each trial installs it.
    pub(crate) is_active: bool,
}

impl Subject {
    /// The `SKILL.md` or `AGENT.md` of a folder, in any letter case.
    pub(crate) fn file_in(folder: &Path) -> Option<PathBuf> {
        let mut files = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        files.find(|file| is_marker(file))
    }

    /// By its name, its folder or its file.
    pub fn written(catalog: &Catalog, written: &str) -> Result<Self, String> {
        let path = catalog.places.absolute(written, &catalog.places.cwd);
        let file = Self::file_in(&path).or(Some(path).filter(|it| it.is_file()));
        file.map_or_else(|| Self::named(catalog, written), |file| Self::at(catalog, &file))
    }

    pub(crate) fn named(catalog: &Catalog, name: &str) -> Result<Self, String> {
        let skill = find(&catalog.skills, name).map(Self::of_skill);
        let others = || catalog.invocable(name).or(catalog.doc(name)).map(Self::of_skill);
        let agent = || catalog.agent(name).map(|it| Ok(Self::of_agent(it)));
        skill.or_else(agent).or_else(others).unwrap_or_else(|| {
            let near = near_misses(catalog.findable().map(|it| it.name()), name);
            let fix =
                near.first().map_or("`gremio list` shows those that there are".into(), |it| {
                    format!("did you mean `{it}`?")
                });
            Err(format!("there is no skill or agent `{name}`; {fix}"))
        })
    }

    pub(crate) fn at(catalog: &Catalog, file: &Path) -> Result<Self, String> {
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
        let fault = |it: gremio_catalog::Problem| {
            format!("{}:{}: {}", catalog.places.show(file), it.line, it.message)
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

    fn of_skill(skill: &Skill) -> Result<Self, String> {
        Ok(Self {
            name: skill.name.clone(),
            is_agent: false,
            description: skill.description.clone(),
            body: skill.body().map_err(|problem| problem.message)?,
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
        self.file.parent().filter(|_| is_marker(&self.file))
    }

    /// Whether a Markdown file holds it, which a variant can take away or change.
    pub(crate) fn is_movable(&self) -> bool {
        self.file.extension().is_some_and(|end| end.eq_ignore_ascii_case("md") || end == "mdc")
    }

    /// Where its own suites are kept.
    pub(crate) fn evals(&self, catalog: &Catalog) -> PathBuf {
        match self.folder() {
            Some(folder) => folder.join(FOLDER),
            None => catalog.places.cwd.join(FOLDER).join(crate::slug(&self.name)),
        }
    }

    /// Its own file and those beside it, without its evals, relative to their folder.
    pub(crate) fn files(&self) -> Result<Vec<File>, String> {
        let name = Path::new(self.file.file_name().unwrap_or_default());
        let skipped = |path: &Path| {
            path.as_os_str().eq_ignore_ascii_case(FOLDER)
                || ["node_modules", ".venv", "__pycache__"].iter().any(|it| path.ends_with(it))
                || is_env_file(path)
        };
        match self.folder() {
            Some(folder) => File::all(&resolve(folder), Path::new(""), skipped),
            None if self.is_movable() => File::all(&resolve(&self.file), name, |_| false),
            None => Ok(Vec::new()),
        }
    }

    /// Its file or folder, and each of its name that would take its place: copies made for other
    /// harnesses, and what it shadows.
    pub(crate) fn homes(&self, catalog: &Catalog) -> Vec<PathBuf> {
        let whole = |file: &Path| match file.parent().filter(|_| is_marker(file)) {
            // A repository that is one skill keeps its other files.
            Some(folder) if !catalog.places.cwd.starts_with(resolve(folder)) => {
                folder.to_path_buf()
            }
            _ => file.to_path_buf(),
        };
        let mut homes = vec![whole(&self.file)];
        let (sort, kind) =
            if self.is_agent { (Sort::Agent, "agent") } else { (Sort::Skill, "skill") };
        let shadowed = catalog.shadowed.iter().filter(|it| it.name == self.name && it.kind == kind);
        homes.extend(shadowed.map(|it| whole(&it.origin.path)).filter(|it| it.exists()));
        let own = homes[0].file_name().unwrap_or_default().to_string_lossy().into_owned();
        let names = ["", ".md", ".agent.md", ".toml"].map(|end| format!("{}{end}", self.name));
        for (_, folder) in catalog.searched.iter().filter(|(holds, _)| *holds == sort) {
            let paths = names.iter().chain([&own]).map(|name| folder.path.join(name));
            homes.extend(paths.filter(|path| path.exists()));
        }
        homes
    }
}

pub(crate) fn is_marker(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    name.eq_ignore_ascii_case("skill.md") || name.eq_ignore_ascii_case("agent.md")
}
