//! `gremio mcp`, through the protocol's official client. It needs `npm ci` in `tests/apps` and
//! `tests/tools`.

mod agents;
mod client;
mod lifetime;
mod skills;
mod tools;

use self::client::*;
use crate::world::*;

const TRUST: &[&str] = &["--trust"];

fn script(body: &str) -> String {
    format!("#!/bin/sh\n# description: A tool\n{body}")
}
