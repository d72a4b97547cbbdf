//! The ways in which an app's tools come into a thread.

use super::*;

fn search(arguments: Value) -> Response {
    call("app_search", arguments)
}

fn with_many() -> World {
    let world = World::new();
    let mut big = awkward(&world);
    big["env"]["MANY"] = json!("150");
    install(&world, json!({"big": big, "odd": awkward(&world)}));
    world
}

#[test]
fn the_model_attaches_an_app() {
    let world = with_many();
    let calls = [search(json!({"app": "odd"})), use_tool("odd_pid"), search(json!({"app": "od"}))];
    let run = world.run(&["go"], calls).succeeded();
    assert!(!run.tools(0).contains(&"odd_pid") && run.tools(1).contains(&"odd_pid"));
    has(&run.results()[0], &["odd_pid", "Be gentle."]);
    has(&run.results()[2], &["there is no app `od`"]);
    assert_eq!(log(&world), "started\n");
}

#[test]
fn past_the_budget_tools_are_found_by_search() {
    let world = with_many();
    let calls = [
        search(json!({"query": "send invoices"})),
        use_tool("big_sendInvoice"),
        use_tool("mcp__big__filler_77"),
        search(json!({"app": "big", "query": "filler_12"})),
    ];
    let run = world.run(&["@big @odd go"], calls).succeeded();
    assert!(offered(&run, 0, "big_").is_empty() && run.tools(0).contains(&"odd_pid"));
    has(&run.requests[0]["tools"].to_string(), &["so search: big."]);
    assert_eq!(offered(&run, 1, "big_"), ["big_sendInvoice"]);
    assert_eq!(run.results()[1..3], ["invoice sent", "filler 77"]);
    let resumed = world.run(&["--continue", "more"], []).succeeded();
    assert_eq!(offered(&resumed, 0, "big_"), ["big_filler_12", "big_sendInvoice"]);
}

#[test]
fn a_query_alone_reaches_apps_that_never_ran() {
    let calls = [search(json!({"query": "bill a customer"})), search(json!({"query": "zebra"}))];
    let run = with_many().run(&["go"], calls).succeeded();
    assert_eq!(offered(&run, 1, "big_"), ["big_sendInvoice"]);
    assert!(offered(&run, 1, "odd_").is_empty());
    has(&run.results()[1], &["No tool matches"]);
}

#[test]
fn an_agents_file_attaches_the_app_in_every_spelling() {
    let world = with_many();
    let listed = |keys: &str| {
        world.write(".claude/agents/worker.md", definition("worker", keys));
        offered(&world.run(&["--trust", "--agent", "worker", "go"], []).succeeded(), 0, "odd_")
    };
    for spelling in ["odd_pid", "mcp__odd__pid", "mcp_odd_pid", "odd/pid"] {
        assert_eq!(listed(&format!("tools: Read, {spelling}")), ["odd_pid"]);
    }
    for keys in [
        "tools: mcp__odd",
        "tools: ['odd/*']",
        "mcpServers: [odd]",
        "permission:\n  '*': deny\n  'odd_*': allow",
    ] {
        assert_eq!(listed(keys).len(), 11, "{keys}");
    }
    assert!(listed("tools: Read").is_empty());
    assert_eq!(log(&world), "started\n");
}

#[test]
fn a_skill_brings_the_app_that_it_depends_on() {
    let world = World::with(&[(".agents/skills/sums/SKILL.md", &definition("sums", ""))]);
    let server = Listening::start(&world, EVERYTHING, &["streamableHttp"]);
    let needs = format!(
        "dependencies:\n  tools:\n    - type: mcp\n      value: every\n      transport: \
         streamable_http\n      url: {}\n",
        server.url
    );
    world.write(".agents/skills/sums/agents/openai.yaml", needs);
    let calls = [load("sums"), call("every_get-sum", json!({"a": 1, "b": 1}))];
    let run = world.run(&["--trust", "go"], calls).succeeded();
    assert!(offered(&run, 0, "every_").is_empty());
    has(&run.results()[1], &["is 2"]);
}
