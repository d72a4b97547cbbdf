//! Writes definitions in another harness's dialect.
