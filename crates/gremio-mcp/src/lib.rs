//! A client for MCP servers.
