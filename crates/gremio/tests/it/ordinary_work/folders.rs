//! Folders outside the project.

use super::*;

#[test]
fn a_refused_folder_is_named_and_can_be_asked_for_by_that_name() {
    let text = "mkdir -p ~/.local/state/tool/a && echo x > ~/.local/state/tool/a/f; touch ~/other";
    let world = World::with(&[("s", text), ("~/.local/state/keep", "")]);
    let calls = [bash("sh s; true"), with_access("sh s", "~/.local/state/tool")];
    let done = work(&world, &["--yes"], calls);
    has(&done.results[0], &["refused a write to ~/.local/state/tool; to ask for it"]);
    assert_eq!(done.questions, ["May the agent write in `~/.local/state/tool`?"]);
    assert!(world.has("~/.local/state/tool/a/f") && !world.has("~/other"));
}

#[test]
fn the_home_and_gremios_own_folders_cannot_be_opened() {
    let world = World::with(&[("s", "echo x > ~/.bashrc; echo x > ~/.config/gremio/gremio.toml")]);
    world.write("~/.config/gremio/gremio.toml", "");
    let calls = ["~", "~/.config", "~/.config/gremio"].map(|folder| with_access("sh s", folder));
    has(&world.results(&["--yes"], calls)[0], &["cannot open all of ~"]);
    assert!(!world.has("~/.bashrc"));
    assert_eq!(world.read("~/.config/gremio/gremio.toml"), "");
}

#[test]
fn a_file_that_a_tool_writes_in_tmp_is_the_one_that_commands_see() {
    let name = format!("/tmp/note-{}/x.sh", fastrand::u32(..));
    let done = work(&World::new(), &[], [write(&name, "echo ran"), bash(&format!("sh {name}"))]);
    assert_eq!((&*done.results[1], done.questions.len()), ("ran", 0));
    assert!(!std::path::Path::new(&name).exists());
    has(&done.results[0], &[&format!("Created {name} ")]);
    let (_, users_path) = done.results[0].split_once("For the user, its path is ").unwrap();
    assert_eq!(std::fs::read_to_string(users_path.trim_end_matches('.')).unwrap(), "echo ran");
}

#[test]
fn a_socket_is_named_and_can_be_asked_for() {
    let connect = "import os, socket\npath = os.path.expanduser('~/run/a.sock')\n\
        try: socket.socket(socket.AF_UNIX).connect(path); print('connected')\n\
        except OSError: print('cannot connect to', path)";
    let world = World::with(&[("c.py", connect), ("~/run/keep", "")]);
    let _server = std::os::unix::net::UnixListener::bind(world.path("~/run/a.sock")).unwrap();
    let calls = [bash("python3 c.py"), with_access("python3 c.py", "~/run/a.sock")];
    let done = work(&world, &["--yes"], calls);
    has(&done.results[0], &["the sandbox hides the socket ~/run/a.sock"]);
    assert_eq!((&*done.results[1], done.questions.len()), ("connected", 1));
}
