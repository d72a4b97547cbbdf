//! Offers skills, docs, tools and agents to any MCP client.
