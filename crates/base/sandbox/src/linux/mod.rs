//! The two Linux backends and the kernel features that they share.

mod bubblewrap;
mod covers;
mod landlock;
mod mounts;
mod network;
mod private_tmp;
mod seccomp;

use crate::Backend;
use crate::sandbox::Probe;

/// The backends, with the best first.
pub(crate) const ENGINES: &[(Backend, Probe)] =
    &[(Backend::Bubblewrap, bubblewrap::probe), (Backend::Landlock, landlock::probe)];
