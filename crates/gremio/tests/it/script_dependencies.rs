//! script_dependencies
