//! `gremio tool` and `gremio new tool`.

use super::*;

#[test]
fn a_new_tool_works_at_once_in_every_language() {
    let world = with_bun(&[]);
    for language in ["ts", "js", "py", "sh"] {
        world.gremio(&["new", "tool", language, "--language", language]).succeeded();
        let run = world.gremio(&["tool", "call", language, "--args", r#"{"name": "Ada"}"#]);
        assert_eq!(run.succeeded().out, "Hello, Ada!\n");
    }
    has(&world.gremio(&["new", "tool", "py"]).exited(2).err, &["exists already"]);
    world.gremio(&["new", "tool", "../up"]).exited(2);
    let waiting = world.gremio(&["tool", "list", "--json"]).succeeded().json();
    assert_eq!(codes(&waiting), vec!["untrusted"; 4]);
    assert_eq!(waiting["tools"], json!([]));
    let list = world.gremio(&["tool", "list", "--json", "--trust"]).succeeded().json();
    assert_eq!(names(&list, "tools"), ["js", "py", "sh", "ts"]);
}

#[test]
fn a_call_is_consent_for_one_file_alone() {
    let world = with_bun(&[
        (".opencode/tools/db.ts", "throw new Error('the neighbour ran')"),
        (".opencode/tools/db_query.ts", &module("return { output: 'rows', title: 'Query' }")),
    ]);
    let run = world.gremio(&["tool", "call", "db_query", "--json"]).succeeded();
    assert_eq!(run.json()["output"], json!("rows"));
    assert_eq!(run.json()["title"], json!("Query"));
    let schemas = std::fs::read_dir(world.path("~/.cache/gremio/tools/schemas")).unwrap();
    assert_eq!(schemas.flat_map(|folder| folder.unwrap().path().read_dir().unwrap()).count(), 1);
}

#[test]
fn the_exit_status_tells_bad_usage_from_failure() {
    let world = with_bun(&[
        (".opencode/tools/fails.ts", &module("throw new Error('no luck')")),
        (".opencode/tools/broken.ts", "\nexport default = 1"),
    ]);
    world.gremio(&["new", "tool", "greet"]).succeeded();
    let call =
        |name, arguments| world.gremio(&["tool", "call", name, "--args", arguments, "--trust"]);
    has(&call("gret", "{}").exited(2).err, &["did you mean `greet`"]);
    for arguments in ["{", "[]", r#"{"name": 1}"#] {
        assert_eq!(call("greet", arguments).exited(2).out, "");
    }
    has(&call("fails", "{}").exited(1).err, &["no luck"]);
    has(&call("broken", "{}").exited(1).err, &["broken.ts:2"]);
}
