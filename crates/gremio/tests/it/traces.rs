//! `GREMIO_LOG` says what happened, and never what was said.

use crate::world::*;

#[test]
fn traces_name_each_step_and_hold_no_text_or_secret() {
    let mut world = World::with(&[("notes", "file-mark"), (".env", "API_KEY=FAKE-env-mark")]);
    world.set("GREMIO_API_KEY", "FAKE-key-mark");
    world.set("DEPLOY_TOKEN", "FAKE-token-mark");
    let script = || {
        let command = bash("echo command-mark; git status; cat .en?");
        [read("notes"), command, write("new", "written-mark"), say("answer-mark")]
    };
    let arguments = ["--yes", "--json", "prompt-mark"];
    let traces = |run: Run| {
        let lines = run.err.lines().filter(|line| line.contains("DEBUG") || line.contains("TRACE"));
        lines.collect::<Vec<_>>().join("\n")
    };
    assert_eq!(traces(world.run(&arguments, script()).succeeded()), "");

    world.set("GREMIO_LOG", "trace");
    let all = traces(world.run(&arguments, script()).succeeded());
    has(&all, &["gremio_agent", "gremio_llm", "gremio_host"]);
    lacks(&all, &["-mark", "hyper", "reqwest"]);

    world.set("GREMIO_LOG", "gremio_llm=debug");
    let some = traces(world.run(&arguments, script()).succeeded());
    has(&some, &["gremio_llm"]);
    lacks(&some, &["gremio_host"]);
}

#[test]
fn a_filter_that_does_not_parse_is_refused() {
    let mut world = World::new();
    world.set("GREMIO_LOG", "gremio_llm=loud");
    has(&world.gremio(&["list"]).exited(2).err, &["GREMIO_LOG is not valid"]);
}
