//! Language models that run inside the process.
