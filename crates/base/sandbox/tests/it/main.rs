//! Real commands under each backend. Needs bubblewrap 0.11 or later, Landlock, user namespaces,
//! git, Python 3, cargo, npm, Maven and a JDK.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod builds;
mod caches;
mod files;
mod fixture;
mod git;
mod network;
mod processes;
mod review;
mod selection;
