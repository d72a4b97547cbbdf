//! `gremio why`

mod missing;
mod print;
mod visibility;

use std::path::{Path, PathBuf};

use gremio_agent::Effort;
use gremio_catalog::exported::{ExportedCopies, Manifest, is_marked};
use gremio_catalog::portability::{self, Sort, Subject};
use gremio_catalog::text_file;
use gremio_catalog::{
    Catalog, Dialect, Findable, Kind, Named, Origin, Places, Problem, Scope, Skill, find,
    is_builtin_agent, tokens,
};
use gremio_export::{Deliveries, Outlook};

use serde::Serialize;
use visibility::{Ranking, Visibility};

use crate::failure::{Exit, Result};
use crate::flags::Flags;
use crate::{dry_run, embedded, screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// A skill, agent, command, doc or rule, or the path of its file
    name: String,
    /// Show how it ranks for this request
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// Whose view to take [default: build]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Whose window sets the catalog's budget
    #[arg(long, short, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// One file that answers to the name.
#[derive(Serialize)]
struct Found {
    name: String,
    kind: Sort,
    #[serde(flatten)]
    origin: Origin,
    state: State,
    /// The file that wins over it, that switches it off, or that it was copied from.
    by: Option<PathBuf>,
    /// The files that it wins over. A built-in agent is `builtin:NAME`.
    shadows: Vec<PathBuf>,
    /// The other copies of its source, when it is stale.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_copies: Vec<PathBuf>,
    /// What the model sees of it, when it is active.
    model: Option<Visibility>,
    /// What it adds to a thread once loaded; for an agent, to its own.
    body_tokens: u64,
    keys: Keys,
    problems: Vec<Problem>,
    ranking: Option<Ranking>,
    harnesses: Vec<Outlook>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Active,
    Shadowed,
    Off,
    Failed,
    /// An exported copy whose source is gone.
    Stale,
}

#[derive(Default, Serialize)]
struct Keys {
    applied: Vec<String>,
    ignored: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result {
    let flags = Flags {
        agent: arguments.agent.clone(),
        model: arguments.model.clone(),
        ..Flags::default()
    };
    let name = arguments.name.trim().trim_start_matches(['@', '$']);
    let loaded = flags.builder(setup::places()?).short_lived().load(&format!("@{name}"))?;
    let catalog = loaded.catalog().clone();
    let name =
        if catalog.places.cwd.join(name).exists() { name } else { name.trim_start_matches('/') };
    let agent = loaded.agent().clone();
    let prompt = arguments.prompt.as_deref();
    let (turn, _) = dry_run::dry_run(loaded, prompt.unwrap_or_default())?;
    let finder = embedded::finder(&catalog.places);
    let matches =
        prompt.map(|text| finder.search(&catalog, text, Effort::Thorough, usize::MAX, &|_, _| {}));
    let view = visibility::View {
        catalog: &catalog,
        agent: &agent,
        turn: &turn,
        matches: matches.as_ref(),
    };

    let source = source_of(name, &catalog.places);
    let mut all = candidates(&catalog, source.as_deref().unwrap_or(name), &view);
    let sources = all.iter().map(|found| found.origin.path.as_path()).collect();
    let deliveries = Deliveries::of(&catalog.places, &Dialect::HARNESSES, &sources);
    for found in &mut all {
        found.read(&catalog, &deliveries);
    }
    let missing = all.is_empty().then(|| missing::Missing::of(&catalog, name));
    match (&missing, arguments.json) {
        (_, true) => {
            screen::json(&serde_json::json!({"name": name, "found": all, "missing": missing}))
        }
        (Some(missing), false) => missing.print(name, &catalog.places),
        (None, false) => print::all(&all, &catalog.places),
    }
    Ok(if missing.is_some() { Exit::Fail } else { Exit::Done })
}

/// If `name` is the path of an exported copy, this is the path of the file that counts in its
/// place.
fn source_of(name: &str, places: &Places) -> Option<String> {
    let root = &places.root;
    let path = places.absolute(name, &places.cwd);
    let records = Manifest::read(root).ok().filter(|_| name.contains(['/', '.']))?.outputs;
    let copy = [path.join("SKILL.md"), path].into_iter().find(|file| is_marked(file))?;
    let source = root.join(&records.iter().find(|record| root.join(&record.path) == copy)?.source);
    source.exists().then(|| source.display().to_string())
}

fn sort_of(skill: &Skill) -> Sort {
    match skill.kind {
        Kind::Skill => Sort::Skill,
        Kind::Command => Sort::Command,
        Kind::Rule => Sort::Rule,
        Kind::Doc => Sort::Doc,
    }
}

/// Every file that answers to the name, the winners first.
fn candidates(catalog: &Catalog, name: &str, view: &visibility::View) -> Vec<Found> {
    let path = catalog.places.absolute(name, &catalog.places.cwd);
    let is_at =
        |file: &Path| name.contains(['/', '.']) && (file == path || file.parent() == Some(&path));
    let mut all = Vec::new();
    let own = catalog.agents.iter().map(|agent| find(&agent.own_skills, name));
    let named = [find(&catalog.skills, name), find(&catalog.commands, name), catalog.doc(name)]
        .into_iter()
        .chain(own);
    let named: Vec<&Origin> =
        named.flatten().map(Named::origin).chain(catalog.agent(name).map(Named::origin)).collect();
    for (at, entry) in catalog.findable().enumerate() {
        let (kind, origin) = match entry {
            Findable::Skill(skill) => (sort_of(skill), &skill.origin),
            Findable::Agent(agent) => (Sort::Agent, &agent.origin),
        };
        if named.iter().any(|wanted| std::ptr::eq(*wanted, origin)) || is_at(&origin.path) {
            let losers = catalog
                .shadowed
                .iter()
                .filter(|loser| loser.by == *origin && loser.name == entry.name());
            let overrides = kind == Sort::Agent
                && origin.scope != Scope::Builtin
                && is_builtin_agent(entry.name());
            let builtin = overrides.then(|| format!("builtin:{}", entry.name()).into());
            all.push(Found {
                shadows: losers.map(|loser| loser.origin.path.clone()).chain(builtin).collect(),
                model: Some(view.visibility(entry)),
                ranking: view.ranking(at, entry.name()),
                body_tokens: tokens::estimate(&entry.body()),
                ..Found::new(entry.name(), kind, origin, State::Active, None)
            });
        }
    }
    let is_stem = |file: &Path| {
        file.file_name().is_some_and(|file_name| {
            file_name
                .to_string_lossy()
                .split('.')
                .next()
                .is_some_and(|stem| stem.eq_ignore_ascii_case(name))
        })
    };
    for file in catalog.instructions.iter().filter(|instruction| {
        is_at(&instruction.origin.path)
            || is_stem(&instruction.origin.path)
            || instruction.origin.path.ends_with(name)
    }) {
        let found = Found::new(name, Sort::Rule, &file.origin, State::Active, None);
        all.push(Found { model: Some(visibility::instruction(file)), ..found });
    }
    let winners: Vec<String> = all.iter().map(|found| found.name.clone()).collect();
    let is_named = |known: &str| {
        known.eq_ignore_ascii_case(name) || winners.iter().any(|winner| winner == known)
    };
    for lost in
        catalog.shadowed.iter().filter(|loser| is_named(&loser.name) || is_at(&loser.origin.path))
    {
        let kind = match lost.kind {
            "agent" => Sort::Agent,
            "command" => Sort::Command,
            "doc" => Sort::Doc,
            _ => Sort::Skill,
        };
        all.push(Found::new(&lost.name, kind, &lost.origin, State::Shadowed, Some(&lost.by.path)));
    }
    for (skill, by) in catalog
        .disabled
        .iter()
        .filter(|(skill, _)| is_named(&skill.name) || is_at(&skill.origin.path))
    {
        all.push(Found::new(&skill.name, sort_of(skill), &skill.origin, State::Off, Some(by)));
    }
    let is_its = |file: &Path| {
        is_at(file) || is_stem(file) || file.parent().is_some_and(|parent| parent.ends_with(name))
    };
    for orphans in &catalog.orphans {
        let is_asked = is_its(&orphans.source)
            || orphans.copies.iter().any(|copy| copy.key.is_empty() && is_its(&copy.path));
        if is_asked {
            all.extend(Found::stale(name, orphans, catalog));
        }
    }
    for problem in catalog
        .problems
        .iter()
        .filter(|problem| is_its(&problem.path) && problem.code != "stale-copy")
    {
        if let Some((kind, origin)) = catalog
            .place_of(&problem.path)
            .filter(|_| all.iter().all(|found| found.origin.path != problem.path))
        {
            all.push(Found::new(name, kind, &origin, State::Failed, None));
        }
    }
    all
}

impl Found {
    fn new(name: &str, kind: Sort, origin: &Origin, state: State, by: Option<&PathBuf>) -> Self {
        Self {
            name: name.into(),
            kind,
            origin: origin.clone(),
            state,
            by: by.cloned(),
            shadows: Vec::new(),
            other_copies: Vec::new(),
            model: None,
            body_tokens: 0,
            keys: Keys::default(),
            problems: Vec::new(),
            ranking: None,
            harnesses: Vec::new(),
        }
    }

    /// The one finding that stands for all the copies of a source that is gone.
    fn stale(
        name: &str,
        ExportedCopies { source, copies }: &ExportedCopies,
        catalog: &Catalog,
    ) -> Option<Self> {
        let (kind, origin) = copies.iter().find_map(|copy| catalog.place_of(&copy.path))?;
        let paths = || copies.iter().map(|copy| &copy.path);
        let is_its =
            |problem: &&Problem| problem.code == "stale-copy" && problem.path == copies[0].path;
        Some(Self {
            other_copies: paths().filter(|path| **path != origin.path).cloned().collect(),
            problems: catalog.problems.iter().filter(is_its).cloned().collect(),
            ..Self::new(name, kind, &origin, State::Stale, Some(source))
        })
    }

    /// Fills in what its file says.
    fn read(&mut self, catalog: &Catalog, deliveries: &Deliveries) {
        if self.state == State::Stale {
            return;
        }
        let path = &self.origin.path;
        let is_its = |problem: &&Problem| problem.path == *path && problem.code != "shadowed";
        self.problems = catalog.problems.iter().filter(is_its).cloned().collect();
        let text = text_file::read(path).unwrap_or_default();
        // An entry in a settings file, or a built-in agent, has no file of its own to judge.
        let is_own_file = path.is_file()
            && !path.to_string_lossy().contains(".json")
            && !path.ends_with("config.toml");
        let Some(document) = gremio_catalog::parse(path, &text).ok().filter(|_| is_own_file) else {
            return;
        };
        let keys = document.fields.iter().flat_map(|fields| fields.0.keys().cloned());
        (self.keys.applied, self.keys.ignored) =
            keys.partition(|key| portability::applies(self.kind, key));
        if self.body_tokens == 0 {
            self.body_tokens = tokens::estimate(document.body);
        }
        let subject =
            Subject { sort: self.kind, path, dialect: self.origin.dialect, document: &document };
        self.harnesses = Dialect::HARNESSES
            .map(|harness| deliveries.assess_with_others(harness, &subject, &catalog.places))
            .into();
    }
}
