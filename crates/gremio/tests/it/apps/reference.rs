//! The official reference servers.

use super::*;

fn over_each_transport(test: impl Fn(&World)) {
    let world = World::new();
    install(&world, json!({"every": node(EVERYTHING, &["stdio"])}));
    test(&world);
    let server = Listening::start(&world, EVERYTHING, &["streamableHttp"]);
    install(&world, json!({"every": {"type": "http", "url": server.url}}));
    test(&world);
}

#[test]
fn tools_answer_with_text_images_data_and_errors() {
    over_each_transport(|world| {
        let calls = [
            call("every_echo", json!({"message": "hola"})),
            call("mcp__every__get-sum", json!({"a": 2, "b": 3})),
            use_tool("every_get-tiny-image"),
            call("every_get-structured-content", json!({"location": "Chicago"})),
            call("every_get-sum", json!({"a": "two"})),
            use_tool("every_resources"),
            call("every_resources", json!({"uri": "demo://resource/dynamic/text/3"})),
            call("every_get-resource-links", json!({"count": 1})),
        ];
        let run = world.run(&["@every go"], calls).succeeded();
        let results = run.results();
        has(&results[0], &["Echo: hola"]);
        has(&results[1], &["is 5"]);
        has(&run.last(), &["data:image/png;base64,"]);
        assert_eq!(results[3].matches("humidity").count(), 1, "{}", results[3]);
        has(&results[4], &["Invalid"]);
        has(&results[5], &["architecture.md", "dynamic/text/{resourceId}"]);
        has(&results[6], &["Resource 3"]);
        has(&results[7], &["[resource] demo://"]);
        run.assert_each_request_extends_the_last();
    });
}

#[test]
fn prompts_are_commands_and_resources_are_mentions() {
    over_each_transport(|world| {
        let text = "/every:args-prompt state=Texas \"San Antonio\"";
        let run = world.run(&[text], []).succeeded();
        has(&run.shown(0), &["San Antonio, Texas"]);
        assert!(run.tools(0).contains(&"every_echo"));
        let run = world.run(&["sum up @every:demo://resource/dynamic/blob/7"], []).succeeded();
        has(&run.shown(0), &["Resource 7"]);
    });
}

#[test]
fn a_wrong_prompt_or_resource_says_what_is_right() {
    let world = World::new();
    install(&world, json!({"every": node(EVERYTHING, &[])}));
    for (text, expected) in [
        ("/every:args-prompt", "write /every:args-prompt city [state]"),
        ("/every:nothing", "simple-prompt"),
        ("see @every:demo://nothing", "cannot read `@every:demo://nothing`"),
    ] {
        let run = world.run(&[text], []);
        assert!(run.code != Some(0) && run.requests.is_empty());
        has(&run.err, &[expected]);
    }
}

#[test]
fn show_lists_what_an_app_has() {
    let world = World::new();
    install(&world, json!({"every": node(EVERYTHING, &[])}));
    let shown = world.gremio(&["app", "show", "every", "--json"]).succeeded().json();
    assert_eq!(named(&shown, "tools", "echo")["inputSchema"]["required"], json!(["message"]));
    assert_eq!(named(&shown, "prompts", "args-prompt")["arguments"][0]["name"], "city");
    named(&shown, "resources", "architecture.md");
    let text = world.gremio(&["app", "show", "every"]).succeeded().out;
    has(&text, &["get-sum", "/every:args-prompt city [state]", "@every:demo://"]);
    has(&world.gremio(&["app", "show", "evry"]).exited(2).err, &["did you mean `every`"]);
}

#[test]
fn an_apps_edit_can_be_undone() {
    let world = World::with(&[("a.txt", "before")]);
    install(&world, json!({"fs": node(FILESYSTEM, &["."])}));
    let calls = [
        call("fs_read_text_file", json!({"path": world.path("a.txt")})),
        call("fs_write_file", json!({"path": world.path("a.txt"), "content": "after"})),
    ];
    let run = world.run(&["--json", "@fs go"], calls).succeeded();
    assert_eq!(&*run.results()[0], "before");
    assert_eq!(&*world.read("a.txt"), "after");
    world.gremio(&["thread", "undo", run.done()["thread"].as_str().unwrap()]).succeeded();
    assert_eq!(world.read("a.txt"), "before");
}
