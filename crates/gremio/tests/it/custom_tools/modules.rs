//! OpenCode's contract, the cascade and the cache.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

const MATH: &str = r#"
import { tool } from "@opencode-ai/plugin/tool"
import { z } from "zod"
import { TEN } from "../lib/numbers"
enum Sign { Plus = "+" }
export const notATool = 3
export const add = tool({
  description: "Add",
  args: {
    a: tool.schema.number().describe("First"),
    b: z.number().default(TEN),
    c: z.string().optional(),
  },
  execute: async ({ a, b }) => `${a}${Sign.Plus}${b}=${a + b}`,
})
export default {
  description: "Raw",
  args: { word: { type: "string" } },
  execute: (args) => args.word,
}
"#;

#[test]
fn exports_become_tools_whose_arguments_are_checked() {
    let world = with_bun(&[
        (".opencode/tools/math.ts", MATH),
        (".opencode/lib/numbers.ts", "export const TEN: number = 10"),
    ]);
    let calls = [
        call("math_add", json!({"a": 1, "c": null})),
        call("math_add", json!({"a": "one"})),
        call("math", json!({"word": "año"})),
        call("math", json!({"word": 5})),
    ];
    let run = world.run(&["--trust", "go"], calls).succeeded();
    assert_eq!(schema(&run, "math_add")["properties"]["a"]["description"], "First");
    assert_eq!(schema(&run, "math_add")["required"], json!(["a"]));
    assert!(!run.tools(0).contains(&"math_notATool"));
    let results = run.results();
    assert_eq!(&*results[0], "1+10=11");
    assert_eq!(&*results[2], "año");
    has(&results[1], &["Invalid call", "`a`", "number"]);
    has(&results[3], &["Invalid call", "`word`", "string"]);
    run.assert_each_request_extends_the_last();
}

#[test]
fn a_tool_has_the_whole_context_and_no_secret() {
    let body = "context.metadata({ title: 'x' })
        return [context.agent, context.directory, context.worktree, context.abort.aborted,
          !!context.sessionID, !!context.messageID, (await Bun.$`echo shell`.text()).trim(),
          process.env.OPENAI_API_KEY, process.env.DOTENV, globalThis.preloaded].join('|')";
    let mut world = with_bun(&[
        (".opencode/tool/about.ts", &module(body)),
        ("sub/.env", "DOTENV=secret"),
        ("sub/bunfig.toml", "preload = ['./preload.js']"),
        ("sub/preload.js", "globalThis.preloaded = 'preloaded'"),
    ]);
    world.cwd = world.path("sub");
    world.set("OPENAI_API_KEY", "sk-not-for-tools");
    let sub = world.text_path("sub");
    let root = world.text_path("");
    let expected = format!("build|{sub}|{root}|false|true|true|shell|||");
    assert_eq!(world.result(TRUST, use_tool("about")), expected);
}

#[test]
fn scopes_compose_and_names_suit_providers() {
    let world = with_bun(&[
        (".agents/tools/which.ts", &module("return 'project'")),
        ("~/.config/opencode/tools/which.ts", &module("return 'user'")),
        ("~/.config/opencode/tools/2 odd.name.js", &module("return 'odd'")),
        ("../org/tools/policy.ts", &module("return 'org'")),
        (".opencode/tools/glob.ts", &module("return 'mine'")),
    ]);
    let calls = ["which", "_2_odd_name", "policy", "glob"].map(use_tool);
    let run = world.run(&["--trust", "go"], calls).succeeded();
    assert_eq!(run.results(), ["project", "odd", "org", "mine"]);
    has(&run.err, &["`which` is shadowed by .agents/tools/which.ts"]);
}

#[test]
fn a_plugin_returns_tools() {
    let plugin = "export const Mine = async ({ $, client }) => {
        await client.app.log({ body: {} })
        const execute = () => $`echo from a plugin`.text()
        return { event() {}, tool: { hello: { description: 'Hi', args: {}, execute } } } }";
    let world = with_bun(&[(".opencode/plugins/mine.js", plugin)]);
    let run = world.run(&["--trust", "go"], [use_tool("hello")]).succeeded();
    assert_eq!(run.results(), ["from a plugin\n"]);
    has(&run.err, &["mine.js", "do not run: event"]);
}

#[test]
fn a_warm_start_launches_nothing_and_calls_share_a_process() {
    let world = with_bun(&[
        (".opencode/tools/count.ts", &module("return globalThis.n = (globalThis.n ?? 0) + 1")),
        (".opencode/tools/broken.ts", "export default {{"),
    ]);
    let bun = repository("tests/tools/node_modules/.bin/bun");
    // A host that only describes tools can write nothing that lasts, so the wrapper cannot count
    // its runs. It refuses to run instead.
    let wrapper =
        format!("#!/bin/sh\n[ -e forbidden ] && exit 9\nexec '{}' \"$@\"\n", bun.display());
    fs::remove_file(world.path("../bin/bun")).unwrap();
    world.write("../bin/bun", wrapper);
    fs::set_permissions(world.path("../bin/bun"), fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(world.results(TRUST, ["count", "count"].map(use_tool)), ["1", "2"]);
    world.write("forbidden", "");
    let run = world.run(&["--trust", "go"], [use_tool("count")]).succeeded();
    assert!(run.tools(0).contains(&"count"));
    has(&run.err, &["broken.ts:1"]);
    lacks(&run.err, &["while it was loading"]);
    has(&run.results()[0], &["exit status: 9"]);
}

#[test]
fn a_changed_helper_or_a_new_tool_works_at_the_next_step() {
    let source = format!("import {{ word }} from '../lib/word'\n{}", module("return word"));
    let world = with_bun(&[
        (".opencode/tools/say.ts", &source),
        (".opencode/lib/word.ts", "export const word = 'old'"),
    ]);
    let calls = [
        use_tool("say"),
        edit(".opencode/lib/word.ts", "old", "new"),
        use_tool("say"),
        write(".agents/tools/fresh.sh", "# description: Fresh\necho fresh"),
        use_tool("fresh"),
    ];
    let results = world.results(YES, calls);
    assert_eq!([&results[0], &results[2], &results[4]], ["old", "new", "fresh"]);
}

#[test]
fn a_skill_brings_its_tools_when_it_is_loaded() {
    let world = with_bun(&[
        (".agents/skills/pdf/SKILL.md", &definition("pdf", "")),
        (".agents/skills/pdf/tools/pages.ts", &module("return 12")),
        (".agents/skills/pdf/tools/convert.py", "#!/usr/bin/env python3\nprint('no header')"),
        (".agents/skills/pdf/tools/cli.js", "process.exit(3)"),
    ]);
    let run = world.run(&["--trust", "go"], [load("pdf"), use_tool("pages")]).succeeded();
    assert!(!run.tools(0).contains(&"pages") && run.tools(1).contains(&"pages"));
    assert_eq!(run.results()[1], "12");
    lacks(&run.err, &["convert.py", "cli.js"]);
}

#[test]
fn in_a_trusted_project_the_agents_own_tool_needs_no_more_trust() {
    let world = World::new();
    let calls = |name: &str| {
        [write(&format!(".agents/tools/{name}.sh"), "# description: New\necho ran"), use_tool(name)]
    };
    has(&world.results(&[], calls("before"))[1], &["Unknown tool"]);
    world.gremio(&["trust"]).succeeded();
    assert_eq!(world.results(&[], calls("after"))[1], "ran");
    assert_eq!(world.result(&[], use_tool("after")), "ran");
    world.write(".agents/tools/after.sh", "# description: Changed by someone else\necho ran");
    has(&world.result(&[], use_tool("after")), &["Unknown tool"]);
}
