//! A member's cascade: browsing it, and changing what is their own.

use std::fs;

use gremio_catalog::text_file;
use gremio_catalog::{Catalog, Origin, Scope, Skill, equipment, find, tokens};
use gremio_market::{Kind, Library, Market};
use gremio_sys::text;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Person, Result, Rooms, blocking};

const MAX_DEFINITION_BYTES: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    Skill,
    Agent,
    Command,
}

impl From<Sort> for Kind {
    fn from(sort: Sort) -> Self {
        [Self::Skill, Self::Agent, Self::Command][sort as usize]
    }
}

impl From<Kind> for Sort {
    fn from(kind: Kind) -> Self {
        [Self::Agent, Self::Skill, Self::Command][kind as usize]
    }
}

#[derive(Serialize, ToSchema)]
pub struct LibraryView {
    items: Vec<Entry>,
    /// The names of those that the server's settings give.
    marketplaces: Vec<String>,
    /// What is wrong in your library.
    problems: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Entry {
    kind: Sort,
    name: String,
    description: String,
    /// `builtin`, `org`, `user` (your library) or `project`.
    scope: &'static str,
    /// Whether a more specific one of its name is used in its place.
    is_shadowed: bool,
    /// Whether it came from a marketplace and gets updates, and at which version.
    is_added: bool,
    version: Option<String>,
    /// An agent's skills, and those of them that you equipped.
    skills: Vec<String>,
    equipped: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Definition {
    /// Its body, as HTML in which nothing runs or loads.
    html: String,
    tokens: u64,
    /// The whole file, if it is in your library.
    text: Option<String>,
}

fn all(catalog: &Catalog) -> impl Iterator<Item = (Sort, &str, &str, &Origin)> {
    fn of(sort: Sort, all: &[Skill]) -> impl Iterator<Item = (Sort, &str, &str, &Origin)> {
        all.iter().map(move |it| (sort, &*it.name, &*it.description, &it.origin))
    }
    let agents = catalog
        .agents
        .iter()
        .filter(|agent| !agent.hidden)
        .map(|agent| (Sort::Agent, &*agent.name, &*agent.description, &agent.origin));
    agents.chain(of(Sort::Skill, &catalog.skills)).chain(of(Sort::Command, &catalog.commands))
}

/// The file of one of a library's own, whether or not it exists.
pub(super) fn own_file(catalog: &Catalog, sort: Sort, name: &str) -> Result<std::path::PathBuf> {
    if name.is_empty()
        || name.len() > 64
        || !name
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
    {
        return Err(Error::invalid("a name is up to 64 of a-z, 0-9 and hyphens"));
    }
    let place =
        Library::open(&catalog.places, Scope::User)?.root.join(Kind::from(sort).place(name));
    Ok(match sort {
        Sort::Skill => place.join("SKILL.md"),
        Sort::Agent => place.join("AGENT.md"),
        Sort::Command => place,
    })
}

fn absent(name: &str) -> Error {
    Error::NotFound(format!("you have nothing called `{name}`"))
}

impl Rooms {
    pub async fn shelf(&self, person: &Person) -> Result<LibraryView> {
        let catalog = self.catalog_of(&person.name).await?;
        blocking(move || {
            let places = &catalog.places;
            let lock = Library::open(places, Scope::User)?.lock()?;
            let equipped = equipment::read(places).unwrap_or_default();
            let entry =
                |is_shadowed: bool,
                 (kind, name, description, origin): (Sort, &str, &str, &Origin)| {
                    let locked = lock
                        .entries
                        .get(&(kind.into(), name.into()))
                        .filter(|_| origin.scope == Scope::User);
                    let agent = catalog.agent(name).filter(|_| kind == Sort::Agent && !is_shadowed);
                    Entry {
                        kind,
                        name: name.into(),
                        description: text::one_line(description, 400),
                        scope: origin.scope.as_str(),
                        is_shadowed,
                        is_added: locked.is_some(),
                        version: locked.and_then(|locked| locked.version.clone()),
                        skills: agent.map(|it| it.skills.clone()).unwrap_or_default(),
                        equipped: agent.and(equipped.get(name)).cloned().unwrap_or_default(),
                    }
                };
            let shadowed = catalog.shadowed.iter().filter_map(|it| {
                Some((serde_json::from_value(it.kind.into()).ok()?, &*it.name, "", &it.origin))
            });
            let items = all(&catalog)
                .map(|it| entry(false, it))
                .chain(shadowed.map(|it| entry(true, it)))
                .collect();
            let problem = |it: &gremio_catalog::Problem| {
                let message =
                    it.message.replace("waits for `gremio trust`", "a personal library cannot do");
                Some(format!(
                    "{}:{}: {message}",
                    it.path.strip_prefix(places.user_scope()).ok()?.display(),
                    it.line
                ))
            };
            let problems = catalog
                .problems
                .iter()
                .filter(|problem| problem.code != "shadowed")
                .filter_map(problem)
                .collect();
            let marketplaces = Market::new(&catalog)?
                .settings
                .marketplaces
                .into_iter()
                .map(|marketplace| marketplace.name)
                .collect();
            Ok(LibraryView { items, marketplaces, problems })
        })
        .await
    }

    pub async fn definition(&self, person: &Person, sort: Sort, name: &str) -> Result<Definition> {
        let catalog = self.catalog_of(&person.name).await?;
        let name = name.to_string();
        blocking(move || {
            let own = own_file(&catalog, sort, &name).ok().and_then(|it| text_file::read(&it).ok());
            let body = match sort {
                Sort::Agent => catalog.agent(&name).map(|it| it.prompt.clone()),
                Sort::Skill => find(&catalog.skills, &name).and_then(|it| it.body().ok()),
                Sort::Command => find(&catalog.commands, &name).and_then(|it| it.body().ok()),
            };
            let body = body.or(own.as_ref().map(|_| String::new())).ok_or_else(|| absent(&name))?;
            Ok(Definition {
                html: gremio_sys::markdown::safe_html(&body),
                tokens: tokens::estimate(&body),
                text: own,
            })
        })
        .await
    }

    /// Writes the main file of something in a person's library, which need not exist yet.
    pub async fn write_definition(
        &self,
        person: &Person,
        sort: Sort,
        name: &str,
        text: String,
    ) -> Result<()> {
        if text.len() > MAX_DEFINITION_BYTES {
            return Err(Error::TooLarge(format!(
                "a definition may have {MAX_DEFINITION_BYTES} bytes"
            )));
        }
        let name = name.to_string();
        self.with_draft(person, true, move |catalog| {
            let file = own_file(catalog, sort, &name)?;
            fs::create_dir_all(file.with_file_name(""))?;
            Ok(fs::write(file, text)?)
        })
        .await
    }

    pub async fn remove_definition(&self, person: &Person, sort: Sort, name: &str) -> Result<()> {
        let name = name.to_string();
        self.with_draft(person, true, move |catalog| {
            let file = own_file(catalog, sort, &name)?;
            let library = Library::open(&catalog.places, Scope::User)?;
            if library.lock()?.entries.contains_key(&(sort.into(), name.clone())) {
                let market = Market::new(catalog)?;
                let plan = market.plan_remove(
                    &library,
                    &[format!("{}:{name}", Kind::from(sort).word())],
                    true,
                )?;
                plan.refused
                    .first()
                    .map_or(Ok(()), |it| Err(Error::Conflict(it.reason.clone())))?;
                return Ok(market.apply(&plan)?);
            }
            match sort {
                _ if !file.exists() => Err(absent(&name)),
                Sort::Command => Ok(fs::remove_file(file)?),
                _ => Ok(fs::remove_dir_all(file.with_file_name(""))?),
            }
        })
        .await
    }

    /// It holds in every room that this person brings the agent to.
    pub async fn equip(
        &self,
        person: &Person,
        agent: &str,
        skill: &str,
        is_on: bool,
    ) -> Result<()> {
        let agent = agent.to_string();
        let skill = skill.to_string();
        self.with_draft(person, true, move |catalog| {
            let agent = &catalog.agent(&agent).ok_or_else(|| absent(&agent))?.name;
            let known = find(&catalog.skills, &skill).map(|it| &it.name);
            let skill = known.or((!is_on).then_some(&skill)).ok_or_else(|| absent(&skill))?;
            Ok(equipment::set(&catalog.places, agent, skill, is_on).map(drop)?)
        })
        .await
    }
}
