//! The tools in `examples/tools`.

use super::*;

fn add_examples(world: &World) {
    let mut copy = world.program("/bin/cp");
    Run::of(copy.arg("-R").arg(repository("examples/tools").join(".")).arg(".").output().unwrap())
        .succeeded();
}

#[test]
fn fmjson_keeps_the_body_from_the_model() {
    let world = with_bun(&[]);
    add_examples(&world);
    world.link("node_modules/yaml", repository("tests/tools/node_modules/yaml"));
    let path = json!({"path": "notes/release.md"});
    let calls = [call("fmjson", path), call("wordcount", json!({"path": "words", "top": 1}))];
    world.write("words", "a b A");
    let run = world.run(&["--trust", "go"], calls).succeeded();
    let header = r#"{"title":"Spring release","status":"draft","owners":["ana","bruno"]}"#;
    assert_eq!(run.results(), [header, r#"{"words": 3, "top": {"a": 2}}"#]);
    has(&world.read("notes/release.md"), &["Invoices", "locks the"]);
    lacks(&json!(run.requests).to_string(), &["Invoices", "locks the"]);
}

#[test]
fn md_reads_and_writes_a_section_on_node() {
    let world = with_node_alone(&[(".opencode/tools/typo.mjs", "\nexport const a = = 1")]);
    add_examples(&world);
    let section = json!({"path": "notes/release.md", "heading": "Scope", "text": "All."});
    let calls = [call("md_write", section.clone()), call("md_read", section)];
    let run = world.run(&["--trust", "go"], calls).succeeded();
    assert_eq!(run.results()[1], "All.");
    has(&world.read("notes/release.md"), &["## Scope\n\nAll.\n\n## Risks"]);
    has(&run.err, &["fmjson.ts:1: it needs Bun", "typo.mjs:2:"]);
}
