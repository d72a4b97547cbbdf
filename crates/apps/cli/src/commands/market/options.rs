//! The flags that several of these commands share.

use gremio_catalog::Scope;
use gremio_market::{Choice, Market, Selection};
use gremio_sys::text;
use serde_json::json;

use super::consent;
use crate::failure::{Failure, Result};
use crate::screen;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct ScopeFlags {
    /// For you, in every project [default: this project]
    #[arg(long, short = 'g', visible_alias = "global")]
    user: bool,
    /// For the organisation
    #[arg(long)]
    org: bool,
    #[arg(long, hide = true, value_parser = ["project", "user", "org"])]
    scope: Option<String>,
}

impl ScopeFlags {
    pub fn scope(&self) -> Scope {
        match self.scope.as_deref() {
            scope if self.user || scope == Some("user") => Scope::User,
            scope if self.org || scope == Some("org") => Scope::Org,
            _ => Scope::Project,
        }
    }
}

#[derive(clap::Args)]
pub struct Consent {
    /// Ask nothing. This never discards local edits
    #[arg(long, short)]
    pub yes: bool,
    /// Show what would happen, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct SelectionFlags {
    /// Take this skill; may be repeated, and `*` is all
    #[arg(long, short, value_name = "NAME", value_delimiter = ',')]
    pub skill: Vec<String>,
    /// Take this agent, with its skills; may be repeated
    #[arg(long, short, value_name = "NAME", value_delimiter = ',')]
    pub agent: Vec<String>,
    /// Take what this plugin holds; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    plugin: Vec<String>,
    /// Take everything, as --yes does when nothing is named
    #[arg(long)]
    all: bool,
    /// Only show what the source has
    #[arg(long, short)]
    list: bool,
    /// A branch, a tag or a commit
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// A folder inside the source
    #[arg(long, value_name = "DIR")]
    path: Option<String>,
    /// A published version, which `update` then stays on
    #[arg(long, conflicts_with = "reference")]
    version: Option<String>,
    /// Have this agent load the skills each time it runs
    #[arg(long, value_name = "AGENT")]
    pub equip: Vec<String>,
}

impl SelectionFlags {
    /// Whether the flags say anything that only a source could answer.
    pub fn needs_source(&self) -> bool {
        self.all
            || self.list
            || !self.plugin.is_empty()
            || [&self.reference, &self.path, &self.version].iter().any(|flag| flag.is_some())
    }

    /// Chooses what to take from a source, and asks if there are several things. Returns `None` if
    /// the source was only listed.
    pub fn choose(
        &self,
        market: &Market,
        source: &str,
        consent: &Consent,
    ) -> Result<Option<Choice>> {
        let source = market
            .source(source)?
            .narrowed(self.reference.as_deref(), self.path.as_deref().unwrap_or(""))?;
        let skills = self.skill.clone();
        let agents = self.agent.clone();
        let plugins = self.plugin.clone();
        let mut choice = market.choose(
            &source,
            &Selection { skills, agents, plugins, version: self.version.clone() },
        )?;
        let is_open = !(choice.is_settled || self.all || consent.yes || consent.dry_run)
            && choice.rows().len() > 1;
        if self.list || is_open && !consent::can_ask(consent) {
            list(&choice, consent.json);
            consent::report_refusals(&choice.refused);
            let unsure = || {
                Failure::usage(format!(
                    "{source} has several things; name some with --skill or --agent, or pass --all"
                ))
            };
            return if self.list { Ok(None) } else { Err(unsure()) };
        }
        if is_open {
            let rows = pick(&choice)?;
            choice.keep(&rows);
        }
        Ok(Some(choice))
    }
}

fn list(choice: &Choice, json: bool) {
    let rows = choice.rows().into_iter();
    if json {
        let offers = rows.map(|(kind, name, about)| {
            json!({
                "name": name,
                "kind": kind,
                "version": about.version,
                "description": about.description,
            })
        });
        return screen::json(
            &json!({"offers": offers.collect::<Vec<_>>(), "refused": choice.refused}),
        );
    }
    let rows = rows.map(|(kind, name, about)| {
        vec![
            name.into(),
            kind.into(),
            about.version.clone().unwrap_or_default(),
            about.description.clone(),
        ]
    });
    screen::table(&["NAME", "KIND", "VERSION", "DESCRIPTION"], rows.collect());
}

fn pick(choice: &Choice) -> Result<Vec<usize>> {
    let size = terminal_size::terminal_size_of(std::io::stderr());
    let width = size.map_or(80, |(terminal_size::Width(columns), _)| usize::from(columns));
    let row = |(kind, name, about): (&str, &str, &gremio_market::About)| {
        let line = screen::harmless(&text::one_line(
            &format!("{name} ({kind}): {}", about.description),
            400,
        ))
        .into_owned();
        screen::cut(&line, width.saturating_sub(8).max(20))
    };
    let rows: Vec<String> = choice.rows().into_iter().map(row).collect();
    let picker =
        dialoguer::MultiSelect::new().with_prompt("Space marks, `a` marks all, and Enter goes on");
    match consent::answer(picker.items(&rows).report(false).interact_opt())? {
        Some(picked) if !picked.is_empty() => Ok(picked),
        _ => Err(consent::declined()),
    }
}
