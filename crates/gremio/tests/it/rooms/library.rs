//! Personal libraries, and how an agent's skills resolve.

use super::*;

on_both_stores! {
    skills_resolve_through_org_bringer_project_equipment_and_room,
    every_agent_has_the_attached_skill_as_it_is_now,
    a_library_leaves_with_its_member_and_opens_no_one_elses,
    a_member_publishes_and_another_adds_updates_and_forks,
}

fn put(client: &Client, kind: &str, name: &str, body: &str) {
    let text = format!(
        "---\nname: {name}\ndescription: Handles {name}. Use when {name} comes up.\n---\n\n{body}\n"
    );
    client.call("PUT", &format!("/library/items/{kind}/{name}"), json!({"text": text})).is(204);
}

fn skills_resolve_through_org_bringer_project_equipment_and_room(store: Store) {
    let site = Site::new(store);
    for name in ["first", "second", "third"] {
        site.world.write(
            &format!("../org/skills/{name}/SKILL.md"),
            definition(name, "") + &format!("{name} of the org"),
        );
    }
    site.world.skill("third", "Third", "third of the project");
    let (_node, owner, room) = site.open(&[], &["writer"]);
    let guest = room.invite("guest", "member");
    for name in ["second", "third", "worn", "lent"] {
        put(&guest.client, "skill", name, &format!("{name} of the guest"));
    }
    guest.client.call("PUT", "/library/agents/critic/skills/worn", Value::Null).is(204);
    guest.say("/invite critic");
    for agent in ["writer", "critic"] {
        site.script(agent, ["first", "second", "third"].map(load));
    }
    room.ask("@writer @critic go");
    has(
        &site.asked("critic").last(),
        &["first of the org", "second of the guest", "third of the project", "worn of the guest"],
    );
    has(
        &site.asked("writer").last(),
        &["first of the org", "second of the org", "third of the project"],
    );
    lacks(&site.asked("writer").last(), &["of the guest", "lent"]);
    guest.ask("@lent for you, @writer");
    has(&site.asked("writer").last(), &["lent of the guest"]);

    let library = guest.client.get("/library");
    assert_eq!(named(&library, "items", "critic")["equipped"], json!(["worn"]));
    let thirds = library["items"].as_array().unwrap().iter().filter(|item| item["name"] == "third");
    assert_eq!(
        thirds
            .map(|item| (text(&item["scope"]), item["is_shadowed"] == true))
            .filter(|(_, is_shadowed)| !is_shadowed)
            .collect::<Vec<_>>(),
        [("project".into(), false)]
    );
    owner.call("GET", "/library/items/skill/lent", Value::Null).is(404);

    guest.say("/leave");
    room.ask("@writer @critic again");
    lacks(&site.asked("critic").last(), &["worn of the guest", "lent of the guest"]);
    lacks(&site.asked("writer").last(), &["lent of the guest"]);
}

fn a_member_publishes_and_another_adds_updates_and_forks(store: Store) {
    let site = Site::new(store);
    site.world.git(&["init", "-q", "--bare", "-b", "main", "../market.git"]);
    site.world.write(
        "../org/gremio.toml",
        format!("[marketplaces]\nhouse = {:?}\n", site.world.text_path("../market.git")),
    );
    let node = site.serve(&[]);
    let author = node.owner();
    let guest = author.invite("guest", json!({}));
    let order = |client: &Client, verb: &str, more: Value| {
        let mut body =
            json!({"kind": "skill", "name": "invoices", "marketplace": "house", "apply": true});
        body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        client.call("POST", &format!("/library/{verb}"), body)
    };
    put(&author, "skill", "invoices", "Version one.");
    has(
        &text(&order(&author, "publish", json!({"name": "playbook"})).is(400)["error"]),
        &["fork it"],
    );
    assert_eq!(order(&author, "publish", json!({})).is(200)["changes"][0]["outcome"], "published");
    assert_eq!(
        site.world.git(&["-C", "../market.git", "log", "-1", "--format=%an"]).trim(),
        "owner"
    );

    assert_eq!(each(&guest.get("/library/market?q=invoice")["results"], "name"), ["invoices"]);
    for elsewhere in [site.world.text_path(""), "owner/repo".into()] {
        order(&guest, "add", json!({"marketplace": elsewhere})).is(400);
    }
    let preview = order(&guest, "add", json!({"apply": false})).is(200);
    assert!(preview["changes"][0]["review"]["tokens"]["loaded"].as_u64() > Some(0));
    lacks(&guest.get("/library").to_string(), &["invoices"]);
    order(&guest, "add", json!({})).is(200);
    order(&guest, "fork", json!({"rename": "bills"})).is(200);
    order(
        &guest,
        "fork",
        json!({"kind": "agent", "name": "writer", "marketplace": null, "rename": "scribe"}),
    )
    .is(200);
    put(&author, "skill", "invoices", "Version two.");
    order(&author, "publish", json!({})).is(200);
    has(
        &text(&order(&guest, "update", json!({})).is(200)["changes"][0]["diff"]),
        &["+Version two."],
    );
    guest.new_room(&["scribe"]).ask("@invoices @bills");
    has(&site.asked("scribe").last(), &["Body of writer.", "Version one.", "Version two."]);

    for name in ["invoices", "bills"] {
        guest.delete(&format!("/library/items/skill/{name}")).is(204);
    }
    guest.delete("/library/items/skill/playbook").is(404);
    guest.call("PUT", "/library/items/skill/..%2Fup", json!({"text": "x"})).is(400);
    lacks(&guest.get("/library").to_string(), &["invoices", "bills"]);
    assert_eq!(site.world.git(&["status", "--porcelain", "--", ".agents/gremio-lock.json"]), "");
}

fn every_agent_has_the_attached_skill_as_it_is_now(store: Store) {
    let site = Site::new(store);
    let (_node, owner, room) = site.open(&[], &["writer"]);
    let guest = room.invite("guest", "member");
    let held = || {
        ["The owner's.", "The guest's.", "Edited."]
            .map(|text| site.asked("writer").last().matches(text).count())
    };
    put(&owner, "skill", "check", "The owner's.");
    put(&guest.client, "skill", "check", "The guest's.");
    site.script("writer", [load("check")]);
    room.ask("load yours");
    guest.ask("use my @check");
    assert_eq!(held(), [0, 1, 0]);
    put(&guest.client, "skill", "check", "Edited.");
    room.ask("again");
    assert_eq!(held(), [0, 0, 1]);
    room.ask("no, my @check");
    assert_eq!(held(), [1, 0, 0]);
}

fn a_library_leaves_with_its_member_and_opens_no_one_elses(store: Store) {
    let site = Site::new(store);
    let node = site.serve(&[]);
    let owner = node.owner();
    let [host, guest] = ["host", "guest"].map(|name| owner.invite(name, json!({})));
    put(&owner, "skill", "private", "Mine alone.");
    put(&host, "agent", "helper", "Help.");
    let room = host.new_room(&["writer", "helper"]);
    room.call("PUT", "/people/owner", json!({"role": "owner"})).is(204);
    room.say("/invite guest");
    room.say("/leave");
    let room = guest.room(&room.id);
    assert_eq!(each(&room.get("")["agents"], "name"), ["writer"]);
    site.script("writer", [load("private")]);
    room.ask("show it");
    lacks(&site.asked("writer").last(), &["Mine alone.", "Handles private"]);
}
