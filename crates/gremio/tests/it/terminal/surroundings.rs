//! What the terminal shows of git, and takes from the clipboard.

use std::os::unix::fs::PermissionsExt;

use super::*;

const CTRL_V: &str = "\x16";
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

#[test]
fn the_status_line_follows_the_branch() {
    let mut world = World::with(&[("a", "")]);
    world.commit();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.wait("project (main)");
    terminal.press("!git switch -qc fix/año").press(ENTER).wait("(fix/año)").wait(IDLE);
    world.git(&["switch", "-q", "--detach"]);
    let commit = world.git(&["rev-parse", "HEAD"]);
    terminal.press(FOCUS_IN).wait(&format!("({})", &commit[..7]));

    world.git(&["worktree", "add", "-qb", "other", "../tree"]);
    world.cwd = world.path("../tree");
    world.terminal(&server, &[]).wait("tree (other)");
}

#[test]
fn an_image_is_pasted_from_the_clipboard() {
    let mut world = World::new();
    let xclip = "#!/bin/sh\n[ \"$*\" = '-selection clipboard -o -t image/png' ] && cat ~/copied";
    world.write("~/bin/xclip", xclip);
    std::fs::set_permissions(world.path("~/bin/xclip"), PermissionsExt::from_mode(0o755)).unwrap();
    world.set("PATH", &format!("{}:/usr/bin:/bin", world.text_path("~/bin")));
    world.set("DISPLAY", "none");
    world.write("~/copied", "only text");
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.press(CTRL_V).wait("`xclip` found no PNG or JPEG image");
    world.write("~/copied", [PNG, &[0; 4_000_000]].concat());
    terminal.press(CTRL_V).wait("scale it down");

    world.write("~/copied", PNG);
    terminal.press(CTRL_V).wait("› [Image #1]");
    terminal.press("\x15").press(CTRL_V).wait("› [Image #2]");
    terminal.send("what is it?", "reply 1.");
    let request = requests(&server).requests[0].to_string();
    assert_eq!(request.matches("data:image/png;base64,iVBORw0KGgo").count(), 1);
    has(&request, &["[Image #2] what is it?"]);
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_clipboard_it_says_what_to_do() {
    let mut world = World::new();
    let server = counter();
    world.terminal(&server, &[]).press(CTRL_V).wait("there is no desktop here");
    world.set("WAYLAND_DISPLAY", "none");
    world.set("PATH", &world.text_path("~/bin"));
    world.terminal(&server, &[]).press(CTRL_V).wait("install wl-clipboard");
}
