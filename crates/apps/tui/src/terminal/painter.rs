//! Prints finished lines, and redraws the live ones below them.
//!
//! ratatui's inline viewport has a fixed height and asks the terminal where its cursor is. This one
//! grows with the composer, and only moves relative to where it last drew.

use std::io::{self, Write};

use crossterm::cursor::{Hide, MoveDown, MoveTo, MoveToColumn, MoveUp, Show};
use crossterm::queue;
use crossterm::style::{ContentStyle, PrintStyledContent};
use crossterm::terminal::{BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use gremio_widgets::{Line, harmless, line_width};
use ratatui_crossterm::IntoCrossterm;

#[derive(Default)]
pub struct Painter {
    live: Vec<Line>,
    /// Where the terminal's cursor is, from the first live line.
    row: usize,
    column: usize,
}

impl Painter {
    /// `live` must fit the screen both ways. `finished` lines may be of any width.
    pub fn paint(
        &mut self,
        finished: &[Line],
        live: Vec<Line>,
        cursor: Option<(usize, usize)>,
    ) -> io::Result<()> {
        let mut out = Vec::new();
        queue!(out, BeginSynchronizedUpdate, Hide)?;
        if !finished.is_empty() || live.len() != self.live.len() {
            let same = self.live.iter().zip(&live).take_while(|(old, new)| old == new).count();
            let last = self.live.len().min(live.len()).saturating_sub(1);
            let same = if finished.is_empty() { same.min(last) } else { 0 };
            self.go_to(&mut out, same, 0)?;
            clear_down(&mut out)?;
            for line in finished {
                write_line(&mut out, line)?;
                out.extend(b"\r\n");
            }
            for (row, line) in live.iter().enumerate().skip(same) {
                out.extend(if row > same { &b"\r\n"[..] } else { b"" });
                write_line(&mut out, line)?;
                self.row = row;
            }
        } else {
            for (row, line) in live.iter().enumerate() {
                if *line != self.live[row] {
                    self.go_to(&mut out, row, 0)?;
                    queue!(out, Clear(ClearType::CurrentLine))?;
                    write_line(&mut out, line)?;
                }
            }
        }
        let (row, column) = cursor.unwrap_or((live.len().saturating_sub(1), 0));
        self.go_to(&mut out, row, column)?;
        if cursor.is_some() {
            queue!(out, Show)?;
        }
        queue!(out, EndSynchronizedUpdate)?;
        self.live = live;
        send(&out)
    }

    fn go_to(&mut self, out: &mut Vec<u8>, row: usize, column: usize) -> io::Result<()> {
        match row.cmp(&self.row) {
            std::cmp::Ordering::Less => queue!(out, MoveUp((self.row - row) as u16))?,
            std::cmp::Ordering::Greater => queue!(out, MoveDown((row - self.row) as u16))?,
            std::cmp::Ordering::Equal => {}
        }
        self.row = row;
        self.column = column;
        queue!(out, MoveToColumn(column as u16))
    }

    /// Erases the live lines, which a terminal that is now `width` wide has wrapped anew.
    pub fn erase(&mut self, width: usize) -> io::Result<()> {
        let rows = |line: &Line| line_width(line).div_ceil(width).max(1);
        self.row = self.live.iter().take(self.row).map(rows).sum::<usize>() + self.column / width;
        let mut out = Vec::new();
        self.go_to(&mut out, 0, 0)?;
        clear_down(&mut out)?;
        self.live.clear();
        send(&out)
    }

    pub fn clear_screen(&mut self) -> io::Result<()> {
        let mut out = Vec::new();
        queue!(out, Clear(ClearType::All), MoveTo(0, 0))?;
        *self = Self::default();
        send(&out)
    }
}

/// Clears the screen from the start of the cursor's row down. If that were done in one step at the
/// screen's corner, tmux would take it for clearing the screen, and copy that into the scrollback.
fn clear_down(out: &mut Vec<u8>) -> io::Result<()> {
    queue!(
        out,
        MoveToColumn(1),
        Clear(ClearType::FromCursorDown),
        MoveToColumn(0),
        Clear(ClearType::CurrentLine)
    )
}

/// Whatever made the line, no text in it reaches the terminal as a command.
fn write_line(out: &mut Vec<u8>, line: &Line) -> io::Result<()> {
    for span in &line.spans {
        let style: ContentStyle = line.style.patch(span.style).into_crossterm();
        queue!(out, PrintStyledContent(style.apply(harmless(&span.content).replace('\n', " "))))?;
    }
    Ok(())
}

fn send(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}
