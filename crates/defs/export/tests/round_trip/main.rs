//! Random definitions from every dialect, exported and read back without their sources.
#![allow(clippy::unwrap_used)]

mod project;

use std::fs;
use std::path::Path;

use fastrand::Rng;
use gremio_catalog::expand::{Piece, expand};
use gremio_catalog::exported::MANIFEST;
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::portability::Sort;
use gremio_catalog::writing::{Item, ItemKind, State};
use gremio_catalog::{Agent, App, Catalog, Dialect, Kind, Places, Skill, Transport};
use gremio_export::{Options, export};
use project::Project;
use serde_json::json;

/// For a longer search, set `EXPORT_SEEDS`.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("EXPORT_SEEDS").map_or(8, |seeds| seeds.parse().unwrap())
}

/// All that gremio shows of a project.
fn view(catalog: &Catalog) -> serde_json::Value {
    let Catalog { skills, commands, agents, instructions, apps, problems, rules, .. } = catalog;
    json!([skills, commands, agents, instructions, apps, problems, rules.len()])
}

/// The pieces of a skill's body when it is given two arguments.
fn invoked(skill: &Skill) -> Vec<String> {
    let pieces = expand(&skill.body().unwrap(), &skill.syntax, "one two", &[]);
    let text = |piece| match piece {
        Piece::Text(text) => text,
        Piece::Shell(shell) => shell.command,
        Piece::File { path, .. } => path,
    };
    pieces.into_iter().map(text).collect()
}

/// The verdict on each of some typical calls by an agent.
fn access(catalog: &Catalog, agent: &Agent) -> Vec<Verdict> {
    let policy = Policy::new(catalog, agent);
    let root = &catalog.places.root;
    let attempts = [
        ("read", Action::path("read", &root.join("a.txt"))),
        ("read", Action::path("read", &root.join("secrets/a.txt"))),
        ("edit", Action::path("edit", &root.join("a.txt"))),
        ("write", Action::path("edit", &root.join("a.txt"))),
        ("bash", Action::text("bash", "git diff x")),
        ("bash", Action::text("bash", "rm x")),
        ("webfetch", Action::text("webfetch", "https://example.invalid")),
        ("task", Action::text("task", "general")),
    ];
    let verdict = |(tool, action): (&str, Action)| {
        let is_listed = agent.tools.as_ref().is_none_or(|all| all.iter().any(|name| name == tool));
        let is_offered = is_listed && policy.removes(tool).is_none_or(|_| tool != "write");
        if is_offered { policy.judge(&action).verdict } else { Verdict::Deny }
    };
    attempts.map(verdict).into()
}

/// Every text in an app's settings, with its variables filled in.
fn filled(app: &App, places: &Places) -> Vec<String> {
    let texts: Vec<&String> = match &app.transport {
        Transport::Stdio { command, variables, .. } => {
            command.iter().chain(variables.keys()).chain(variables.values()).collect()
        }
        Transport::Http { url, headers, .. } => [url].into_iter().chain(headers.values()).collect(),
    };
    texts
        .iter()
        .map(|text| app.fill(text, places, &|name| Some(format!("<{name}>"))).unwrap())
        .collect()
}

/// Asserts that an item means `after` its export what it did `before`, or names the loss.
#[track_caller]
fn compare(
    item: &Item,
    before: &Catalog,
    bodies: &[(String, Vec<String>)],
    after: &Catalog,
    case: &str,
) {
    let name = &item.name;
    let says = |part| item.losses.iter().any(|loss| loss.contains(part));
    match item.kind {
        ItemKind::Skill | ItemKind::Command => {
            let old = before.invocable(name).unwrap();
            let new = after.invocable(name).expect(case);
            assert_eq!(old.description, new.description, "{case}");
            assert!(old.model_invocable == new.model_invocable || says("only a person"), "{case}");
            let (_, body) = bodies.iter().find(|(known, _)| known == name).unwrap();
            // Gremio fills in `$1` in any command, even where its own harness leaves that as text.
            let format = new.origin.dialect.format(Sort::Command);
            let is_lenient = new.kind == Kind::Command
                && format.is_some_and(|format| format.first_argument.is_none())
                && body.concat().contains('$');
            if !says("argument") && !says("shell") && !is_lenient {
                assert_eq!(*body, invoked(new), "{case}");
            }
        }
        ItemKind::Agent => {
            let old = before.agent(name).unwrap();
            let new = after.agent(name).expect(case);
            assert_eq!(
                (&old.description, old.prompt.trim()),
                (&new.description, new.prompt.trim()),
                "{case}"
            );
            assert!(item.wider.is_empty(), "{case}");
            for (old, new) in access(before, old).into_iter().zip(access(after, new)) {
                let may_widen =
                    says("both") || says("also gives") || (old == Verdict::Ask && says("approval"));
                let may_narrow = says("neither") || says("counterpart");
                let is_announced = if new < old { may_widen } else { may_narrow };
                assert!(old == new || is_announced, "{old:?} {new:?} {case}");
            }
        }
        ItemKind::App => {
            let old = filled(before.apps.first().expect(case), &before.places);
            let new = filled(after.apps.first().expect(case), &after.places);
            assert_eq!(old, new, "{case}");
        }
        _ => {
            let old = before
                .instructions
                .iter()
                .find(|instruction| instruction.origin.path.ends_with(&item.source))
                .unwrap();
            let kept = after.instructions.iter().any(|instruction| {
                instruction.text.contains(&old.text) && instruction.globs == old.globs
            });
            assert!(kept || says("becomes a skill"), "{case}");
        }
    }
}

#[test]
fn a_copy_means_what_its_source_did_or_the_loss_is_named() {
    let mut compared = 0;
    for (seed, to) in seeds().flat_map(|seed| Dialect::HARNESSES.map(|to| (seed, to))) {
        let project = Project::random(&mut Rng::with_seed(seed * 7 + to as u64));
        let before = project.load();
        let all = before.skills.iter().chain(&before.commands);
        let bodies: Vec<_> = all.map(|skill| (skill.name.clone(), invoked(skill))).collect();
        let report = export(&project.places, &[to], Options::default()).unwrap();
        for path in &project.sources {
            fs::remove_file(path).unwrap();
        }
        // Gremio ignores a copy that is on record, even when its source is gone.
        let _ = fs::remove_file(project.places.root.join(MANIFEST));
        let after = project.load();
        // What is written for these items only names their source, or switches it off.
        let leans_on_source = |item: &Item| match item.kind {
            ItemKind::Rule => to == Dialect::OpenCode,
            ItemKind::Skill => after.invocable(&item.name).is_none() && is_found(to, &item.source),
            _ => false,
        };
        for item in &report.targets[0].items {
            assert!(item.state != State::LeftOut || !item.losses.is_empty());
            if item.state == State::Exported && !leans_on_source(item) {
                compare(
                    item,
                    &before,
                    &bodies,
                    &after,
                    &format!("seed {seed} to {to:?}: {}", json!(item)),
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 200, "{compared}");
}

fn is_found(to: Dialect, skill: &Path) -> bool {
    let format = to.format(Sort::Skill).unwrap();
    format.project_folders.iter().any(|folder| skill.starts_with(folder))
}

#[test]
fn exports_in_any_order_change_neither_each_other_nor_what_gremio_sees() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let project = Project::random(&mut rng);
        let before = view(&project.load());
        let mut order = Dialect::HARNESSES;
        let options = Options { allow_wider: rng.bool(), ..Options::default() };
        rng.shuffle(&mut order);
        for to in order {
            export(&project.places, &[to], options).unwrap();
        }
        let again = export(&project.places, &order, options).unwrap();
        assert!(again.changes.is_empty(), "seed {seed}: {:?}", again.changes);
        assert_eq!(before, view(&project.load()), "seed {seed}");
    }
}
