//! Skills' scripts and their packages, with real uv, npm and registries.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::world::*;

const PASSED_ON: &str = "SSL_CERT_FILE SSL_CERT_DIR PIP_CERT REQUESTS_CA_BUNDLE \
    NODE_EXTRA_CA_CERTS HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";
const SIX: &str = "#!/usr/bin/env python\nimport six\nprint('six', six.__version__)\n";
const PREFIX: &str = "import sys\nprint('prefix', sys.prefix)\n";
const STORE: &str = "~/.cache/gremio/environments";

fn world() -> World {
    let mut world = World::new();
    for name in PASSED_ON.split_whitespace() {
        if let Ok(value) = &std::env::var(name) {
            world.set(name, value);
        }
    }
    world
}

fn skill(world: &World, folder: &str, files: &[(&str, &str)]) -> String {
    world.write(&format!("{folder}/SKILL.md"), definition(folder.rsplit('/').next().unwrap(), ""));
    for (path, text) in files {
        world.write(&format!("{folder}/{path}"), text);
    }
    world.text_path(folder)
}

fn with_header(requirement: &str) -> String {
    SIX.replacen('\n', &format!("\n# /// script\n# dependencies = [\"{requirement}\"]\n# ///\n"), 1)
}

/// Leaves only these programs on `PATH`.
fn only(world: &mut World, programs: &str) {
    let python =
        world.program("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    world.link("../bin/python3", Run::of(python.unwrap()).out.trim());
    for name in programs.split(' ') {
        let mut paths = std::env::split_paths(&std::env::var("PATH").unwrap()).collect::<Vec<_>>();
        paths.retain(|folder| folder.join(name).is_file());
        world.link(&format!("../bin/{name}"), paths[0].join(name));
    }
    world.set("PATH", &world.text_path("../bin"));
}

#[track_caller]
fn each_prints(world: &World, flags: &[&str], loaded: &str, lines: &[&str], wanted: &str) {
    let calls = [load(loaded)].into_iter().chain(lines.iter().map(|line| bash(line)));
    for (line, result) in lines.iter().zip(&world.results(flags, calls)[1..]) {
        assert_eq!(result, wanted, "{line}");
    }
}

#[test]
fn a_header_holds_however_the_script_is_typed() {
    let mut world = world();
    let script =
        format!("\u{feff}{}import sibling\n", with_header("six==1.16.0")).replace('\n', "\r\n");
    let wrapper = "#!/bin/sh\ncd \"${0%/*}\"\npython x.py >/dev/null && uv run x.py\n";
    let files =
        [("scripts/x.py", &*script), ("scripts/sibling.py", ""), ("scripts/run.sh", wrapper)];
    let folder = skill(&world, ".agents/skills/a", &files);
    world.commit();
    let refusal = &world.results(&[], [load("a"), bash("python scripts/x.py")])[1];
    has(refusal, &["Nothing was run", "six==1.16.0", "takes approval"]);
    assert!(!world.has(STORE));
    each_prints(&world, &["--yes"], "a", &["python scripts/x.py"], "six 1.16.0");

    world.set("GREMIO_OFFLINE", "1");
    only(&mut world, "bash git bwrap timeout cat");
    let lines = [
        "python scripts/x.py",
        &format!("python {folder}/scripts/x.py"),
        &format!("cd {folder} && python3 scripts/x.py"),
        &format!("S=\"{folder}\"; python \"$S/scripts/x.py\""),
        "timeout 60 python -u \\\n  -W ignore scripts/x.py 'an argument' | cat",
        "./scripts/x.py",
        "uv run scripts/x.py",
        "uv run --quiet python scripts/x.py",
        "python -m scripts.sibling && bash scripts/run.sh",
        "./scripts/run.sh",
        "bash -c 'echo \"$(python scripts/x.py)\"'",
    ];
    each_prints(&world, &[], "a", &lines, "six 1.16.0");
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
    let touch =
        format!("for venv in {}/python-*/venv; do (: > $venv/new); done", world.text_path(STORE));
    has(&world.result(&["--yes"], bash(&touch)), &["exit code 1"]);

    world.write(".agents/skills/a/scripts/x.py", with_header("six==1.15.0"));
    let changed = world.result(&["--yes"], bash(&format!("python {folder}/scripts/x.py")));
    has(&changed, &["six==1.15.0", "GREMIO_OFFLINE"]);
    world.write("scripts/x.py", "print('the project')");
    each_prints(&world, &[], "a", &["python3 scripts/x.py"], "the project");
}

#[test]
fn conflicting_skills_run_in_one_line_and_in_substitutions() {
    let world = world();
    let listed = [
        ("requirements.txt", "# pins\r\n-r more.txt\r\n"),
        ("more.txt", "six==1.15.0 # old"),
        ("x.py", SIX),
    ];
    let old = skill(&world, "~/.claude/skills/old", &listed);
    let project = "[project]\nname = 'new'\ndependencies = ['six==1.16.0']\n";
    let new = skill(&world, ".agents/skills/new", &[("pyproject.toml", project), ("x.py", SIX)]);
    world.write("~/.claude/skills/old/SKILL.md", definition("old", "") + "Has !`python x.py`.");
    world.commit();
    let line = format!(
        "python {old}/x.py; cd {new}; uv run x.py; python -c 'import six; print(six.__version__)'"
    );
    let results =
        world.results(&["--yes"], [load("old"), bash(&line), load("new"), bash("python x.py")]);
    has(&results[0], &["Has six 1.15.0."]);
    assert_eq!(results[1], "six 1.15.0\nsix 1.16.0\n1.16.0");
    has(&results[3], &["more than one skill", &old, &new]);
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
    assert_eq!(fs::read_dir(old).unwrap().count(), 4);
}

#[test]
fn javascript_gets_its_own_packages_before_the_projects() {
    let world = world();
    let manifest =
        r#"{"dependencies": {"is-number": "7.0.0"}, "scripts": {"postinstall": "exit 1"}}"#;
    let files = [
        ("package.json", manifest),
        ("scripts/x.mjs", "import is from 'is-number'; console.log(is(5));"),
        ("scripts/x.cjs", "console.log(require('is-number')(5));"),
        ("scripts/run.sh", "node \"${0%/*}/x.mjs\""),
    ];
    skill(&world, ".agents/skills/a", &files);
    world.write("node_modules/is-number/index.js", "module.exports = () => 'the project';");
    world.commit();
    let lines = ["node scripts/x.mjs", "node scripts/x.cjs", "sh scripts/run.sh"];
    each_prints(&world, &["--yes"], "a", &lines, "true");
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn an_undeclared_script_gets_the_projects_virtualenv() {
    let world = world();
    skill(&world, ".agents/skills/a", &[("x.py", PREFIX)]);
    lacks(&world.results(&[], [load("a"), bash("python x.py")])[1], &[".venv", "exit code"]);
    Run::of(world.program("uv").args(["venv", "-q"]).output().unwrap()).succeeded();
    each_prints(
        &world,
        &[],
        "a",
        &["python x.py"],
        &format!("prefix {}", world.text_path(".venv")),
    );
}

#[test]
fn without_uv_pip_builds_and_missing_programs_are_named() {
    let mut world = world();
    skill(&world, ".agents/skills/a", &[("x.py", &with_header("six==1.16.0")), ("x.mjs", "")]);
    only(&mut world, "bash git bwrap");
    let lines = ["python x.py", "node x.mjs", "pandoc a.md", "python -V"];
    let results = world.results(&["--yes"], [load("a")].into_iter().chain(lines.map(bash)));
    assert_eq!(results[1], "six 1.16.0");
    has(&results[2], &["`node` is not on PATH", "install it with"]);
    has(&results[3], &["exit code 127", "install pandoc"]);
    has(&results[4], &["use `python3`"]);
}

#[test]
fn a_killed_build_is_redone_and_two_at_once_both_succeed() {
    let mut world = world();
    let folder = skill(&world, ".agents/skills/a", &[("x.py", &with_header("six==1.16.0"))]);
    let script = || Server::script([bash(&format!("python {folder}/x.py")), say("done")]);
    let path = std::env::var("PATH").unwrap();
    let sleep = unique_sleep();
    world.write(
        "../slow/uv",
        format!("#!/bin/sh\nmkdir -p venv/bin\n: > venv/bin/python\n{sleep}\n"),
    );
    fs::set_permissions(world.path("../slow/uv"), fs::Permissions::from_mode(0o755)).unwrap();
    world.set("PATH", &format!("{}:{path}", world.text_path("../slow")));
    let server = script();
    let mut child = world.start(&server, &["--yes", "go"]);
    wait_for(|| is_running(&sleep));
    child.kill().unwrap();
    child.wait().unwrap();

    world.set("PATH", &path);
    let servers = [script(), script()];
    let children = servers.each_ref().map(|server| world.start(server, &["--yes", "go"]));
    for (child, server) in children.into_iter().zip(&servers) {
        let run = Run::of(child.wait_with_output().unwrap()).seen_by(server).succeeded();
        assert_eq!(run.results(), ["six 1.16.0"]);
    }
}

#[test]
fn pips_index_reaches_uv_and_a_failed_build_leaves_nothing() {
    let world = world();
    let index = Server::script([]);
    world
        .write("~/.config/pip/pip.conf", format!("[global]\nindex-url = {}/simple\n", index.url()));
    let folder = skill(&world, ".agents/skills/a", &[("x.py", &with_header("six"))]);
    has(&world.result(&["--yes"], bash(&format!("python {folder}/x.py"))), &["The build failed"]);
    assert!(!index.received().is_empty());
    assert!(fs::read_dir(world.path(STORE)).unwrap().all(|entry| entry.unwrap().path().is_file()));
}

#[test]
fn doctor_shows_each_decision_and_each_mistake_and_builds_nothing() {
    let mut world = world();
    world.set("ANTHROPIC_API_KEY", "not-a-real-key-0123");
    let files = [
        ("own.py", &*with_header("six==1.16.0")),
        ("plain.py", PREFIX),
        ("open.py", "\n# /// script\n# dependencies = []\n"),
        ("slip.py", &with_header("six=1")),
        ("listed/requirements.txt", "six\n-e .\n"),
        ("listed/x.py", ""),
        ("js/package.json", "{\n\"dependencies\": {,}}"),
        ("js/x.js", ""),
    ];
    let folder = skill(&world, ".agents/skills/a", &files);
    world.write(".claude/commands/date.md", "Today is !`date`.");
    let text = world.gremio(&["doctor"]).succeeded().out;
    has(&text, &["Sandbox: ", "anthropic (ANTHROPIC_API_KEY)", "wait for `gremio trust`", "uv "]);
    has(&text, &["PEP 723 header", "(not built yet): six==1.16.0", "has no virtualenv"]);
    has(&text, &["open.py:2: ", "slip.py:3: ", "requirements.txt:2: ", "package.json:2: "]);
    let run = world.gremio(&["doctor", "--json"]).succeeded();
    lacks(&(text + &run.out), &["not-a-real-key"]);
    let report = run.json();
    assert!(named(&report, "runtimes", "uv")["version"].is_string());
    let own = report["scripts"]
        .as_array()
        .unwrap()
        .iter()
        .find(|script| script["script"] == "own.py")
        .unwrap();
    assert_eq!(own["source"], json!("own"));
    assert_eq!(own["environments"][0]["built"], json!(false));
    assert!(!world.has(STORE));
    has(
        &world.result(&[], bash(&format!("python {folder}/slip.py"))),
        &["slip.py:3: ", "six>=1.16"],
    );
}

#[test]
fn a_python_tool_gets_the_packages_in_its_header() {
    let world = world();
    world.write(
        "~/.agents/tools/version.py",
        with_header("six==1.16.0").replacen("import", "# description: The version\nimport", 1),
    );
    has(&world.result(&[], call("version", json!({}))), &["six==1.16.0", "takes approval"]);
    assert_eq!(world.result(&["--yes"], call("version", json!({}))), "six 1.16.0");
}
