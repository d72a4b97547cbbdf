//! A long-running command. It is not confined, as `adb` and `kubectl` need the network and the
//! home.

use std::io;
use std::os::fd::OwnedFd;

use gremio_catalog::{Device, Places};
use gremio_sandbox::{Launch, Sandbox, Setup};
use tokio::net::unix::pipe;

use super::{Connection, Writes, pump};
use crate::{Disconnection, Stream};

pub(super) async fn run(
    line: &str,
    device: &Device,
    places: &Places,
    stream: &Stream,
    writes: &mut Writes,
) -> Connection {
    if device.scripts_changed(places) {
        return Err(Disconnection::ScriptChanged);
    }
    let run = async {
        let (stdin, input) = io::pipe()?;
        let (output, stdout) = io::pipe()?;
        let launch = Launch {
            program: "/bin/sh".into(),
            arguments: vec!["-c".into(), line.into()],
            directory: device.folder.clone(),
            variables: places.variables.clone(),
            stdin: stdin.into(),
            stderr: stdout.try_clone()?.into(),
            keeps_strays: false,
            stdout: stdout.into(),
        };
        let setup = Setup {
            home: places.home.clone(),
            variables: places.variables.clone(),
            scratch: places.data.join("scratch"),
            only: None,
        };
        let mut process = Sandbox::new(setup).spawn(launch, None).map_err(io::Error::other)?;
        let output = pipe::Receiver::from_owned_fd(OwnedFd::from(output))?;
        let input = pipe::Sender::from_owned_fd(OwnedFd::from(input))?;
        pump(output, input, stream, writes).await?;
        process.wait().await
    };
    Err(match run.await {
        Ok(status) => Disconnection::CommandEnded(status),
        Err(error) => Disconnection::CommandFailed(error),
    })
}
