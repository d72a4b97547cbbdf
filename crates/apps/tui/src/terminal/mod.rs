//! The terminal itself: keys and signals in, lines out.

mod mode;
mod painter;

use std::io;

use crossterm::event::{Event, EventStream, KeyEvent, KeyEventKind};
use futures_util::{FutureExt, StreamExt};
use gremio_widgets::{Line, cut};
pub use mode::last_panic;
use painter::Painter;
use ratatui_core::terminal::Frame;
use ratatui_core::text::Text;
use ratatui_crossterm::CrosstermBackend;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub enum Input {
    Key(KeyEvent),
    Paste(String),
    Resized,
    /// A signal asks gremio to end, or the terminal is gone.
    Stop,
}

/// Dropping it erases the live lines and gives the terminal back.
pub struct Terminal {
    painter: Painter,
    /// `None` while another program may be reading the keys.
    events: Option<EventStream>,
    stops: [Signal; 4],
    /// Set while the alternate screen is shown.
    whole: Option<ratatui_core::terminal::Terminal<CrosstermBackend<io::Stdout>>>,
    pub width: usize,
    pub height: usize,
    is_stopped: bool,
}

/// Until it is dropped, the terminal is as gremio found it.
pub struct Pause<'a>(&'a mut Terminal);

impl Terminal {
    pub fn open() -> io::Result<Self> {
        let stops = [
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
            signal(SignalKind::quit())?,
        ];
        mode::watch_for_panics();
        mode::take()?;
        let painter = Painter::default();
        let events = Some(EventStream::new());
        let mut terminal =
            Self { painter, events, stops, whole: None, width: 0, height: 0, is_stopped: false };
        terminal.measure();
        Ok(terminal)
    }

    /// Some, such as serial lines, do not know their size.
    fn measure(&mut self) {
        let known =
            crossterm::terminal::size().ok().filter(|(width, height)| *width > 0 && *height > 0);
        let (width, height) = known.unwrap_or((80, 24));
        (self.width, self.height) = (width.into(), height.into());
    }

    /// To be called before each frame, as a key may come ahead of the news of a resize.
    pub fn follow_size(&mut self) {
        let before = (self.width, self.height);
        self.measure();
        if before != (self.width, self.height) && self.whole.is_none() {
            self.is_stopped |= self.painter.erase(self.width).is_err();
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Input {
        loop {
            let ([a, b, c, d], false) = (&mut self.stops, self.is_stopped) else {
                return Input::Stop;
            };
            let event = tokio::select! {
                event = self.events.get_or_insert_with(EventStream::new).next() => event.and_then(Result::ok),
                _ = a.recv() => None,
                _ = b.recv() => None,
                _ = c.recv() => None,
                _ = d.recv() => None,
            };
            match event {
                Some(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                    return Input::Key(key);
                }
                Some(Event::Paste(text)) => return Input::Paste(text),
                Some(Event::Resize(..)) => return Input::Resized,
                Some(_) => {}
                None => self.is_stopped = true,
            }
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Prints `finished`, and shows as many of the last `live` lines as there is room for.
    pub fn draw(&mut self, finished: &[Line], mut live: Vec<Line>, cursor: Option<(usize, usize)>) {
        if self.whole.take().is_some() {
            mode::set_alternate(false);
            self.is_stopped |= self.painter.erase(self.width).is_err();
        }
        let room = self.height;
        let hidden = live.len().saturating_sub(room).min(cursor.map_or(usize::MAX, |(row, _)| row));
        let live = live.drain(hidden..).take(room).map(|line| cut(line, self.width)).collect();
        let cursor = cursor.map(|(row, column)| (row - hidden, column.min(self.width - 1)));
        self.is_stopped |= self.painter.paint(finished, live, cursor).is_err();
    }

    /// Fills the alternate screen, until the next [`Self::draw`].
    pub fn draw_whole(&mut self, lines: Vec<Line>) {
        if self.whole.is_none() {
            self.is_stopped |= self.painter.erase(self.width).is_err();
            mode::set_alternate(true);
            self.whole =
                ratatui_core::terminal::Terminal::new(CrosstermBackend::new(io::stdout())).ok();
        }
        let draw = |frame: &mut Frame| frame.render_widget(Text::from(lines), frame.area());
        self.is_stopped |= self.whole.as_mut().is_none_or(|whole| whole.draw(draw).is_err());
    }

    pub fn clear_screen(&mut self) {
        self.is_stopped |= self.painter.clear_screen().is_err();
    }

    pub fn pause(&mut self) -> Pause<'_> {
        self.draw(&[], Vec::new(), None);
        self.events = None;
        mode::give_back();
        Pause(self)
    }

    /// Stops the process as Ctrl+Z does any other, and returns when it is resumed.
    pub fn suspend(&mut self) {
        let _pause = self.pause();
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        // Ctrl+C was for whatever had the terminal.
        self.0.stops[0].recv().now_or_never();
        self.0.is_stopped |= mode::take().is_err();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // After a panic, its message is where the live lines were.
        if !std::thread::panicking() {
            self.draw(&[], Vec::new(), None);
        }
        mode::give_back();
    }
}
