//! What `why` found, for people.

use std::collections::HashSet;

use gremio_catalog::portability::{Effect, Sort};
use gremio_catalog::{Places, Scope};
use gremio_export::{Delivery, Outlook};

use super::visibility::Ranking;
use super::{Found, State};
use crate::screen;

pub fn all(all: &[Found], places: &Places) {
    for (at, found) in all.iter().enumerate() {
        screen::print(if at == 0 { "" } else { "\n" });
        one(found, places);
    }
}

fn one(found: &Found, places: &Places) {
    let row = |label: &str, text: &str| screen::line(&format!("  {label:9}{text}"));
    let by = found.by.as_ref().map(|path| places.show(path)).unwrap_or_default();
    let state = match found.state {
        State::Active => "active".into(),
        State::Shadowed => format!("shadowed by {by}; rename one to use both"),
        State::Off => format!("switched off in {by}"),
        State::Failed => "did not load".into(),
        State::Stale => "a stale copy, which gremio ignores".into(),
    };
    screen::line(&format!(
        "{} {}: {state}",
        format!("{:?}", found.kind).to_lowercase(),
        found.name
    ));
    match found.origin.scope {
        Scope::Builtin => row("found", "built into gremio"),
        scope => row(
            "found",
            &format!(
                "{} ({}, {})",
                places.show(&found.origin.path),
                scope.as_str(),
                found.origin.dialect.title()
            ),
        ),
    }
    found.other_copies.iter().for_each(|path| row("also", &places.show(path)));
    for path in &found.shadows {
        match path.to_string_lossy().strip_prefix("builtin:") {
            Some(name) => row(
                "shadows",
                &format!("the built-in `{name}`, which gives only what this file leaves out"),
            ),
            None => row("shadows", &places.show(path)),
        }
    }
    if let Some(visibility) = &found.model {
        row(
            "model",
            &format!(
                "{}: {}",
                if visibility.visible { "sees it" } else { "cannot see it" },
                visibility.how
            ),
        );
        let body = if found.kind == Sort::Agent { "in its own thread" } else { "once loaded" };
        row(
            "costs",
            &format!(
                "~{} tokens in every request, ~{} {body}",
                visibility.tokens, found.body_tokens
            ),
        );
    }
    if !found.keys.applied.is_empty() || !found.keys.ignored.is_empty() {
        let ignored = if found.keys.ignored.is_empty() {
            String::new()
        } else {
            format!("; no effect: {}", found.keys.ignored.join(", "))
        };
        row("keys", format!("{}{ignored}", found.keys.applied.join(", ")).trim_start_matches("; "));
    }
    for problem in &found.problems {
        row("problem", &format!("line {}: {}", problem.line, problem.message));
    }
    found.ranking.iter().for_each(|ranking| row("request", &ranked(ranking, found)));
    if !found.harnesses.is_empty() {
        screen::line(&format!("\n  {:13}{:10}NOTES", "HARNESS", "FINDS IT"));
        found.harnesses.iter().for_each(harness);
    }
}

fn ranked(ranking: &Ranking, found: &Found) -> String {
    let behind = if ranking.ahead.is_empty() {
        String::new()
    } else {
        format!(", behind {}", ranking.ahead.join(", "))
    };
    let (Some(rank), Some(strength)) = (ranking.rank, &ranking.strength) else {
        let unlike = behind.replacen("behind", "unlike", 1);
        return format!(
            "does not match{unlike}; put the request's words in its description, or run \
             `gremio index`"
        );
    };
    let outcome = match (ranking.loaded, ranking.hinted) {
        (true, _) => "would be loaded",
        (_, true) => "would be pointed out to the model",
        _ if found.model.as_ref().is_some_and(|visibility| !visibility.visible) => {
            "would not be pointed out, as the model cannot see it"
        }
        _ if strength == "weak" => "would not be pointed out, as that takes a strong match",
        _ if found.kind == Sort::Agent => {
            "would not be pointed out, as the model has its list of agents"
        }
        _ => "would not be pointed out, as hints are off or go to others",
    };
    format!("ranks {rank} as a {strength} match{behind}; it {outcome}")
}

fn exported(Delivery { copy, settings, stale, left_out, .. }: &Delivery) -> Vec<String> {
    let mut notes = Vec::new();
    notes.extend(copy.iter().map(|copy| format!("through the copy at {}", copy.display())));
    notes.extend(settings.iter().map(|setting| format!("export wrote {setting}")));
    notes.extend(stale.iter().map(|fix| format!("that is stale: {fix}")));
    notes.extend(left_out.iter().map(|why| format!("export leaves it out: {why}")));
    notes
}

fn harness(Outlook { assessment, export }: &Outlook) {
    let mut ignored = Vec::new();
    let mut others = Vec::new();
    for remark in &assessment.remarks {
        if remark.effect == Effect::Ignored && !remark.gives_spelling {
            ignored.push(remark);
        } else {
            others.push(remark);
        }
    }
    let ignored: Vec<String> =
        ignored.iter().flat_map(|remark| &remark.key).map(|key| format!("`{key}`")).collect();
    let mut notes: Vec<String> = assessment
        .reason
        .iter()
        .cloned()
        .chain(export.iter().flat_map(exported))
        .chain(others.iter().map(|remark| remark.message.clone()))
        .collect();
    let mut said = HashSet::new();
    notes.retain(|note| said.insert(note.clone()));
    if !ignored.is_empty() {
        notes.push(format!("ignores {}", ignored.join(", ")));
    }
    let head = format!(
        "  {:13}{:10}",
        assessment.harness.title(),
        if assessment.finds { "yes" } else { "no" }
    );
    screen::line(format!("{head}{}", notes.join(&format!("\n{:25}", ""))).trim_end());
}
