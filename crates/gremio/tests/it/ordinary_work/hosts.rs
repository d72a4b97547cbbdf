//! The network, host by host. The user's own proxy stands in for every host, so none is looked up.

use super::*;

fn behind_a_proxy(files: &[(&str, &str)]) -> (World, Server) {
    let proxy = Server::with(|request| Response::new(200, "text/plain", request.target.clone()));
    let mut world = World::with(files);
    world.set("HTTP_PROXY", &proxy.url().replace("//", "//ana:clave@"));
    (world, proxy)
}

fn fetch(host: &str) -> Response {
    bash(&format!("curl -sf http://{host}/"))
}

fn reached(proxy: &Server) -> Vec<String> {
    proxy.received().into_iter().map(|request| request.target).collect()
}

#[test]
fn each_host_is_asked_about_once_when_a_command_really_connects() {
    for backend in ["bubblewrap", "landlock"] {
        let (mut world, proxy) = behind_a_proxy(&[]);
        world.set("GREMIO_SANDBOX", backend);
        let both = "echo ran >> runs; curl -sf http://a.test/1 http://a.test/2 http://b.test/";
        let calls = [bash("curl --version"), script(&world, "s", both), fetch("A.test:81")];
        let done = work(&world, &["--yes"], calls);
        assert_eq!(
            done.questions,
            ["May the agent connect to a.test?", "May the agent connect to b.test?"]
        );
        assert_eq!(world.read("runs"), "ran\n");
        assert_eq!(done.results[2], "http://a.test:81/");
        assert_eq!(proxy.received()[0].header("proxy-authorization"), Some("Basic YW5hOmNsYXZl"));
    }
}

#[test]
fn a_host_that_the_call_names_is_asked_about_beforehand_and_not_again() {
    let (world, _proxy) = behind_a_proxy(&[]);
    let done = work(&world, &["--yes"], [with_access("curl -sf http://a.test/", "a.test")]);
    assert_eq!((&*done.results[0], done.questions.len()), ("http://a.test/", 1));
}

#[test]
fn a_refusal_names_the_host_whatever_the_exit_status() {
    let (world, proxy) = behind_a_proxy(&[]);
    let done = work(&world, &[], [bash("curl -sf http://a.test/ https://a.test/; echo fine")]);
    has(&done.results[0], &["fine", "it takes approval to connect to a.test"]);
    assert!(reached(&proxy).is_empty());
}

#[test]
fn rules_take_host_patterns_and_a_denied_host_stays_closed() {
    let rules = "[permission.network]\n'*.good.test' = 'allow'\n'bad.good.test' = 'deny'";
    let (world, proxy) = behind_a_proxy(&[("~/.config/gremio/gremio.toml", rules)]);
    let whole = with_access("curl -sf http://bad.good.test/", "network");
    let outside = with_access("curl -sf http://bad.good.test/", "full");
    let calls = [fetch("www.good.test"), fetch("bad.good.test"), whole, outside];
    let done = work(&world, &["--yes"], calls);
    for result in &done.results[1..] {
        has(result, &["Permission denied", "bad.good.test"]);
    }
    assert_eq!(reached(&proxy), ["http://www.good.test/"]);
    assert_eq!(done.questions, ["May the agent use the whole network?"]);
}

#[test]
fn allowing_the_network_gives_commands_the_users_own() {
    let world = World::with(&[("~/.config/gremio/gremio.toml", "permission.network = 'allow'")]);
    let direct = format!("curl -s --noproxy '*' {}; echo \"<$HTTPS_PROXY>\"", site().url());
    let done = work(&world, &[], [bash(&direct)]);
    assert_eq!((&*done.results[0], done.questions.len()), ("page<>", 0));
}

#[test]
fn claude_codes_lists_allow_deny_and_lock() {
    let lists = |strict: bool| {
        let network = json!({
            "allowedDomains": ["*.good.test"],
            "deniedDomains": ["bad.good.test"],
            "strictAllowlist": strict,
        });
        json!({"sandbox": {"network": network}}).to_string()
    };
    for (strict, asked, last) in [(false, 1, "http://other.test/"), (true, 0, "Permission denied")]
    {
        let (world, _proxy) = behind_a_proxy(&[("~/.claude/settings.json", &lists(strict))]);
        let calls = ["www.good.test", "bad.good.test", "other.test"].map(fetch);
        let done = work(&world, &["--yes"], calls);
        assert_eq!(done.results[0], "http://www.good.test/");
        has(&done.results[1], &["Permission denied", "deniedDomains"]);
        has(&done.results[2], &[last]);
        assert_eq!(done.questions.len(), asked);
    }
}

#[test]
fn a_projects_list_of_hosts_waits_for_trust() {
    let settings = r#"{"sandbox": {"network": {"allowedDomains": ["a.test"]}}}"#;
    let (world, _proxy) = behind_a_proxy(&[(".claude/settings.json", settings)]);
    has(&world.result(&[], fetch("a.test")), &["Permission refused"]);
    world.gremio(&["trust", "--yes"]).succeeded();
    assert_eq!(world.result(&[], fetch("a.test")), "http://a.test/");
}

#[test]
fn a_skills_hosts_are_open_while_it_is_loaded() {
    let skill = definition("s", "hosts: ['*.good.test']");
    let (world, proxy) = behind_a_proxy(&[("~/.agents/skills/s/SKILL.md", &skill)]);
    world.results(&[], [fetch("a.good.test"), load("s"), fetch("b.good.test"), fetch("c.test")]);
    assert_eq!(reached(&proxy), ["http://b.good.test/"]);
}

#[test]
fn connect_and_socks_are_asked_about_too() {
    let site = site();
    let url = site.url();
    for how in ["--proxytunnel", "--proxy socks5h://127.0.0.1:${HTTP_PROXY##*:}"] {
        let world = World::new();
        let curl = || script(&world, "s", &format!("curl -s --noproxy '' {how} {url}"));
        has(&world.result(&[], curl()), &["Permission refused", &port_of(&site).to_string()]);
        assert_eq!(world.result(&["--yes"], curl()), "page");
    }
    assert_eq!(site.received().len(), 2);
}

#[test]
fn an_allowed_name_that_leads_to_a_private_address_asks_again() {
    let site = site();
    let port = port_of(&site);
    let rules = "permission = { webfetch = 'allow', network = { 'inside.test' = 'allow' } }";
    let world = World::with(&[
        ("~/.config/gremio/gremio.toml", rules),
        ("../hosts", "127.0.0.1 inside.test\n"),
    ]);
    let webfetch = call("webfetch", json!({"url": format!("http://inside.test:{port}")}));
    let model = Server::script([fetch(&format!("inside.test:{port}")), webfetch, say("done")]);
    let mut command = world.program("unshare");
    command
        .args(["-rm", "sh", "-c", "mount --bind ../hosts /etc/hosts && exec \"$0\" run go", BINARY])
        .env("GREMIO_MODEL", "openai-compatible/mock")
        .env("GREMIO_BASE_URL", model.url() + "/v1");
    let run = Run::of(command.output().unwrap()).seen_by(&model).succeeded();
    for result in run.results() {
        has(&result, &[&format!("port {port} of this machine"), "inside.test leads there"]);
    }
    assert!(site.received().is_empty());
}

#[test]
fn only_a_program_that_the_sandbox_cut_off_gets_the_hint_about_the_network() {
    // The address is reserved for examples, and the sandbox has no route to anywhere.
    let direct = "import socket; socket.create_connection(('192.0.2.1', 9))";
    let world = World::with(&[("direct.py", direct)]);
    let calls = [
        bash("python3 -c 'import requests_of_nobody'"),
        bash("echo 'Network is unreachable'; exit 1"),
        bash("python3 direct.py || true"),
    ];
    let results = world.results(&[], calls);
    for result in &results[..2] {
        lacks(result, &["sandbox", "access"]);
    }
    has(&results[2], &["without using HTTPS_PROXY", "set access to \"network\""]);
}
