//! The definitions that a member can use: browsing them, and changing those of their own library.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::{Catalog, Origin, Scope, equipment, find, text_file, tokens};
use gremio_market::{Kind, Library, Market};
use gremio_sys::text::one_line;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::drafts::Afterwards;
use super::{Catalogs, Drafts};
use crate::{Error, Person, Result, blocking};

const MAX_DEFINITION_BYTES: usize = 200_000;
const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Sort)]
pub enum DefinitionKind {
    Skill,
    Agent,
    Command,
}

impl DefinitionKind {
    pub(super) fn parse(word: &str) -> Option<Self> {
        match word {
            "skill" => Some(Self::Skill),
            "agent" => Some(Self::Agent),
            "command" => Some(Self::Command),
            _ => None,
        }
    }
}

impl From<DefinitionKind> for Kind {
    fn from(kind: DefinitionKind) -> Self {
        match kind {
            DefinitionKind::Skill => Self::Skill,
            DefinitionKind::Agent => Self::Agent,
            DefinitionKind::Command => Self::Command,
        }
    }
}

impl From<Kind> for DefinitionKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Skill => Self::Skill,
            Kind::Agent => Self::Agent,
            Kind::Command => Self::Command,
        }
    }
}

/// All the definitions that a member can use, from every scope.
#[derive(Serialize, ToSchema)]
pub struct LibraryView {
    items: Vec<LibraryItem>,
    /// The names of the marketplaces in the server's settings.
    marketplaces: Vec<String>,
    /// What is wrong in your library.
    problems: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Entry)]
struct LibraryItem {
    kind: DefinitionKind,
    name: String,
    description: String,
    /// One of `builtin`, `org`, `user` (your library) and `project`.
    scope: &'static str,
    /// Whether a more specific definition of the same name is used in its place.
    is_shadowed: bool,
    /// Whether it came from a marketplace, and so gets updates.
    is_added: bool,
    /// The version that it has in that marketplace.
    #[schema(required)]
    version: Option<String>,
    /// An agent's skills.
    skills: Vec<String>,
    /// Those of an agent's skills that you equipped.
    equipped: Vec<String>,
}

impl LibraryItem {
    fn new(kind: DefinitionKind, name: &str, description: &str, origin: &Origin) -> Self {
        Self {
            kind,
            name: name.into(),
            description: one_line(description, 400),
            scope: origin.scope.as_str(),
            is_shadowed: false,
            is_added: false,
            version: None,
            skills: Vec::new(),
            equipped: Vec::new(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Definition {
    /// Its body, as HTML in which nothing runs or loads.
    html: String,
    tokens: u64,
    /// The whole file, if it is in your library.
    #[schema(required)]
    text: Option<String>,
}

/// Shows members their definitions, and changes those of their own libraries.
pub struct Libraries {
    pub(crate) catalogs: Arc<Catalogs>,
    pub(crate) drafts: Drafts,
}

impl Libraries {
    pub async fn view(&self, person: &Person) -> Result<LibraryView> {
        let catalog = self.catalogs.of(&person.name).await?;
        blocking(move || {
            let items = items(&catalog)?;
            let marketplaces = Market::new(&catalog)?.settings.marketplaces;
            let names = marketplaces.into_iter().map(|marketplace| marketplace.name).collect();
            Ok(LibraryView { items, marketplaces: names, problems: own_problems(&catalog) })
        })
        .await
    }

    pub async fn read(
        &self,
        person: &Person,
        kind: DefinitionKind,
        name: &str,
    ) -> Result<Definition> {
        let catalog = self.catalogs.of(&person.name).await?;
        let name = name.to_string();
        blocking(move || {
            let own_text =
                own_file(&catalog, kind, &name).ok().and_then(|file| text_file::read(&file).ok());
            let body = match body_of(&catalog, kind, &name) {
                Some(body) => body,
                // A file of their own that does not load is still there to be mended.
                None if own_text.is_some() => String::new(),
                None => return Err(no_definition(&name)),
            };
            Ok(Definition {
                html: gremio_sys::markdown::safe_html(&body),
                tokens: tokens::estimate(&body),
                text: own_text,
            })
        })
        .await
    }

    /// Writes the main file of a definition in a person's library, which need not exist yet.
    pub async fn write(
        &self,
        person: &Person,
        kind: DefinitionKind,
        name: &str,
        text: String,
    ) -> Result<()> {
        if text.len() > MAX_DEFINITION_BYTES {
            return Err(Error::too_large(format!(
                "a definition may have {MAX_DEFINITION_BYTES} bytes"
            )));
        }
        let name = name.to_string();
        let write = move |catalog: &Catalog| {
            let file = own_file(catalog, kind, &name)?;
            fs::create_dir_all(file.with_file_name(""))?;
            Ok(fs::write(file, text)?)
        };
        self.drafts.work_on(person, Afterwards::Save, write).await
    }

    /// Removes a definition from a person's library, with their edits to it.
    pub async fn remove(&self, person: &Person, kind: DefinitionKind, name: &str) -> Result<()> {
        let name = name.to_string();
        let remove = move |catalog: &Catalog| remove_own(catalog, kind, &name);
        self.drafts.work_on(person, Afterwards::Save, remove).await
    }

    /// Equips an agent with a skill, or takes it off, in every room that this person brings the
    /// agent to.
    pub async fn set_equipped(
        &self,
        person: &Person,
        agent: &str,
        skill: &str,
        is_equipped: bool,
    ) -> Result<()> {
        let agent = agent.to_string();
        let skill = skill.to_string();
        let equip = move |catalog: &Catalog| {
            let agent = catalog.agent(&agent).ok_or_else(|| no_definition(&agent))?;
            let skill = match find(&catalog.skills, &skill) {
                Some(known) => &known.name,
                None if is_equipped => return Err(no_definition(&skill)),
                // A skill that no longer exists can still be taken off.
                None => &skill,
            };
            equipment::set(&catalog.places, &agent.name, skill, is_equipped)?;
            Ok(())
        };
        self.drafts.work_on(person, Afterwards::Save, equip).await
    }
}

/// The agents, skills and commands in use, and then those that they shadow.
fn items(catalog: &Catalog) -> Result<Vec<LibraryItem>> {
    let added = Library::open(&catalog.places, Scope::User)?.lock()?;
    let equipped = equipment::read(&catalog.places).unwrap_or_default();
    let item = |kind: DefinitionKind, name: &str, description: &str, origin: &Origin| {
        let mut item = LibraryItem::new(kind, name, description, origin);
        if origin.scope == Scope::User
            && let Some(locked) = added.get(kind.into(), name)
        {
            item.is_added = true;
            item.version.clone_from(&locked.version);
        }
        item
    };
    let mut items = Vec::new();
    for agent in catalog.agents.iter().filter(|agent| !agent.hidden) {
        items.push(LibraryItem {
            skills: agent.skills.clone(),
            equipped: equipped.get(&agent.name).cloned().unwrap_or_default(),
            ..item(DefinitionKind::Agent, &agent.name, &agent.description, &agent.origin)
        });
    }
    for skill in &catalog.skills {
        items.push(item(DefinitionKind::Skill, &skill.name, &skill.description, &skill.origin));
    }
    for command in &catalog.commands {
        let kind = DefinitionKind::Command;
        items.push(item(kind, &command.name, &command.description, &command.origin));
    }
    for shadowed in &catalog.shadowed {
        let Some(kind) = DefinitionKind::parse(shadowed.kind) else { continue };
        let item = item(kind, &shadowed.name, "", &shadowed.origin);
        items.push(LibraryItem { is_shadowed: true, ..item });
    }
    Ok(items)
}

/// What is wrong in the person's own library, worded for someone who has no terminal.
fn own_problems(catalog: &Catalog) -> Vec<String> {
    let mut problems = Vec::new();
    for problem in catalog.problems.iter().filter(|problem| problem.code != "shadowed") {
        let Ok(path) = problem.path.strip_prefix(catalog.places.user_scope()) else { continue };
        let message =
            problem.message.replace("waits for `gremio trust`", "a personal library cannot do");
        problems.push(format!("{}:{}: {message}", path.display(), problem.line));
    }
    problems
}

fn body_of(catalog: &Catalog, kind: DefinitionKind, name: &str) -> Option<String> {
    match kind {
        DefinitionKind::Agent => Some(catalog.agent(name)?.prompt.clone()),
        DefinitionKind::Skill => find(&catalog.skills, name)?.body().ok(),
        DefinitionKind::Command => find(&catalog.commands, name)?.body().ok(),
    }
}

fn remove_own(catalog: &Catalog, kind: DefinitionKind, name: &str) -> Result<()> {
    let file = own_file(catalog, kind, name)?;
    let library = Library::open(&catalog.places, Scope::User)?;
    let is_added = library.lock()?.get(kind.into(), name).is_some();
    if is_added {
        let market = Market::new(catalog)?;
        let names = [format!("{}:{name}", Kind::from(kind).word())];
        let plan = market.plan_remove(&library, &names, true)?;
        if let Some(refused) = plan.refused.first() {
            return Err(Error::conflict(refused.reason.clone()));
        }
        return Ok(market.apply(&plan)?);
    }
    if !file.exists() {
        return Err(no_definition(name));
    }
    match kind {
        DefinitionKind::Command => fs::remove_file(file)?,
        DefinitionKind::Skill | DefinitionKind::Agent => {
            fs::remove_dir_all(file.with_file_name(""))?;
        }
    }
    Ok(())
}

/// The main file that a definition has in the person's own library, whether or not it exists.
pub(super) fn own_file(catalog: &Catalog, kind: DefinitionKind, name: &str) -> Result<PathBuf> {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.bytes().all(is_allowed) {
        return Err(Error::invalid("a name is up to 64 of a-z, 0-9 and hyphens"));
    }
    let library = Library::open(&catalog.places, Scope::User)?;
    let place = library.root.join(Kind::from(kind).place(name));
    Ok(match kind {
        DefinitionKind::Skill => place.join("SKILL.md"),
        DefinitionKind::Agent => place.join("AGENT.md"),
        DefinitionKind::Command => place,
    })
}

fn no_definition(name: &str) -> Error {
    Error::not_found(format!("you have nothing called `{name}`"))
}
