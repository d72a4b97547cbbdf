//! `gremio find`

use std::io::{self, BufRead};
use std::sync::Arc;

use gremio_agent::Effort;
use gremio_catalog::{Catalog, Findable, Skill};
use gremio_host::Found;
use gremio_search::{Match, Strength};
use serde_json::{Value, json};

use crate::failure::{Exit, Failure, Result};
use crate::{embedded, screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// A request, or `-` to read one a line from standard input
    #[arg(required = true)]
    query: Vec<String>,
    /// Show at most this many matches
    #[arg(long, short = 'n', default_value_t = 10, value_name = "N")]
    limit: usize,
    /// Print one JSON object for each request
    #[arg(long)]
    json: bool,
    /// Add the evidence behind each score
    #[arg(long, requires = "json")]
    explain: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = Arc::new(setup::catalog(setup::places()?, false));
    setup::check_settings(&catalog)?;
    for problem in &catalog.problems {
        screen::note(&screen::problem(problem, &catalog.places));
    }
    let finder = embedded::finder(&catalog.places);
    let mut last_fault = None;
    let mut answer = |query: &str| {
        // Agents are matched too but not shown, so the limit leaves room for them.
        let limit = arguments.limit.saturating_add(catalog.agents.len());
        let found = embedded::with_bar("Indexing", |report| {
            finder.search(&catalog, query, Effort::Thorough, limit, report)
        });
        if let Some(fault) =
            found.fault.as_ref().filter(|fault| last_fault.as_ref() != Some(*fault))
        {
            screen::note(&format!("warning: matching by words alone: {fault}"));
            last_fault = Some(fault.clone());
        }
        print(&catalog, &found, arguments);
    };
    let query = arguments.query.join(" ");
    if query == "-" {
        for line in io::stdin().lock().split(b'\n') {
            let unreadable = |error| Failure::usage(format!("cannot read standard input: {error}"));
            answer(&String::from_utf8_lossy(&line.map_err(unreadable)?));
        }
    } else if query.trim().is_empty() {
        return Err(Failure::usage("the request is empty; say what to look for"));
    } else {
        answer(&query);
    }
    Ok(Exit::Done)
}

fn print(catalog: &Catalog, found: &Found, arguments: &Arguments) {
    let skills = found.matches.iter().filter_map(|found| match catalog.entry(found.item)? {
        Findable::Skill(skill) => Some((skill, found)),
        Findable::Agent(_) => None,
    });
    let skills: Vec<_> = skills.take(arguments.limit).collect();
    if arguments.json {
        let results =
            skills.iter().map(|(skill, matched)| result(skill, matched, arguments.explain));
        screen::json(&json!({"results": results.collect::<Vec<_>>(), "model": found.model}));
    } else if skills.is_empty() {
        screen::note("Nothing matches.");
    } else {
        let row = |(skill, matched): &(&Skill, &Match)| {
            let kind = json!(skill.kind).as_str().unwrap_or_default().into();
            let strength = strength(matched.strength).into();
            let score = format!("{:.2}", matched.score);
            vec![skill.name.clone(), kind, strength, score, skill.description.clone()]
        };
        let header = ["NAME", "KIND", "STRENGTH", "SCORE", "DESCRIPTION"];
        screen::table(&header, skills.iter().map(row).collect());
    }
}

fn result(skill: &Skill, found: &Match, explain: bool) -> Value {
    let short = |number: f32| (f64::from(number) * 1e4).round() / 1e4;
    let mut result = json!({
        "name": skill.name,
        "score": short(found.score),
        "strength": strength(found.strength),
        "kind": skill.kind,
        "path": skill.origin.path.to_string_lossy(),
    });
    if explain {
        let evidence = found.evidence;
        result["evidence"] = json!({
            "head": short(evidence.head),
            "body": short(evidence.body),
            "name": short(evidence.name),
            "covered": short(evidence.covered),
            "request": short(evidence.request),
            "similarity": evidence.similarity.map(short),
        });
    }
    result
}

fn strength(strength: Strength) -> &'static str {
    match strength {
        Strength::Weak => "weak",
        Strength::Strong => "strong",
        Strength::Confident => "confident",
    }
}
