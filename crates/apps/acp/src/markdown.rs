//! What verbs report, as Markdown.

use gremio_agent::ledger::Report;
use gremio_catalog::trust::TrustItem;
use gremio_catalog::{Catalog, Places};
use gremio_host::Diff;
use gremio_session::Choice;
use gremio_session::verbs::OWN;
use gremio_sys::text::{count, one_line, thousands};

use crate::commands;

const MAX_ROWS: usize = 50;
const MAX_DIFF_BYTES: usize = 200_000;

/// Puts text in a code block.
pub fn fenced(text: &str) -> String {
    let fence = gremio_session::transcript::fence_for(text);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// Makes a paragraph of each line of a plain text, since Markdown would run them together.
pub fn paragraphs(text: &str) -> String {
    text.lines().collect::<Vec<_>>().join("\n\n")
}

fn bounded(rows: impl ExactSizeIterator<Item = String>) -> String {
    let more = rows.len().saturating_sub(MAX_ROWS);
    let rest = (more > 0).then(|| format!("\nAnd {more} more."));
    rows.take(MAX_ROWS).chain(rest).collect::<Vec<_>>().join("\n")
}

/// Each choice is shown as the message that chooses it.
pub fn choices(title: &str, choices: &[Choice], catalog: &Catalog) -> String {
    let row = |choice: &Choice| {
        let short = choice.message.replacen(OWN, "", 1);
        let verb = short.trim_start_matches('/').split(' ').next().unwrap_or_default();
        let message = if catalog.invocable(verb).is_some() { &choice.message } else { &short };
        let current = if choice.is_current { " **(current)**" } else { "" };
        // A turn is chosen by a number, which does not say what it was.
        let label = if verb == "rewind" { format!("{}:", choice.label) } else { String::new() };
        let about = one_line(&format!("{label} {}", choice.about), 160);
        format!("- `{message}`{current} {about}").trim_end().to_string()
    };
    format!("**{title}**\n\n{}", bounded(choices.iter().map(row)))
}

/// An editor's composer and what it has shown are out of reach, so the message is quoted.
pub fn rewound(notice: &str, message: &str) -> String {
    format!(
        "{}\n\nThe model no longer sees this message, or what followed it:\n\n{}",
        paragraphs(notice),
        fenced(message)
    )
}

pub fn diff(diff: &Diff, places: &Places) -> String {
    let patch = String::from_utf8_lossy(&diff.patch()).into_owned();
    let shown = &patch[..patch.floor_char_boundary(MAX_DIFF_BYTES)];
    let mut parts = Vec::new();
    if !shown.is_empty() {
        let fence = gremio_session::transcript::fence_for(shown);
        parts.push(format!("{fence}diff\n{}\n{fence}", shown.trim_end_matches('\n')));
    }
    if shown.len() < patch.len() {
        parts.push("That is only the start; `gremio thread diff` prints it all.".into());
    }
    let left_out = gremio_session::rewind::left_out(diff, places);
    if !left_out.is_empty() {
        parts.push(fenced(&left_out.join("\n")));
    }
    parts.join("\n\n")
}

pub fn context(report: &Report) -> String {
    let mut segments: Vec<_> = report.segments.iter().collect();
    segments.sort_by_key(|row| std::cmp::Reverse(row.tokens));
    let rows = segments.iter().map(|row| {
        let name = one_line(&row.name, 80).replace('|', "\\|");
        format!("| {} | {name} | {} |", row.kind.label(), thousands(row.tokens))
    });
    format!(
        "**About {} of {} tokens**, for `{}` on `{}`\n\n| Kind | Name | Tokens \
         |\n|---|---|--:|\n{}\n\n{} so far: {}.",
        thousands(report.total),
        thousands(report.window),
        report.agent,
        report.model,
        bounded(rows),
        count(report.requests as usize, "request"),
        report.usage
    )
}

/// Lists what waits for trust. It is in a fence, so that a project can neither hide an item nor
/// dress it up.
pub fn trust_items(items: &[TrustItem], places: &Places) -> String {
    let line = |item: &TrustItem| format!("{} {}", places.show(&item.path), item.what);
    fenced(&items.iter().map(line).collect::<Vec<_>>().join("\n"))
}

pub fn help(catalog: &Catalog) -> String {
    let rows = commands::verbs(catalog).into_iter().map(|verb| {
        let hint = serde_json::json!(verb.input)["hint"].as_str().map(|hint| format!(" {hint}"));
        format!("- `/{}{}` {}", verb.name, hint.unwrap_or_default(), verb.description)
    });
    format!(
        "{}\n\n`/name arguments` runs a skill or command. `@name` attaches a skill, doc, \
         file or app, or calls a subagent.",
        bounded(rows)
    )
}
