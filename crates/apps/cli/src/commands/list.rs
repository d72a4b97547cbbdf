//! `gremio list`

use gremio_catalog::{Agent, Catalog, Instruction, Mode, Origin, Skill};
use serde_json::json;

use crate::failure::{Exit, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// List as if the project were trusted
    #[arg(long)]
    trust: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let mut catalog = setup::catalog(setup::places()?, arguments.trust);
    catalog.problems.extend(gremio_host::agents_without_search(&catalog));
    if arguments.json {
        let disabled = catalog
            .disabled
            .iter()
            .map(|(skill, by)| json!({"name": skill.name, "path": skill.origin.path, "by": by}));
        screen::json(&json!({
            "skills": catalog.skills,
            "agents": catalog.agents,
            "commands": catalog.commands,
            "docs": catalog.docs,
            "instructions": catalog.instructions,
            "tools": catalog.tools,
            "apps": catalog.apps,
            "disabled_apps": catalog.disabled_apps,
            "hooks": catalog.hooks,
            "shadowed": catalog.shadowed,
            "disabled": disabled.collect::<Vec<_>>(),
            "problems": catalog.problems,
        }));
    } else {
        print_tables(&catalog);
    }
    for problem in &catalog.problems {
        screen::note(&screen::problem(problem, &catalog.places));
    }
    Ok(if catalog.settings_error.is_some() { Exit::Usage } else { Exit::Done })
}

fn print_tables(catalog: &Catalog) {
    let from = |origin: &Origin| match origin.scope {
        gremio_catalog::Scope::Builtin => "builtin".into(),
        scope => format!("{}, {}", scope.as_str(), format!("{:?}", origin.dialect).to_lowercase()),
    };
    let skill = |skill: &Skill| {
        let by = match (skill.model_invocable, skill.user_invocable) {
            (true, true) => "anyone",
            (true, false) => "model",
            (false, _) => "person",
        };
        vec![skill.name.clone(), from(&skill.origin), by.into(), skill.description.clone()]
    };
    let doc = |doc: &Skill| {
        let listed = if doc.is_listed { "yes" } else { "when found" };
        vec![doc.name.clone(), listed.into(), doc.description.clone()]
    };
    let agent = |agent: &Agent| {
        let mode = match agent.mode {
            Mode::Primary => "primary",
            Mode::Subagent => "subagent",
            Mode::All => "all",
        };
        vec![agent.name.clone(), from(&agent.origin), mode.into(), agent.description.clone()]
    };
    let instruction = |file: &Instruction| {
        let applies = if file.globs.is_empty() { "always".into() } else { file.globs.join(", ") };
        vec![catalog.places.show(&file.origin.path), from(&file.origin), applies]
    };
    let disabled = catalog
        .disabled
        .iter()
        .map(|(skill, by)| vec![skill.name.clone(), catalog.places.show(by)]);
    let disabled_apps =
        catalog.disabled_apps.iter().map(|off| vec![off.app.name.clone(), off.by.clone()]);
    let state = |trusted: bool| if trusted { "ready" } else { "waits for trust" }.to_string();
    let tables: [(&[&str], Vec<Vec<String>>); 9] = [
        (
            &["SKILL", "FROM", "LOADED BY", "DESCRIPTION"],
            catalog.skills.iter().map(skill).collect(),
        ),
        (&["AGENT", "FROM", "MODE", "DESCRIPTION"], catalog.agents.iter().map(agent).collect()),
        (
            &["COMMAND", "FROM", "RUN BY", "DESCRIPTION"],
            catalog.commands.iter().map(skill).collect(),
        ),
        (&["DOC", "IN THE CATALOG", "ABOUT"], catalog.docs.iter().map(doc).collect()),
        (
            &["INSTRUCTIONS", "FROM", "APPLY"],
            catalog.instructions.iter().map(instruction).collect(),
        ),
        (
            &["TOOL FILE", "FROM", "STATE"],
            catalog
                .tools
                .iter()
                .map(|tool| {
                    vec![
                        catalog.places.show(&tool.origin.path),
                        from(&tool.origin),
                        state(tool.trusted),
                    ]
                })
                .collect(),
        ),
        (
            &["APP", "FROM", "STATE"],
            catalog
                .apps
                .iter()
                .map(|app| vec![app.name.clone(), from(&app.origin), state(app.trusted)])
                .collect(),
        ),
        (
            &["HOOK", "FROM", "STATE", "COMMAND"],
            catalog
                .hooks
                .iter()
                .map(|hook| {
                    vec![
                        format!("{:?} {}", hook.event, hook.matcher),
                        from(&hook.origin),
                        if catalog.restrictions.allows_hook(hook) {
                            state(hook.trusted)
                        } else {
                            "switched off".into()
                        },
                        hook.command.clone(),
                    ]
                })
                .collect(),
        ),
        (&["SWITCHED OFF", "BY"], disabled.chain(disabled_apps).collect()),
    ];
    for (header, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        screen::table(header, rows);
        screen::line("");
    }
    let counts = [
        (catalog.skills.len(), "skill"),
        (catalog.agents.len(), "agent"),
        (catalog.commands.len(), "command"),
        (catalog.docs.len(), "doc"),
        (catalog.problems.len(), "problem"),
    ];
    screen::line(&counts.map(|(number, noun)| screen::count(number, noun)).join(", "));
}
