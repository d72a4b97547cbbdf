"""A warehouse library."""
