//! Agents at work in a room: chains, approvals, verdicts, costs and stopping.

use super::*;

on_both_stores! {
    agents_wake_each_other_within_the_hops,
    a_chain_ends_at_its_cost_and_each_member_pays_their_own,
    only_those_entitled_answer_an_approval,
    work_shows_as_calls_diffs_and_verdicts,
    a_stop_at_any_moment_leaves_the_agent_ready,
    waiting_for_a_person_holds_up_no_one_and_ends_when_they_are_removed,
    a_turn_can_be_stopped_and_an_agent_removed,
    a_failed_turn_gives_no_advice_for_a_command_line,
    a_failing_model_or_a_missing_agent_ends_the_turn_in_words,
}

fn agents_wake_each_other_within_the_hops(store: Store) {
    let site = Site::new(store);
    let (_node, owner, room) = site.open(&["--max-hops", "3"], &["writer", "critic"]);
    site.script("writer", (0..9).map(|_| say("@critic check it; I am @writer")));
    site.script("critic", (0..9).map(|_| say("@writer again. FYI @owner")));
    room.say("@writer start");
    has(&text(&room.wait("notice", 1)["text"]), &["writer was not woken", "3 hops"]);
    assert_eq!(each(&json!(room.events("turn_started")), "for"), ["owner"; 4]);
    has(&site.asked("critic").last(), &["<message from=\"writer\">\n@critic check it"]);
    assert_eq!(owner.get("/inbox")["items"].as_array().unwrap().len(), 2);
}

fn a_chain_ends_at_its_cost_and_each_member_pays_their_own(store: Store) {
    let site = Site::new(store);
    let (_node, _, room) = site.open(&["--max-chain-cost", "1"], &["writer", "critic"]);
    let guest = room.invite("guest", "member");
    site.script("writer", [say("@critic").costing(0.5), say("ok").costing(0.25)]);
    site.script("critic", [say("@writer").costing(0.75)]);
    guest.say("@writer start");
    has(&text(&room.wait("notice", 1)["text"]), &["$1.00"]);
    room.ask("@writer mine");
    let usage = room.get("")["usage"].clone();
    assert_eq!(usage["guest"], json!({"input": 200, "output": 20, "cached": 0, "cost": 1.25}));
    assert_eq!(usage["owner"]["cost"], 0.25);
}

fn only_those_entitled_answer_an_approval(store: Store) {
    let site = Site::new(store);
    site.world.write("gremio.toml", "[permission]\nedit = \"ask\"\n");
    let (_node, _, room) = site.open(&[], &["writer"]);
    let asker = room.invite("asker", "member");
    let other = room.invite("other", "member");
    let viewer = room.invite("viewer", "viewer");
    site.script("writer", ["a", "b", "c", "d"].map(|path| write(path, "new\n")));
    asker.say("write them");
    let answer = |by: &Room, count: usize, body: Value| {
        by.call(
            "POST",
            &format!("/approvals/{}", text(&room.wait("approval_asked", count)["approval"])),
            body,
        )
    };
    let allow = json!({"answer": "allow"});
    for by in [&other, &viewer] {
        answer(by, 1, allow.clone()).is(403);
    }
    let waiting = viewer.get("")["approvals"][0].clone();
    assert_eq!(waiting["for"], json!("asker"));
    assert_eq!(waiting["change"]["path"], json!("a"));
    assert_eq!(asker.client.get("/inbox")["items"][0]["event"], waiting);
    answer(&asker, 1, allow.clone()).is(204);
    room.call("POST", &format!("/approvals/{}", text(&waiting["approval"])), allow).is(409);
    answer(&room, 2, json!({"answer": "refuse", "reason": "not that one"})).is(204);
    answer(&asker, 3, json!({"answer": "always"})).is(204);
    room.wait("turn_ended", 1);
    assert_eq!(["a", "b", "c", "d"].map(|path| site.world.has(path)), [true, false, true, true]);
    has(&site.asked("writer").results()[1], &["owner said no: not that one"]);
    assert_eq!(room.get("")["approvals"], json!([]));
}

fn work_shows_as_calls_diffs_and_verdicts(store: Store) {
    let site = Site::new(store);
    site.world.write("a.txt", "one\n");
    site.world.write(
        ".agents/agents/judge/AGENT.md",
        "---\ndescription: Judges\noutput: pass-fail\n---\n## Output\n\
         `PASS`, or `FAIL` and `file:start-end:description`.",
    );
    let (_node, _, room) = site.open(&[], &["writer", "judge"]);
    let looking = json!({
        "content": "Let me look.",
        "tool_calls": [
            {
                "index": 0,
                "id": "c1",
                "type": "function",
                "function": {"name": "read", "arguments": "{\"path\":\"a.txt\"}"},
            },
        ],
    });
    let edit = call("edit", json!({"path": "a.txt", "old": "one", "new": "two"}));
    site.script(
        "writer",
        [Response::chat(&looking, "tool_calls"), edit, task("critic", "look"), say("Changed.")],
    );
    site.script("", [bash("echo inside"), say("Fine.")]);
    site.script("judge", [say("It looks wrong"), say("FAIL\na.txt:1-1:too short")]);
    room.ask("@writer change it");
    room.ask("@judge and?");
    assert_eq!(
        room.messages()[1..],
        [
            "writer: Let me look.",
            "writer: Changed.",
            "owner: @judge and?",
            "judge: FAIL\na.txt:1-1:too short"
        ]
    );
    let calls = room.events("tool_started");
    let verdict = room.wait("message", 1);
    assert_eq!(each(&json!(calls), "tool"), ["read", "edit", "task", "bash"]);
    assert_eq!(calls[3]["subagent"], json!("critic"));
    has(&text(&room.events("tool_finished")[1]["change"]["patch"]), &["-one\n+two"]);
    assert_eq!(verdict["verdict"], json!("FAIL"));
    assert_eq!(verdict["findings"][0]["description"], json!("too short"));
    lacks(&site.asked("").last(), &["in a room"]);
    lacks(&site.asked("judge").last(), &["Let me look."]);
}

fn a_turn_can_be_stopped_and_an_agent_removed(store: Store) {
    let site = Site::new(store);
    let (_node, _, room) = site.open(&[], &["writer"]);
    let sleep = unique_sleep();
    site.script("writer", [bash(&sleep), bash(&sleep)]);
    room.say("first");
    room.say("second");
    wait_for(|| is_running(&sleep));
    room.say("/stop");
    assert_eq!(room.wait("turn_ended", 1)["status"], "interrupted");
    wait_for(|| !is_running(&sleep));
    room.say("third");
    wait_for(|| is_running(&sleep));
    assert_eq!(room.events("turn_started").len(), 2);
    room.call("DELETE", "/agents/writer", Value::Null).is(204);
    wait_for(|| !is_running(&sleep));
    room.call("PUT", "/agents/writer", Value::Null).is(204);
    room.ask("back");
    let asked = site.asked("writer");
    has(&asked.last(), &["first", "third"]);
    assert!(asked.results().is_empty());
}

fn a_failed_turn_gives_no_advice_for_a_command_line(store: Store) {
    let site = Site::new(store);
    let (_node, _, room) = site.open(&[], &["writer"]);
    site.script("writer", [say(""), say(""), say("")]);
    room.ask("one");
    let error = text(&room.wait("turn_ended", 1)["error"]);
    has(&error, &["though it was asked 3 times; try again"]);
    lacks(&error, &["gremio run", "--continue"]);
}

fn a_failing_model_or_a_missing_agent_ends_the_turn_in_words(store: Store) {
    let site = Site::new(store);
    let (_node, _, room) = site.open(&[], &["writer"]);
    site.script(
        "writer",
        [Response::json(401, &json!({"error": {"message": format!("bad key {KEY}")}}))],
    );
    room.ask("one");
    let ended = room.wait("turn_ended", 1);
    assert_eq!(ended["status"], "failed");
    lacks(&ended.to_string(), &[KEY]);
    assert_eq!(room.ask("two")["woke"], json!(["writer"]));
    std::fs::remove_dir_all(site.world.path(".agents/agents/writer")).unwrap();
    room.ask("three");
    has(&text(&room.wait("turn_ended", 3)["error"]), &["no agent `writer`"]);
    assert_eq!(room.get("")["agents"][0]["is_working"], false);
}

fn a_stop_at_any_moment_leaves_the_agent_ready(store: Store) {
    let site = Site::new(store);
    let (_node, _, room) = site.open(&[], &["writer"]);
    for pause in 0..20 {
        room.say("go");
        std::thread::sleep(std::time::Duration::from_millis(pause));
        room.say("/stop");
    }
    room.say("the last");
    wait_for(|| {
        site.asked("writer").requests.iter().any(|request| request.to_string().contains("the last"))
    });
}

fn waiting_for_a_person_holds_up_no_one_and_ends_when_they_are_removed(store: Store) {
    let site = Site::new(store);
    site.world.write(".env", "A=1");
    let (_node, owner, room) = site.open(&["--max-turns", "1"], &["writer"]);
    let guest = room.invite("guest", "member");
    site.script("writer", [read(".env"), say("@guest, @plan and @owner: done")]);
    guest.say("read it");
    room.wait("approval_asked", 1);
    owner.new_room(&["critic"]).ask("meanwhile");
    for _ in 1..50 {
        drop(guest.say("more"));
    }
    guest.try_say("@writer one too many").is(429);
    let chat = room.say("@guest we can still talk");
    assert_eq!(chat["woke"], json!([]));
    has(&text(&chat["notices"][0]), &["/stop"]);
    room.call("DELETE", "/people/guest", Value::Null).is(204);
    assert_eq!(room.wait("turn_ended", 1)["status"], "interrupted");
    room.ask("now mine");
    assert_eq!(each(&json!(room.events("turn_started")), "for"), ["guest", "owner"]);
    has(&text(&room.wait("notice", 1)["text"]), &["not told: guest, plan."]);
}
