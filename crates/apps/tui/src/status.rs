//! The lines around the composer: what is attached, and who is answering at what cost.

use gremio_agent::{Attachment, SegmentKind};
use gremio_session::Session;
use gremio_sys::git;
use gremio_sys::text::{count, one_line};
use gremio_widgets::{Line, Style, line_width, width, wrap};

use crate::look::{Look, brief, span};

const METER_CELLS: u64 = 12;
/// Without colour, neighbours are told apart by these.
const FILLS: [&str; 2] = ["█", "▓"];
const LEGEND_WIDTH: usize = 64;
const MAX_BRANCH_CHARACTERS: usize = 24;
const MAX_CHIP_ROWS: usize = 3;

/// A snapshot that is taken when the session changes, and not at every key.
#[derive(Default)]
pub struct Status {
    agent: String,
    model: String,
    folder: String,
    branch: Option<String>,
    cost: Option<f64>,
    /// The number of jobs that are running.
    jobs: usize,
    window: u64,
    kinds: Vec<(SegmentKind, u64)>,
    pub chips: Vec<(Attachment, String)>,
}

pub fn style_of(kind: SegmentKind, look: Look) -> Style {
    look.theme.series[kind as usize]
}

impl Status {
    pub fn of(session: &Session) -> Self {
        let model = session.model();
        let ledger = session.ledger();
        Self {
            agent: session.agent().name.clone(),
            folder: session.places().cwd.file_name().unwrap_or_default().display().to_string(),
            branch: git::branch(&session.places().root),
            // Only a turn learns the real window of a served model.
            window: if ledger.model() == model.id { ledger.window() } else { model.window },
            model: model.id,
            cost: session.usage().cost,
            jobs: session.machine().jobs().iter().filter(|job| job.is_running).count(),
            kinds: ledger.kinds(),
            chips: ledger.attachments(),
        }
    }

    /// Reads the branch again, which a person may have switched in another window.
    pub fn follow_branch(&mut self, session: &Session) {
        self.branch = git::branch(&session.places().root);
    }

    /// A chip for each attachment. `selected` is the one that Backspace would remove.
    pub fn chip_lines(&self, look: Look, selected: Option<usize>) -> Vec<Line> {
        let mut line = Line::default();
        for (at, (_, name)) in self.chips.iter().enumerate() {
            let style = if selected == Some(at) { look.theme.selected } else { look.theme.accent };
            // No-break spaces keep a chip on one row.
            line.spans.extend([
                span(&format!("[@{name} ×]").replace(' ', "\u{a0}"), style),
                span(" ", look.theme.text),
            ]);
        }
        let rows = if self.chips.is_empty() {
            Vec::new()
        } else {
            wrap(line, look.width, &Line::default())
        };
        let at = rows
            .iter()
            .position(|row| row.spans.iter().any(|span| span.style == look.theme.selected));
        let from = at.unwrap_or(rows.len()).min(rows.len().saturating_sub(MAX_CHIP_ROWS));
        rows.into_iter().skip(from).take(MAX_CHIP_ROWS).collect()
    }

    /// The two status lines. `running` is the agent of the turn that is under way, which stays
    /// until that ends.
    pub fn lines(&self, look: Look, running: Option<&str>) -> Vec<Line> {
        let theme = look.theme;
        let total = self.kinds.iter().map(|(_, tokens)| tokens).sum::<u64>();
        let percent = (total * 100).div_ceil(self.window.max(1));
        let mut meter = meter(&self.kinds, self.window, METER_CELLS, look);
        meter.push_span(span(
            &format!(" {percent}% of {}", brief(self.window)),
            if percent > 70 { theme.warning } else { theme.dim },
        ));
        let mut cost = self
            .cost
            .map(|cost| format!(" · ${cost:.*}", if cost < 0.1 { 3 } else { 2 }))
            .unwrap_or_default();
        if self.jobs > 0 {
            cost += &format!(" · {}", count(self.jobs, "job"));
        }
        // In a narrow terminal the branch gives way to the model. Otherwise the folder goes first.
        let branch = self.branch.as_ref().filter(|_| look.width >= LEGEND_WIDTH);
        let branch = branch.map(|name| format!(" ({})", one_line(name, MAX_BRANCH_CHARACTERS)));
        let branch = branch.unwrap_or_default();
        let taken = line_width(&meter) + width(&branch) + 3;
        let room = Look { width: look.width.saturating_sub(taken).max(1), ..look };
        let earlier = running.filter(|agent| !agent.is_empty() && *agent != self.agent);
        let agent =
            earlier.map_or(self.agent.clone(), |earlier| format!("{earlier}, then {}", self.agent));
        // When room is short, the provider's name is left out first.
        let is_tight = agent.len() + self.model.len() + cost.len() + 3 > room.width;
        let model = self.model.rsplit('/').next().filter(|_| is_tight).unwrap_or(&self.model);
        let mut first = room.folded(
            &[(&agent, theme.accent.bold()), (" · ", theme.dim)],
            model,
            &[(&cost, theme.text)],
        );
        first.push_span("  ");
        first.spans.extend(meter.spans);
        if line_width(&first) + width(&self.folder) + width(&branch) + 4 < look.width {
            first.push_span(span(&format!(" · {}", self.folder), theme.dim));
        }
        first.push_span(span(&branch, theme.dim));

        let mut largest = self.kinds.clone();
        largest.sort_by_key(|(_, tokens)| std::cmp::Reverse(*tokens));
        let mut legend = Line::default();
        for (kind, tokens) in largest {
            let label = format!("{} {}  ", kind.label(), brief(tokens));
            if line_width(&legend) + label.len() < look.width.min(LEGEND_WIDTH) {
                legend.push_span(span(&label, style_of(kind, look)));
            }
        }
        if total == 0 {
            legend = look.line(&[("@ refer  / verbs  ! shell  tab agent  /help", theme.dim)]);
        }
        vec![first, legend]
    }
}

/// The window as a bar, of which each kind fills its share.
pub fn meter(kinds: &[(SegmentKind, u64)], window: u64, cells: u64, look: Look) -> Line {
    let total: u64 = kinds.iter().map(|(_, tokens)| tokens).sum();
    let filled = (total * cells).div_ceil(window.max(1)).min(cells);
    let mut line = Line::default();
    let mut sum = 0;
    let mut drawn = 0;
    for (kind, tokens) in kinds {
        sum += tokens;
        let end = (2 * sum * filled + total) / (2 * total).max(1);
        if end > drawn {
            let style = style_of(*kind, look);
            let fill = FILLS[if style.fg.is_some() { 0 } else { line.spans.len() % 2 }];
            line.push_span(span(&fill.repeat((end - drawn) as usize), style));
            drawn = end;
        }
    }
    line.push_span(span(&"░".repeat((cells - drawn) as usize), look.theme.dim));
    line
}
