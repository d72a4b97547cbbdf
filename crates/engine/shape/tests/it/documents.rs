//! JSON, YAML, Markdown and folders.

use std::fs;

use crate::{body, has, shape};

#[test]
fn json_and_yaml_give_the_same_schema() {
    let schema =
        "{users: [2 of {id: number, tags?: [1 of string], boss: string | null}], on: boolean}";
    let json = r#"{"users":[{"id":1,"tags":["a"],"boss":null},{"id":2.5,"boss":"x"}],"on":true}"#;
    let yaml = "users:\n- {id: 1, tags: [a], boss: ~}\n- {id: 2.5, boss: x}\non: true\n";
    assert_eq!(body(&shape("a.json", json)), schema);
    assert_eq!(body(&shape("a.YML", yaml)), schema);
    has(&shape("a.yaml", "a: !Ref x\n1: .inf\n---\nb: 2\n"), &["2 documents", "b?: integer"]);
}

#[test]
fn flawed_json_names_the_cause() {
    has(&shape("a.json", "{\"a\": [1,"), &["JSON, 9 bytes, 1 line\nNot readable as JSON: EOF"]);
    has(&shape("a.json", "// x\n{\"a\": 1,}"), &["{a: integer}", "Not strict JSON"]);
    has(&shape("a.json", "{\"a\":1}\n{\"a\":2}\n"), &["2 records: {a: integer}"]);
    let lines = shape("a.jsonl", "{\"a\":1}\n\n{\"z\":\n{\"a\":2,\"b\":\"x\"}\n");
    has(&lines, &["2 records: {a: integer, b?: string}", "1 invalid line, first line 3"]);
}

#[test]
fn markdown_gives_frontmatter_and_headings_outside_code() {
    let text =
        "---\ntitle: Hola\ntags: [a]\n---\n# One\n```sh\n# no\n```\nTwo\n---\n#no\n### Three\n";
    assert_eq!(
        body(&shape("a.md", text)),
        "Frontmatter:\n  title: Hola\n  tags: [\"a\"]\nHeadings, by line:\n5 # One\n9 ## Two\n\
         12 ### Three"
    );
}

#[test]
fn outer_headings_are_kept_first() {
    let text = format!("# First\n{}# Last\n", "## Inner\n".repeat(500));
    has(&shape("a.md", text), &["1 # First", "502 # Last", "more headings"]);
}

#[test]
fn a_tree_leaves_out_what_is_ignored_or_hidden() {
    let folder = tempfile::tempdir().unwrap();
    for name in [".git/HEAD", "src/a.rs", "src/a.log", "src/secret", "out/a", ".gitignore"] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "out/\n*.log\n").unwrap();
    }
    std::os::unix::fs::symlink(".", folder.path().join("loop")).unwrap();
    let shape = gremio_shape::shape(folder.path(), &|path| !path.ends_with("secret")).unwrap();
    assert_eq!(shape, "Folder, 1 folder, 2 files\nsrc/\n  a.rs\n.gitignore\nloop");
}
