//! `/diff`

use gremio_catalog::{Places, file_names};
use gremio_host::Diff;
use gremio_session::rewind::left_out;
use gremio_sys::text::{self, count};
use gremio_widgets::Line;

use crate::look::Look;

/// More than this would push the thread out of most terminals' scrollback.
const MAX_LINES: usize = 2000;

pub fn lines(diff: &Diff, places: &Places, look: Look) -> Vec<Line> {
    let theme = look.theme;
    let mut lines = Vec::new();
    let mut room = MAX_LINES;
    let mut hidden = 0;
    for file in &diff.files {
        let name = file_names::spelled(&file.path);
        let hunks = text::decode(&file.hunks).unwrap_or_default();
        let signed = |sign| hunks.lines().filter(|line| line.starts_with(sign)).count();
        let size = format!(" · {} · +{} -{}", file.change(), signed('+'), signed('-'));
        let shown: String = hunks.split_inclusive('\n').take(room).collect();
        hidden += hunks.lines().count().saturating_sub(room);
        room -= shown.lines().count();
        lines.push(look.folded(&[("● ", theme.accent)], &name, &[(&size, theme.dim)]));
        lines.extend(gremio_widgets::diff(theme, look.width, &name, &shown));
    }
    let mut notes = left_out(diff, places);
    if hidden > 0 {
        notes.push(format!("`gremio thread diff` has {}.", count(hidden, "more line")));
    }
    lines.extend(notes.iter().flat_map(|note| look.plain(note, theme.warning)));
    lines
}
