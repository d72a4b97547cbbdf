//! Every code has a page, and `docs/check` holds what `--explain` prints.

use std::fs;
use std::path::{Path, PathBuf};

use gremio_check::Code;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..")
}

#[test]
fn the_docs_are_current() {
    let folder = root().join("docs/check");
    let row = |Code { name, level, summary, .. }: &Code| {
        format!("| [{name}]({name}.md) | {level} | {summary} |\n")
    };
    let rows: String = Code::all().iter().map(row).collect();
    let index =
        format!("# Codes of `gremio check`\n\n| Code | Default | Finds |\n|---|---|---|\n{rows}");
    let pages = Code::all().iter().map(|code| (code.name, code.page())).chain([("README", index)]);
    for (name, page) in pages {
        let path = folder.join(format!("{name}.md"));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&path, &page).unwrap();
        }
        assert_eq!(fs::read_to_string(path).ok(), Some(page), "run again with UPDATE_DOCS=1");
    }
    assert_eq!(fs::read_dir(folder).unwrap().count(), Code::all().len() + 1, "a page is stale");
}

#[test]
fn every_code_in_the_source_has_a_page() {
    let made = regex::Regex::new(
        r#"(?:Problem::(?:error|warning)\(\s*[^,"]+,|Flag::new\()\s*"([a-z0-9-]+)""#,
    )
    .unwrap();
    for name in ["catalog", "runtimes", "check"] {
        let files = ignore::Walk::new(root().join(format!("crates/defs/{name}/src"))).flatten();
        for text in files.filter_map(|file| fs::read_to_string(file.path()).ok()) {
            for (_, [code]) in made.captures_iter(&text).map(|groups| groups.extract()) {
                assert!(code == "untrusted" || Code::named(code).is_some(), "`{code}` has no page");
            }
        }
    }
    let levels = ["error", "warning", "off", "varies"];
    assert!(Code::all().iter().all(|code| levels.contains(&code.level)));
}
