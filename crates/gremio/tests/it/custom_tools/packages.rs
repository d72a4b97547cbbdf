//! Installing packages and fetching Bun, from a registry on loopback.

use super::*;

/// An npm registry that serves `greeting` 1.0.0, whose install script would fail.
fn registry() -> Server {
    let manifest = r#"{"name": "greeting", "version": "1.0.0", "scripts": {"install": "exit 1"}}"#;
    let source = World::with(&[
        ("package/package.json", manifest),
        ("package/index.js", "exports.word = 'hola'"),
    ]);
    let archive = source.program("tar").args(["czf", "-", "package"]).output().unwrap().stdout;
    Server::with(move |request| {
        if request.target.ends_with(".tgz") {
            return Response::new(200, "application/octet-stream", archive.clone());
        }
        let tarball =
            format!("http://{}/greeting/-/greeting-1.0.0.tgz", request.header("host").unwrap());
        let version = json!({"name": "greeting", "version": "1.0.0", "dist": {"tarball": tarball}});
        let tags = json!({"latest": "1.0.0"});
        Response::json(
            200,
            &json!({"name": "greeting", "dist-tags": tags, "versions": {"1.0.0": version}}),
        )
    })
}

#[test]
fn declared_packages_go_into_the_cache_with_consent() {
    let source = format!("import {{ word }} from 'greeting'\n{}", module("return word"));
    let manifest = r#"{"dependencies": {"greeting": "1.0.0", "@opencode-ai/plugin": "1.19.3"}}"#;
    let files = [
        (".opencode/tools/greet.js", &*source),
        (".opencode/tools/alone.js", &module("return 'alone'")),
        (".opencode/package.json", manifest),
    ];
    for mut world in [with_bun(&files), with_node_alone(&files)] {
        let registry = registry();
        world.set("npm_config_registry", &registry.url());
        world.commit();
        let run = world.run(&["--trust", "go"], [use_tool("alone")]).succeeded();
        assert_eq!(run.results(), ["alone"]);
        has(&run.err, &["greet.js:1", "`greeting` is not installed", "Permission refused"]);
        world.set("GREMIO_OFFLINE", "1");
        has(&world.run(&["--trust", "--yes", "go"], []).err, &["GREMIO_OFFLINE"]);
        assert!(registry.received().is_empty());
        world.set("GREMIO_OFFLINE", "");
        let run = world.run(&["--trust", "--yes", "go"], [use_tool("greet")]).succeeded();
        assert_eq!(run.results(), ["hola"], "{}", run.err);
        assert_eq!(world.result(TRUST, use_tool("greet")), "hola");
        assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
    }
}

#[test]
fn bun_is_fetched_only_with_consent_and_kept_only_with_its_checksum() {
    let registry = registry();
    let source = module("return 1");
    let mut world = with_node_alone(&[
        (".opencode/tools/one.ts", &source),
        (".opencode/tools/two.ts", &source),
    ]);
    world.set("npm_config_registry", &registry.url());
    has(&world.run(&["--trust", "go"], []).succeeded().err, &["it needs Bun"]);
    assert!(registry.received().is_empty());
    has(&world.run(&["--trust", "--yes", "go"], []).succeeded().err, &["pinned checksum"]);
    assert_eq!(registry.received().len(), 1);
    assert!(!world.has("~/.cache/gremio/tools/bun"));
    let bun = repository("tests/tools/node_modules/.bin/bun");
    world.write("gremio.toml", format!("bun = {bun:?}"));
    assert_eq!(world.result(TRUST, use_tool("one")), "1");
}
