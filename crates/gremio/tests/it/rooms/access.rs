//! Links, tokens, roles and the guards around every request.

use super::*;

on_both_stores! {
    a_link_works_once_and_expires,
    every_route_checks_the_role,
    a_stream_ends_with_its_access,
    the_last_owner_stays_and_rooms_pass_on,
    other_sites_and_hosts_are_refused,
    size_and_rate_are_limited,
}

fn a_link_works_once_and_expires(store: Store) {
    let site = Site::new(store);
    let node = site.serve(&[]);
    let join = |token: &str, name: Option<&str>| {
        node.stranger().call("POST", "/join", json!({"token": token, "name": name}))
    };
    assert_eq!(join(&node.token, None).is(409)["code"], "name_needed");
    assert_eq!(join(&node.token, Some("Writer")).is(409)["code"], "name_taken");
    join(&node.token, Some("¡!")).is(400);
    let owner = node.owner();
    join(&node.token, Some("second")).is(401);
    let link = |wish: Value| owner.call("POST", "/invitations", wish).is(201);
    let brief = link(json!({"hours": 1e-7}));
    let revoked = link(json!({}));
    let good = link(json!({"role": "viewer"}));
    assert_eq!(text(&good["url"]), format!("{}/#join={}", node.url, text(&good["token"])));
    owner.delete(&format!("/invitations/{}", text(&revoked["id"]))).is(204);
    assert_eq!(each(&owner.get("/invitations")["invitations"], "id"), [text(&good["id"])]);
    for dead in [brief, revoked] {
        join(&text(&dead["token"]), Some("late")).is(401);
    }
    assert_eq!(join(&text(&good["token"]), Some("OWNER")).is(409)["code"], "name_taken");
    let viewer = owner.join(&text(&good["token"]), "viewer");
    assert_eq!(
        viewer.invite("ignored", json!({"person": "viewer", "role": "owner"})).get("/me"),
        json!({"name": "viewer", "role": "viewer"})
    );
    viewer.call("POST", "/invitations", json!({"person": "owner"})).is(403);

    site.world.gremio(&["serve", "backup", "../all.db"]).succeeded();
    let stored =
        String::from_utf8_lossy(&std::fs::read(site.world.path("../all.db")).unwrap()).into_owned();
    assert!(
        stored.contains("viewer")
            && !stored.contains(&owner.token[7..])
            && !stored.contains(&viewer.token[7..])
    );
    drop(node);
    let unused = site.serve(&[]).token.clone();
    let status = site.serve(&[]).stranger().call("POST", "/join", json!({"token": unused})).status;
    assert_eq!(
        status,
        if store == Store::Sqlite { 401 } else { 200 },
        "another node's link must last"
    );
    assert_eq!(site.serve(&[]).owner().get("/me")["name"], "owner");
}

/// `ROUTES` lists each private route under the least role that may use it. The OpenAPI description
/// must hold no other.
fn every_route_checks_the_role(store: Store) {
    const ROUTES: &str = "\
        anyone: GET /me, GET /people, GET /invitations, DELETE /invitations/{id}, GET /tokens, \
            POST /tokens, DELETE /tokens/{id}, GET /rooms, GET /menu, GET /inbox, GET /search, \
            GET /events, GET /library, GET /library/items/{kind}/{name}, GET /library/market, \
            POST /logout
        writer: POST /rooms, POST /transcribe, PUT /library/items/{kind}/{name}, \
            DELETE /library/items/{kind}/{name}, PUT /library/agents/{agent}/skills/{skill}, \
            DELETE /library/agents/{agent}/skills/{skill}, POST /library/add, POST /library/fork, \
            POST /library/update, POST /library/publish
        server: PUT /people/{name}, DELETE /people/{name}, POST /invitations, GET /metrics
        viewer: GET ~, GET ~/log, GET ~/events, GET ~/context, GET ~/menu, GET ~/export, \
            GET ~/uploads/{name}, GET ~/shares/{name}, POST ~/read
        member: PATCH ~, POST ~/fork, POST ~/messages, PUT ~/people/{name}, PUT ~/agents/{name}, \
            DELETE ~/agents/{name}, POST ~/agents/{name}/stop, POST ~/approvals/{name}, \
            PUT ~/uploads/{name}, DELETE ~/attachments, POST ~/shares, PUT ~/shares/{name}
        owner: DELETE ~, DELETE ~/people/{name}";
    let site = Site::new(store);
    let (node, owner, room) = site.open(&[], &[]);
    let [member, viewer] = ["member", "viewer"].map(|role| room.invite(role, role).client);
    let outsider = owner.invite("outsider", json!({}));
    // A viewer of the server stays one, whatever a room says.
    room.call("PUT", "/people/viewer", json!({"role": "owner"})).is(204);
    let body = json!({
        "title": "t",
        "text": "t",
        "seq": 1,
        "role": "member",
        "answer": "allow",
        "label": "t",
        "kind": "skill",
        "name": "x",
        "what": "camera",
    });
    let before = room.get("")["seq"].clone();
    let mut listed = Vec::new();
    for (least, routes) in ROUTES.lines().map(|line| line.trim().split_once(": ").unwrap()) {
        for (method, route) in routes.split(", ").map(|route| route.split_once(' ').unwrap()) {
            listed.push(format!("{method} /api{}", route.replace('~', "/rooms/{room}")));
            let path = route
                .replace('~', &format!("/rooms/{}", room.id))
                .replace("{kind}", "skill")
                .replace(['{', '}'], "")
                + "?q=@&kind=skill&name=x";
            let refused: &[(&Client, u16)] = match least {
                "anyone" => &[],
                "writer" => &[(&viewer, 403)],
                "server" => &[(&viewer, 403), (&member, 403)],
                "viewer" => &[(&outsider, 404)],
                "member" => &[(&outsider, 404), (&viewer, 403)],
                _ => &[(&outsider, 404), (&viewer, 403), (&member, 403)],
            };
            for (client, status) in
                [(&node.stranger(), 401), (&owner.with("gremio_wrong"), 401)].iter().chain(refused)
            {
                let body = if route == "/invitations" { json!({}) } else { body.clone() };
                assert_eq!(client.call(method, &path, body).status, *status, "{method} {path}");
            }
        }
    }
    assert_eq!(room.get("")["seq"], before);
    let description = node.stranger().get("/openapi.json");
    let mut private = Vec::new();
    for (path, methods) in description["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            if operation.get("security").is_none() {
                private.push(format!("{} {path}", method.to_uppercase()));
            }
        }
    }
    listed.sort();
    private.sort();
    assert_eq!(listed, private);
    let member = member.room(&room.id);
    for (name, role) in [("member", "owner"), ("owner", "viewer"), ("outsider", "owner")] {
        member.call("PUT", &format!("/people/{name}"), json!({"role": role})).is(403);
    }
}

fn a_stream_ends_with_its_access(store: Store) {
    let site = Site::new(store);
    let (_node, owner, room) = site.open(&[], &[]);
    let [removed, banned, last] =
        ["removed", "banned", "last"].map(|name| room.invite(name, "member"));
    let made = owner.call("POST", "/tokens", json!({"label": "ci"})).is(201);
    let program = owner.with(&text(&made["token"])).room(&room.id);
    let streams =
        [removed.stream(), banned.stream(), banned.client.stream("/events", &[]), program.stream()];
    let staying = last.stream();
    let bye = json!({"type": "bye"});
    room.call("DELETE", "/people/removed", Value::Null).is(204);
    owner.delete("/people/banned").is(204);
    owner.delete(&format!("/tokens/{}", text(&made["id"]))).is(204);
    room.say("after they have gone");
    for stream in streams {
        assert_eq!(stream.wait_for_end(), bye);
        lacks(&json!(stream.items()).to_string(), &["after they have gone"]);
    }
    assert_eq!(
        [removed, banned, program].map(|person| person.try_say("hello").status),
        [404, 401, 401]
    );
    staying.wait(|item| item["text"] == "after they have gone");
    room.call("DELETE", "", Value::Null).is(204);
    assert_eq!(staying.wait_for_end(), bye);
    assert_eq!(last.client.get("/rooms"), json!({"rooms": []}));
    last.client.call("POST", "/logout", Value::Null).is(204);
    last.client.call("GET", "/me", Value::Null).is(401);
}

fn the_last_owner_stays_and_rooms_pass_on(store: Store) {
    let site = Site::new(store);
    let node = site.serve(&[]);
    let owner = node.owner();
    owner.call("PUT", "/people/owner", json!({"role": "member"})).is(409);
    owner.delete("/people/owner").is(409);
    let guest = owner.invite("guest", json!({}));
    let shared = guest.new_room(&["writer"]);
    let _alone = guest.new_room(&[]);
    owner.invite("watcher", json!({"role": "viewer"}));
    shared.call("PUT", "/people/watcher", json!({"role": "owner"})).is(204);
    shared.say("/invite owner");
    owner.delete("/people/guest").is(204);
    let inherited = owner.room(&shared.id).get("");
    assert_eq!(inherited["role"], json!("owner"));
    assert_eq!(inherited["agents"][0]["brought_by"], json!("gremio"));
    has(
        &owner.call("GET", "/metrics", Value::Null).text,
        &["\ngremio_rooms 1\n", "\ngremio_people 2\n", "# TYPE gremio_events_total counter"],
    );
    // A new person who takes the same name inherits nothing.
    assert_eq!(owner.invite("guest", json!({})).get("/rooms"), json!({"rooms": []}));
}

fn other_sites_and_hosts_are_refused(store: Store) {
    let site = Site::new(store);
    let node = site.serve(&["--url", "https://rooms.example.com"]);
    let stranger = node.stranger();
    let json = ("content-type", "application/json");
    let joined = stranger.call("POST", "/join", json!({"token": node.token, "name": "owner"}));
    let cookie = joined.headers["set-cookie"].to_str().unwrap();
    has(cookie, &["HttpOnly", "SameSite=Lax", "Secure"]);
    let cookie = ("cookie", cookie.split(';').next().unwrap());
    let create = |more: &[(&str, &str)]| {
        stranger
            .send("POST", "/api/rooms", &[&[json, cookie], more].concat(), r#"{"title":"t"}"#)
            .status
    };
    assert_eq!(
        create(&[("origin", "https://rooms.example.com"), ("host", "rooms.example.com")]),
        201
    );
    for origin in
        ["https://other.example.com", "http://rooms.example.com", "null", "https://127.0.0.1:1"]
    {
        assert_eq!(create(&[("origin", origin)]), 403, "{origin}");
    }
    assert_eq!(create(&[]), 403);
    for (host, status) in [
        ("localhost:1", 200),
        ("[::1]", 200),
        ("rebound.example.com", 403),
        ("localhost.example.com", 403),
    ] {
        assert_eq!(stranger.send("GET", "/", &[("host", host)], "").status, status, "{host}");
    }
    for path in ["/", "/page/main.js", "/api/me", "/nothing", "/page/..%2FCargo.toml"] {
        let answer = stranger.send("GET", path, &[], "");
        has(
            answer.headers["content-security-policy"].to_str().unwrap(),
            &["default-src 'none'; script-src 'self'; style-src 'self'"],
        );
        lacks(&answer.text, &["[package]"]);
    }
}

fn size_and_rate_are_limited(store: Store) {
    let site = Site::new(store);
    let (node, owner, room) = site.open(&[], &[]);
    room.say(&"a".repeat(64 << 10));
    has(&text(&room.try_say(&"a".repeat((64 << 10) + 1)).is(413)["error"]), &["64 KiB"]);
    assert_eq!(room.try_say(&"a".repeat(512 << 10)).is(413)["code"], "too_large");
    room.try_say(&"@a ".repeat(101)).is(413);
    room.call("POST", "/messages", json!({"id": "", "text": "x"})).is(400);
    room.upload("big.bin", vec![0; 25 << 20]).is(201);
    room.upload("big.bin", vec![0; (25 << 20) + 1]).is(413);
    assert_eq!(
        owner
            .send(
                "POST",
                "/api/rooms",
                &[("content-type", "application/json")],
                "[".repeat(100_000)
            )
            .is(400)["code"],
        "invalid"
    );
    let streams: Vec<Stream> = (0..64).map(|_| owner.stream("/events", &[])).collect();
    owner.call("GET", "/events", Value::Null).is(429);
    let guest = owner.invite("guest", json!({}));
    drop((streams, node));

    let node = site.serve(&["--rate", "1"]);
    for client in [owner.on(&node), owner.on(&node).with("gremio_guess")] {
        let refusal = (0..100)
            .map(|_| client.call("GET", "/me", Value::Null))
            .find(|answer| answer.status == 429)
            .unwrap();
        assert_eq!(refusal.headers["retry-after"], "1");
    }
    guest.on(&node).get("/me");
}
