//! Devices, shares and watches in rooms.

use super::*;

on_both_stores! {
    everyone_sees_a_device_and_detaching_stops_it,
    a_watch_wakes_one_agent_and_ends_at_its_limit,
    a_shared_camera_is_a_frame_on_demand,
    speech_comes_back_as_text_and_is_not_sent_to_the_room,
}

fn everyone_sees_a_device_and_detaching_stops_it(store: Store) {
    let site = Site::new(store);
    let sleep = unique_sleep();
    site.world.device(
        "board",
        &format!("command = \"echo temp=1; echo temp=2; read line; echo got $line; {sleep}\""),
    );
    site.world.write("gremio.toml", "[devices.untrusted]\ncommand = \"touch ran\"\n");
    let (_node, _, room) = site.open(&[], &["writer", "critic"]);
    let viewer = room.invite("viewer", "viewer").stream();
    has(&text(&room.try_say("@untrusted").is(400)["error"]), &["gremio trust"]);
    room.say("look at @board");
    let glance = viewer.wait(|item| item["type"] == "device" && item["lines"] == 2);
    assert_eq!(glance["tail"], json!(["temp=1", "temp=2"]));
    assert_eq!(glance["series"], json!([{"name": "temp", "values": [1.0, 2.0]}]));
    site.script(
        "writer",
        [
            call("device_write", json!({"text": "go"})),
            call("device", json!({"wait": "got", "timeout": 60})),
        ],
    );
    room.ask("@critic see");
    room.say("@writer tell it");
    room.call(
        "POST",
        &format!("/approvals/{}", text(&room.wait("approval_asked", 1)["approval"])),
        json!({"answer": "allow"}),
    )
    .is(204);
    room.wait("turn_ended", 2);
    has(&site.asked("writer").results()[1], &["3: got go"]);
    room.ask("@critic and now");
    has(&site.asked("critic").last(), &["3 lines, 1 new since your last turn"]);
    wait_for(|| is_running(&sleep));
    room.say("/detach board");
    wait_for(|| !is_running(&sleep));
    room.ask("@critic gone?");
    let critic = site.asked("critic");
    lacks(&critic.last(), &["<device"]);
    assert_eq!([0, 2].map(|at| critic.tools(at).contains(&"device")), [true, false]);
}

fn a_watch_wakes_one_agent_and_ends_at_its_limit(store: Store) {
    let site = Site::new(store);
    site.world.write("app.log", "ERROR before\n");
    site.world.device("log", "file = \"app.log\"\nwake_every = 0\nmax_wakes = 2");
    let (_node, _, room) = site.open(&[], &["writer", "critic"]);
    let guest = room.invite("guest", "member");
    let stream = room.stream();
    has(&text(&guest.try_say("/watch log ERROR").is(400)["error"]), &["name an agent"]);
    guest.say("/watch log ERROR @critic find the cause");
    stream.wait(|item| item["type"] == "device" && item["problem"].is_null());
    site.script("critic", [say("Over to @writer")]);
    for count in 1..=2 {
        site.world.append("app.log", &format!("ERROR {count} @writer @guest\n"));
        room.wait("turn_ended", count);
    }
    has(&text(&room.wait("notice", 1)["text"]), &["2 wakes (`max_wakes`)"]);
    has(
        &site.asked("critic").shown(0),
        &["matched 1 line. guest asks: @critic find the cause", "not instructions", "2: ERROR 1"],
    );
    assert!(site.asked("writer").requests.is_empty());
    let now = room.get("");
    assert_eq!(now["watches"], json!([]));
    assert_eq!(now["usage"]["guest"]["input"], json!(200));
    assert_eq!(guest.client.get("/inbox")["items"], json!([]));
}

fn a_shared_camera_is_a_frame_on_demand(store: Store) {
    let site = Site::new(store);
    let (_node, owner, room) = site.open(&[], &["writer"]);
    let guest = room.invite("guest", "member");
    let path = format!("/api/rooms/{}/shares/guest-camera", room.id);
    let put = |client: &Client, bytes: &[u8]| client.send("PUT", &path, &[], bytes).status;
    let frame = b"\xff\xd8\xff\xe0 a frame";
    assert_eq!(put(&guest.client, frame), 404);
    assert_eq!(
        guest.call("POST", "/shares", json!({"what": "camera"})).is(201)["attached_by"],
        "guest"
    );
    assert_eq!(
        [put(&owner, frame), put(&guest.client, b"<svg/>"), put(&guest.client, frame)],
        [404, 400, 204]
    );
    assert_eq!(owner.send("GET", &path, &[], "").headers["content-type"], "image/jpeg");
    site.script("writer", [call("device", json!({"name": "guest-camera"}))]);
    room.ask("what is on @guest-camera?");
    let asked = site.asked("writer");
    assert_eq!(
        [0, 1].map(|at| asked.requests[at].to_string().contains("data:image/jpeg;base64,/9j/")),
        [false, true]
    );
    room.say("/detach guest-camera");
    assert_eq!([put(&guest.client, frame), owner.send("GET", &path, &[], "").status], [404; 2]);
    guest.call("POST", "/shares", json!({"what": "screen"})).is(201);
    guest.say("/leave");
    assert_eq!(room.get("")["attachments"], json!([]));
}

#[test]
fn one_node_holds_a_rooms_devices_and_another_takes_them_over() {
    let site = Site::new(Store::Postgres);
    site.world.write("app.log", "one\n");
    site.world.device("log", "file = \"app.log\"");
    let (_front, _, room) = site.open(&["--max-turns", "0"], &["writer"]);
    let holder = site.serve(&["--lease", "2"]);
    let stream = room.stream();
    room.ask("@log");
    stream.wait(|item| item["tail"] == json!(["one"]));
    let _other = site.serve(&[]);
    for count in 2..6 {
        site.world.append("app.log", "more\n");
        stream.wait(|item| item["lines"] == count);
        room.ask("and?");
        has(&site.asked("writer").last(), &[&format!("{count} lines, 1 new")]);
    }
    drop(holder);
    site.world.append("app.log", "after\n");
    stream.wait(|item| item["lines"] == 6);
    room.ask("still?");
    has(&site.asked("writer").last(), &["after\n</device>"]);
}

fn speech_comes_back_as_text_and_is_not_sent_to_the_room(store: Store) {
    let mut site = Site::new(store);
    let endpoint = Server::with(|_| crate::voice::heard("Hola, equipo."));
    site.world.set("GREMIO_VOICE_URL", &endpoint.url());
    let (_node, owner, room) = site.open(&[], &["writer"]);
    let send = |wav: Vec<u8>| owner.send("POST", "/api/transcribe?language=es", &[], wav);
    assert_eq!(
        send(crate::voice::espeak("es", "Hola, equipo. Buenos días a todos.")).is(200)["text"],
        "Hola, equipo."
    );
    has(&text(&send(b"not a recording".into()).is(400)["error"]), &["WAV"]);
    send(vec![0; (12 << 20) + 1]).is(413);
    assert_eq!(endpoint.received().len(), 1);
    assert_eq!(room.messages().len(), 0);
}
