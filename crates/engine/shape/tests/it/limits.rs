//! Files that are extreme, or are not what they are called.

use crate::{has, shape, shape_at};

#[test]
fn a_misnamed_file_gets_its_type_its_size_and_the_cause() {
    has(&shape("a.xlsx", "<html>"), &["Text, 6 bytes, 1 line\nNot readable as XLSX"]);
    has(&shape("a.csv", b"\x89PNG\r\n\x1a\n\0"), &["(image/png), 9 bytes\nNot readable as CSV"]);
    has(&shape("a.db", b"SQLite format 3\0xx"), &["SQLite, 18 bytes\nNot readable as SQLite"]);
    let spanish = shape("a.csv", b"descripci\xf3n,a\xf1o\nOperaci\xf3n v\xe1lida,1\n");
    has(&spanish, &["windows-1252", "1 row", "descripción text, año integer", "Operación válida"]);
    assert_eq!(shape("a.json", ""), "Empty file, 0 bytes");
}

#[test]
fn a_pipe_is_not_opened() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("a.csv");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    has(&shape_at(&pipe), &["a pipe"]);
    assert!(gremio_shape::shape(&folder.path().join("none"), &|_| true).is_err());
}

#[test]
fn extremes_say_what_was_left_out() {
    let names: Vec<String> = (0..10_000).map(|n| format!("c{n}")).collect();
    let wide = format!("{}\n{}\n", names.join(","), vec!["1"; 10_000].join(","));
    has(&shape("a.csv", wide), &["1 row, 10000 columns", "more columns"]);
    has(&shape("a.json", format!("{{\"{}\":1}}", names.join("\":1,\""))), &["more keys"]);
    has(&shape("a.csv", "x".repeat(2 << 20)), &["a line of over 1 MiB"]);
    let long = format!("[{}", format!("{{\"a\":\"{}\"}},", "x".repeat(999)).repeat(9000));
    has(&shape("a.json", long), &["[at least ", "{a: string}", "Only the first 8.0 MiB"]);
}

#[test]
fn nesting_and_aliases_are_bounded() {
    has(&shape("a.json", "[".repeat(100_000) + &"]".repeat(100_000)), &["…"]);
    for name in ["a.json", "a.jsonl", "a.yaml"] {
        has(&shape(name, "[".repeat(100_000)), &["Not readable"]);
    }
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb = format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>());
    has(&shape("a.yaml", bomb), &["Not readable as YAML"]);
}

#[test]
fn any_text_under_any_name_stays_within_the_budget() {
    let pieces = [
        "\n", "\n# ", "\nfn ", ",", ";", "\"", "(", "<", "{", ": ", "東", "🦀", "é", "1.5", "aZ",
        " ", "-", "\t",
    ];
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: String = (0..600).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for name in ["a.csv", "a.md", "a.rs", "a.java", "a.yaml", "a.jsonl"] {
            assert!(!shape(name, &text).contains("it is damaged"), "{name}, seed {seed}");
        }
    }
}
