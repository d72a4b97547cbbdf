//! Finds the skills' scripts in a shell line, and starts each in its own environment.

use std::path::{Path, PathBuf};

use gremio_agent::ToolContext;
use gremio_agent::ToolError;
use gremio_catalog::{Catalog, Skill, resolve};
use gremio_runtimes::{Decision, Language, Script, quote};

use super::Consent;
use super::invocation::{Invocation, Target};
use crate::runner::Runner;
use crate::shell::{self, Command, Edit};

/// A shell line as it will run.
pub(crate) struct Line {
    pub text: String,
    decisions: Vec<Decision>,
}

impl Line {
    /// `substitution` holds the variables of a skill's own command. Only reads files.
    pub fn plan(
        line: &str,
        substitution: Option<&[(String, String)]>,
        context: &ToolContext,
    ) -> Result<Self, ToolError> {
        let catalog = context.catalog();
        let finder = Finder { context, catalog: &catalog, line, substitution };
        let mut decisions = Vec::new();
        let mut failure = None;
        let mut edit = |command: &Command| {
            let planned = finder.plan(command).map_err(|error| _ = failure.get_or_insert(error));
            let (edit, decision) = planned.ok()??;
            decisions.push(decision);
            Some(edit)
        };
        let text =
            shell::rewrite(line, context.places(), substitution.unwrap_or_default(), &mut edit);
        match failure {
            Some(cause) => Err(format!("Nothing was run: {cause}").into()),
            None => Ok(Self { text, decisions }),
        }
    }

    /// Builds what its scripts lack, asking as any tool does.
    pub async fn provide(
        &self,
        runner: &Runner,
        hidden: &[PathBuf],
        context: &ToolContext,
    ) -> Result<(), ToolError> {
        let consent = |Consent { summary, actions }| async move {
            context.authorize("bash", &summary, &actions).await?;
            context.notice(&format!("About to {summary}")).await;
            Ok(())
        };
        for decision in &self.decisions {
            let catalog = context.catalog();
            let runtimes = super::runtimes(&catalog);
            let provided =
                runner.provide(&runtimes, context.places(), decision, hidden, &consent).await;
            provided.map_err(|cause| format!("Nothing was run: {cause}"))?;
        }
        Ok(())
    }
}

struct Finder<'a> {
    context: &'a ToolContext,
    catalog: &'a Catalog,
    line: &'a str,
    substitution: Option<&'a [(String, String)]>,
}

impl Finder<'_> {
    fn plan(&self, command: &Command) -> Result<Option<(Edit, Decision)>, ToolError> {
        let Some(invocation) = Invocation::read(&command.words) else { return Ok(None) };
        let Invocation { interpreter, leading, target, with, directory } = &invocation;
        let folder = command.folder.map(|folder| folder.join(directory.as_deref().unwrap_or("")));
        let names = match target {
            Target::File(at) => command.words[*at].iter().cloned().collect(),
            Target::Module(name) => {
                [".py", "/__main__.py"].map(|end| name.replace('.', "/") + end).into()
            }
            Target::Inline => Vec::new(),
        };
        let (path, skill_folder) = match self.locate(&names, folder.as_deref(), command.written)? {
            Some(found) => found,
            None if matches!(target, Target::File(_)) => return Ok(None),
            // Other code belongs to a skill only if the line has gone into its folder.
            None => match folder
                .map(|folder| resolve(&folder))
                .filter(|folder| *folder != self.catalog.places.cwd)
            {
                Some(folder) => (folder.join("-"), None),
                None => return Ok(None),
            },
        };
        let Some((path, root)) = self.owner(&path) else { return Ok(None) };
        let language = match interpreter {
            // `uv run` starts any program, so the file says what it is.
            Some((name, _)) if name == "uv" && matches!(target, Target::File(_)) => {
                Language::of(&path)
            }
            Some((_, language)) => Some(*language),
            None => Language::of(&path),
        };
        let moved = match target {
            Target::File(at) if skill_folder.is_some() || interpreter.is_none() => {
                Some((*at, path.clone()))
            }
            _ => None,
        };
        let Some(language) = language else { return Ok(None) };
        let interpreter = interpreter
            .as_ref()
            .filter(|interpreter| interpreter.1 == language)
            .map(|interpreter| interpreter.0.as_str());
        let runtimes = super::runtimes(self.catalog);
        let mut decision = runtimes
            .decide(&Script { path: &path, root: &root, language, interpreter, with })
            .map_err(|error| error.to_string())?;
        if let (Target::Module(_), Some(folder)) = (target, &skill_folder) {
            decision.variables.import_from(folder);
        }
        let enter = directory.as_ref().map(|directory| {
            format!("/bin/sh -c 'cd \"$0\" && exec \"$@\"' {} ", quote(directory))
        });
        let prefix = format!(
            "{}/usr/bin/env {} {}",
            enter.unwrap_or_default(),
            decision.variables.assignments(),
            decision.command.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
        );
        Ok(Some((Edit { prefix, dropped: *leading, moved }, decision)))
    }

    /// The file that one of `names` means, and the skill's folder if it was found only there.
    fn locate(
        &self,
        names: &[String],
        folder: Option<&Path>,
        written: &[PathBuf],
    ) -> Result<Option<(PathBuf, Option<PathBuf>)>, ToolError> {
        for name in names {
            let Some(folder) = folder.or(name.starts_with('/').then_some(Path::new("/"))) else {
                continue;
            };
            let path = folder.join(name);
            if path.is_file() {
                return Ok(Some((path, None)));
            }
            if path.exists() || name.starts_with('/') || written.contains(&path) {
                return Ok(None);
            }
            if let Some(skill) = self.skill_that_has(name)? {
                return Ok(Some((skill.join(name), Some(skill))));
            }
        }
        Ok(None)
    }

    /// The folder of the loaded skill that has `name`. A skill's own command looks in that skill.
    fn skill_that_has(&self, name: &str) -> Result<Option<PathBuf>, ToolError> {
        let has = |skill: &&Skill| {
            skill.folder.as_ref().is_some_and(|folder| folder.join(name).is_file())
        };
        let says = |skill: &Skill, text: &str| skill.body().is_ok_and(|body| body.contains(text));
        let active = self.context.active_skills();
        let mut skills: Vec<&Skill> = match self.substitution {
            None => active.iter().filter(has).collect(),
            Some(variables) => {
                match variables.iter().find(|(name, _)| name == "CLAUDE_SKILL_DIR") {
                    Some((_, folder)) => {
                        return Ok(Some(PathBuf::from(folder))
                            .filter(|folder| folder.join(name).is_file()));
                    }
                    None => self.skills().filter(has).filter(|skill| says(skill, name)).collect(),
                }
            }
        };
        if self.substitution.is_some() && skills.iter().any(|skill| says(skill, self.line)) {
            skills.retain(|skill| says(skill, self.line));
        }
        let folders: Vec<&PathBuf> =
            skills.iter().filter_map(|skill| skill.folder.as_ref()).collect();
        if folders.len() > 1 {
            let paths: Vec<String> =
                folders.iter().map(|folder| folder.join(name).display().to_string()).collect();
            return Err(format!(
                "more than one skill has `{name}`; name one of {}",
                paths.join(", ")
            )
            .into());
        }
        Ok(folders.first().map(|folder| folder.to_path_buf()))
    }

    fn skills(&self) -> impl Iterator<Item = &Skill> {
        self.context.agent().own_skills.iter().chain(&self.catalog.skills)
    }

    /// The script's real path, and the folder of the skill or plugin that holds it. A link in a
    /// skill belongs to that skill, unless it leads into another.
    fn owner(&self, path: &Path) -> Option<(PathBuf, PathBuf)> {
        let in_place = resolve(path.parent()?).join(path.file_name()?);
        [resolve(&in_place), in_place].into_iter().find_map(|path| {
            let all = self.skills().chain(&self.catalog.commands);
            let roots = all.flat_map(|skill| skill.folder.iter().chain(&skill.plugin_root));
            let root = roots
                .filter(|root| path.starts_with(root))
                .max_by_key(|root| root.as_os_str().len())?;
            let is_installed = |part: &std::ffi::OsStr| part == ".venv" || part == "node_modules";
            let is_own = !path.strip_prefix(root).ok()?.iter().any(is_installed);
            is_own.then(|| (path.clone(), root.clone()))
        })
    }
}
