//! Brings a skill's or a command's body into a thread, the same way whoever asks for it.

use gremio_catalog::expand::{self, Piece, Shell};
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::trust::Power;
use gremio_catalog::{Catalog, Skill, find};
use serde_json::json;

use crate::composer::Part;
use crate::journal::lock;
use crate::{Arguments, EventKind, Segment, SegmentKind, Turn};

const MAX_LISTED_FILES: usize = 40;
const MAX_SUBSTITUTIONS: usize = 32;

pub(crate) struct Loaded {
    pub text: String,
    /// `None` when its body was already in the thread.
    pub event: Option<EventKind>,
}

/// A body with everything filled in.
pub(crate) struct Rendered {
    pub text: String,
    /// Each shell substitution with its output.
    outputs: Vec<(String, String)>,
}

impl Turn {
    /// The agent's own folder comes before the cascade.
    pub(crate) fn skill<'a>(&'a self, catalog: &'a Catalog, name: &str) -> Option<&'a Skill> {
        find(&self.agent.own_skills, name)
            .or(find(&catalog.skills, name))
            .or_else(|| find(&catalog.commands, name))
    }

    /// What the model is told of, and may load.
    pub(crate) fn loadable<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a Skill> {
        let (own, policy) = (&self.agent.own_skills, self.policy());
        let has = |skills: &[Skill], name: &str| {
            skills.binary_search_by(|it| it.name.as_str().cmp(name)).is_ok()
        };
        let commands =
            catalog.commands.iter().filter(move |command| !has(&catalog.skills, &command.name));
        let shared = catalog
            .skills
            .iter()
            .chain(commands)
            .filter(|skill| !own.iter().any(|it| it.name == skill.name));
        let restricted = policy.restricts("skill");
        own.iter().chain(shared).filter(move |skill| {
            let denied =
                || policy.judge(&Action::text("skill", &skill.name)).verdict == Verdict::Deny;
            skill.model_invocable && !self.is_equipped(skill) && !(restricted && denied())
        })
    }

    /// Loads the agent's equipped skills, which stand in its system prompt.
    pub(crate) async fn equip(&self) {
        let catalog = self.catalog();
        for name in &self.agent.skills {
            if let Err(reason) = self.equip_with(self.skill(&catalog, name)).await {
                self.notice(&format!(
                    "`{}` runs without its skill `{name}`: {reason}",
                    self.agent.name
                ))
                .await;
            }
        }
    }

    async fn equip_with(&self, skill: Option<&Skill>) -> Result<(), String> {
        let skill = skill.ok_or("there is no such skill here")?;
        self.permitted(skill)?;
        if !self.is_equipped(skill) {
            let text = self.block(skill, "").await?;
            lock(&self.equipped).push(Segment::new(SegmentKind::Skill, &skill.name, text));
        }
        Ok(())
    }

    fn is_equipped(&self, skill: &Skill) -> bool {
        lock(&self.equipped).iter().any(|segment| segment.name == skill.name)
    }

    /// A person's word answers an `ask`, but lifts no `deny`.
    pub(crate) fn permitted(&self, skill: &Skill) -> Result<(), String> {
        let ruling = self.policy().judge(&Action::text("skill", &skill.name));
        match ruling.verdict {
            Verdict::Deny => {
                Err(format!("the skill `{}` is refused by {}", skill.name, ruling.reason))
            }
            Verdict::Allow | Verdict::Ask => Ok(()),
        }
    }

    /// The body enters once; after that, only what is new about this use of it.
    pub(crate) async fn load(&self, skill: &Skill, arguments: &str) -> Result<Loaded, String> {
        let name = &skill.name;
        let mut guidance =
            expand::guidance(&self.body(skill)?, &skill.syntax, &self.variables(skill));
        self.shared.host.redact(&mut guidance);
        if !self.is_equipped(skill)
            && self.journal.history().skills.get(name).is_none_or(|(known, _)| *known != guidance)
        {
            let event = EventKind::SkillLoaded {
                name: name.clone(),
                folder: skill.folder.clone(),
                guidance,
            };
            return Ok(Loaded { text: self.block(skill, arguments).await?, event: Some(event) });
        }
        let mut text = format!("The skill `{name}` is already loaded above; follow it.");
        if !arguments.is_empty() {
            text += &format!(" This time its arguments are: {arguments}");
        }
        for (command, output) in self.render(skill, arguments).await?.outputs {
            text += &format!("\n\n`{command}` now gives:\n{output}");
        }
        Ok(Loaded { text, event: None })
    }

    pub(crate) async fn block(&self, skill: &Skill, arguments: &str) -> Result<String, String> {
        let mut text = format!(
            "<skill name=\"{}\">\n{}",
            skill.name,
            self.render(skill, arguments).await?.text
        );
        if let Some(folder) = &skill.folder {
            text += &format!("\n\nSkill folder: {}", folder.display());
            let files = skill.side_files();
            if !files.is_empty() {
                let listed = &files[..files.len().min(MAX_LISTED_FILES)];
                text += &format!("\nIts other files, to read when needed: {}", listed.join(", "));
                text.extend(
                    (files.len() > listed.len())
                        .then(|| format!(" and {} more", files.len() - listed.len())),
                );
            }
        }
        Ok(text + "\n</skill>")
    }

    /// Also puts the skill's grants in force for the rest of the turn.
    pub(crate) async fn render(&self, skill: &Skill, arguments: &str) -> Result<Rendered, String> {
        let (body, catalog) = (self.body(skill)?, self.catalog());
        self.change_policy(|policy| {
            policy.add_grants(catalog.rules_of(skill));
            skill
                .folder
                .iter()
                .chain(&skill.plugin_root)
                .for_each(|folder| policy.add_readable(folder));
        });
        let mut rendered = Rendered { text: String::new(), outputs: Vec::new() };
        let mut files: Vec<Segment> = Vec::new();
        for piece in expand::expand(&body, &skill.syntax, arguments, &self.variables(skill)) {
            match piece {
                Piece::Text(text) => rendered.text += &text,
                Piece::Shell(shell) => {
                    let output = match self.substitute(skill, &shell, rendered.outputs.len()).await
                    {
                        Ok(output) => output,
                        Err(reason) => {
                            self.notice(&format!(
                                "`{}` in `{}` was not run. {reason}",
                                shell.written, skill.name
                            ))
                            .await;
                            format!("[a command was not run here. {reason}]")
                        }
                    };
                    rendered.text += &output;
                    rendered.outputs.push((shell.written, output));
                }
                Piece::File { path, from_arguments } => {
                    match self.include(skill, &path, from_arguments).await {
                        Ok(file) => files.extend(file.filter(|file| !files.contains(file))),
                        Err(reason) => {
                            self.notice(&format!(
                                "`@{path}` in `{}` was left out: {reason}",
                                skill.name
                            ))
                            .await
                        }
                    }
                }
            }
        }
        rendered.text.extend(files.iter().map(|file| format!("\n\n{}", file.text)));
        Ok(rendered)
    }

    fn body(&self, skill: &Skill) -> Result<String, String> {
        skill
            .body()
            .map_err(|problem| format!("{} {}", self.places.show(&problem.path), problem.message))
    }

    fn variables(&self, skill: &Skill) -> Vec<(&'static str, String)> {
        let mut variables = skill.variables(&self.places);
        variables.extend([
            ("CLAUDE_SESSION_ID", self.thread().to_string()),
            ("CLAUDE_EFFORT", "medium".into()),
        ]);
        variables
    }

    /// Runs a substitution as the `bash` tool would: same rules, same sandbox.
    async fn substitute(
        &self,
        skill: &Skill,
        shell: &Shell,
        earlier: usize,
    ) -> Result<String, String> {
        if earlier >= MAX_SUBSTITUTIONS {
            return Err(format!("One body may run {MAX_SUBSTITUTIONS} commands."));
        }
        if Power::to_run(skill, &shell.written, &self.places)
            .is_some_and(|it| !self.catalog().trust.covers(&it))
        {
            return Err("It waits for `gremio trust`.".into());
        }
        let bash = self
            .shared
            .tools
            .iter()
            .find(|it| it.name() == "bash")
            .ok_or("There is no shell here.")?;
        if let Some(reason) = self.withholds(&**bash).filter(|_| self.agent.tools.is_some()) {
            return Err(format!("`bash` is not available, as {reason}."));
        }
        let mut arguments = Arguments::try_from(json!({"command": shell.command}))?;
        let folder = ("CLAUDE_SKILL_DIR".to_string(), skill.directory().display().to_string());
        arguments.substitution = Some(shell.variables.iter().cloned().chain([folder]).collect());
        let plan = bash.plan(&arguments, self)?;
        self.warn(&plan).await;
        self.authorize("bash", &plan.summary, &plan.actions).await?;
        let output =
            self.cancel.run_until_cancelled(plan.run).await.ok_or("It was interrupted.")??;
        Ok(output.text.trim_end().into())
    }

    /// `None` when the word names no file, as a decorator or a handle does not.
    async fn include(
        &self,
        skill: &Skill,
        written: &str,
        from_arguments: bool,
    ) -> Result<Option<Segment>, String> {
        let catalog = self.catalog();
        let Some(real) = catalog.referenced(skill, written) else { return Ok(None) };
        let action = Action::path("read", &real);
        if from_arguments {
            self.authorize("read", written, &[action]).await?;
        } else if catalog
            .power_to_include(skill, &real)
            .is_some_and(|power| !catalog.trust.covers(&power))
        {
            return Err("it waits for `gremio trust`".into());
        } else if let ruling = self.policy().judge(&action)
            && ruling.verdict == Verdict::Deny
        {
            return Err(format!("it is refused by {}", ruling.reason));
        }
        self.reference(&real, Part::Whole).map(Some)
    }
}
