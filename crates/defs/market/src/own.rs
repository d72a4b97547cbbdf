//! Reads a definition of the cascade as an artifact, whichever harness it was written for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gremio_catalog::fields::Fields;
use gremio_catalog::{Agent, Origin, Scope, Skill, find, is_env_file, resolve};
use serde_json::{Value, json};

use crate::artifact::{bare, slug};
use crate::files::{File, Files};
use crate::{Artifact, Error, Kind, Market, Result, frontmatter};

/// The keys that hold a prompt where there is no body to hold it.
const PROMPTS: [&str; 4] = ["prompt", "system", "developer_instructions", "template"];
const SUITES: [&str; 3] = ["triggers.json", "evals.json", "reviews.json"];

pub(crate) struct Own {
    pub artifact: Artifact,
    pub origin: Origin,
    /// Where its relative paths start, with links resolved.
    pub folder: PathBuf,
}

impl Market<'_> {
    /// Whether the cascade has anything of this name.
    pub fn has(&self, name: &str) -> bool {
        self.catalog.agent(name).is_some() || self.skill(name, true).is_some()
    }

    fn skill(&self, name: &str, or_others: bool) -> Option<&Skill> {
        let catalog = self.catalog;
        let others = || find(&catalog.commands, name).or_else(|| find(&catalog.docs, name));
        let disabled = || catalog.disabled.iter().map(|it| &it.0).find(|it| it.name == name);
        let carried = || catalog.agents.iter().find_map(|agent| find(&agent.own_skills, name));
        find(&catalog.skills, name)
            .or_else(disabled)
            .or_else(|| or_others.then(|| others().or_else(carried))?)
    }

    /// `None` if the cascade has no such skill.
    pub(crate) fn own_skill(&self, name: &str) -> Option<Result<Own>> {
        let skill = self.skill(name, false).or_else(|| self.skill(bare(name), false));
        skill.map(|it| self.read_skill(it)).or_else(|| self.failure(name).map(Err))
    }

    fn failure(&self, name: &str) -> Option<Error> {
        let it = self.catalog.failure_of(name)?;
        Some(Error::Refused(format!(
            "{}:{}: {}",
            self.places().show(&it.path),
            it.line,
            it.message
        )))
    }

    /// With the custom tools that it uses inside it. An agent's `skills` include those that the user equipped.
    pub(crate) fn own(&self, kind: Option<Kind>, name: &str) -> Result<Own> {
        let catalog = self.catalog;
        let agent = catalog.agent(name).filter(|_| kind.is_none_or(|kind| kind == Kind::Agent));
        let skill = self.skill(name, true).filter(|_| kind != Some(Kind::Agent));
        match (agent, skill) {
            (Some(agent), Some(skill))
                if agent.origin.scope != Scope::Builtin
                    && skill.kind == gremio_catalog::Kind::Skill =>
            {
                Err(Error::Usage(format!(
                    "`{name}` is both a skill and an agent; say which, with --skill or --agent"
                )))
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
                Error::Usage(format!(
                    "there is no {} `{name}` here; {hint}",
                    kind.map_or("skill or agent", Kind::word)
                ))
            })),
        }
    }

    /// A link in a cloned project, or in a member's library, must not bring in this machine's other files.
    pub(crate) fn may_follow(&self, origin: &Origin, folder: &Path, real: &Path) -> bool {
        let is_near = real.starts_with(folder)
            || self.places().is_in_project(real)
            || real.join("SKILL.md").is_file();
        let is_vouched = origin.scope != Scope::Project && self.places().library().is_none();
        !is_env_file(real)
            && !real.iter().any(|it| it == ".git")
            && !self.places().is_hidden_by_limits(real)
            && (is_near || is_vouched)
    }

    fn folder(&self, origin: &Origin, folder: &Path) -> Result<Files> {
        Files::read(folder, &|real| self.may_follow(origin, folder, real))
    }

    fn read_skill(&self, skill: &Skill) -> Result<Own> {
        let kind =
            if skill.kind == gremio_catalog::Kind::Command { Kind::Command } else { Kind::Skill };
        let origin = &skill.origin;
        let name = slug(bare(&skill.name))?;
        let files = match &skill.folder {
            Some(folder) => self.folder(origin, folder)?,
            None if is_markdown(&origin.path)
                && (kind == Kind::Command || skill.kind == gremio_catalog::Kind::Skill) =>
            {
                Files::one(kind.main(), File::read(&origin.path)?)
            }
            None => {
                let body = skill
                    .body()
                    .map_err(|error| Error::Refused(error.message))?
                    .replace("{{args}}", "$ARGUMENTS");
                let mut fields =
                    Fields::of(&json!({"name": name, "description": skill.description}));
                let more = [
                    (
                        "disable-model-invocation",
                        json!((!skill.model_invocable && kind == Kind::Skill).then_some(true)),
                    ),
                    ("paths", json!(Some(&skill.paths).filter(|it| !it.is_empty()))),
                    ("agent", json!(skill.agent)),
                    ("model", json!(skill.model)),
                ];
                fields.0.extend(
                    more.into_iter().filter(|it| !it.1.is_null()).map(|it| (it.0.into(), it.1)),
                );
                Files::one(kind.main(), frontmatter::write(&fields, &body))
            }
        };
        self.finish(Artifact::new(kind, &name, files)?, origin, skill.directory())
    }

    fn read_agent(&self, agent: &Agent) -> Result<Own> {
        let origin = &agent.origin;
        let kind = Kind::Agent;
        let parent = origin.path.parent().unwrap_or(&origin.path);
        let is_folder =
            origin.path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(kind.main()))
                && !parent.ends_with("agents");
        let mut fields = agent.fields.clone();
        fields.0.retain(|key, _| !PROMPTS.contains(&key.as_str()));
        let files = match is_markdown(&origin.path) {
            true if is_folder => self.folder(origin, &resolve(parent))?,
            true => Files::one(kind.main(), File::read(&origin.path)?),
            false => Files::one(kind.main(), frontmatter::write(&fields, &agent.prompt)),
        };
        let mut artifact = Artifact::new(kind, &slug(bare(&agent.name))?, files)?;
        // What it patches may be what restricts it.
        let stated = frontmatter::read(artifact.definition()).0;
        for (key, value) in
            fields.0.into_iter().filter(|it| !it.1.is_null() && stated.get(&it.0).is_none())
        {
            artifact.set(&key, value);
        }
        let is_here = |name: &&String| {
            stated.words("skills").contains(name)
                || find(&agent.own_skills, name).or(self.skill(name, false)).is_some()
        };
        let skills = agent
            .skills
            .iter()
            .filter(is_here)
            .map(|skill| if skill.contains('/') { skill } else { bare(skill) });
        let skills: Vec<String> = skills.map(String::from).collect();
        if skills != stated.words("skills") {
            artifact.set("skills", skills.into());
        }
        self.finish(artifact, origin, parent)
    }

    fn finish(&self, mut artifact: Artifact, origin: &Origin, folder: &Path) -> Result<Own> {
        if artifact.kind != Kind::Command {
            self.take_tools(&mut artifact)?;
        }
        Ok(Own { artifact, origin: origin.clone(), folder: resolve(folder) })
    }

    /// Copies in the suites that the project keeps for it in `evals/NAME/`, the nearest first.
    pub(crate) fn take_evals(&self, own: &mut Own) -> Result<()> {
        let places = self.places();
        let around = places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root));
        for folder in around.map(|it| it.join("evals").join(&own.artifact.name)) {
            if SUITES.iter().any(|suite| folder.join(suite).is_file()) {
                let origin = Origin { scope: Scope::Project, ..own.origin.clone() };
                let real = resolve(&folder);
                if !self.may_follow(&origin, &folder, &real) {
                    let folder = places.show(&folder);
                    let real = places.show(&real);
                    return Err(crate::files::leaving_link(&folder, &real));
                }
                own.artifact.files.graft("evals", &self.folder(&origin, &real)?);
            }
        }
        Ok(())
    }

    /// Copies in the shared tools that its keys name, or its text puts in backticks, with what they import.
    fn take_tools(&self, artifact: &mut Artifact) -> Result<()> {
        let (fields, body) = frontmatter::read(artifact.definition());
        let mut named: HashSet<String> =
            body.split('`').skip(1).step_by(2).map(String::from).collect();
        for key in ["tools", "allowed-tools", "permission"] {
            let is_granted = |it: &(String, Value)| it.1 != false && it.1 != "deny";
            if fields.get(key).is_some_and(Value::is_object) {
                named.extend(fields.table(key).0.into_iter().filter(is_granted).map(|it| it.0))
            } else {
                named.extend(fields.words(key))
            }
        }
        let is_named = |name: &str| {
            named.iter().any(|it| {
                it.strip_prefix(name).is_some_and(|it| it.is_empty() || it.starts_with('_'))
            })
        };
        for tool in
            self.catalog.tools.iter().filter(|tool| {
                tool.kind != gremio_catalog::ToolKind::Plugin && is_named(&tool.name)
            })
        {
            let real = resolve(&tool.origin.path);
            let folder = real.parent().unwrap_or(&real);
            let manifests = ["package.json", "requirements.txt", "../package.json"]
                .map(|it| resolve(&folder.join(it)));
            for path in
                tool.sources.iter().chain(manifests.iter().filter(|manifest| manifest.is_file()))
            {
                let is_manifest = manifests.contains(path);
                let inside = path
                    .strip_prefix(folder)
                    .ok()
                    .or(is_manifest.then_some(Path::new("package.json")));
                // What it imports from elsewhere shows in the review.
                if let Some(inside) =
                    inside.filter(|_| self.may_follow(&tool.origin, folder, &resolve(path)))
                {
                    artifact
                        .files
                        .graft("tools", &Files::one(&inside.to_string_lossy(), File::read(path)?));
                }
            }
        }
        Ok(())
    }
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}
