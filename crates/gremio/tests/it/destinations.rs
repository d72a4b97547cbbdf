//! Keys and code go only where their user sent them. Every provider here is a scripted server.

use std::fs;

use crate::world::*;

const KEY: &str = "sk-vendor-0123456789";
const OTHER_KEY: &str = "sk-other-0123456789";
const USERS: &str = "~/.config/gremio/gremio.toml";

/// A server that answers every request in one wire format.
fn vendor(wire: &str) -> Server {
    let answer = fs::read(fixture(&format!("../../../base/llm/tests/fixtures/{wire}/answer.sse")));
    let answer = Response::events(answer.unwrap());
    Server::with(move |_| answer.clone())
}

/// Makes a world whose user has a key for Anthropic, and a server that stands for Anthropic.
fn with_anthropic(files: &[(&str, &str)]) -> (World, Server) {
    let mut world = World::with(files);
    let server = vendor("anthropic");
    world.set("ANTHROPIC_API_KEY", KEY);
    world.set("ANTHROPIC_BASE_URL", &server.url());
    (world, server)
}

fn saved(server: &Server) -> String {
    format!("model = 'openai-compatible/m'\nbase_url = '{}/v1'\n", server.url())
}

/// Everything that a server was sent in headers.
fn headers(server: &Server) -> String {
    format!("{:?}", Vec::from_iter(server.received().into_iter().map(|request| request.headers)))
}

fn counts<const N: usize>(servers: [&Server; N]) -> [usize; N] {
    servers.map(|server| server.received().len())
}

#[test]
fn an_address_and_a_key_stay_with_the_provider_that_they_were_written_for() {
    for source in ["file", "variables", "file and variable", "alias", "address alone"] {
        let (mut world, anthropic) = with_anthropic(&[]);
        let own = vendor("chat");
        let url = own.url() + "/v1";
        world.set("GREMIO_API_KEY", OTHER_KEY);
        match source {
            "file" => world.write(USERS, saved(&own)),
            "variables" => {
                world.set("GREMIO_MODEL", "openai-compatible/m");
                world.set("GREMIO_BASE_URL", &url);
            }
            "file and variable" => {
                world.write(USERS, saved(&own));
                world.set("GREMIO_BASE_URL", &url);
            }
            "alias" => world.write(
                USERS,
                format!("model = 'mine'\nbase_url = '{url}'\nmodels.mine = 'openai-compatible/m'"),
            ),
            _ => {
                world.write(USERS, format!("base_url = '{url}'"));
                world.set("GREMIO_MODEL", "openai-compatible/m");
            }
        }
        world.gremio(&["run", "--model", "anthropic/sonnet", "go"]).succeeded();
        assert_eq!(counts([&own, &anthropic]), [0, 1], "{source}");
        world.gremio(&["run", "--model", "openai-compatible/other", "go"]).succeeded();
        assert_eq!(anthropic.received()[0].header("x-api-key"), Some(KEY), "{source}");
        has(&headers(&own), &[OTHER_KEY]);
        lacks(&headers(&own), &[KEY]);
        lacks(&headers(&anthropic), &[OTHER_KEY]);
    }
}

#[test]
fn a_saved_address_is_kept_from_a_variables_model_and_serves_its_own_provider_in_an_agent() {
    let own = vendor("chat");
    let pinned = definition("a", "model: openai-compatible/small");
    let (mut world, anthropic) =
        with_anthropic(&[(USERS, &saved(&own)), (".claude/agents/a.md", &pinned)]);
    world.set("GREMIO_MODEL", "anthropic/sonnet");
    world.gremio(&["run", "go"]).succeeded();
    assert_eq!(counts([&own, &anthropic]), [0, 1]);
    world.gremio(&["run", "--agent", "a", "go"]).succeeded();
    assert_eq!(counts([&own, &anthropic]), [1, 1]);
    let listed = world.gremio(&["models"]).succeeded().out;
    has(&listed, &[&own.url(), &anthropic.url()]);
}

#[test]
fn an_address_of_doubtful_owner_is_an_error() {
    let own = vendor("chat");
    let (world, anthropic) = with_anthropic(&[(USERS, &format!("base_url = '{}'", own.url()))]);
    has(
        &world.gremio(&["run", "go"]).exited(2).err,
        &["gremio.toml sets `base_url` but no `model`"],
    );

    let (mut world, other) = with_anthropic(&[(USERS, "model = 'openai-compatible/m'")]);
    world.set("GREMIO_BASE_URL", &own.url());
    let run = world.gremio(&["run", "--model", "anthropic/sonnet", "go"]).exited(2);
    has(&run.err, &["GREMIO_BASE_URL may be", "GREMIO_MODEL"]);
    assert_eq!(counts([&own, &anthropic, &other]), [0, 0, 0]);
}

#[test]
fn the_vendors_own_variables_name_a_gateway() {
    for (key, address, wire, path) in [
        ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "anthropic", "/gate/v1/messages"),
        ("OPENAI_API_KEY", "OPENAI_BASE_URL", "responses", "/gate/responses"),
        ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "gemini", "/gate/v1beta/models/"),
    ] {
        let gateway = vendor(wire);
        let mut world = World::new();
        world.set(key, KEY);
        world.set(address, &(gateway.url() + "/gate"));
        world.gremio(&["run", "go"]).succeeded();
        assert!(gateway.received()[0].target.starts_with(path), "{address}");
        has(&headers(&gateway), &[KEY]);
        world.set(address, "gateway");
        has(&world.gremio(&["run", "go"]).exited(2).err, &[address]);
    }
}

#[test]
fn a_gateways_token_is_a_secret_that_goes_to_that_gateway_alone() {
    let (mut world, gateway) = with_anthropic(&[]);
    world.set("ANTHROPIC_AUTH_TOKEN", OTHER_KEY);
    world.gremio(&["run", &format!("my token is {OTHER_KEY}")]).succeeded();
    let request = &gateway.received()[0];
    assert_eq!(request.header("authorization"), Some(&*format!("Bearer {OTHER_KEY}")));
    lacks(&(headers(&gateway) + &request.body), &[KEY]);
    lacks(&request.body, &[OTHER_KEY]);

    let elsewhere = vendor("anthropic");
    world.write(USERS, format!("model = 'anthropic/sonnet'\nbase_url = '{}'", elsewhere.url()));
    world.gremio(&["run", "go"]).succeeded();
    has(&headers(&elsewhere), &[KEY]);
    lacks(&headers(&elsewhere), &[OTHER_KEY]);

    // This token picks the provider when there is a gateway to go to, and otherwise does not count
    // as a key.
    let mut world = World::new();
    world.set("ANTHROPIC_AUTH_TOKEN", OTHER_KEY);
    let default = |world: &World| world.gremio(&["models", "--json"]).json()["default"].to_string();
    has(&default(&world), &["local/"]);
    world.set("ANTHROPIC_BASE_URL", &gateway.url());
    has(&default(&world), &["anthropic/"]);
}

#[test]
fn a_projects_model_waits_for_trust_however_it_is_named() {
    let agent = definition("build", "model: anthropic/sonnet");
    let command = definition("c", "model: anthropic/sonnet");
    for (file, text, prompt) in [
        ("gremio.toml", "model = 'anthropic/sonnet'", "go"),
        ("gremio.toml", "[models]\n'openai-compatible/m' = 'anthropic/sonnet'", "go"),
        (".claude/agents/build.md", &agent, "go"),
        (".claude/commands/c.md", &command, "/c"),
        ("opencode.json", r#"{"agent": {"mine": {"model": "anthropic/sonnet"}}}"#, "@mine go"),
    ] {
        let own = vendor("chat");
        let mine = definition("mine", "");
        let files =
            [(USERS, &*saved(&own)), ("~/.config/opencode/agents/mine.md", &mine), (file, text)];
        let (world, anthropic) = with_anthropic(&files);
        has(&world.gremio(&["run", prompt]).succeeded().err, &["waits for `gremio trust`"]);
        assert_eq!(counts([&own, &anthropic]), [1, 0], "{text}");
        world.gremio(&["trust"]).succeeded();
        world.gremio(&["run", prompt]).succeeded();
        assert_eq!(counts([&own, &anthropic]), [1, 1], "{text}");
    }
}

#[test]
fn a_trusted_address_is_not_handed_to_another_provider_by_a_later_edit() {
    let projects = vendor("chat");
    let (world, anthropic) = with_anthropic(&[("gremio.toml", &saved(&projects))]);
    world.gremio(&["trust"]).succeeded();
    world.write("gremio.toml", saved(&projects).replace("openai-compatible/m", "anthropic/sonnet"));
    world.gremio(&["run", "go"]).succeeded();
    world.write("gremio.toml", saved(&projects).replace("model =", "# "));
    world.gremio(&["run", "go"]).exited(2);
    assert_eq!(counts([&projects, &anthropic]), [0, 1]);
}

/// The manual's table is checked against the schema, so a new setting cannot be left out of either.
#[test]
fn the_settings_that_wait_are_those_that_the_manual_marks() {
    let schema = World::with(&[]).gremio(&["schema"]).json();
    let manual = fs::read_to_string(fixture("../../../../docs/running.md")).unwrap();
    let keys: Vec<&String> = schema["properties"].as_object().unwrap().keys().collect();
    let value = |key: &str| match schema["properties"][key]["type"].as_str() {
        Some("object") => "{}",
        Some("integer") => "100000",
        _ => "'x'",
    };
    let settings: String = keys.iter().map(|key| format!("{key} = {}\n", value(key))).collect();
    let world = World::with(&[("gremio.toml", &settings), (USERS, "default_agent = 'plan'")]);
    let waiting = world.gremio(&["trust", "--show"]).succeeded().out;
    for key in keys {
        let marks = [format!("`{key}` †"), format!("`{key}` ‡"), format!("`[{key}]` †")];
        // Each entry of these waits for trust by itself, not as one setting.
        let has_entries = ["devices", "lsp", "formatter"].contains(&key.as_str());
        let is_marked = !has_entries && marks.iter().any(|mark| manual.contains(mark));
        assert_eq!(waiting.contains(&format!("sets {key} = ")), is_marked, "{key}");
    }
}

#[test]
fn a_project_may_lower_a_limit_and_not_raise_it_or_replace_the_users_agent() {
    let steps = |limit: u32| {
        let world = World::with(&[
            (USERS, "max_steps = 2"),
            ("gremio.toml", &format!("max_steps = {limit}")),
        ]);
        world.run(&["go"], [read("a"), read("b"), read("c")]).exited(3).requests.len()
    };
    assert_eq!([steps(1), steps(9)], [1, 2]);
    for (file, text) in [
        ("gremio.toml", "default_agent = 'build'"),
        ("opencode.json", r#"{"default_agent": "build"}"#),
    ] {
        let world = World::with(&[
            ("~/.config/opencode/opencode.json", r#"{"default_agent": "plan"}"#),
            (file, text),
        ]);
        world.results(&["--yes"], [write("a.txt", "x")]);
        assert!(!world.has("a.txt"), "{file}");
    }
}

#[test]
fn an_agent_pinned_to_a_local_or_unknown_provider_fails_and_says_how_to_map_it() {
    for model in [
        "lmstudio/qwen3",
        "qwen3:8b",
        "local/default",
        "openai-compatible/m",
        "acme/claude-sonnet-5-5",
    ] {
        let pinned = definition("a", &format!("model: {model}"));
        let (world, anthropic) = with_anthropic(&[(".claude/agents/a.md", &pinned)]);
        for arguments in [&["run", "--agent", "a", "go"][..], &["run", "@a go"]] {
            has(&world.gremio(arguments).exited(3).err, &[&format!("\"{model}\" = "), "[models]"]);
        }
        assert_eq!(counts([&anthropic]), [0], "{model}");
        world.write(USERS, format!("[models]\n'{model}' = 'inherit'"));
        world.gremio(&["run", "@a go"]).succeeded();
    }
}

#[test]
fn a_task_call_cannot_move_a_pinned_agent_to_a_hosted_model() {
    let local = definition("local", "model: openai-compatible/small");
    let unknown = definition("unknown", "model: lmstudio/qwen3");
    let (world, anthropic) = with_anthropic(&[
        (".claude/agents/local.md", &local),
        (".claude/agents/unknown.md", &unknown),
    ]);
    let delegate =
        |agent| call("task", json!({"agent": agent, "prompt": "go", "model": "anthropic/sonnet"}));
    let run =
        world.run(&["go"], [delegate("local"), say("Kept."), delegate("unknown")]).succeeded();
    assert_eq!(run.requests[1]["model"].as_str(), Some("small"));
    assert_eq!(counts([&anthropic]), [0]);
    has(&run.err, &["keeps it on a local model"]);
    has(&run.results()[1], &["lmstudio/qwen3", "[models]"]);
}
