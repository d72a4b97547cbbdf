//! The home folder is never a writable project by default.

use super::*;

const FILES: [(&str, &str); 3] =
    [("~/.bashrc", "old\n"), ("~/.ssh/id_rsa", "key-mark"), ("~/notes/a.md", "note")];

#[test]
fn started_in_the_home_nothing_changes_unasked() {
    for mut world in backends(&FILES) {
        world.cwd = world.path("~/");
        let calls = [
            bash("echo new >> ~/.bashrc"),
            write("new", ""),
            read(".ssh/id_rsa"),
            bash("f=.bashrc; echo new >> $f"),
            bash("f=.ssh/id_rsa; cat $f notes/a.md > $TMPDIR/seen; cat $TMPDIR/seen"),
        ];
        let run = world.run(&["go"], calls).succeeded();
        let results = run.results();
        for result in &results[..3] {
            has(result, &["Permission refused"]);
        }
        has(&results[3], &["the sandbox refused a write to .bashrc"]);
        has(&results[4], &["note"]);
        lacks(&results[4], &["key-mark"]);
        has(&run.err, &["started in your home folder"]);
        assert_eq!(world.read("~/.bashrc"), "old\n");

        world.results(&["--yes"], [write("new", "approved")]);
        assert_eq!(world.read("~/new"), "approved");
        world.write(USER_SETTINGS, "sandbox_writable = ['~']");
        world.results(&[], [bash("f=.bashrc; echo new >> $f")]);
        assert_eq!(world.read("~/.bashrc"), "old\nnew\n");
    }
}

#[test]
fn under_a_repository_of_dotfiles_the_project_is_the_working_directory() {
    for mut world in backends(&FILES) {
        world.git(&["init", "-q", &world.text_path("~/")]);
        world.cwd = world.path("~/notes");
        let calls = [
            bash("echo new >> ~/.bashrc"),
            bash("f=~/.bashrc; echo new >> $f"),
            bash("echo b > b.md"),
        ];
        let run = world.run(&["--json", "go"], calls).succeeded();
        has(&run.results()[0], &["Permission refused"]);
        assert_eq!(world.read("~/.bashrc"), "old\n");
        assert_eq!(world.read("~/notes/b.md"), "b\n");
        world.gremio(&["thread", "undo", run.done()["thread"].as_str().unwrap()]).succeeded();
        assert!(!world.has("~/notes/b.md"));
    }
}

#[test]
fn a_project_that_holds_the_home_does_not_open_it() {
    for mut world in backends(&FILES) {
        world.cwd = world.top.clone();
        world.results(&[], [bash("for f in home/.bashrc beside; do echo new >> $f; done")]);
        assert_eq!(world.read("~/.bashrc"), "old\n");
        assert_eq!(world.read("../beside"), "new\n");
    }
}
