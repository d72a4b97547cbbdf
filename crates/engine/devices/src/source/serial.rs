//! A serial port, raw, with eight bits and no parity.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, ControlModes, OptionalActions};
use tokio::net::unix::pipe;

use super::{Connection, Writes, pump};
use crate::Stream;

pub(super) async fn read(
    path: &Path,
    baud: u32,
    stream: &Stream,
    writes: &mut Writes,
) -> Connection {
    let shown = path.display();
    let connect = async {
        let port = open(path, baud)?;
        // A terminal is read and written as a pipe is.
        let input = pipe::Receiver::from_owned_fd_unchecked(port.try_clone()?)?;
        let output = pipe::Sender::from_owned_fd_unchecked(port)?;
        pump(input, output, stream, writes).await
    };
    Err(
        match connect
            .await
            .map_err(|error| (error.kind(), rustix::io::Errno::from_io_error(&error), error))
        {
            Ok(()) | Err((io::ErrorKind::NotFound, ..) | (_, Some(rustix::io::Errno::IO), _)) => {
                format!("{shown} is unplugged")
            }
            Err((io::ErrorKind::PermissionDenied, ..)) => {
                format!("{shown} is not yours to open; join its group, which is often `dialout`")
            }
            Err((_, Some(rustix::io::Errno::NOTTY), _)) => {
                format!("{shown} is not a serial port; name it with `file`")
            }
            Err((.., error)) => format!("{shown}: {error}"),
        },
    )
}

fn open(path: &Path, baud: u32) -> io::Result<OwnedFd> {
    let port = rustix::fs::open(
        path,
        OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )?;
    let mut settings = termios::tcgetattr(&port)?;
    settings.make_raw();
    settings.control_modes |= ControlModes::CLOCAL | ControlModes::CREAD;
    settings.set_speed(baud)?;
    termios::tcsetattr(&port, OptionalActions::Now, &settings)?;
    Ok(port)
}
