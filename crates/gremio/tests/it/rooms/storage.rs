//! Crashes, stops, backups and stored formats.

use rustix::process::Signal;

use super::*;

on_both_stores! {
    after_a_crash_the_turn_goes_on_and_no_tool_runs_twice,
    a_graceful_stop_lets_a_turn_finish_and_hands_back_one_that_waits,
    a_backup_restores_into_the_other_store,
    format_1_opens_whole,
}

fn after_a_crash_the_turn_goes_on_and_no_tool_runs_twice(store: Store) {
    let site = Site::new(store);
    let (node, _, room) = site.open(&["--lease", "2"], &["writer"]);
    let sleep = unique_sleep();
    site.script("writer", [bash(&format!("echo ran >> count; {sleep}")), say("Recovered.")]);
    room.say("first");
    wait_for(|| is_running(&sleep));
    room.say("second");
    drop(node);
    wait_for(|| !is_running(&sleep));
    let node = site.serve(&[]);
    let room = room.on(&node);
    room.wait("turn_ended", 2);
    assert_eq!(
        room.messages(),
        ["owner: first", "owner: second", "writer: Recovered.", "writer: Noted by writer."]
    );
    assert_eq!(site.world.read("count"), "ran\n");
    let resumed = site.asked("writer").shown(1);
    has(&resumed, &["It may have partly run", "restarted during your turn"]);
    assert_eq!(resumed.matches("\nfirst\n").count(), 1);
}

fn a_graceful_stop_lets_a_turn_finish_and_hands_back_one_that_waits(store: Store) {
    let site = Site::new(store);
    site.world.write(".env", "A=1");
    let (mut node, owner, room) =
        site.open(&["--grace", "600", "--lease", "600"], &["writer", "critic"]);
    site.script("writer", [bash("until [ -e go ]; do sleep 0.02; done"), say("Finished.")]);
    site.script("critic", [read(".env"), say("Asked no more.")]);
    let stream = room.stream();
    room.say("@writer @critic go");
    room.wait("tool_started", 1);
    room.wait("approval_asked", 1);
    assert_eq!(owner.get("/health")["status"], "ok");
    signal(&node.child, Signal::TERM);
    wait_for(|| owner.call("GET", "/health", Value::Null).status == 503);
    site.world.write("go", "");
    assert_eq!(stream.wait_for_end()["type"], "turn_ended");
    assert!(node.child.wait().unwrap().success());
    let node = site.serve(&[]);
    let room = room.on(&node);
    room.wait("turn_ended", 2);
    assert_eq!(room.messages()[1..], ["writer: Finished.", "critic: Asked no more."]);
    assert_eq!(room.get("")["approvals"], json!([]));
}

/// Starts a server, and stores one thing of each kind that a server stores.
fn fill(site: &Site) -> (Node, Room) {
    let (node, owner, room) = site.open(&[], &["writer"]);
    let lasting = owner.call("POST", "/tokens", json!({"label": "lasting", "days": 3650})).is(201);
    room.invite("guest", "member");
    owner.call("PUT", "/library/items/skill/mine", json!({"text": definition("mine", "")})).is(204);
    room.upload("notes.txt", "uploaded words").is(201);
    site.script("writer", [bash("echo worked")]);
    room.call("POST", "/messages", json!({"id": "first", "text": "@guest see @mine"})).is(200);
    room.wait("turn_ended", 1);
    (node, owner.with(&text(&lasting["token"])).room(&room.id))
}

fn assert_whole(site: &Site, room: &Room) {
    assert_eq!(room.messages(), ["owner: @guest see @mine", "writer: Noted by writer."]);
    assert_eq!(room.call("GET", "/uploads/notes.txt", Value::Null).text, "uploaded words");
    assert_eq!(room.get("")["usage"]["owner"]["input"], 200);
    assert_eq!(
        room.client.invite("", json!({"person": "guest"})).get("/inbox")["items"][0]["room"],
        room.id
    );
    has(&text(&room.client.get("/library/items/skill/mine")["text"]), &["Body of mine."]);
    assert_eq!(
        room.call("POST", "/messages", json!({"id": "first", "text": "again"})).is(200)["seq"],
        room.events("message")[0]["seq"]
    );
    room.ask("go on");
    let asked = site.asked("writer");
    has(&asked.last(), &["@guest see @mine", "Body of mine.", "notes.txt"]);
    assert_eq!(asked.results()[0].trim(), "worked");
}

fn a_backup_restores_into_the_other_store(store: Store) {
    let from = Site::new(store);
    let to = Site::new(if store == Store::Sqlite { Store::Postgres } else { Store::Sqlite });
    let (_node, room) = fill(&from);
    let file = from.world.text_path("../rooms.backup");
    assert_eq!(
        from.world.gremio(&["serve", "backup", &file, "--json"]).succeeded().json()["rooms"],
        1
    );
    has(&from.world.gremio(&["serve", "backup", &file]).exited(2).err, &["exists"]);
    has(&from.world.gremio(&["serve", "backup", "here.db"]).exited(2).err, &["outside it"]);
    has(&to.world.gremio(&["serve", "backup", "../none.db"]).exited(2).err, &["is empty"]);
    to.world.write("junk", "not a database, though long enough to have a header");
    has(
        &to.world.gremio(&["serve", "restore", "junk"]).exited(2).err,
        &["junk is not a file that"],
    );
    to.world.gremio(&["serve", "restore", &file]).succeeded();
    has(&to.world.gremio(&["serve", "restore", &file]).exited(2).err, &["never overwrites"]);
    assert_whole(&to, &room.on(&to.serve(&[])));
}

/// The fixture is the `.dump` of a backup of what [`fill`] stores, so it stands for both stores'
/// tables.
fn format_1_opens_whole(store: Store) {
    let site = Site::new(store);
    let file = site.world.path("../old.db");
    let sql = std::fs::read_to_string(fixture("formats/1/rooms.sql")).unwrap();
    rusqlite::Connection::open(&file).unwrap().execute_batch(&sql).unwrap();
    site.world.gremio(&["serve", "restore", file.to_str().unwrap()]).succeeded();
    let node = site.serve(&[]);
    let owner = node.owner();
    assert_whole(&site, &owner.room(&text(&owner.get("/rooms")["rooms"][0]["id"])));

    rusqlite::Connection::open(&file)
        .unwrap()
        .execute_batch(
            "INSERT INTO formats SELECT version + 1000 FROM formats; \
             INSERT INTO formats SELECT version + 2000 FROM formats",
        )
        .unwrap();
    has(
        &site.world.gremio(&["serve", "restore", file.to_str().unwrap()]).exited(2).err,
        &["newer gremio"],
    );
}

#[test]
fn it_starts_with_no_set_up_and_says_what_stops_it() {
    let world = World::new();
    let mut child =
        world.program(BINARY).args(["serve", "--listen", "localhost:0"]).spawn().unwrap();
    let lines = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
    let link = lines.map(Result::unwrap).find(|line| line.contains("#join=")).unwrap();
    let (url, _) = link.trim().split_once("/#").unwrap();
    has(&Client::new(url, "").send("GET", "/", &[], "").text, &["<title>"]);
    let again = |address: &str| world.gremio(&["serve", "--listen", address]).exited(2).err;
    has(&again("127.0.0.1:0"), &["already being served", "GREMIO_DATABASE_URL"]);
    has(&again(&url["http://".len()..]), &["cannot listen on", "--listen"]);
    signal(&child, Signal::INT);
    assert!(child.wait().unwrap().success());
    let with = |url: &str| {
        Run::of(
            world
                .program(BINARY)
                .args(["serve", "--listen", "127.0.0.1:0"])
                .env("GREMIO_DATABASE_URL", url)
                .output()
                .unwrap(),
        )
    };
    has(&with("mysql://db").exited(2).err, &["postgres://USER"]);
    let refused = with(&new_database().replace("gremio:", "gremio:wrong-secret")).exited(3).err;
    has(&refused, &["password authentication failed"]);
    lacks(&refused, &["wrong-secret"]);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}
