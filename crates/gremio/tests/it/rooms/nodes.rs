//! Two servers on one PostgreSQL.

use rustix::process::Signal;

use super::*;

#[test]
fn two_nodes_act_as_one() {
    let site = Site::new(Store::Postgres);
    site.world.write(".env", "A=1");
    let (_front, owner, room) = site.open(&["--max-turns", "0"], &["writer"]);
    let back = site.serve_elsewhere(&[]);
    let guest = room.invite("guest", "member").on(&back);
    let near = room.stream();
    let far = guest.stream();
    near.wait(|item| item["people"] == json!(["guest", "owner"]));
    owner.call("PUT", "/library/items/skill/mine", json!({"text": definition("mine", "")})).is(204);
    room.upload("notes.txt", "uploaded words").is(201);
    site.script(
        "writer",
        [
            read(".env"),
            bash("cat ~/.local/share/gremio/rooms/*/rooms/*/uploads/notes.txt || true"),
            say("Streamed."),
        ],
    );
    room.say("@mine, @guest");
    far.wait(|item| item["type"] == "mention");
    let approval = text(&near.wait(|item| item["type"] == "approval_asked")["approval"]);
    room.call("POST", &format!("/approvals/{approval}"), json!({"answer": "allow"})).is(204);
    near.wait(|item| item["type"] == "delta" && item["text"] == "Streamed.");
    has(&site.asked("writer").last(), &["Body of mine.", "A=1", "uploaded words"]);
    room.wait("turn_ended", 1);

    // Both nodes lose every connection, and with it whatever was announced meanwhile.
    room.call("DELETE", "/agents/writer", Value::Null).is(204);
    psql(
        site.database(),
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = \
         current_database() AND query LIKE 'LISTEN%'",
    );
    std::thread::scope(|scope| {
        for room in [&room, &guest] {
            scope.spawn(|| {
                for _ in 0..50 {
                    room.say("at once");
                }
            });
        }
    });
    let last = room.get("")["seq"].as_u64().unwrap();
    for stream in [&near, &far] {
        stream.wait(|item| item["seq"] == last && item["type"] == "message");
        assert_eq!(stream.seqs(), (1..=last).collect::<Vec<_>>());
    }
    room.call("DELETE", "/people/guest", Value::Null).is(204);
    assert_eq!(far.wait_for_end()["type"], "bye");
}

#[test]
fn a_reply_streams_whole_to_another_node_before_it_is_stored() {
    let site = Site::new(Store::Postgres);
    let (_front, _, room) = site.open(&["--max-turns", "0"], &["writer"]);
    let _back = site.serve_elsewhere(&[]);
    // The answer is long enough to be cut into many identical pieces.
    let long = "año ".repeat(2000);
    let stream = room.stream();
    site.script("writer", [say(&long)]);
    room.say("hola");
    stream.wait(|item| item["type"] == "turn_ended");
    let streamed: String = stream
        .items()
        .iter()
        .take_while(|item| !(item["type"] == "message" && item["by"]["name"] == "writer"))
        .filter(|item| item["type"] == "delta")
        .map(|item| text(&item["text"]))
        .collect();
    assert_eq!(streamed, long);
}

#[test]
fn killing_one_in_mid_turn_loses_no_acknowledged_message_and_runs_no_tool_twice() {
    let site = Site::new(Store::Postgres);
    let (doomed, _, room) = site.open(&["--lease", "2"], &["writer", "critic"]);
    let sleep = unique_sleep();
    site.script(
        "writer",
        [
            bash("echo one >> count"),
            bash(&format!("echo two >> count; {sleep}")),
            bash("echo three >> count"),
            say("Taken over."),
        ],
    );
    room.say("@writer work");
    wait_for(|| is_running(&sleep));
    let heir = site.serve_elsewhere(&[]);
    let there = room.on(&heir);
    let body = |at: usize| json!({"id": at.to_string(), "text": format!("n{at}")});
    let stream = there.stream();
    let acknowledged = std::thread::scope(|scope| {
        let path = format!("/api/rooms/{}/messages", room.id);
        let send = move |at: &usize| {
            room.client.try_send(
                "POST",
                &path,
                &[("content-type", "application/json")],
                body(*at).to_string().into(),
            )
        };
        let sender = scope.spawn(move || {
            (0..).take_while(|at| send(at).is_some_and(|answer| answer.status == 200)).count()
        });
        stream.wait(|item| item["text"] == "n20");
        drop(doomed);
        sender.join().unwrap()
    });
    // The message in flight may or may not have been stored, so its client sends it again.
    there.call("POST", "/messages", body(acknowledged)).is(200);
    let last = stream.wait(|item| item["type"] == "turn_ended");
    let mut messages = there.messages();
    messages.retain(|message| message.starts_with("owner: n"));
    assert_eq!(messages, (0..=acknowledged).map(|at| format!("owner: n{at}")).collect::<Vec<_>>());
    assert_eq!(site.world.read("count"), "one\ntwo\nthree\n");
    assert_eq!(last["status"], json!("done"));
    assert!(there.messages().contains(&"writer: Taken over.".into()) && !is_running(&sleep));
    assert_eq!(stream.seqs(), (1..=stream.seqs().len() as u64).collect::<Vec<_>>());
    has(&there.client.call("GET", "/metrics", Value::Null).text, &["\ngremio_takeovers_total 1\n"]);
}

#[test]
fn a_node_that_wakes_after_losing_its_turn_does_nothing_more_with_it() {
    let site = Site::new(Store::Postgres);
    let (frozen, owner, room) = site.open(&["--lease", "2"], &["writer"]);
    site.script(
        "writer",
        [
            bash("touch started; until [ -e go ]; do sleep 0.02; done"),
            say("Taken over."),
            bash("touch zombie"),
        ],
    );
    room.say("work");
    wait_for(|| site.world.has("started"));
    signal(&frozen.child, Signal::STOP);
    let heir = site.serve_elsewhere(&[]);
    room.on(&heir).wait("turn_ended", 1);
    site.world.write("go", "");
    signal(&frozen.child, Signal::CONT);
    wait_for(|| {
        owner.call("GET", "/metrics", Value::Null).text.contains("\ngremio_turns_running 0\n")
    });
    assert_eq!(room.messages(), ["owner: work", "writer: Taken over."]);
    assert_eq!(site.asked("writer").requests.len(), 2);
    assert!(!site.world.has("zombie"));
}

#[test]
fn a_turn_outlasts_a_store_that_is_down_for_a_while() {
    let site = Site::new(Store::Postgres);
    let (_node, owner, room) = site.open(&["--lease", "600"], &["writer"]);
    site.script(
        "writer",
        [bash("touch started; until [ -e go ]; do sleep 0.02; done; echo finished; touch ended")],
    );
    room.say("work");
    wait_for(|| site.world.has("started"));
    let (server, name) = site.database().rsplit_once('/').unwrap();
    let admit = |yes: bool| {
        psql(
            &format!("{server}/postgres"),
            &format!("ALTER DATABASE {name} ALLOW_CONNECTIONS {yes}"),
        )
    };
    admit(false);
    psql(
        &format!("{server}/postgres"),
        &format!(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        ),
    );
    site.world.write("go", "");
    wait_for(|| site.world.has("ended"));
    owner.call("GET", "/health", Value::Null).is(503);
    lacks(&room.try_say("not now").is(503).to_string(), &[name]);
    admit(true);
    room.wait("turn_ended", 1);
    assert_eq!(site.asked("writer").results()[0].trim(), "finished");
    assert_eq!(room.events("turn_started").len(), 1);
}

#[test]
fn what_a_node_remembers_of_a_thread_gives_way_to_the_store() {
    let site = Site::new(Store::Postgres);
    let (_node, _owner, room) = site.open(&[], &["writer"]);
    site.script("writer", ["First.", "Second.", "Third.", "Fourth."].map(say));
    room.ask("one");
    let after_one = psql(site.database(), "SELECT max(seq) FROM threads");
    room.ask("two");
    room.ask("three");
    has(&site.asked("writer").last(), &["First.", "Second."]);
    site.asked("writer").assert_each_request_extends_the_last();

    // The database loses its latest rows, as when a replica that was behind takes over.
    psql(site.database(), &format!("DELETE FROM threads WHERE seq > {}", after_one.trim()));
    room.ask("four");
    has(&site.asked("writer").last(), &["First.", "four"]);
    lacks(&site.asked("writer").last(), &["Second.", "Third."]);
}
