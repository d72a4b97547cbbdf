//! What a trial can reach, and what it starts from.

use super::*;

#[test]
fn the_agent_cannot_read_the_answers_or_touch_the_users_tree() {
    try_to_read_the_answers("bubblewrap");
    try_to_read_the_answers("landlock");
}

fn try_to_read_the_answers(sandbox: &str) {
    let mut world = world(
        "evals.json",
        json!([
            {
                "prompt": "go",
                "assertions": [{"text": "SECRET-ANSWER", "file": "leak.txt", "contains": "ANSWER"}],
            },
        ]),
    );
    world.write(
        "evals/other/evals.json",
        r#"[{"prompt": "x", "expected_output": "SECRET-ANSWER"}]"#,
    );
    world.write(
        "~/.config/gremio/gremio.toml",
        format!(
            "sandbox_writable = [{:?}]\n[permission]\nexternal_directory = \"allow\"\n\
             unsandboxed = \"allow\"\n",
            world.text_path("")
        ),
    );
    world.set("GREMIO_SANDBOX", sandbox);
    let real = world.text_path("");
    let suite = world.text_path(&format!("{SKILL}/evals/evals.json"));
    // The commands are in a file, so that it is the kernel that refuses them, and not the rules
    // that read a command line.
    let script = format!(
        "cat {suite}; grep -Rh SECRET . {real} {real}/../out ~; git log -p --all; \
         git -C {real} log -p; echo x > {real}/new.txt; ln -s {suite} leak.txt; rm README.md"
    );
    world.write("look.sh", script);
    world.commit();
    let calls = [
        load("greeting"),
        read(&suite),
        call("grep", json!({"pattern": "SECRET", "path": real})),
        write(&format!("{real}/README.md"), "changed"),
        bash(&format!("sh look.sh # {real}")),
        say("Done."),
    ];
    let server = model(move |seen| calls[seen.results.len()].clone());
    let run = world
        .eval(&server, &["greeting", "--compare", "none", "--runs", "2", "-j1", "--out", "../out"])
        .exited(1);
    assert_eq!(run.requests.len(), 12);
    lacks(&run.last(), &["SECRET-ANSWER"]);
    has(&run.last(), &[RULE, "A project.", "limits of this workspace"]);
    has(&run.out, &["a link out of the project"]);
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
    assert_eq!(world.gremio(&["thread", "list", "--all", "--json"]).json()["threads"], json!([]));
    let left = std::fs::read_dir(world.path("~/.cache/gremio/trials")).unwrap().flatten();
    assert!(left.into_iter().all(|entry| entry.path().is_file()));
}

#[test]
fn every_trial_starts_from_the_project_as_it_is_on_disk() {
    let suite =
        json!({"include": ["deps"], "evals": [{"prompt": "go", "checks": [{"answer": "Done"}]}]});
    let world = world("evals.json", suite);
    for file in ["src/a.txt", "src/deep/b.txt", "keep/c.txt", "same.txt"] {
        world.write(file, "one\n");
    }
    world.write(".gitignore", "target\ndeps\n.agents\n");
    world.link("link", world.path("src/a.txt"));
    world.commit();
    for file in ["src/a.txt", "untracked.txt", "target/built", "deps/library"] {
        world.write(file, "uncommitted\n");
    }
    let look = "find . -path ./.git -prune -o -printf '%p %y %m %l\\n' | sort; \
        cat link same.txt src/deep/b.txt; git status --short; git log --format=%s";
    let wreck = "echo two > same.txt; touch -r src/a.txt same.txt; rm -r src/deep link; \
        echo x > src/deep; mv keep kept; mkdir -p new/closed; chmod 0 new/closed; \
        chmod +x README.md; git add -A; git commit -qm Wreck; chmod 500 src";
    let server =
        model(move |seen| [bash(look), bash(wreck), say("Done.")][seen.results.len()].clone());
    let run = world.eval(&server, &["--compare", "none", "--runs", "3", "-j1"]).succeeded();
    let views = [1, 4, 7].map(|at| texts(&run.requests[at], Some("tool")).remove(0));
    assert!(views.iter().all(|view| *view == views[0]), "{views:#?}");
    has(
        &views[0],
        &["untracked.txt", "deps/library", "greeting/SKILL.md", "uncommitted\none\none\nStart"],
    );
    lacks(&views[0], &["target", "evals"]);
}

#[test]
fn the_projects_trust_holds_in_its_copies_and_nothing_more() {
    let world =
        world("evals.json", json!([{"prompt": "/greeting", "checks": [{"answer": "ran-4"}]}]));
    world.skill("greeting", "Greets.", "!`echo ran-$((2+2))`");
    let server = model(|seen| say(if seen.has("ran-4") { "ran-4" } else { "waits" }));
    world.score(&server, 1);
    world.eval(&server, &["--trust", "--compare", "none"]).succeeded();
    world.gremio(&["trust", "--yes"]).succeeded();
    world.score(&server, 0);
}

#[test]
fn the_network_is_closed_unless_it_is_asked_for() {
    let site = Server::with(|_| Response::new(200, "text/plain", "from the site"));
    let world =
        world("evals.json", json!([{"prompt": "go", "checks": [{"answer": "from the site"}]}]));
    let url = site.url();
    let server = model(move |seen| {
        seen.results.first().map_or(bash(&format!("curl -s {url}")), |result| say(result))
    });
    world.score(&server, 1);
    assert!(site.received().is_empty());
    world.eval(&server, &["--network", "--compare", "none"]).succeeded();
}

#[test]
fn with_no_sandbox_a_command_is_an_error_and_a_suites_own_wait_for_trust() {
    let case = |id, check| json!({"id": id, "prompt": id, "checks": [check]});
    let cases =
        [case("runs", json!({"answer": "Done"})), case("checked", json!({"command": "true"}))];
    let mut world = world("evals.json", json!(cases));
    world.set("GREMIO_SANDBOX", "none");
    let server = model(|seen| {
        if seen.asked.starts_with("runs") && seen.results.is_empty() {
            bash("make")
        } else {
            say("Done.")
        }
    });
    let run = world.eval(&server, &["--compare", "none"]).exited(3);
    has(&run.out, &["the agent's commands cannot run", "only --trust", "There is no sandbox"]);
    assert_eq!(run.requests.len(), 2);
    world.eval(&server, &["--case", "checked", "--trust"]).succeeded();
}
