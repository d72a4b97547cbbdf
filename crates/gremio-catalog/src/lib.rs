//! Finds and reads the skills, agents, commands and instructions of every harness.
