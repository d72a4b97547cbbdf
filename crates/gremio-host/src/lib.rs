//! Tools, processes and storage for the agent loop.
