//! Signing in, against the SDK's own authorization server.

use std::os::unix::fs::PermissionsExt;

use super::*;

fn guarded(mut world: World, mut entry: Value) -> (World, Listening) {
    world.set("BROWSER", &script("servers/browser.js"));
    let server = Listening::start(&world, "servers/guarded.js", &[]);
    entry["url"] = json!(server.url);
    install(&world, json!({"notes": entry}));
    (world, server)
}

fn results(world: &World, tools: &[&str]) -> Vec<String> {
    world.run(&["@notes go"], tools.iter().map(|tool| use_tool(tool))).succeeded().results()
}

#[test]
fn login_refresh_and_logout() {
    let (world, _server) = guarded(World::new(), json!({}));
    has(&world.run(&["@notes go"], []).succeeded().err, &["run `gremio app login notes`"]);
    let login = world.gremio(&["app", "login", "notes"]).succeeded();
    has(&login.err, &["/authorize?", "code_challenge_method=S256", "scope=notes", "resource="]);
    let mut files = std::fs::read_dir(world.path("~/.local/share/gremio/tokens")).unwrap();
    let mode = files.next().unwrap().unwrap().metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);
    has(&world.gremio(&["app", "list"]).out, &["signed-in"]);

    let calls = ["notes_whoami", "notes_expire", "notes_whoami"].map(use_tool);
    let run = world.run(&["--json", "@notes go"], calls).succeeded();
    has(&run.results()[2], &["token [redacted], 1 refreshes"]);
    lacks(&[run.last(), run.out, run.err, login.out, login.err].concat(), &["access-", "refresh-"]);
    has(&results(&world, &["notes_whoami"])[0], &["1 refreshes"]);

    has(&world.gremio(&["app", "logout", "notes"]).succeeded().out, &["Signed out"]);
    has(&world.gremio(&["app", "show", "notes"]).exited(3).err, &["gremio app login notes"]);
}

#[test]
fn a_configured_client_refreshes_with_its_secret_until_it_is_revoked() {
    let mut world = World::new();
    world.set("NOTES_SECRET", "known-secret");
    let oauth = json!({"clientId": "known", "clientSecret": "${NOTES_SECRET}", "scope": "notes"});
    let (world, _server) = guarded(world, json!({"oauth": oauth}));
    world.gremio(&["app", "login", "notes"]).succeeded();
    let results =
        results(&world, &["notes_expire", "notes_whoami", "notes_revoke", "notes_whoami"]);
    has(&results[1], &["client known", "1 refreshes"]);
    has(&results[3], &["gremio app login notes"]);
}

#[test]
fn a_sign_in_that_is_turned_down_stores_nothing() {
    let mut world = World::new();
    world.set("DENY", "1");
    let (world, _server) = guarded(world, json!({}));
    has(&world.gremio(&["app", "login", "notes"]).exited(3).err, &["access_denied"]);
    assert!(!world.has("~/.local/share/gremio/tokens"));
}

#[test]
fn a_header_takes_the_place_of_oauth() {
    let entry = json!({"bearer_token_env_var": "NOTES"});
    let (mut world, _server) = guarded(World::new(), entry);
    world.set("NOTES", "access-fixed-token");
    has(&results(&world, &["notes_whoami"])[0], &["client header, token [redacted]"]);
    has(&world.gremio(&["app", "login", "notes"]).exited(2).err, &["Authorization header"]);
    world.set("NOTES", "wrong");
    has(&world.gremio(&["app", "show", "notes"]).exited(3).err, &["check its `headers`"]);
}

#[test]
fn a_401_with_no_challenge_also_says_to_sign_in() {
    let world = World::new();
    let server = Server::with(|_| Response::new(401, "text/plain", "no"));
    install(&world, json!({"notes": {"url": server.url()}}));
    has(&world.gremio(&["app", "show", "notes"]).exited(3).err, &["gremio app login notes"]);
}

#[test]
fn the_scope_is_the_challenges_and_never_the_issuers_whole_list() {
    let address = |name: &str, value: &str| {
        let mut world = World::new();
        world.set(name, value);
        let (world, _server) = guarded(world, json!({}));
        world.gremio(&["app", "login", "notes"]).succeeded().err
    };
    let challenged = address("NEEDS", "drafts");
    has(&challenged, &["scope=drafts"]);
    lacks(&challenged, &["scope=drafts+", "scope=drafts%20"]);
    lacks(&address("BARE", "1"), &["scope="]);
}

#[test]
fn a_challenge_that_only_a_post_gets_leads_to_the_issuer_in_later_runs_too() {
    let mut world = World::new();
    world.set("APART", "1");
    let (world, _server) = guarded(world, json!({}));
    world.gremio(&["app", "login", "notes"]).succeeded();
    has(&results(&world, &["notes_expire", "notes_whoami"])[1], &["1 refreshes"]);
    has(&results(&world, &["notes_whoami"])[0], &["1 refreshes"]);
}

#[test]
fn a_scope_that_the_token_lacks_is_named() {
    let mut world = World::new();
    world.set("NEEDS", "drafts");
    let (world, _server) = guarded(world, json!({"oauth": {"scope": "notes"}}));
    world.gremio(&["app", "login", "notes"]).succeeded();
    has(&world.gremio(&["app", "show", "notes"]).exited(3).err, &["`drafts`", "`oauth.scope`"]);
}
