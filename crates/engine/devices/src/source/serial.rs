//! A serial port, raw, with eight bits and no parity.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::termios::{self, ControlModes, OptionalActions};
use tokio::net::unix::pipe;

use super::{Connection, Writes, pump};
use crate::{Disconnection, Stream};

pub(super) async fn read(
    path: &Path,
    baud: u32,
    stream: &Stream,
    writes: &mut Writes,
) -> Connection {
    let connect = async {
        let port = open(path, baud)?;
        // A terminal is read and written as a pipe is.
        let input = pipe::Receiver::from_owned_fd_unchecked(port.try_clone()?)?;
        let output = pipe::Sender::from_owned_fd_unchecked(port)?;
        pump(input, output, stream, writes).await
    };
    let outcome = connect.await;
    let path = path.to_path_buf();
    let Err(error) = outcome else { return Err(Disconnection::Unplugged(path)) };
    Err(match (error.kind(), Errno::from_io_error(&error)) {
        (io::ErrorKind::NotFound, _) | (_, Some(Errno::IO)) => Disconnection::Unplugged(path),
        (io::ErrorKind::PermissionDenied, _) => Disconnection::PortForbidden(path),
        (_, Some(Errno::NOTTY)) => Disconnection::NotAPort(path),
        _ => Disconnection::Unreadable { path, source: error },
    })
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
