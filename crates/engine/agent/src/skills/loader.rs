//! Brings a skill's or a command's body into a thread, the same way whoever asks for it.

use std::sync::Arc;

use gremio_catalog::expand::{self, Piece, Shell};
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::trust::TrustItem;
use gremio_catalog::{Kind, Scope, Skill};
use serde_json::json;

use super::docs::{self, Excerpt};
use super::{SkillAccess, SkillError};
use crate::active::ActiveSet;
use crate::composer::Part;
use crate::files::{FileError, FileViewer};
use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::tool_set::why_withheld;
use crate::{Arguments, EventKind, Segment, SegmentKind, Tool, ToolContext, ToolError, small};

const MAX_LISTED_FILES: usize = 40;
const MAX_SUBSTITUTIONS: usize = 32;

pub(crate) struct SkillLoader {
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    pub active: Arc<ActiveSet>,
    pub access: SkillAccess,
    pub viewer: FileViewer,
    /// The host's `bash` tool runs a body's commands, in this context.
    pub shell: Option<Arc<dyn Tool>>,
    pub context: Arc<ToolContext>,
}

/// A skill that is ready to be stored.
pub(crate) struct Loaded {
    pub name: String,
    /// What the model is given.
    pub text: String,
    /// The `SkillLoaded` event. There is none if the body was already in the thread.
    pub event: Option<EventKind>,
}

/// A body with everything filled in.
#[derive(Default)]
pub(crate) struct Rendered {
    pub text: String,
    /// Each shell substitution, with its output.
    outputs: Vec<(String, String)>,
    /// The files whose text it includes.
    pub files: Vec<Segment>,
}

impl SkillLoader {
    /// Loads the agent's equipped skills, which stand in its system prompt.
    pub async fn equip(&self) {
        let agent = &self.scope.agent;
        for name in &agent.skills {
            if let Err(reason) = self.equip_with(name).await {
                let notice = format!("`{}` runs without its skill `{name}`: {reason}", agent.name);
                self.journal.notice(&notice).await;
            }
        }
    }

    async fn equip_with(&self, name: &str) -> Result<(), SkillError> {
        let catalog = self.scope.catalog();
        let skill = self.scope.skill(&catalog, name).ok_or(SkillError::Unknown)?;
        self.access.check(skill)?;
        if !self.active.is_equipped(skill) {
            let text = self.block(skill, "").await?;
            self.active.equip(Segment::new(SegmentKind::Skill, &skill.name, text));
        }
        Ok(())
    }

    /// Whether the thread has this very text, and not another under its name.
    pub fn is_current(&self, skill: &Skill) -> bool {
        let body = skill.body().unwrap_or_default();
        let mut guidance = expand::guidance(&body, &skill.syntax, &self.variables(skill));
        self.journal.redact(&mut guidance);
        if self.active.is_equipped(skill) {
            return true;
        }
        let history = self.journal.history();
        history.skills.get(&skill.name).is_some_and(|loaded| loaded.guidance == guidance)
    }

    /// Whether the skill was loaded into the thread, in any version.
    pub fn has_loaded(&self, skill: &Skill) -> bool {
        self.journal.history().skills.contains_key(&skill.name)
    }

    /// [`Self::has_loaded`], where any section of a doc counts too.
    pub fn has_loaded_part_of(&self, skill: &Skill) -> bool {
        let history = self.journal.history();
        history.skills.keys().any(|name| name.split('#').next() == Some(&skill.name))
    }

    /// Loads a skill that the gate has not judged, such as one that a person named.
    pub async fn load_unless_denied(
        &self,
        skill: &Skill,
        arguments: &str,
    ) -> Result<Loaded, SkillError> {
        self.access.check(skill)?;
        self.load(skill, arguments).await
    }

    /// The body enters a thread once. After that, the model gets only what is new about this use
    /// of it. A doc's `arguments` choose its section.
    pub async fn load(&self, skill: &Skill, arguments: &str) -> Result<Loaded, SkillError> {
        let body = self.body(skill)?;
        let is_doc = skill.kind == Kind::Doc;
        let Excerpt { name, text: mut guidance } = if is_doc {
            docs::excerpt(&self.scope, skill, &body, arguments)?
        } else {
            let text = expand::guidance(&body, &skill.syntax, &self.variables(skill));
            Excerpt { name: skill.name.clone(), text }
        };
        self.journal.redact(&mut guidance);
        let is_in_thread = self.active.is_equipped(skill) || self.holds(&name, &guidance);
        tracing::debug!(skill = name, is_in_thread, "loading a skill");
        if is_in_thread {
            let text = self.reminder(skill, &name, if is_doc { "" } else { arguments }).await?;
            return Ok(Loaded { name, text, event: None });
        }
        let text = if is_doc {
            format!("<skill name=\"{name}\">\n{guidance}\n</skill>")
        } else {
            self.block(skill, arguments).await?
        };
        let folder = skill.folder.clone();
        let event = EventKind::SkillLoaded { name: name.clone(), folder, guidance };
        Ok(Loaded { name, text, event: Some(event) })
    }

    fn holds(&self, name: &str, guidance: &str) -> bool {
        let history = self.journal.history();
        history
            .skills
            .get(name)
            .is_some_and(|known| !known.is_pointer && known.guidance == guidance)
    }

    /// What the model is told of a skill that it has already.
    async fn reminder(
        &self,
        skill: &Skill,
        name: &str,
        arguments: &str,
    ) -> Result<String, SkillError> {
        let mut text = format!("The skill `{name}` is already loaded above; follow it.");
        if !arguments.is_empty() {
            text += &format!(" This time its arguments are: {arguments}");
        }
        for (command, output) in self.render(skill, arguments).await?.outputs {
            text += &format!("\n\n`{command}` now gives:\n{output}");
        }
        Ok(text)
    }

    /// The skill's body in its tags, with its folder and the names of its other files.
    async fn block(&self, skill: &Skill, arguments: &str) -> Result<String, SkillError> {
        let body = self.render(skill, arguments).await?.text;
        let mut files = skill.side_files();
        let inlined = small::inline_side_files(&self.scope, skill, &body, &mut files);
        let mut text = format!("<skill name=\"{}\">\n{body}{inlined}", skill.name);
        // A small model tries to open any folder that it is told of.
        let is_needless = self.scope.model.is_small() && files.is_empty();
        if let Some(folder) = &skill.folder
            && !is_needless
        {
            text += &format!("\n\nSkill folder: {}", folder.display());
            let (listed, more) = files.split_at(files.len().min(MAX_LISTED_FILES));
            if !listed.is_empty() {
                text += &format!("\nIts other files, to read when needed: {}", listed.join(", "));
            }
            if !more.is_empty() {
                text += &format!(" and {} more", more.len());
            }
        }
        Ok(text + "\n</skill>")
    }

    /// Fills in a body's arguments, commands and files. This also puts the skill's grants in force
    /// for the rest of the turn.
    pub async fn render(&self, skill: &Skill, arguments: &str) -> Result<Rendered, SkillError> {
        let body = self.body(skill)?;
        let catalog = self.scope.catalog();
        self.scope.change_policy(|policy| {
            policy.add_grants(catalog.rules_of(skill));
            for folder in skill.folder.iter().chain(&skill.plugin_root) {
                policy.add_readable(folder);
            }
        });
        let mut rendered = Rendered::default();
        for piece in expand::expand(&body, &skill.syntax, arguments, &self.variables(skill)) {
            match piece {
                Piece::Text(text) => rendered.text += &text,
                Piece::Shell(shell) => {
                    let output = self.output_of(skill, &shell, rendered.outputs.len()).await;
                    rendered.text += &output;
                    rendered.outputs.push((shell.written, output));
                }
                Piece::File { path, from_arguments } => {
                    match self.include(skill, &path, from_arguments).await {
                        Ok(Some(file)) if !rendered.files.contains(&file) => {
                            rendered.files.push(file);
                        }
                        Ok(_) => {}
                        Err(why) => {
                            let notice =
                                format!("`@{path}` in `{}` was left out: {why}", skill.name);
                            self.journal.notice(&notice).await;
                        }
                    }
                }
            }
        }
        for file in &rendered.files {
            rendered.text += &format!("\n\n{}", file.text);
        }
        Ok(rendered)
    }

    fn body(&self, skill: &Skill) -> Result<String, SkillError> {
        skill.body().map_err(|problem| SkillError::Unreadable {
            file: self.scope.places.show(&problem.path),
            problem: problem.message,
        })
    }

    fn variables(&self, skill: &Skill) -> Vec<(&'static str, String)> {
        let mut variables = skill.variables(&self.scope.places);
        variables.push(("CLAUDE_SESSION_ID", self.journal.thread.to_string()));
        variables.push(("CLAUDE_EFFORT", "medium".into()));
        variables
    }

    /// What stands in a body for a command, after so many `earlier` ones: its output, or why it was
    /// not run.
    async fn output_of(&self, skill: &Skill, shell: &Shell, earlier: usize) -> String {
        match self.run_command(skill, shell, earlier).await {
            Ok(output) => output,
            Err(reason) => {
                let notice =
                    format!("`{}` in `{}` was not run. {reason}", shell.written, skill.name);
                self.journal.notice(&notice).await;
                format!("[a command was not run here. {reason}]")
            }
        }
    }

    /// Runs a body's command as the `bash` tool would, under the same rules and the same sandbox.
    async fn run_command(
        &self,
        skill: &Skill,
        shell: &Shell,
        earlier: usize,
    ) -> Result<String, ToolError> {
        let catalog = self.scope.catalog();
        if earlier >= MAX_SUBSTITUTIONS {
            return Err(format!("One body may run {MAX_SUBSTITUTIONS} commands.").into());
        }
        if let Some(setting) = &catalog.restrictions.no_substitutions
            && skill.origin.scope > Scope::Org
        {
            return Err(format!("It is forbidden by {setting}.").into());
        }
        if let Some(item) = TrustItem::to_run(skill, &shell.written, &self.scope.places)
            && !catalog.trust.covers(&item)
        {
            return Err("It waits for `gremio trust`.".into());
        }
        let bash = self.shell.as_deref().ok_or("There is no shell here.")?;
        if self.scope.agent.tools.is_some()
            && let Some(reason) = why_withheld(&self.scope, bash)
        {
            return Err(format!("`bash` is not available, as {reason}.").into());
        }
        let mut variables = shell.variables.clone();
        variables.push(("CLAUDE_SKILL_DIR".into(), skill.directory().display().to_string()));
        let mut arguments = Arguments::try_from(json!({"command": shell.command}))?;
        arguments.substitution = Some(variables);
        let plan = bash.plan(&arguments, &self.context)?;
        if let Some(warning) = &plan.warning {
            self.journal.notice(warning).await;
        }
        self.context.authorize("bash", &plan.summary, &plan.actions).await?;
        let output =
            self.scope.unless_interrupted(plan.run).await.ok_or("It was interrupted.")??;
        Ok(output.text.trim_end().into())
    }

    /// The file that a body names with `@`. Gives `None` when the word names no file, as a
    /// decorator or a handle does not.
    async fn include(
        &self,
        skill: &Skill,
        written: &str,
        is_from_arguments: bool,
    ) -> Result<Option<Segment>, FileError> {
        let catalog = self.scope.catalog();
        let Some(real) = catalog.referenced(skill, written) else { return Ok(None) };
        if is_from_arguments {
            let actions = [Action::path("read", &real)];
            self.context.authorize("read", written, &actions).await.map_err(FileError::Refused)?;
        } else {
            if let Some(item) = catalog.trust_item_to_include(skill, &real)
                && !catalog.trust.covers(&item)
            {
                return Err(FileError::Untrusted);
            }
            let ruling = self.scope.judge_reading(&real);
            if ruling.verdict == Verdict::Deny {
                return Err(FileError::Denied { rule: ruling.reason });
            }
        }
        self.viewer.show(&real, Part::Whole).await.map(Some)
    }
}
