//! Brings a skill's or a command's body into a thread, the same way whoever asks for it.

use gremio_catalog::expand::{self, Piece, Shell};
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::trust::TrustItem;
use gremio_catalog::{Catalog, Kind, Skill, find};
use serde_json::json;

use crate::composer::Part;
use crate::history::LoadedSkill;
use crate::journal::lock;
use crate::{Arguments, EventKind, Segment, SegmentKind, Turn};

const MAX_LISTED_FILES: usize = 40;
const MAX_SUBSTITUTIONS: usize = 32;

pub(crate) struct Loaded {
    pub name: String,
    pub text: String,
    /// `None` when its body was already in the thread.
    pub event: Option<EventKind>,
}

/// A body with everything filled in.
pub(crate) struct Rendered {
    pub text: String,
    /// Each shell substitution with its output.
    outputs: Vec<(String, String)>,
    /// The files whose text it includes.
    pub files: Vec<Segment>,
}

impl Turn {
    /// The agent's own folder comes before the cascade. A doc answers to its file's name too, and
    /// to any of its sections'.
    pub(crate) fn skill<'a>(&'a self, catalog: &'a Catalog, name: &str) -> Option<&'a Skill> {
        let shared = [&catalog.skills, &catalog.commands, &catalog.docs];
        let exact =
            |all: &'a Vec<Skill>| all.get(all.binary_search_by(|it| (*it.name).cmp(name)).ok()?);
        find(&self.agent.own_skills, name)
            .or_else(|| shared.into_iter().find_map(exact))
            .or_else(|| shared.into_iter().find_map(|all| find(all, name)))
            .or_else(|| catalog.doc(name.split('#').next()?))
    }

    /// What the model may find and load.
    pub(crate) fn loadable<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a Skill> {
        let own = &self.agent.own_skills;
        let is_free = |command: &&Skill| {
            catalog.skills.binary_search_by(|it| it.name.cmp(&command.name)).is_err()
        };
        let shared = catalog
            .skills
            .iter()
            .chain(catalog.commands.iter().filter(is_free))
            .chain(&catalog.docs);
        let shared = shared.filter(|skill| !own.iter().any(|it| it.name == skill.name));
        // Rules are looked at for each of thousands only if there are any.
        let is_open = !self.policy().restricts("skill") && lock(&self.equipped).is_empty();
        own.iter().chain(shared).filter(move |skill| {
            skill.model_invocable && (is_open && skill.kind != Kind::Doc || self.may_load(skill))
        })
    }

    pub(crate) fn may_load(&self, skill: &Skill) -> bool {
        skill.model_invocable && !self.is_equipped(skill) && self.permitted(skill).is_ok()
    }

    /// A doc is a file of the project as well, which rules may hide.
    pub(crate) fn actions_to_load(&self, skill: &Skill) -> Vec<Action> {
        let path = &skill.origin.path;
        let is_projects = skill.kind == Kind::Doc && path.starts_with(&self.places.root);
        let reading = is_projects.then(|| Action::path("read", path));
        [Action::text("skill", &skill.name)].into_iter().chain(reading).collect()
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

    /// Whether the thread has this very text, and not another under its name.
    pub(crate) fn has_as_it_is(&self, skill: &Skill) -> bool {
        let mut now = expand::guidance(
            &skill.body().unwrap_or_default(),
            &skill.syntax,
            &self.variables(skill),
        );
        self.shared.host.redact(&mut now);
        self.is_equipped(skill)
            || self.journal.history().skills.get(&skill.name).is_some_and(|it| it.guidance == now)
    }

    /// A person's word answers an `ask`, but lifts no `deny`.
    pub(crate) fn permitted(&self, skill: &Skill) -> Result<(), String> {
        let policy = self.policy();
        let mut rulings = self.actions_to_load(skill).into_iter().map(|it| policy.judge(&it));
        match rulings.find(|ruling| ruling.verdict == Verdict::Deny) {
            Some(ruling) => {
                Err(format!("the skill `{}` is refused by {}", skill.name, ruling.reason))
            }
            None => Ok(()),
        }
    }

    /// The body enters once; after that, only what is new about this use of it. A doc's `arguments`
    /// choose its section.
    pub(crate) async fn load(&self, skill: &Skill, arguments: &str) -> Result<Loaded, String> {
        let body = self.body(skill)?;
        let (name, mut guidance) = match skill.kind {
            Kind::Doc => self.excerpt(skill, &body, arguments)?,
            _ => {
                (skill.name.clone(), expand::guidance(&body, &skill.syntax, &self.variables(skill)))
            }
        };
        self.shared.host.redact(&mut guidance);
        let is_same = |known: &LoadedSkill| !known.is_pointer && known.guidance == guidance;
        if !self.is_equipped(skill)
            && !self.journal.history().skills.get(&name).is_some_and(is_same)
        {
            let text = match skill.kind {
                Kind::Doc => format!("<skill name=\"{name}\">\n{guidance}\n</skill>"),
                _ => self.block(skill, arguments).await?,
            };
            let event = EventKind::SkillLoaded {
                name: name.clone(),
                folder: skill.folder.clone(),
                guidance,
            };
            return Ok(Loaded { name, text, event: Some(event) });
        }
        let arguments = if skill.kind == Kind::Doc { "" } else { arguments };
        let mut text = format!("The skill `{name}` is already loaded above; follow it.");
        if !arguments.is_empty() {
            text += &format!(" This time its arguments are: {arguments}");
        }
        for (command, output) in self.render(skill, arguments).await?.outputs {
            text += &format!("\n\n`{command}` now gives:\n{output}");
        }
        Ok(Loaded { name, text, event: None })
    }

    pub(crate) async fn block(&self, skill: &Skill, arguments: &str) -> Result<String, String> {
        let body = self.render(skill, arguments).await?.text;
        let mut files = skill.side_files();
        let inlined = self.inline_side_files(skill, &body, &mut files);
        let mut text = format!("<skill name=\"{}\">\n{body}{inlined}", skill.name);
        // A small model tries to open any folder that it is told of.
        let is_needless = self.is_small() && files.is_empty();
        if let Some(folder) = skill.folder.as_ref().filter(|_| !is_needless) {
            text += &format!("\n\nSkill folder: {}", folder.display());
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
        let body = self.body(skill)?;
        let catalog = self.catalog();
        self.change_policy(|policy| {
            policy.add_grants(catalog.rules_of(skill));
            skill
                .folder
                .iter()
                .chain(&skill.plugin_root)
                .for_each(|folder| policy.add_readable(folder));
        });
        let mut rendered = Rendered { text: String::new(), outputs: Vec::new(), files: Vec::new() };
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
        rendered.files = files;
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
        if let Some(setting) = &self.catalog().restrictions.no_substitutions
            && skill.origin.scope > gremio_catalog::Scope::Org
        {
            return Err(format!("It is forbidden by {setting}."));
        }
        if TrustItem::to_run(skill, &shell.written, &self.places)
            .is_some_and(|it| !self.catalog().trust.covers(&it))
        {
            return Err("It waits for `gremio trust`.".into());
        }
        let bash = self
            .shared
            .tools
            .iter()
            .find(|tool| tool.name() == "bash")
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
            .trust_item_to_include(skill, &real)
            .is_some_and(|power| !catalog.trust.covers(&power))
        {
            return Err("it waits for `gremio trust`".into());
        } else if let ruling = self.policy().judge(&action)
            && ruling.verdict == Verdict::Deny
        {
            return Err(format!("it is refused by {}", ruling.reason));
        }
        self.reference(&real, Part::Whole).await.map(Some)
    }
}
