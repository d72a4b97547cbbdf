//! Finds what is wrong with skills, agents and commands.
