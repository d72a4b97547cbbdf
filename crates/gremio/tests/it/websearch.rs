//! `websearch`, against a search service and providers on loopback.

use crate::world::*;

const SETTINGS: &str = "~/.config/gremio/gremio.toml";
const REQUIREMENTS: &str = "../org/codex/requirements.toml";
const DENY: &str = "[permission.network]\n\"bad.example\" = \"deny\"\n";

fn search() -> Response {
    call("WebSearch", json!({"query": "año & beans"}))
}

fn searxng() -> Server {
    let results = json!([
        {"url": "https://good.example/a", "title": "Beans", "content": "They\ngrow."},
        {"url": "https://bad.example/b", "title": "Lies", "content": null},
    ]);
    Server::with(move |_| Response::json(200, &json!({"results": results})))
}

fn is_offered(world: &World, model: &str) -> bool {
    let request = world.gremio(&["context", "--request", "--model", model]).succeeded().out;
    request.contains("\"websearch\"")
}

#[test]
fn it_asks_first_and_leaves_out_denied_hosts() {
    let service = searxng();
    let world = World::with(&[(SETTINGS, &format!("search_url = {:?}\n{DENY}", service.url()))]);
    has(&world.result(&[], search()), &["Permission refused", "search the web"]);
    assert!(service.received().is_empty());
    assert_eq!(
        world.result(&["--yes"], search()),
        "Beans\nhttps://good.example/a\nThey grow.\n\n[left out 1 result \
         from hosts that the rules deny]"
    );
    assert_eq!(service.received()[0].target, "/search?q=a%C3%B1o+%26+beans&format=json");
}

#[test]
fn a_service_that_fails_is_named_with_the_fix() {
    let down = json!({"results": [], "unresponsive_engines": [["brave", "timeout"]]});
    let service = Server::script([
        Response::new(403, "text/html", "no"),
        Response::new(200, "text/html", "<p>"),
        Response::json(200, &down),
        Response::json(200, &json!({"results": []})),
    ]);
    let mut world = World::new();
    world.set("GREMIO_SEARCH_URL", &service.url());
    let results = world.results(&["--yes"], [search(), search(), search(), search()]);
    has(&results[0], &["`search.formats` must include `json`"]);
    has(&results[1], &["did not answer as SearXNG does"]);
    assert_eq!(results[2..], ["The search failed: brave: timeout.", "No results."]);
}

#[test]
fn it_is_offered_only_where_it_can_be_used() {
    let world = World::new();
    let models = ["anthropic", "openai", "google", "anthropic/other", "openai-compatible/mock"];
    let offers = || models.map(|model| is_offered(&world, model));
    assert_eq!(offers(), [true, true, true, false, false]);
    let service = format!("search_url = {:?}\n", searxng().url());
    world.write("gremio.toml", &service);
    assert_eq!(offers(), [true, true, true, false, false]);
    world.write(SETTINGS, &service);
    assert_eq!(offers(), [true; 5]);
    world.write(SETTINGS, format!("{service}[permission.network]\nlocalhost = \"deny\"\n"));
    assert_eq!(offers(), [false; 5]);
    world.write(SETTINGS, "[permission]\nnetwork = \"deny\"\n");
    assert_eq!(offers(), [false; 5]);
}

#[test]
fn codexs_modes_are_honoured() {
    let world = World::with(&[(SETTINGS, &format!("search_url = {:?}\n", searxng().url()))]);
    let cases = [("live", [true, true]), ("cached", [false, true]), ("disabled", [false, false])];
    for (mode, offers) in cases {
        world.write(REQUIREMENTS, format!("allowed_web_search_modes = [{mode:?}]\n"));
        assert_eq!(
            ["anthropic", "openai"].map(|model| is_offered(&world, model)),
            offers,
            "{mode}"
        );
    }
}

#[test]
fn an_agent_that_lists_it_in_vain_is_named_with_the_fix() {
    let agent = "---\nname: scout\ndescription: Scouts.\ntools: Read, WebSearch\n---\nScout.\n";
    let mut world = World::with(&[(".claude/agents/scout.md", agent)]);
    has(&world.gremio(&["list"]).succeeded().err, &["scout.md", "`websearch`", "`search_url`"]);
    let run = world.run(&["--agent", "scout", "go"], []).succeeded();
    has(&run.err, &["`scout` runs without `websearch`", "`search_url`"]);
    world.set("GREMIO_MODEL", "anthropic");
    assert!(codes(&world.list()).is_empty());
}

#[test]
fn a_providers_search_is_a_side_request_whose_cost_is_counted() {
    let message = |content: Value, usage: Value| {
        Response::json(200, &json!({"type": "message", "content": content, "usage": usage}))
    };
    let found = json!([
        {"type": "web_search_tool_result", "content": [
            {"type": "web_search_result", "url": "https://bad.example/", "title": "Lies"},
            {"type": "web_search_result", "url": "https://good.example/", "title": "Beans"},
        ]},
        {"type": "text", "text": "A digest."},
    ]);
    let use_it =
        json!([{"type": "tool_use", "id": "a", "name": "websearch", "input": {"query": "beans"}}]);
    for (rules, is_denied) in [("", false), (DENY, true)] {
        let server = Server::script([
            message(use_it.clone(), json!({})),
            message(
                found.clone(),
                json!({"input_tokens": 5000, "server_tool_use": {"web_search_requests": 2}}),
            ),
            message(json!([{"type": "text", "text": "done"}]), json!({})),
        ]);
        let mut world = World::with(&[(SETTINGS, rules)]);
        world.set("ANTHROPIC_API_KEY", "sk-test-0123456789");
        world.set("ANTHROPIC_BASE_URL", &server.url());
        let done =
            world.gremio(&["run", "--json", "--yes", "A private remark."]).succeeded().done();

        let requests = server.received();
        lacks(&requests[1].body, &["A private remark.", "You are gremio"]);
        has(&requests[2].body, &["https://good.example/"]);
        lacks(&requests[2].body, &["web_search_tool_result", "web_search_2025"]);
        for part in ["A digest.", "bad.example"] {
            assert_eq!(requests[2].body.contains(part), !is_denied, "{part}");
        }
        for usage in [&done["usage"], &world.ledger()["usage"]] {
            assert!((usage["cost"].as_f64().unwrap() - 0.03).abs() < 1e-9, "{usage}");
        }
    }
}

#[test]
fn a_custom_tool_under_another_name_for_it_keeps_its_rules() {
    let script = "#!/bin/sh\n# description: Searches.\necho own\n";
    let world = World::with(&[("~/.config/gremio/tools/web_search.sh", script)]);
    let own = || call("web_search", json!({}));
    has(&world.result(&[], own()), &["own"]);
    world.write(SETTINGS, "[permission]\nweb_search = \"deny\"\n");
    has(&world.result(&["--yes"], own()), &["Permission denied"]);
}
