//! The terminal itself: keys and signals in, lines out.

mod mode;
mod painter;

use std::io::{self, Write};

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
    /// The window was resized or was come back to, so the screen may be out of date.
    Redraw,
    /// A signal asks gremio to end, or the terminal is gone.
    Stop,
}

/// Dropping it erases the live lines and gives the terminal back.
pub struct Terminal {
    painter: Painter,
    /// The keys. It is `None` while another program may be reading them.
    events: Option<EventStream>,
    interrupt: Signal,
    terminate: Signal,
    hangup: Signal,
    quit: Signal,
    /// The alternate screen, while it is shown.
    whole: Option<ratatui_core::terminal::Terminal<CrosstermBackend<io::Stdout>>>,
    pub width: usize,
    pub height: usize,
    /// Whether the terminal last said that it has the focus. Some never say.
    has_focus: bool,
    is_stopped: bool,
}

/// Until it is dropped, the terminal is as gremio found it.
pub struct Pause<'a> {
    terminal: &'a mut Terminal,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        let interrupt = signal(SignalKind::interrupt())?;
        let terminate = signal(SignalKind::terminate())?;
        let hangup = signal(SignalKind::hangup())?;
        let quit = signal(SignalKind::quit())?;
        mode::watch_for_panics();
        mode::take()?;
        let painter = Painter::default();
        let events = Some(EventStream::new());
        let mut terminal = Self {
            painter,
            events,
            interrupt,
            terminate,
            hangup,
            quit,
            whole: None,
            width: 0,
            height: 0,
            has_focus: false,
            is_stopped: false,
        };
        terminal.measure();
        Ok(terminal)
    }

    /// Reads the size. Some terminals, such as serial lines, do not know theirs.
    fn measure(&mut self) {
        let known =
            crossterm::terminal::size().ok().filter(|(width, height)| *width > 0 && *height > 0);
        let (width, height) = known.unwrap_or((80, 24));
        self.width = width.into();
        self.height = height.into();
    }

    /// Reads the size again. Call it before each frame, as a key may come ahead of the news of a
    /// resize.
    pub fn follow_size(&mut self) {
        let before = (self.width, self.height);
        self.measure();
        if before != (self.width, self.height) && self.whole.is_none() {
            self.is_stopped |= self.painter.erase(self.width).is_err();
        }
    }

    /// Waits for the next input. It is safe to cancel.
    pub async fn next(&mut self) -> Input {
        loop {
            if self.is_stopped {
                return Input::Stop;
            }
            let events = self.events.get_or_insert_with(EventStream::new);
            let event = tokio::select! {
                event = events.next() => event.and_then(Result::ok),
                _ = self.interrupt.recv() => None,
                _ = self.terminate.recv() => None,
                _ = self.hangup.recv() => None,
                _ = self.quit.recv() => None,
            };
            match event {
                Some(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                    return Input::Key(key);
                }
                Some(Event::Paste(text)) => return Input::Paste(text),
                Some(Event::Resize(..)) => return Input::Redraw,
                Some(Event::FocusGained) => {
                    self.has_focus = true;
                    return Input::Redraw;
                }
                Some(Event::FocusLost) => self.has_focus = false,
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

    /// Writes a [notification](crate::notification), unless the person is looking at the terminal.
    pub fn notify(&mut self, sequence: &str) {
        if !self.has_focus {
            let mut output = io::stdout();
            let written = output.write_all(sequence.as_bytes()).and_then(|()| output.flush());
            self.is_stopped |= written.is_err();
        }
    }

    pub fn clear_screen(&mut self) {
        self.is_stopped |= self.painter.clear_screen().is_err();
    }

    pub fn pause(&mut self) -> Pause<'_> {
        self.draw(&[], Vec::new(), None);
        self.events = None;
        mode::give_back();
        Pause { terminal: self }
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
        self.terminal.interrupt.recv().now_or_never();
        self.terminal.is_stopped |= mode::take().is_err();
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
