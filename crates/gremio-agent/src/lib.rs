//! The event log and the agent loop.
