//! `gremio mcp`
