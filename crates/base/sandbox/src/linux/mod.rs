//! The two Linux backends and the kernel features that they share.

mod bridge;
mod bubblewrap;
mod covers;
mod landlock;
mod mounts;
mod network;
mod ports;
mod private_tmp;
mod processes;
mod seccomp;
mod sockets;
mod ssh_settings;
mod ties;

pub(crate) use bridge::Bridge;
pub use bridge::program_on;
pub(crate) use ssh_settings::SshSettings;
pub(crate) use ties::Ties;

use crate::Backend;
use crate::sandbox::Probe;

const NO_BRIDGE: &str = "This kernel does not list sockets, so a command gets all of the network \
    or none, and your browser cannot reach its servers. Load the module `tcp_diag`.";

/// The backends, with the best first.
pub(crate) const ENGINES: &[(Backend, Probe)] =
    &[(Backend::Bubblewrap, bubblewrap::probe), (Backend::Landlock, landlock::probe)];
