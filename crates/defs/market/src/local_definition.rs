//! Reads a definition of the cascade as an artifact, whichever harness it was written for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gremio_catalog::fields::Fields;
use gremio_catalog::{Agent, Origin, Scope, Skill, find, is_env_file, resolve};
use serde_json::{Value, json};

use crate::artifact::{slug, unqualified};
use crate::error::{RefusedError, UsageError};
use crate::files::{File, Files};
use crate::{Artifact, Error, Kind, Market, Result, frontmatter};

/// The keys that hold a prompt where there is no body to hold it.
const PROMPTS: [&str; 4] = ["prompt", "system", "developer_instructions", "template"];
const SUITES: [&str; 3] = ["triggers.json", "evals.json", "reviews.json"];

pub(crate) struct LocalDefinition {
    pub artifact: Artifact,
    pub origin: Origin,
    /// Where its relative paths start, with links resolved.
    pub folder: PathBuf,
}

impl Market<'_> {
    /// Whether the cascade has anything of this name.
    pub fn has(&self, name: &str) -> bool {
        self.catalog.agent(name).is_some() || self.skill_or_similar(name).is_some()
    }

    /// A skill of the cascade, even one that is disabled.
    fn skill(&self, name: &str) -> Option<&Skill> {
        let mut disabled = self.catalog.disabled.iter().map(|(skill, _)| skill);
        find(&self.catalog.skills, name).or_else(|| disabled.find(|skill| skill.name == name))
    }

    /// A skill, or else a command, a doc, or a skill that an agent carries.
    fn skill_or_similar(&self, name: &str) -> Option<&Skill> {
        let catalog = self.catalog;
        self.skill(name)
            .or_else(|| find(&catalog.commands, name))
            .or_else(|| find(&catalog.docs, name))
            .or_else(|| catalog.agents.iter().find_map(|agent| find(&agent.own_skills, name)))
    }

    /// Reads a skill as an artifact. Returns `None` if the cascade has no such skill.
    pub(crate) fn local_skill(&self, name: &str) -> Option<Result<LocalDefinition>> {
        let skill = self.skill(name).or_else(|| self.skill(unqualified(name)));
        skill.map(|skill| self.read_skill(skill)).or_else(|| self.failure(name).map(Err))
    }

    /// The error, if a definition of this name is there and does not load.
    fn failure(&self, name: &str) -> Option<Error> {
        let problem = self.catalog.failure_of(name)?;
        Some(Error::Refused(RefusedError::InvalidDefinition {
            path: self.places().show(&problem.path),
            line: problem.line,
            message: problem.message.to_string(),
        }))
    }

    /// Reads a definition as an artifact, with the custom tools that it uses inside it. An agent's
    /// `skills` include those that the user equipped.
    pub(crate) fn local_definition(
        &self,
        kind: Option<Kind>,
        name: &str,
    ) -> Result<LocalDefinition> {
        let catalog = self.catalog;
        let agent = catalog.agent(name).filter(|_| kind.is_none_or(|kind| kind == Kind::Agent));
        let skill = self.skill_or_similar(name).filter(|_| kind != Some(Kind::Agent));
        match (agent, skill) {
            (Some(agent), Some(skill))
                if agent.origin.scope != Scope::Builtin
                    && skill.kind == gremio_catalog::Kind::Skill =>
            {
                Err(Error::Usage(UsageError::BothSkillAndAgent { name: name.to_string() }))
            }
            (Some(agent), skill) if skill.is_none() || agent.origin.scope != Scope::Builtin => {
                self.read_agent(agent)
            }
            (_, Some(skill)) => self.read_skill(skill),
            _ => Err(self.failure(name).unwrap_or_else(|| {
                let names = catalog
                    .skills
                    .iter()
                    .map(|skill| &*skill.name)
                    .chain(catalog.agents.iter().map(|agent| &*agent.name));
                let hint =
                    crate::error::hint(names, name, "`gremio list` shows those that there are");
                Error::Usage(UsageError::NotDefinedHere {
                    what: kind.map_or("skill or agent", Kind::word).to_string(),
                    name: name.to_string(),
                    hint: hint.to_string(),
                })
            })),
        }
    }

    /// Whether a link in `folder` may lead to `real`. One in a cloned project, or in a member's
    /// library, must not bring in this machine's other files.
    pub(crate) fn may_follow(&self, origin: &Origin, folder: &Path, real: &Path) -> bool {
        let is_near = real.starts_with(folder)
            || self.places().is_in_project(real)
            || real.join("SKILL.md").is_file();
        let is_vouched = origin.scope != Scope::Project && self.places().library().is_none();
        !is_env_file(real)
            && !real.iter().any(|part| part == ".git")
            && !self.places().is_hidden_by_limits(real)
            && (is_near || is_vouched)
    }

    fn folder(&self, origin: &Origin, folder: &Path) -> Result<Files> {
        Files::read(folder, &|real| self.may_follow(origin, folder, real))
    }

    fn read_skill(&self, skill: &Skill) -> Result<LocalDefinition> {
        let kind =
            if skill.kind == gremio_catalog::Kind::Command { Kind::Command } else { Kind::Skill };
        let origin = &skill.origin;
        let name = slug(unqualified(&skill.name))?;
        let files = match &skill.folder {
            Some(folder) => self.folder(origin, folder)?,
            None if is_markdown(&origin.path)
                && (kind == Kind::Command || skill.kind == gremio_catalog::Kind::Skill) =>
            {
                Files::one(kind.main_file(), File::read(&origin.path)?)
            }
            None => Files::one(kind.main_file(), as_markdown(skill, kind, &name)?),
        };
        self.with_tools(Artifact::new(kind, &name, files)?, origin, skill.directory())
    }

    fn read_agent(&self, agent: &Agent) -> Result<LocalDefinition> {
        let origin = &agent.origin;
        let kind = Kind::Agent;
        let parent = origin.path.parent().unwrap_or(&origin.path);
        let is_folder =
            origin.path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(kind.main_file()))
                && !parent.ends_with("agents");
        let mut fields = agent.fields.clone();
        fields.0.retain(|key, _| !PROMPTS.contains(&key.as_str()));
        let files = if !is_markdown(&origin.path) {
            Files::one(kind.main_file(), frontmatter::write(&fields, &agent.prompt))
        } else if is_folder {
            self.folder(origin, &resolve(parent))?
        } else {
            Files::one(kind.main_file(), File::read(&origin.path)?)
        };
        let mut artifact = Artifact::new(kind, &slug(unqualified(&agent.name))?, files)?;
        // An agent may patch one of a wider scope, whose keys come along, as they may restrict it.
        let stated = frontmatter::fields(artifact.definition());
        for (key, value) in fields.0 {
            if !value.is_null() && stated.get(&key).is_none() {
                artifact.set(&key, value);
            }
        }
        let is_here = |name: &&String| {
            stated.words("skills").contains(name)
                || find(&agent.own_skills, name).or(self.skill(name)).is_some()
        };
        let skills = agent
            .skills
            .iter()
            .filter(is_here)
            .map(|skill| if skill.contains('/') { skill } else { unqualified(skill) });
        let skills: Vec<String> = skills.map(String::from).collect();
        if skills != stated.words("skills") {
            artifact.set("skills", skills.into());
        }
        self.with_tools(artifact, origin, parent)
    }

    fn with_tools(
        &self,
        mut artifact: Artifact,
        origin: &Origin,
        folder: &Path,
    ) -> Result<LocalDefinition> {
        if artifact.kind != Kind::Command {
            self.add_tools(&mut artifact)?;
        }
        Ok(LocalDefinition { artifact, origin: origin.clone(), folder: resolve(folder) })
    }

    /// Copies in the suites that the project keeps for it in `evals/NAME/`, the nearest first.
    pub(crate) fn add_evals(&self, own: &mut LocalDefinition) -> Result<()> {
        let places = self.places();
        let around = places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root));
        for folder in around.map(|folder| folder.join("evals").join(&own.artifact.name)) {
            if SUITES.iter().any(|suite| folder.join(suite).is_file()) {
                let origin = Origin { scope: Scope::Project, ..own.origin.clone() };
                let real = resolve(&folder);
                if !self.may_follow(&origin, &folder, &real) {
                    let folder = places.show(&folder);
                    let real = places.show(&real);
                    return Err(crate::files::leaving_link(&folder, &real));
                }
                own.artifact.files.add_missing("evals", &self.folder(&origin, &real)?);
            }
        }
        Ok(())
    }

    /// Copies in the shared tools that an artifact mentions, with what they import.
    fn add_tools(&self, artifact: &mut Artifact) -> Result<()> {
        let mentioned = mentioned_tools(artifact.definition());
        for tool in &self.catalog.tools {
            // A file may define several tools, which are then named `FILE_TOOL`.
            let is_mentioned = mentioned
                .iter()
                .filter_map(|name| name.strip_prefix(&*tool.name))
                .any(|rest| rest.is_empty() || rest.starts_with('_'));
            if tool.kind == gremio_catalog::ToolKind::Plugin || !is_mentioned {
                continue;
            }
            let real = resolve(&tool.origin.path);
            let folder = real.parent().unwrap_or(&real);
            let manifests = ["package.json", "requirements.txt", "../package.json"]
                .map(|name| resolve(&folder.join(name)));
            for path in tool.sources.iter().chain(manifests.iter().filter(|path| path.is_file())) {
                let inside = match path.strip_prefix(folder) {
                    Ok(inside) => inside,
                    Err(_) if manifests.contains(path) => Path::new("package.json"),
                    // What it imports from elsewhere shows in the review.
                    Err(_) => continue,
                };
                if self.may_follow(&tool.origin, folder, &resolve(path)) {
                    let file = Files::one(&inside.to_string_lossy(), File::read(path)?);
                    artifact.files.add_missing("tools", &file);
                }
            }
        }
        Ok(())
    }
}

/// The definition of a skill or command that was written in another form, such as TOML or a rule.
fn as_markdown(skill: &Skill, kind: Kind, name: &str) -> Result<File> {
    let body = skill.body().map_err(RefusedError::UnreadableBody)?;
    let mut keys = json!({"name": name, "description": skill.description});
    if !skill.model_invocable && kind == Kind::Skill {
        keys["disable-model-invocation"] = true.into();
    }
    if !skill.paths.is_empty() {
        keys["paths"] = json!(skill.paths);
    }
    if let Some(agent) = &skill.agent {
        keys["agent"] = json!(agent);
    }
    if let Some(model) = &skill.model {
        keys["model"] = json!(model);
    }
    Ok(frontmatter::write(&Fields::of(&keys), &body.replace("{{args}}", "$ARGUMENTS")))
}

/// The words that a definition's keys grant as tools, or that its text puts in backticks.
fn mentioned_tools(definition: &File) -> HashSet<String> {
    let (fields, body) = frontmatter::read(definition);
    let mut names: HashSet<String> = body.split('`').skip(1).step_by(2).map(String::from).collect();
    for key in ["tools", "allowed-tools", "permission"] {
        let Some(Value::Object(table)) = fields.get(key) else {
            names.extend(fields.words(key));
            continue;
        };
        let granted = table.iter().filter(|(_, value)| **value != false && **value != "deny");
        names.extend(granted.map(|(name, _)| name.clone()));
    }
    names
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}
