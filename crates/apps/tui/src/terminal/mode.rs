//! Takes the terminal over, and gives it back as it was however gremio ends.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange,
    KeyboardEnhancementFlags, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use gremio_sys::lock;

// These are statics because a panic hook can reach nothing else.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static IS_ALTERNATE: AtomicBool = AtomicBool::new(false);
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

pub fn take() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    // A terminal that understands these flags tells Shift+Enter from Enter.
    let keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
    execute!(io::stdout(), EnableBracketedPaste, EnableFocusChange, keys)
}

/// Restores the terminal. Errors are ignored, since one that has gone away needs nothing put back.
pub fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        set_alternate(false);
        let _ = execute!(
            io::stdout(),
            PopKeyboardEnhancementFlags,
            DisableFocusChange,
            DisableBracketedPaste,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}

pub fn set_alternate(wanted: bool) {
    let _ = match (IS_ALTERNATE.swap(wanted, Ordering::SeqCst), wanted) {
        (false, true) => execute!(io::stdout(), EnterAlternateScreen),
        (true, false) => execute!(io::stdout(), LeaveAlternateScreen),
        _ => Ok(()),
    };
}

/// A panic of this thread ends the program, and must be readable. One of any other is survived,
/// and must not write over the screen.
pub fn watch_for_panics() {
    let usual = std::panic::take_hook();
    let own = std::thread::current().id();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().id() != own && IS_TAKEN.load(Ordering::SeqCst) {
            *lock(&LAST_PANIC) = panic.to_string();
            return;
        }
        give_back();
        let _ = io::stdout().write_all(b"\n");
        usual(panic)
    }));
}

pub fn last_panic() -> String {
    std::mem::take(&mut lock(&LAST_PANIC))
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use std::io::Read;

    use pty_process::blocking::{Command, open};
    use rustix::termios::tcgetattr;

    /// Runs itself again in a pseudo-terminal, to panic there.
    #[test]
    fn a_panic_gives_the_terminal_back() {
        if std::env::var_os("PANIC_IN_TERMINAL").is_some() {
            super::watch_for_panics();
            super::take().unwrap();
            super::set_alternate(true);
            panic!("on purpose");
        }
        let (mut pty, pts) = open().unwrap();
        let before = format!("{:?}", tcgetattr(&pty).unwrap());
        let command = Command::new(std::env::current_exe().unwrap())
            .args(["a_panic_gives_the_terminal_back", "--nocapture"])
            .env("PANIC_IN_TERMINAL", "1");
        let mut child = command.spawn(pts).unwrap();
        let mut output = String::new();
        // Linux ends a pseudo-terminal's output with an error.
        let _ = pty.read_to_string(&mut output);
        assert!(!child.wait().unwrap().success());
        assert_eq!(format!("{:?}", tcgetattr(&pty).unwrap()), before);
        let restored = ["\x1b[?1049l", "\x1b[?2004l", "\x1b[?25h", "on purpose"]
            .map(|sequence| output.find(sequence).unwrap());
        assert!(restored.is_sorted(), "{output:?}");
    }
}
