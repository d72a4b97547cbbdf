//! The API against its own OpenAPI description, with schemathesis.

use super::*;

on_both_stores! { the_api_is_what_its_description_says }

fn the_api_is_what_its_description_says(store: Store) {
    let site = Site::new(store);
    site.world.write("a.txt", "one\n");
    let (node, owner, room) = site.open(&[], &["writer"]);
    room.invite("guest", "member");
    room.upload("guest", "a,b\n1,2\n").is(201);
    site.script("writer", [write("b.txt", "two\n"), load("playbook")]);
    room.ask("@guest @a.txt");
    // With a real room's id in its paths, schemathesis gets past the first 404.
    site.world
        .write("schemathesis.toml", format!("[parameters]\n\"path.room\" = \"{}\"\n", room.id));
    let token = text(&owner.call("POST", "/tokens", json!({"label": "fuzz"})).is(201)["token"]);
    // Not every check applies: many requests that fit a schema are rightly refused for what they
    // mean, such as an empty title.
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,\
        response_schema_conformance,ignored_auth,unsupported_method";
    let mut command = site.world.program("schemathesis");
    command.args([
        "run",
        &format!("{}/api/openapi.json", node.url),
        "--checks",
        checks,
        "--phases",
        "coverage,fuzzing",
        "--max-examples",
        "5",
    ]);
    command.args([
        "--seed",
        "10",
        "--no-color",
        "--suppress-health-check",
        "all",
        "--request-timeout",
        "60",
        "--header",
        &format!("Authorization: Bearer {token}"),
    ]);
    // Streams never end, and the other excluded operations would take away the token or the room
    // that schemathesis works with.
    command.args(["--exclude-operation-id-regex", "_events$|^(logout|delete_room|revoke_token)$"]);
    let run = Run::of(
        command
            .output()
            .expect("schemathesis is in target/venv/bin, which scripts/test puts on PATH"),
    )
    .succeeded();
    has(&run.out, &["Selected: 53/58"]);
}
