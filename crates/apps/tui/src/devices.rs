//! The devices above the composer: each one's state, a small chart, and its last lines.

use gremio_devices::{Overview, Series};
use gremio_widgets::Line;

use crate::look::{Look, brief};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const CHART_CELLS: usize = 30;

/// Draws the devices in at most `rows` rows, though each device gets at least one.
pub fn lines(devices: &[(Overview, Vec<String>)], look: Look, rows: usize) -> Vec<Line> {
    let theme = look.theme;
    let mut lines = Vec::new();
    for (glance, watched) in devices {
        let (mark, style) =
            if glance.problem.is_some() { ("○ ", theme.warning) } else { ("● ", theme.accent) };
        let mut about = vec![
            glance.problem.clone().unwrap_or(glance.kind.into()),
            format!("{} line{}", brief(glance.lines), if glance.lines == 1 { "" } else { "s" }),
        ];
        if glance.rate >= 0.5 {
            about.push(format!("{}/s", brief(glance.rate.round() as u64)));
        }
        if glance.dropped > 0 {
            about.push(format!("{} dropped", brief(glance.dropped)));
        }
        if !watched.is_empty() {
            about.push(format!("watching for {}", watched.join(", ")));
        }
        lines.push(look.folded(
            &[(mark, style), (&glance.name, style), (" · ", theme.dim)],
            &about.join(" · "),
            &[],
        ));
        let room = (rows / devices.len()).saturating_sub(1);
        let charts = &glance.series[..glance.series.len().min(room / 2)];
        lines.extend(charts.iter().map(|series| {
            look.folded(
                &[("  ", theme.dim), (&chart(series), theme.accent), (" ", theme.dim)],
                &label(series),
                &[],
            )
        }));
        let tail = &glance.tail[glance.tail.len().saturating_sub((room - charts.len()).min(3))..];
        lines.extend(tail.iter().map(|line| look.folded(&[("  │ ", theme.dim)], line, &[])));
    }
    lines
}

fn label(series: &Series) -> String {
    format!("{} {}", series.name, series.values.last().copied().unwrap_or_default())
}

fn chart(Series { values, .. }: &Series) -> String {
    let values = &values[values.len().saturating_sub(CHART_CELLS)..];
    let low = values.iter().copied().fold(f64::MAX, f64::min);
    let high = values.iter().copied().fold(f64::MIN, f64::max);
    values
        .iter()
        .map(|value| BARS[(((value - low) / (high - low) * 7.0).round() as usize).min(7)])
        .collect()
}
