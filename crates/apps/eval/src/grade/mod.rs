//! Holds an agent's work to a case's checks.

pub(crate) mod exact;
pub(crate) mod judge;
pub(crate) mod review;
