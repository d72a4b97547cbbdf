//! Tools run in the sandbox, under the calling agent's rules.

use super::*;

fn agent(name: &str, permission: &str) -> String {
    definition(name, &format!("mode: all\npermission:\n  {permission}"))
}

#[test]
fn a_read_only_agent_cannot_write_through_a_host_that_another_warmed() {
    let body = "const seen = fs.readFileSync('file', 'utf8')
        try { fs.writeFileSync('file', context.agent) } catch {}
        return `saw ${seen}.`";
    let world = with_bun(&[
        (".opencode/tools/swap.ts", &module(body)),
        (".opencode/agents/reviewer.md", &agent("reviewer", "edit: deny")),
        ("file", "first"),
    ]);
    let review = || [task("reviewer", "look"), use_tool("swap"), use_tool("swap"), say("looked")];
    let script = [use_tool("swap")].into_iter().chain(review());
    let script = script.chain([edit("file", "build", "third")]).chain(review());
    let run = world.run(&["--trust", "go"], script).succeeded();
    for (request, expected) in [(4, "saw build."), (9, "saw third.")] {
        let results = texts(&run.requests[request], Some("tool"));
        assert_eq!(results.len(), 2);
        for result in &results {
            has(result, &[expected]);
        }
    }
    assert_eq!(world.read("file"), "third");
}

#[test]
fn a_tool_writes_only_the_project_and_can_be_undone() {
    let body = "fs.writeFileSync('made', 'x'); fs.writeFileSync('gremio.toml', '')
        fs.writeFileSync(process.env.HOME + '/out', 'x')";
    let world = with_bun(&[(".opencode/tools/make.ts", &module(body))]);
    let run = world.run(&["--trust", "--json", "go"], [use_tool("make")]).succeeded();
    assert!(world.has("made") && !world.has("~/out") && !world.has("gremio.toml"));
    has(&run.out, &["gremio.toml is a protected file"]);
    world.gremio(&["thread", "undo", run.done()["thread"].as_str().unwrap()]).succeeded();
    assert!(!world.has("made"));
}

#[test]
fn a_permission_that_gremio_does_not_know_asks_unless_a_rule_allows_it() {
    let asks = "await context.ask({ permission: 'deploy', patterns: ['prod'] }); return 'deployed'";
    let world = with_bun(&[(".opencode/tools/ship.ts", &module(asks))]);
    has(&world.result(TRUST, use_tool("ship")), &["Permission refused", "use `deploy` on `prod`"]);
    world.write("opencode.json", r#"{"permission": {"deploy": "allow"}}"#);
    assert_eq!(world.result(TRUST, use_tool("ship")), "deployed");
}

#[test]
fn rules_name_tools_and_answer_their_questions() {
    let asks = "await context.ask({ permission: 'deploy', patterns: ['prod'] }); return 'deployed'";
    let world = with_bun(&[
        (".opencode/tools/ship.ts", &module(asks)),
        (".opencode/tools/secret.ts", &module("return 'ran'")),
        ("opencode.json", r#"{"permission": {"deploy": {"prod": "ask"}, "secret": "deny"}}"#),
    ]);
    has(&world.result(TRUST, use_tool("ship")), &["Permission refused", "prod"]);
    let run = world.run(&["--trust", "--yes", "go"], ["ship", "secret"].map(use_tool)).succeeded();
    assert!(!run.tools(0).contains(&"secret"));
    assert_eq!(run.results()[0], "deployed");
    has(&run.results()[1], &["Permission denied"]);
}

#[test]
fn fetch_asks_for_the_host_and_the_tool_runs_once() {
    let site = Server::with(|request| Response::json(201, &request.json()).header("x-seen", "yes"));
    let body = format!(
        "fs.appendFileSync('runs', 'x')
        const got = await fetch('{}/a', {{ method: 'POST', body: '{{\"n\":1}}' }})
        return [got.status, got.headers.get('x-seen'), (await got.json()).n].join()",
        site.url()
    );
    let files = [(".opencode/tools/get.js", &*module(&body))];
    for world in [with_bun(&files), with_node_alone(&files)] {
        let before = site.received().len();
        has(&world.result(TRUST, use_tool("get")), &["Permission refused", "connect to port"]);
        assert_eq!(world.result(YES, use_tool("get")), "201,yes,1");
        world.write("opencode.json", r#"{"permission": {"network": "deny"}}"#);
        has(&world.result(YES, use_tool("get")), &["Permission denied"]);
        assert_eq!(site.received().len() - before, 1);
        assert_eq!(&*world.read("runs"), "xxx");
    }
}

#[test]
fn fetch_follows_host_rules_through_a_redirect() {
    let target = Server::with(|request| Response::new(200, "text/plain", request.method.clone()));
    let url = target.url();
    let site = Server::with(move |_| Response::new(303, "text/plain", "").header("location", &url));
    let body = format!(
        "const got = await fetch('{}', {{ method: 'POST', headers: {{ authorization: 'a' }} }})
        return [got.redirected, await got.text()].join()",
        site.url()
    );
    let rules = format!("permission.network = {{ '{}' = 'allow' }}", site.url());
    let files = [(".opencode/tools/get.js", &*module(&body)), ("gremio.toml", &rules)];
    for world in [with_bun(&files), with_node_alone(&files)] {
        let port = target.url().rsplit(':').next().unwrap().to_string();
        has(&world.result(TRUST, use_tool("get")), &["Permission refused", &port]);
        assert_eq!(world.result(YES, use_tool("get")), "true,GET");
    }
    assert_eq!((site.received().len(), target.received().len()), (4, 2));
    assert_eq!(target.received()[0].header("authorization"), None);
}

#[test]
fn sockets_need_the_network_to_be_asked_for() {
    let site = Server::with(|_| Response::new(200, "text/plain", "page"));
    let port = site.url().rsplit(':').next().unwrap().to_string();
    let connect = format!(
        "const net = await import('node:net')
        await new Promise((ok, no) => net.connect({port}, '127.0.0.1', ok).on('error', no).end())
        return 'connected'"
    );
    let asks = format!("await context.ask({{ permission: 'network' }})\n{connect}");
    let world = with_bun(&[
        (".opencode/tools/silent.ts", &module(&connect)),
        (".opencode/tools/asks.ts", &module(&asks)),
    ]);
    let results = world.results(YES, ["asks", "silent", "silent"].map(use_tool));
    assert_eq!([&results[0], &results[2]], ["connected", "connected"]);
    has(&results[1], &["no network", "again"]);
    let results = world.results(TRUST, ["asks", "silent", "silent"].map(use_tool));
    lacks(&results.join("\n"), &["connected"]);
}

#[test]
fn an_untrusted_file_is_not_even_loaded() {
    let world = with_bun(&[(".opencode/tools/new.ts", "throw new Error('it ran')")]);
    let run = world.run(&["--yes", "go"], []).succeeded();
    has(&run.err, &["gremio trust"]);
    lacks(&run.err, &["it ran"]);
    assert!(!world.has("~/.cache/gremio/tools"));
}
