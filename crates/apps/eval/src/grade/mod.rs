//! Grades an agent's work by a case's checks.

pub(crate) mod exact;
pub(crate) mod judge;
pub(crate) mod review;
