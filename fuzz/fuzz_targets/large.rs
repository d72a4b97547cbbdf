//! Small inputs hide quadratic time and deep recursion, so this repeats a part of each.
//!
//! The input is `PARSER¦START¦REPEATED¦END`, where a letter chooses the parser.
#![no_main]

use std::time::{Duration, Instant};

use gremio_catalog::expand::expand;
use gremio_catalog::fields::Fields;
use gremio_catalog::markdown::mentions;
use gremio_fuzz::{contract, expand::syntaxes, frontmatter, permissions};
use serde_json::json;

fn time(parser: &str, text: &str) -> Duration {
    let start = Instant::now();
    match parser {
        "f" => drop(frontmatter::read(&format!("---\n{text}\n---\n"))),
        "e" => drop(expand(text, &syntaxes()[0], "a b", &[])),
        "m" => drop(mentions(text)),
        "c" => drop(contract::read(&Fields::default(), text)),
        "a" => contract::answer(text),
        "p" => {
            let rules = permissions::claude(&json!({"deny": [text]}));
            permissions::policy(vec![rules]).judge(&permissions::read("notes"));
        }
        _ => {}
    }
    start.elapsed()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = String::from_utf8_lossy(bytes);
    let [parser, start, repeated, end] = input.splitn(4, '¦').collect::<Vec<_>>()[..] else {
        return;
    };
    let grown = |size: usize| [start, &repeated.repeat(size / repeated.len().max(1)), end].concat();
    // Eight times the text takes 8 times as long if the parser is linear, and 64 if it is
    // quadratic.
    let is_steep = |_| {
        let long = time(parser, &grown(56 << 10));
        long > Duration::from_millis(100) && long > 28 * time(parser, &grown(7 << 10))
    };
    assert!(!(0..3).all(is_steep), "the time grows faster than the text");
});
