//! The terminal interface, in a real pseudo-terminal whose screen is kept by an emulator.

mod approvals;
mod composer;
mod daily;
mod devices;
mod first_run;
mod grants;
mod jobs;
mod questions;
mod robustness;
mod surroundings;
mod thread;
mod verbs;
mod voice;

use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pty_process::Size;
use pty_process::blocking::{Command, Pty, open};
use regex::Regex;
use rustix::termios::tcgetattr;

use crate::world::*;

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b[27u";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const FOCUS_IN: &str = "\x1b[I";
pub const FOCUS_OUT: &str = "\x1b[O";
pub const IDLE: &str = "› Ask anything";

/// What gremio has written to the terminal.
struct Seen {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
}

pub struct Terminal {
    pty: Arc<Pty>,
    child: Child,
    seen: Arc<Mutex<Seen>>,
    top: String,
}

impl World {
    /// Starts `gremio` on a screen of 80 by 30, and waits for its composer.
    pub fn terminal(&self, server: &Server, arguments: &[&str]) -> Terminal {
        let terminal = self.launch(Some(server), arguments);
        terminal.wait(IDLE);
        terminal
    }

    pub fn launch(&self, server: Option<&Server>, arguments: &[&str]) -> Terminal {
        let (pty, pts) = open().unwrap();
        pty.resize(Size::new(30, 80)).unwrap();
        let mut command = Command::new(BINARY)
            .args(arguments)
            .current_dir(&self.cwd)
            .env_clear()
            .env("TERM", "xterm-256color")
            .env("GREMIO_LOCAL_SERVERS", "none")
            .env("GREMIO_OFFLINE", "1");
        if let Some(server) = server {
            command = command
                .env("GREMIO_MODEL", "openai-compatible/mock")
                .env("GREMIO_BASE_URL", server.url() + "/v1");
        }
        let child = command.envs(self.variables.clone()).spawn(pts).unwrap();
        let pty = Arc::new(pty);
        let emulator = vt100::Parser::new(30, 80, 5000);
        let seen = Arc::new(Mutex::new(Seen { emulator, bytes: Vec::new() }));
        let output = pty.clone();
        let screen = seen.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = (&*output).read(&mut buffer) {
                let mut seen = screen.lock().unwrap();
                seen.emulator.process(&buffer[..count]);
                seen.bytes.extend(&buffer[..count]);
            }
        });
        Terminal { pty, child, seen, top: self.top.display().to_string() }
    }
}

impl Terminal {
    pub fn press(&mut self, keys: &str) -> &mut Self {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Sends a message, and waits for `reply` and for the turn to end.
    #[track_caller]
    pub fn send(&mut self, text: &str, reply: &str) -> &mut Self {
        self.press(text).press(ENTER).wait(reply).wait(IDLE);
        self
    }

    /// The screen as it is between two frames, never in the middle of one.
    pub fn screen(&self) -> vt100::Screen {
        loop {
            let seen = self.seen.lock().unwrap();
            let last =
                |mark: &[u8]| seen.bytes.windows(mark.len()).rposition(|window| window == mark);
            if last(b"\x1b[?2026h") <= last(b"\x1b[?2026l") {
                return seen.emulator.screen().clone();
            }
            drop(seen);
            std::thread::yield_now();
        }
    }

    pub fn text(&self) -> String {
        let screen = self.screen();
        let rows: Vec<String> = screen
            .rows(0, screen.size().1)
            .map(|row| row.trim_end().replace('\u{a0}', " "))
            .collect();
        rows.join("\n").trim_end().replace(&self.top, "")
    }

    /// The text of the scrollback, followed by that of the screen.
    pub fn all(&self) -> String {
        let mut screen = self.screen();
        screen.set_scrollback(usize::MAX);
        let earlier = (1..=screen.scrollback()).rev().map(|offset| {
            screen.set_scrollback(offset);
            screen.rows(0, screen.size().1).next().unwrap().trim_end().to_string() + "\n"
        });
        earlier.collect::<String>() + &self.text()
    }

    pub fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into()
    }

    #[track_caller]
    pub fn wait(&self, text: &str) -> &Self {
        self.wait_until(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn wait_gone(&self, text: &str) -> &Self {
        self.wait_until(text, |screen| !screen.contains(text))
    }

    /// Waits for a condition on the screen. The deadline only keeps a broken test from hanging.
    #[track_caller]
    fn wait_until(&self, what: &str, condition: impl Fn(&str) -> bool) -> &Self {
        let start = Instant::now();
        while !condition(&self.text()) {
            assert!(
                start.elapsed() < Duration::from_secs(40),
                "waited on {what:?} in:\n{}",
                self.text()
            );
            std::thread::sleep(Duration::from_millis(10));
        }
        self
    }

    pub fn resize(&self, rows: u16, cols: u16) {
        self.seen.lock().unwrap().emulator.screen_mut().set_size(rows, cols);
        self.pty.resize(Size::new(rows, cols)).unwrap();
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        crate::world::signal(&self.child, signal);
    }

    pub fn exit_code(&mut self) -> i32 {
        self.child.wait().unwrap().code().unwrap_or(-1)
    }

    pub fn quit(&mut self) {
        assert_eq!(self.press("\x04").exit_code(), 0);
    }

    /// Whether the terminal's modes are again as a shell expects them.
    pub fn is_restored(&self) -> bool {
        let modes = |pty: &Pty| format!("{:?}", tcgetattr(pty).unwrap());
        let screen = self.screen();
        modes(&self.pty) == modes(&open().unwrap().0)
            && !(screen.bracketed_paste() || screen.hide_cursor() || screen.alternate_screen())
    }

    /// Compares the text with a stored snapshot, after masking what differs between runs.
    #[track_caller]
    pub fn snapshot(&self, name: &str) {
        let masks = [
            (r"[0-9a-f]{12}", "THREAD"),
            // A skill's size depends on the name of the scratch folder.
            (r"~\d+ tokens", "~N tokens"),
            (r"(\n+·| ·) took .* s", ""),
            (r"gremio \d\S* · .*", "gremio VERSION · FOLDER"),
            (r"(?m)^tools [\d.]+k?  .*$", "LEGEND"),
        ];
        let mut text = self.all();
        for (pattern, mask) in masks {
            text = Regex::new(pattern).unwrap().replace_all(&text, mask).into_owned();
        }
        insta::with_settings!({omit_expression => true}, { insta::assert_snapshot!(name, text) });
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

pub fn requests(server: &Server) -> Run {
    Run::default().seen_by(server)
}

/// The last user message that the model was sent.
pub fn last_message(server: &Server) -> String {
    texts(requests(server).requests.last().unwrap(), Some("user")).pop().unwrap()
}

/// A model that answers each request with its number.
pub fn counter() -> Server {
    Server::script((1..50).map(|number| say(&format!("reply {number}."))))
}
