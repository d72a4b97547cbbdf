//! Real commands under each backend. Needs git, Python 3, Node, curl, a C compiler and a JDK. On
//! Linux it also needs bubblewrap 0.11 or later, Landlock, user namespaces, cargo, npm and Maven.
#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
mod builds;
#[cfg(target_os = "linux")]
mod caches;
mod everyday;
#[cfg(target_os = "linux")]
mod files;
mod fixture;
#[cfg(target_os = "linux")]
mod git;
#[cfg(target_os = "linux")]
mod network;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod review;
#[cfg(target_os = "macos")]
mod seatbelt;
#[cfg(target_os = "linux")]
mod selection;
