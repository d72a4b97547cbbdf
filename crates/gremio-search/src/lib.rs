//! Ranks skills, docs and tools against a request.
