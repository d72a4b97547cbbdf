//! What `gremio doctor` reports of the sandbox, the runtimes and the skills' scripts.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use gremio_catalog::{Catalog, Skill, Variables};
use gremio_runtimes::{Language, Runtimes, Script, Source, how_to_install};
use serde::Serialize;

use crate::Keys;
use crate::runner::Runner;

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);
const PROGRAMS: [(&str, &str); 7] = [
    ("git", "undo and worktrees need it"),
    ("bash", "commands run in /bin/sh without it"),
    ("python", "Python scripts need it"),
    ("uv", "environments are built with the slower venv and pip without it"),
    ("node", "JavaScript scripts need it or Bun"),
    ("npm", "package.json needs it or Bun"),
    ("bun", "TypeScript scripts and tools use it"),
];

#[derive(Serialize)]
pub struct Checkup {
    pub sandbox: String,
    pub caveat: Option<String>,
    pub programs: Vec<ProgramState>,
    pub scripts: Vec<ScriptState>,
}

#[derive(Serialize)]
pub struct ProgramState {
    pub name: &'static str,
    pub path: Option<PathBuf>,
    pub version: Option<String>,
    pub fix: Option<String>,
}

#[derive(Serialize)]
pub struct ScriptState {
    pub skill: String,
    /// Relative to the skill's folder.
    pub script: String,
    pub language: Language,
    /// `None` when it cannot be decided.
    pub source: Option<Source>,
    pub reason: Option<String>,
    pub interpreter: Option<String>,
    pub environments: Vec<EnvironmentState>,
    /// Why it cannot run, with the fix.
    pub problem: Option<String>,
}

#[derive(Serialize)]
pub struct EnvironmentState {
    pub path: PathBuf,
    pub declared_in: PathBuf,
    pub packages: Vec<String>,
    pub built: bool,
}

impl Checkup {
    /// Builds nothing, and runs no program that lies in the project.
    pub async fn of(catalog: &Catalog, keys: &Keys) -> Self {
        let runner = Runner::new(catalog, keys);
        let runtimes = super::runtimes(catalog);
        let mut variables = runner.variables().clone();
        variables.insert("PATH".into(), runtimes.programs.path());
        let mut programs = Vec::new();
        for (name, purpose) in PROGRAMS {
            let path = if name == "python" {
                runtimes.programs.python()
            } else {
                runtimes.programs.find(name)
            };
            let version = match &path {
                Some(path) => version(path, &variables).await,
                None => None,
            };
            let cause = if path.is_some() { "it does not start" } else { purpose };
            let fix = how_to_install(name)
                .filter(|_| version.is_none())
                .map(|advice| format!("{cause}; {advice}"));
            programs.push(ProgramState { name, path, version, fix });
        }
        let carried = catalog.agents.iter().flat_map(|agent| &agent.own_skills);
        let scripts = catalog
            .skills
            .iter()
            .chain(carried)
            .flat_map(|skill| scripts(skill, &runtimes))
            .collect();
        Self {
            sandbox: runner.sandbox.backend().to_string(),
            caveat: runner.sandbox.caveat(),
            programs,
            scripts,
        }
    }
}

async fn version(program: &Path, variables: &Variables) -> Option<String> {
    let mut command = tokio::process::Command::new(program);
    // Away from the project, whose files steer version managers.
    command.arg("--version").current_dir("/").env_clear().envs(variables);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(VERSION_TIMEOUT, output).await.ok()?.ok()?;
    let text = String::from_utf8([output.stdout, output.stderr].concat()).ok()?;
    let mut words = text.split_whitespace().map(|word| word.trim_start_matches('v'));
    let number = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
    number.split('(').next().filter(|_| output.status.success()).map(String::from)
}

fn scripts(skill: &Skill, runtimes: &Runtimes) -> Vec<ScriptState> {
    let Some(root) = &skill.folder else { return Vec::new() };
    let state = |script: String| {
        let path = root.join(&script);
        let language = Language::of(&path)?;
        let decided =
            runtimes.decide(&Script { path: &path, root, language, interpreter: None, with: &[] });
        let decision = decided.as_ref().ok();
        let needed = decision.map_or(&[][..], |decision| &decision.environments);
        let unbuildable = || {
            needed
                .iter()
                .filter(|environment| !environment.is_built())
                .find_map(|environment| runtimes.recipe(environment).err())
        };
        let environments = needed.iter().map(|environment| EnvironmentState {
            path: environment.folder.clone(),
            declared_in: environment.declared_in().into(),
            packages: environment.packages().into(),
            built: environment.is_built(),
        });
        Some(ScriptState {
            skill: skill.name.clone(),
            script,
            language,
            source: decision.map(|decision| decision.source),
            reason: decision.map(|decision| decision.reason.clone()),
            interpreter: decision.and_then(|decision| decision.command.first().cloned()),
            environments: environments.collect(),
            problem: match &decided {
                Ok(_) => unbuildable().map(|error| error.to_string()),
                Err(error) => Some(error.to_string()),
            },
        })
    };
    skill.side_files().into_iter().filter_map(state).collect()
}
