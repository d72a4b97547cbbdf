//! Skills, docs, files and apps in a room, as each agent's requests show them.

use super::*;

on_both_stores! {
    every_agent_gains_a_skill_and_loses_it_at_once,
    a_running_turn_gains_and_loses_at_its_next_request,
    files_and_uploads_join_as_shapes_and_are_read_on_demand,
    an_app_brings_its_tools_and_takes_them_away,
    a_doc_attaches_by_section_and_a_vanished_skill_is_detached,
}

fn every_agent_gains_a_skill_and_loses_it_at_once(store: Store) {
    let site = Site::new(store);
    let (_node, _, room) = site.open(&[], &["writer", "critic"]);
    let holding = |agents: &[&str]| -> Vec<usize> {
        room.ask(&agents.iter().map(|agent| format!("@{agent} ")).collect::<String>());
        agents
            .iter()
            .map(|agent| site.asked(agent).last().matches("Body of playbook.").count())
            .collect()
    };
    assert_eq!(holding(&["writer"]), [0]);
    room.say("from now on, @playbook");
    room.say("@playbook once more");
    room.say("/invite plan");
    let all = ["writer", "critic", "plan"];
    assert_eq!([holding(&all), holding(&all)], [[1; 3]; 2]);
    assert_eq!(room.events("attached").len(), 1);
    room.say("/detach @playbook");
    for agent in room.get("/context")["agents"].as_array().unwrap() {
        assert_eq!(tokens_of(agent, "skill"), 0);
    }
    assert_eq!(holding(&all), [0; 3]);
    // A skill that an agent then loads by itself reaches no other agent.
    site.script("writer", [load("playbook")]);
    assert_eq!([holding(&all), holding(&all)], [[1, 0, 0]; 2]);
    assert_eq!(room.wait("skill_loaded", 1)["name"], "playbook");
}

fn a_running_turn_gains_and_loses_at_its_next_request(store: Store) {
    let site = Site::new(store);
    let (_node, _, room) = site.open(&[], &["writer", "critic"]);
    site.script(
        "writer",
        ["one", "two"].map(|file| bash(&format!("until [ -e {file} ]; do sleep 0.02; done"))),
    );
    room.say("@writer go");
    room.wait("tool_started", 1);
    room.say("@playbook");
    site.world.write("one", "");
    room.wait("tool_started", 2);
    room.call("DELETE", "/attachments?kind=skill&name=playbook", Value::Null).is(204);
    site.world.write("two", "");
    room.wait("turn_ended", 1);
    assert_eq!(
        [0, 1, 2].map(|at| site.asked("writer").shown(at).contains("Body of playbook.")),
        [false, true, false]
    );
}

fn files_and_uploads_join_as_shapes_and_are_read_on_demand(store: Store) {
    let site = Site::new(store);
    let rows: String = (0..500).map(|at| format!("{at};cliente {at};{at},50\r\n")).collect();
    let table = format!("\u{feff}id;nombre;importe\r\n{rows}");
    site.world.write("ventas.csv", &table);
    site.world.write(".env", "TOKEN=hidden-value");
    site.world.write("../outside.txt", "hidden-value");
    site.world.link("link.txt", "../outside.txt");
    let (_node, _, room) = site.open(&[], &["writer"]);
    has(&text(&room.upload("año%202026.csv", table.clone()).is(201)["shape"]), &["importe", "500"]);
    let receipt = room
        .ask("compare @ventas.csv with @\"año 2026.csv\", and @!.env @!link.txt @!../outside.txt");
    assert_eq!(receipt["notices"].as_array().unwrap().len(), 3);
    let attached = room.get("")["attachments"].clone();
    assert_eq!(each(&attached, "name"), ["año 2026.csv", "ventas.csv"]);
    has(&text(&attached[1]["shape"]), &["importe"]);
    let shown = site.asked("writer").last();
    assert_eq!(shown.matches(" shape>").count(), 2);
    lacks(&shown, &["cliente 250", "hidden-value"]);

    let path = shown
        .split("<file path=\"")
        .filter_map(|rest| rest.split('"').next())
        .find(|path| path.ends_with("2026.csv"))
        .unwrap();
    site.script("writer", [read(path), bash(&format!("grep -c cliente \"$HOME{}\"", &path[1..]))]);
    room.ask("and line @ventas.csv#L400");
    let asked = site.asked("writer");
    has(&asked.results()[0], &["cliente 250"]);
    assert_eq!(asked.results()[1].trim(), "500");
    has(&asked.shown(1), &["398;cliente 398"]);
    let download = room.call("GET", "/uploads/año%202026.csv", Value::Null);
    assert_eq!(
        download.headers["content-disposition"],
        "attachment; filename*=UTF-8''a%C3%B1o%202026.csv"
    );
    assert!(download.text.ends_with(&rows));

    room.upload("año%202026.csv", "ciudad\nLugo\n").is(201);
    room.ask("/detach ventas.csv");
    room.ask("now");
    has(&site.asked("writer").last(), &["ciudad"]);
    lacks(&site.asked("writer").last(), &["<file path=\"ventas.csv\""]);
    room.say("/detach año 2026.csv");
    room.ask("and now");
    lacks(&site.asked("writer").last(), &["<file path="]);
    assert!(!site.world.has(path));
    room.call("GET", "/uploads/año%202026.csv", Value::Null).is(404);
    for name in ["..%2Fescape", ".env", "a%0Ab"] {
        room.upload(name, "x").is(400);
    }
}

fn an_app_brings_its_tools_and_takes_them_away(store: Store) {
    let site = Site::new(store);
    let app = json!({
        "command": "node",
        "args": [node_script("apps", "servers/awkward.js")],
        "env": {"LOG_FOLDER": site.world.cwd},
    });
    site.world.write(".mcp.json", json!({"mcpServers": {"odd": app}}).to_string());
    site.world.write("~/.claude.json", json!({"mcpServers": {"mail": app}}).to_string());
    let (_node, _, room) = site.open(&["--trust"], &["writer", "critic"]);
    let offered = || {
        room.ask("@writer @critic go");
        ["writer", "critic"]
            .map(|agent| site.asked(agent))
            .map(|run| run.tools(run.requests.len() - 1).contains(&"odd_data"))
    };
    assert_eq!(offered(), [false; 2]);
    room.say("use @odd, and the operator's own @mail");
    assert_eq!(each(&room.get("")["attachments"], "name"), ["odd"]);
    site.script("writer", [call("odd_data", json!({}))]);
    assert_eq!(offered(), [true; 2]);
    has(&site.asked("writer").results()[0], &["42"]);
    room.say("/detach odd");
    assert_eq!(offered(), [false; 2]);
}

fn a_doc_attaches_by_section_and_a_vanished_skill_is_detached(store: Store) {
    let site = Site::new(store);
    site.world.write(
        "docs/style.md",
        "# Style\n\nHow we write.\n\n## Naming things\nShort names.\n\n## Tests\nMany tests.\n",
    );
    let (_node, _, room) = site.open(&[], &["writer"]);
    has(&text(&room.try_say("@docs/style#nothing").is(400)["error"]), &["no section"]);
    room.ask("@docs/style#naming and @playbook");
    room.ask("again");
    let shown = site.asked("writer").last();
    assert_eq!(["Short names.", "Many tests."].map(|text| shown.matches(text).count()), [1, 0]);
    std::fs::remove_dir_all(site.world.path(".agents/skills/playbook")).unwrap();
    room.say("/detach docs/style");
    room.ask("once more");
    lacks(&site.asked("writer").last(), &["Short names.", "Body of playbook."]);
    has(&text(&room.wait("notice", 1)["text"]), &["`playbook`", "detached"]);
}
