//! Files and tools that misbehave cost only themselves.

use super::*;

const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awA\
    AAABJRU5ErkJggg==";

#[test]
fn each_broken_file_is_named_once_with_its_line() {
    let world = with_bun(&[
        (".opencode/tools/a_syntax.ts", "const a = 1\n\nconst b = = 2\n"),
        (".opencode/tools/b_throws.ts", "const a = 1\nthrow new Error('at load')\n"),
        (".opencode/tools/c_exits.ts", "process.exit(4)"),
        (".opencode/tools/d_imports.ts", "\n\n\nimport x from 'not-here'\nexport default x"),
        (".opencode/tools/e_uses.ts", "export { x } from '../lib/bad'"),
        (".opencode/lib/bad.ts", "\nexport const x = ;"),
        (".opencode/tools/f_half.ts", "\nexport default { args: {}, execute() {} }"),
        (".opencode/tools/g_empty.ts", "const a = 1"),
        (".opencode/tools/helper.ts", "export const shared = 1"),
        (".opencode/tools/works.ts", &module("return 'fine'")),
    ]);
    let run = world.run(&["--trust", "go"], ["works", "works"].map(use_tool)).succeeded();
    assert_eq!(run.results(), ["fine", "fine"]);
    let places = "a_syntax.ts:3:|b_throws.ts:2: at load|c_exits.ts:1:|d_imports.ts:4:|\
        lib/bad.ts:2:|f_half.ts:2:|g_empty.ts:1:";
    for place in places.split('|') {
        assert_eq!(run.err.matches(place).count(), 1, "{place} in {}", run.err);
    }
    lacks(&run.err, &["helper.ts"]);
}

#[test]
fn a_tool_may_crash_print_or_return_anything() {
    let tools = [
        ("throws", "throw new Error('no luck')", "throws.ts:3: no luck"),
        ("exits", "console.error('bye'); process.exit(7)", "bye"),
        ("killed", "process.kill(process.pid, 'SIGKILL')", "its process ended"),
        ("stray", "await new Promise(() => setTimeout(() => { throw new Error('late') }))", "late"),
        (
            "prints",
            "console.log('{}\\n'.repeat(99999)); return await Bun.stdin.text() + 'ok'",
            "ok",
        ),
        ("number", "return 42", "42"),
        ("nothing", "", "[no output]"),
        ("object", "return { a: [1] }", r#"{"a":[1]}"#),
        ("cycle", "const a = {}; a.a = a; return a", "Circular"),
        ("half", "return 'a\\ud800\\0'", "a\u{fffd}"),
        ("huge", "return 'line\\n'.repeat(200000)", "output truncated"),
    ];
    let world = with_bun(&[]);
    for (name, body, _) in tools {
        world.write(&format!(".opencode/tools/{name}.ts"), module(body));
    }
    let results = world.results(TRUST, tools.map(|(name, ..)| use_tool(name)));
    for ((.., expected), result) in tools.iter().zip(&results) {
        has(result, &[expected]);
        assert!(result.len() < 40_000);
    }
}

#[test]
fn an_image_reaches_the_model() {
    let url = format!("data:image/png;base64,{PNG}");
    let body = format!("return {{ output: 'a dot', attachments: [{{ url: '{url}' }}] }}");
    let world = with_bun(&[(".opencode/tools/dot.ts", &module(&body))]);
    let run = world.run(&["--trust", "go"], [use_tool("dot")]).succeeded();
    has(&run.last(), &["a dot", &url]);
}

#[test]
fn what_hangs_is_signalled_and_stopped() {
    let waits = "context.abort.onabort = () => fs.writeFileSync('aborted', '')
        await new Promise(() => {})";
    let world = with_bun(&[
        (".opencode/tools/waits.ts", &module(waits)),
        (".opencode/tools/spins.ts", &module("for (;;);")),
        (".agents/tools/sleeps.sh", "# description: Sleep\nsleep 600"),
    ]);
    // This fills the cache, so that only what hangs runs under the short limit.
    world.gremio(&["tool", "list", "--trust"]).succeeded();
    world.write("gremio.toml", "tool_timeout = 2");
    world.write(".opencode/tools/stuck.ts", "for (;;);");
    let run = world.run(&["--trust", "go"], ["waits", "spins", "sleeps"].map(use_tool)).succeeded();
    for result in &run.results() {
        has(result, &["timed out after 2 s"]);
    }
    has(&run.err, &["stuck.ts:1: it did not load within 2 s"]);
    assert!(world.has("aborted"));
}

#[test]
fn a_host_dies_with_gremio() {
    let sleep = unique_sleep();
    let body = format!("await Bun.spawn('{sleep}'.split(' ')).exited");
    let world = with_bun(&[(".opencode/tools/waits.ts", &module(&body))]);
    let server = Server::script([use_tool("waits")]);
    let mut gremio = world.start(&server, &["--trust", "go"]);
    wait_for(|| is_running(&sleep));
    gremio.kill().unwrap();
    gremio.wait().unwrap();
    wait_for(|| !is_running(&sleep));
}
