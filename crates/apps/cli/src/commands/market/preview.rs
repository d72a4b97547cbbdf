//! What a person reads before they agree. A publisher's text never starts a line of its own.

use gremio_catalog::{Scope, Severity};
use gremio_market::{Capability, CapabilityKind, Change, Outcome, Plan, Review};
use gremio_sys::text;
use serde_json::json;

use crate::screen::{count, thousands};

const LABEL_WIDTH: usize = 12;

/// The text on one line, with nothing cut.
pub fn flat(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ⏎ ")
}

pub fn of_plan(plan: &Plan) -> String {
    let shown = || plan.changes.iter().filter(|change| change.outcome != Outcome::Restored);
    let mut text: String =
        shown().filter_map(|change| Some(of_change(change, change.review.as_ref()?))).collect();
    let mut powers = shown().flat_map(|change| &change.review).flat_map(|review| &review.powers);
    if plan.scope != Scope::Project && powers.any(|power| power.kind != CapabilityKind::Script) {
        text += &format!(
            "In the {}'s scope, all of this runs without `gremio trust`.\n\n",
            plan.scope.as_str()
        );
    }
    text + &new_access(plan)
}

/// This comes last, next to the question, so that no diff can push it off the screen.
fn new_access(plan: &Plan) -> String {
    let mut text = String::new();
    for Change { kind, name, new_access, .. } in &plan.changes {
        if !new_access.is_empty() {
            let what = new_access.in_words();
            text += &format!("NEW ACCESS: the {kind} `{name}` may {what} without asking.\n\n");
        }
    }
    text
}

fn of_change(change: &Change, review: &Review) -> String {
    let old = change
        .previous
        .as_ref()
        .and_then(|previous| previous.version.as_ref())
        .filter(|version| Some(*version) != review.about.version.as_ref());
    let versions: Vec<&str> =
        old.into_iter().chain(&review.about.version).map(String::as_str).collect();
    let mut text =
        format!("{} {} {}", change.kind, change.name, versions.join(" → ")).trim_end().to_string();
    text.extend(change.needed_by.iter().map(|dependent| format!(", needed by {dependent}")));
    let commit = change.entry.as_ref().and_then(|entry| entry.commit.as_ref()?.get(..10));
    let source = change
        .source
        .iter()
        .map(|source| commit.map_or(source.clone(), |commit| format!("{source} at {commit}")));
    text += &format!("\n{}", of_review(review, source.collect()));
    let Some(diff) = change.diff.as_ref().filter(|_| change.outcome != Outcome::Forked) else {
        return text + "\n";
    };
    text += &rows("NEW POWERS", change.new_powers.iter().map(power).collect());
    format!("{text}\n{diff}\n")
}

pub fn of_review(review: &Review, source: Vec<String>) -> String {
    let Review { about, tokens, .. } = review;
    let finding = |finding: &gremio_market::Finding| {
        let level = if finding.severity == Severity::Error { "error" } else { "warning" };
        format!("{level}[{}] {}:{}: {}", finding.code, finding.path, finding.line, finding.message)
    };
    let or = |all: Vec<String>, none: &str| if all.is_empty() { vec![none.into()] } else { all };
    let outside = review.outside.iter().map(|link| {
        format!("{}:{} needs `{}`, which is outside its folder", link.path, link.line, link.needs)
    });
    let claims = review.claims.iter().map(|claim| claim.summary.clone());
    let caveat = review.claims.first().map(|_| "the publisher's claim, not verified:".to_string());
    let listed = |names: &[String]| Vec::from_iter((!names.is_empty()).then(|| names.join(", ")));
    let all = [
        ("does", vec![text::one_line(&about.description, 1024)]),
        ("from", source),
        ("hosts", review.access.hosts.iter().cloned().collect()),
        ("credentials", review.access.credentials.iter().cloned().collect()),
        ("author", about.author.iter().cloned().collect()),
        ("licence", or(about.license.iter().cloned().collect(), "none stated")),
        (
            "tokens",
            vec![format!(
                "about {} listed, {} in use",
                thousands(tokens.listed),
                thousands(tokens.loaded)
            )],
        ),
        (
            "files",
            vec![format!("{}, {}", count(review.files.len(), "file"), text::size(review.bytes))],
        ),
        ("needs", listed(&review.needs)),
        ("carries", listed(&review.carries)),
        ("check", or(review.findings.iter().map(finding).collect(), "no problems")),
        ("warning", outside.collect()),
        ("evals", caveat.into_iter().chain(claims).collect()),
        ("could run", or(review.powers.iter().map(power).collect(), "nothing")),
    ];
    all.into_iter().map(|(label, lines)| rows(label, lines)).collect()
}

fn power(power: &Capability) -> String {
    let kind = json!(power.kind).as_str().unwrap_or_default().to_string();
    match power.kind {
        CapabilityKind::Script | CapabilityKind::Tool => format!("{kind}: {}", power.path),
        _ => format!("{kind}: {} {}", power.path, power.what),
    }
}

fn rows(label: &str, lines: Vec<String>) -> String {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels
        .zip(lines)
        .map(|(label, line)| format!("  {label:LABEL_WIDTH$}{}\n", flat(&line)))
        .collect()
}
