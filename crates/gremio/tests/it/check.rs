//! `gremio check`
