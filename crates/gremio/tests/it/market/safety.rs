//! Sources that try to write outside their folder, and installs that are cut short.

use super::*;

/// Makes `../pack` with Python, where `put(name, data)` adds a file to a tar archive of one skill.
fn packed(world: &World, script: &str) -> String {
    let start = "import io, tarfile, zipfile\n\
        t = tarfile.open('../pack', 'w:gz', compresslevel=1)\n\
        def put(name, data=b'', **more):\n i = tarfile.TarInfo(name); i.size = len(data); \
        [setattr(i, *pair) for pair in more.items()]; t.addfile(i, io.BytesIO(data))\n\
        skill = b'---\\nname: packed\\ndescription: P\\n---\\nP'\nput('SKILL.md', skill)\n";
    Run::of(
        world
            .program("python3")
            .args(["-c", &format!("{start}{script}\nt.close()")])
            .output()
            .unwrap(),
    )
    .succeeded();
    world.text_path("../pack")
}

#[test]
fn an_archive_that_leaves_its_folder_or_is_too_large_is_refused() {
    let user = World::new();
    let zip = |entry: &str| {
        format!(
            "t.close(); t = zipfile.ZipFile('../pack', 'w', 8, compresslevel=1); \
             t.writestr('SKILL.md', skill); t.writestr({entry})"
        )
    };
    for (script, reason) in [
        ("put('../escaped', b'x')".into(), "leaves its folder"),
        (format!("put('{}', b'x')", user.text_path("../escaped")), "leaves its folder"),
        ("put('out', type=tarfile.SYMTYPE, linkname='../..')".into(), "outside its folder"),
        ("put('out', type=tarfile.LNKTYPE, linkname='../escaped')".into(), "outside its folder"),
        ("put('pipe', type=tarfile.FIFOTYPE)".into(), "device or a pipe"),
        ("put('zeros', bytes(129 << 20))".into(), "too large"),
        (zip("'a\\\\..\\\\..\\\\escaped', 'x'"), "leaves its folder"),
        (zip("'zeros', bytes(129 << 20)"), "too large"),
    ] {
        has(&user.gremio(&["add", &packed(&user, &script), "--yes"]).exited(1).err, &[reason]);
        assert!(!user.has(".agents") && !user.has("../escaped"), "{script}");
    }
    let pack = packed(&user, "put('same.md', type=tarfile.SYMTYPE, linkname='SKILL.md')");
    has(
        &user.gremio(&["add", &format!("{pack}#sha256={}", "0".repeat(64)), "--yes"]).exited(1).err,
        &["wrong digest"],
    );
    user.agreed(&["add", &format!("{pack}#sha256={}", &user.sh("sha256sum ../pack")[..64])]);
    assert!(!user.path(".agents/skills/packed/same.md").is_symlink());
    assert_eq!(
        user.read(".agents/skills/packed/same.md"),
        user.read(".agents/skills/packed/SKILL.md")
    );
}

#[test]
fn a_link_or_a_name_that_leaves_the_folder_is_refused_with_whatever_needs_it() {
    let source = two_skills();
    source.write("../private.txt", "private");
    for (name, target) in [
        ("absolute", source.text_path("../private.txt")),
        ("beside", "../beta/SKILL.md".into()),
        ("round", ".".into()),
    ] {
        source.write(&format!("skills/{name}/SKILL.md"), plain(name));
        source.link(&format!("skills/{name}/link"), target);
    }
    source.write("skills/named/SKILL.md", plain("../../named"));
    source.write("agents/needy/AGENT.md", sound("needy", "skills: [beside]", "Go."));
    source.commit();
    for written in [source.git_url(), source.text_path("")] {
        let user = World::new();
        let run = user.gremio(&["add", &written, "--yes"]).exited(1);
        has(
            &run.err,
            &[
                "`absolute`: `link` is a link",
                "`beside`: `link` is a link",
                "loop of links",
                "cannot be a folder's name",
                "`needy`: it needs `beside`",
            ],
        );
        assert_eq!(user.installed(), ["alpha", "beta"]);
        assert!(!user.has(".agents/agents"));
        user.gremio(&["fork", &written, "--skill", "absolute", "--yes"]).exited(1);
    }
}

#[test]
fn what_a_server_lists_stays_in_its_folder_and_off_this_machine() {
    let local = two_skills();
    let host = World::with(&[
        (
            ".well-known/skills/index.json",
            concat!(
                r#"{"skills": [{"name": "a", "files": ["SKILL.md", "../../b"]}, "#,
                r#"{"name": "nosy", "files": []}]}"#
            ),
        ),
        (
            ".well-known/skills/nosy/SKILL.md",
            &sound("nosy", &format!("requires: {}@alpha", local.git_url()), "Go."),
        ),
    ]);
    let user = World::new();
    let run = user.gremio(&["add", &serve(host.path("")).url(), "--yes"]).exited(1);
    has(&run.err, &["`../../b` leaves its folder", "a remote source may not name"]);
    let endless = Server::with(|_| Response::new(200, "application/zip", vec![0; 65 << 20]));
    has(
        &user.gremio(&["add", &format!("{}/a.zip", endless.url()), "--yes"]).exited(1).err,
        &["too large"],
    );
    let cut = Server::with(|_| Response::new(200, "application/zip", "PK").then_drop());
    user.gremio(&["add", &format!("{}/a.zip", cut.url()), "--yes"]).exited(3);
    assert!(!user.has(".agents"));
}

#[test]
fn a_lock_file_from_a_clone_cannot_steer_git_or_name_another_folder() {
    let source = two_skills();
    let user = World::new();
    user.agreed(&["add", &source.git_url(), "--skill", "alpha"]);
    let honest = user.lock();
    let touch = format!("touch {}", user.text_path("ran"));
    for (key, value) in [
        ("source", format!("ext::{touch}")),
        ("source", format!("--upload-pack={touch}")),
        ("commit", format!("--upload-pack={touch}")),
    ] {
        let clone = World::new();
        let mut lock = honest.clone();
        lock["skills"]["alpha"][key] = value.into();
        clone.write(LOCK, lock.to_string());
        has(&clone.gremio(&["add"]).exited(1).err, &["is not a"]);
        assert!(!user.has("ran"));
    }
    user.edit(LOCK, "\"alpha\": {", "\"../../src\": {");
    has(&user.gremio(&["add"]).exited(2).err, &["cannot be a folder's name"]);
}

#[test]
fn a_password_in_an_address_is_used_and_never_stored_or_shown() {
    let server = Server::with(|request| match request.header("authorization") {
        Some(_) => Response::new(200, "text/markdown", plain("alpha")),
        None => Response::new(401, "text/plain", ""),
    });
    let user = World::new();
    let run = user.agreed(&[
        "add",
        &format!("{}/alpha/SKILL.md", server.url().replace("//", "//me:hunter2@")),
    ]);
    lacks(&(run.out + &run.err + &user.read(LOCK)), &["hunter2"]);
}

fn many(edition: &str, source: &World) {
    for at in 0..60 {
        source.write(&format!("skills/s{at}/SKILL.md"), sound(&format!("s{at}"), "", edition))
    }
    source.commit();
}

#[test]
fn an_update_that_is_killed_leaves_one_whole_state() {
    let source = World::new();
    let user = World::new();
    many("Edition 0.", &source);
    user.agreed(&["add", &source.git_url()]);
    // The process is killed while it stages files, as it starts to swap folders, and once the first
    // folder is swapped.
    for (round, sign) in [(1, ".gremio-pending/3"), (2, ".gremio-pending/journal"), (3, "")] {
        let edition = format!("Edition {round}.");
        many(&edition, &source);
        let mut child = user
            .program(BINARY)
            .args(["update", "--yes"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        let sign = user.path(&format!(".agents/{sign}"));
        let first = user.path(".agents/skills/s0/SKILL.md");
        let is_due = || {
            if round < 3 {
                sign.exists()
            } else {
                std::fs::read_to_string(&first).is_ok_and(|text| text.contains(&edition))
            }
        };
        while !is_due() && child.try_wait().unwrap().is_none() {}
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(names(&user.list(), "skills").len(), 60);
        assert_eq!(
            user.sh("cat .agents/skills/*/SKILL.md | grep -E 'Edition|Between' | sort -u")
                .lines()
                .count(),
            1
        );
        user.gremio(&["add", "--frozen"]).succeeded();
        many(&format!("Between {round}."), &source);
        user.agreed(&["update"]);
        assert!(!user.has(".agents/.gremio-pending"));
    }
}

#[test]
fn a_write_that_fails_midway_is_undone() {
    let source = repository(&[
        ("agents/boss/AGENT.md", &sound("boss", "skills: [alpha]", "Go.")),
        ("skills/alpha/SKILL.md", &plain("alpha")),
    ]);
    let user = World::with(&[(".agents/skills", "a file where the folder goes")]);
    has(&user.gremio(&["add", &source.git_url(), "--yes"]).exited(3).err, &["cannot write"]);
    assert!(!user.has(".agents/agents/boss") && !user.has(LOCK));
}

#[test]
fn several_gremios_at_once_all_reach_the_lock_file() {
    let source = World::new();
    let user = World::new();
    many("Text.", &source);
    let start = |at| {
        user.program(BINARY)
            .args(["add", &source.git_url(), "--skill", &format!("s{at}"), "--yes"])
            .spawn()
            .unwrap()
    };
    for child in [0, 1, 2, 3, 3].map(start) {
        Run::of(child.wait_with_output().unwrap()).succeeded();
    }
    assert_eq!(user.lock()["skills"].as_object().unwrap().len(), 4);
    user.gremio(&["add", "--frozen"]).succeeded();
}

#[test]
fn git_gets_the_users_forge_token_and_no_providers_key() {
    let source = two_skills();
    let mut world = World::new();
    let seen = world.text_path("../environment");
    world.write("../ssh", format!("env > {seen}\nfor last; do :; done\nexec sh -c \"$last\"\n"));
    world.set("GIT_SSH_COMMAND", &format!("sh {}", world.text_path("../ssh")));
    world.set("GIT_SSH_VARIANT", "simple");
    world.set("GITHUB_TOKEN", "forge-token-123");
    for name in ["ANTHROPIC_API_KEY", "A_COPY"] {
        world.set(name, "providers-key-123");
    }
    world.set("GREMIO_API_KEY", "gremios-key-123");
    world.set("ANTHROPIC_AUTH_TOKEN", "gateway-key-123");
    let address = format!("ssh://git@forge.invalid{}", source.text_path(""));
    world.agreed(&["add", &address, "--skill", "alpha"]);
    has(&world.read("../environment"), &["forge-token-123"]);
    lacks(
        &world.read("../environment"),
        &["providers-key-123", "gremios-key-123", "gateway-key-123"],
    );
}
