//! `/context`

use gremio_agent::ledger::{Report, Row};
use gremio_sys::text::thousands;
use gremio_widgets::Line;

use crate::look::{Look, brief};
use crate::status::{meter, style_of};

const ROWS_SHOWN: usize = 12;

pub fn lines(report: &Report, look: Look) -> Vec<Line> {
    let theme = look.theme;
    let kinds = report.by_kind();
    let title = format!("~{} of {} tokens", thousands(report.total), thousands(report.window));
    let sizes: Vec<_> = kinds.iter().map(|row| (row.kind, row.tokens)).collect();
    let whole = meter(&sizes, report.window, look.width.saturating_sub(1).min(72) as u64, look);
    let mut lines =
        vec![look.line(&[("Context ", theme.bold), (&title, theme.text)]), whole, Line::default()];

    let has_cost = report.usage.cost.is_some_and(|cost| cost > 0.0);
    let figures = |row: &Row| {
        let cost =
            row.cost.filter(|_| has_cost).map(|cost| format!("{:>8}", format!("${cost:.3}")));
        format!(
            "{:>7}{:>7}{:>7}{}  ",
            brief(row.tokens),
            brief(row.spent),
            brief(row.cached),
            cost.unwrap_or_default()
        )
    };
    let header =
        format!("{:12} tokens  spent cached{}", "", if has_cost { "    cost" } else { "" });
    lines.push(look.line(&[(&header, theme.dim)]));
    let most = kinds.iter().map(|row| row.tokens).max().unwrap_or(0);
    let room = look.width.saturating_sub(header.len() + 3).min(30);
    let line = |row: &Row, end: &str, style| {
        look.line(&[
            (&format!("{:12}", row.kind.label()), style_of(row.kind, look)),
            (&figures(row), theme.text),
            (end, style),
        ])
    };
    let bar = |row: &Row| "█".repeat((row.tokens * room as u64).div_ceil(most.max(1)) as usize);
    lines.extend(kinds.iter().map(|row| line(row, &bar(row), style_of(row.kind, look))));

    let mut rows: Vec<&Row> = report.segments.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.tokens));
    lines.push(Line::default());
    lines.extend(rows.iter().take(ROWS_SHOWN).map(|row| line(row, &row.name, theme.text)));
    lines.push(Line::default());
    for subagent in &report.subagents {
        let text = format!(
            "{} kept {} tokens out of this thread.",
            subagent.agent,
            thousands(subagent.kept_out)
        );
        lines.extend(look.beside(("▸ ", theme.accent), &text, theme.text));
    }
    lines.extend(
        report
            .advice
            .iter()
            .flat_map(|advice| look.beside(("◆ ", theme.warning), &advice.to_string(), theme.text)),
    );
    lines.extend(look.plain(
        &format!("{} `gremio context -c --all` lists every part.", report.caveat()),
        theme.dim,
    ));
    lines
}
