//! `gremio export`
