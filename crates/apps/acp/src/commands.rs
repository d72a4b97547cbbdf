//! What an editor offers after a `/`. The composer decides what each one means.

use std::collections::HashSet;

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, UnstructuredCommandInput,
};
use gremio_catalog::{Catalog, Kind, Skill};
use gremio_session::verbs::{FrontEnd, OWN};
use gremio_sys::text;

/// The most skills that are offered, since the whole list is sent on every change. The rest still
/// answer to `/name` and `@name`.
const MAX_SKILLS: usize = 500;

fn command(name: &str, about: &str, hint: &str) -> AvailableCommand {
    let input = || AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint));
    AvailableCommand::new(name, text::one_line(about, 200)).input((!hint.is_empty()).then(input))
}

pub fn verbs(catalog: &Catalog) -> Vec<AvailableCommand> {
    let verbs = FrontEnd::Editor.verbs().into_iter().map(|verb| {
        let prefix = if catalog.invocable(verb.name).is_some() { OWN } else { "" };

        command(&format!("{prefix}{}", verb.name), verb.about, verb.hint)
    });
    verbs.collect()
}

/// The verbs and the skills. Of too many skills, it keeps those that only a person can invoke, and
/// then the nearest.
pub fn available(catalog: &Catalog) -> Vec<AvailableCommand> {
    let mut seen = HashSet::new();
    let names = catalog.commands.iter().chain(&catalog.skills).map(|skill| skill.name.as_str());
    let meant =
        names.filter(|name| seen.insert(*name)).filter_map(|name| catalog.invocable_exactly(name));
    let mut skills: Vec<&Skill> = meant.filter(|skill| skill.user_invocable).collect();
    skills.sort_by_key(|skill| {
        let is_for_people =
            skill.kind == Kind::Command || !skill.model_invocable || skill.is_pinned;
        (!is_for_people, skill.origin.layer)
    });
    let mut all = verbs(catalog);
    all.extend(skills.iter().take(MAX_SKILLS).map(|skill| {
        let hint = skill.argument_hint.as_deref().unwrap_or("[arguments]");
        command(&skill.name, &skill.description, &text::one_line(hint, 100))
    }));
    all
}
