//! Tools in any language.

use super::*;

#[test]
fn python_and_shell_scripts_take_json_and_give_text() {
    let python = "# description: Sum\n# argument: of (number[]) The numbers\n\
        import json, sys\nfrom shared import LABEL\nprint('noise', file=sys.stderr)\n\
        print(LABEL, sum(json.load(sys.stdin)['of']))";
    let shell = "#!/bin/sh\n# description: Greet\n# argument: who (string)\n\
        # argument: how (hi|bye, optional)\necho \"${ARG_how:-hi} $ARG_who $GREMIO_AGENT\"";
    let world = World::with(&[
        (".agents/tools/sum.py", python),
        (".agents/tools/shared.py", "LABEL = 'total'"),
        (".agents/tools/greet", shell),
        (".agents/tools/fails.sh", "# description: Fail\necho why >&2; exit 3"),
    ]);
    let calls = [
        call("sum", json!({"of": [1, 2]})),
        call("greet", json!({"who": "$(id)", "how": null})),
        call("greet", json!({"how": "yo"})),
        use_tool("fails"),
    ];
    let run = world.run(&["--trust", "go"], calls).succeeded();
    let results = run.results();
    assert_eq!(results[..2], ["total 3", "hi $(id) build"]);
    has(&results[2], &["Invalid call", "who", "`how`"]);
    assert_eq!(results[3], "why\n[exit code 3]");
    lacks(&run.err, &["shared.py"]);
    assert!(!world.has(".agents/tools/__pycache__"));
}

#[test]
fn a_compiled_program_has_its_header_beside_it() {
    let source =
        "#include <stdio.h>\nint main(void) { for (int c; (c = getchar()) != EOF;) putchar(c); }";
    let world = World::with(&[("echo.c", source), (".agents/tools/README.md", "Tools")]);
    let mut compile = world.program("cc");
    Run::of(compile.args(["echo.c", "-o", ".agents/tools/echo"]).output().unwrap()).succeeded();
    has(&world.gremio(&["tool", "list", "--trust"]).err, &["no header", "echo.tool"]);
    world.write(".agents/tools/echo.tool", "# description: Echo\n# argument: text (string)");
    assert_eq!(world.result(TRUST, call("echo", json!({"text": "a"}))), r#"{"text":"a"}"#);
}

#[test]
fn a_script_that_is_no_tool_is_told_why() {
    let world = World::with(&[
        (".agents/tools/bare.sh", "#!/bin/sh\necho"),
        (".agents/tools/_helper.sh", "#!/bin/sh\necho"),
        (".agents/tools/typo.sh", "#!/bin/sh\n# description: X\n# argument: a (strng)"),
    ]);
    let run = world.gremio(&["tool", "list", "--trust"]).succeeded();
    has(&run.err, &["bare.sh:1: it is not a tool", "typo.sh:3: `strng` is not a type"]);
    lacks(&run.err, &["_helper"]);
}

#[test]
fn a_header_asks_for_the_network_or_gives_up_writing() {
    let site = Server::with(|_| Response::new(200, "text/plain", "page"));
    let get = format!(
        "#!/usr/bin/env node\n// description: Get\n// network: true\n\
         fetch('{}').then((reply) => reply.text()).then(console.log)",
        site.url()
    );
    let world = World::with(&[
        (".agents/tools/get.js", &get),
        (".agents/tools/look.sh", "# description: Look\n# writes: false\ntouch made"),
    ]);
    has(&world.result(TRUST, use_tool("get")), &["Permission refused"]);
    assert_eq!(world.results(YES, ["get", "look"].map(use_tool))[0], "page");
    assert!(!world.has("made"));
}
