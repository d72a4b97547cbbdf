//! The whole transcript of the thread or of a subagent, on the alternate screen. Only the cells in
//! view are drawn, so a long thread opens as fast as a short one.

use std::collections::HashMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gremio_widgets::{Line, wrap};

use crate::look::Look;
use crate::thread::Log;

pub struct Pager {
    /// An index into the feed's logs.
    pub log: usize,
    /// The first row in view; `None` follows the end.
    top: Option<Place>,
    drawn: HashMap<usize, Vec<Line>>,
    look: Look,
    rows: usize,
}

/// A cell, and a row of it.
type Place = (usize, usize);

impl Pager {
    pub fn new(log: usize, look: Look, height: usize) -> Self {
        Self { log, top: None, drawn: HashMap::new(), look, rows: height.saturating_sub(2).max(1) }
    }

    pub fn resize(&mut self, look: Look, height: usize) {
        *self =
            Self { top: self.top.map(|(cell, _)| (cell, 0)), ..Self::new(self.log, look, height) };
    }

    fn cell(&mut self, log: &Log, at: usize) -> &[Line] {
        let look = self.look;
        self.drawn.entry(at).or_insert_with(|| {
            let lines = log.cells[at].lines(look, true).into_iter();
            lines
                .flat_map(|line| wrap(line, look.width, &Line::default()))
                .chain([Line::default()])
                .collect()
        })
    }

    fn up(&mut self, log: &Log, (mut cell, mut row): Place, mut rows: usize) -> Place {
        while rows > row && cell > 0 {
            rows -= row;
            cell -= 1;
            row = self.cell(log, cell).len();
        }
        (cell, row.saturating_sub(rows))
    }

    fn down(&mut self, log: &Log, (mut cell, row): Place, rows: usize) -> Place {
        let mut row = row + rows;
        while cell < log.cells.len() && row >= self.cell(log, cell).len() {
            row -= self.cell(log, cell).len();
            cell += 1;
        }
        (cell, row)
    }

    fn last_page(&mut self, log: &Log) -> Place {
        self.up(log, (log.cells.len(), 0), self.rows)
    }

    /// Handles a key, and returns whether the pager stays open.
    pub fn key(&mut self, key: KeyEvent, logs: &[Log]) -> bool {
        let log = &logs[self.log];
        let page = self.rows.saturating_sub(1).max(1);
        let end = self.last_page(log);
        let top = self.top.unwrap_or(end);
        let top = match key.code {
            KeyCode::Esc | KeyCode::Char('q') => return false,
            KeyCode::Char('o' | 'c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return false;
            }
            KeyCode::Up | KeyCode::Char('k') => self.up(log, top, 1),
            KeyCode::Down | KeyCode::Char('j') => self.down(log, top, 1),
            KeyCode::PageUp | KeyCode::Char('b') => self.up(log, top, page),
            KeyCode::PageDown | KeyCode::Char(' ') => self.down(log, top, page),
            KeyCode::Home | KeyCode::Char('g') => (0, 0),
            KeyCode::End | KeyCode::Char('G') => end,
            KeyCode::Tab | KeyCode::Right | KeyCode::BackTab | KeyCode::Left => {
                let step = if matches!(key.code, KeyCode::Tab | KeyCode::Right) {
                    1
                } else {
                    logs.len() - 1
                };
                *self = Self::new((self.log + step) % logs.len(), self.look, self.rows + 2);
                return true;
            }
            _ => top,
        };
        self.top = Some(top).filter(|top| *top < end);
        true
    }

    /// The whole screen. `notice` says what is waiting behind it.
    pub fn view(&mut self, logs: &[Log], notice: &str) -> Vec<Line> {
        let log = &logs[self.log];
        let look = self.look;
        let theme = self.look.theme;
        let whose = if self.log == 0 {
            "Thread".into()
        } else {
            format!("Subagent {} of {}:", self.log, logs.len() - 1)
        };
        let state = if log.is_running { " · working" } else { "" };
        let title = format!("{whose} {} · {}{state}{:2$}", log.agent, log.thread, look.width);
        let mut lines = vec![Line::from(crate::look::span(&title, theme.selected))];
        let (mut cell, mut row) = self.top.unwrap_or_else(|| self.last_page(log));
        while lines.len() <= self.rows && cell < log.cells.len() {
            let room = self.rows + 1 - lines.len();
            lines.extend(self.cell(log, cell).iter().skip(row).take(room).cloned());
            cell += 1;
            row = 0;
        }
        lines.resize(self.rows + 1, Line::default());
        let more = if logs.len() > 1 { " · tab subagents" } else { "" };
        lines.push(look.line(&[
            (notice, theme.warning),
            (&format!("↑ ↓ pgup pgdn g G{more} · esc"), theme.dim),
        ]));
        lines
    }
}
