//! Files that git calls clean although their bytes differ from the blob's.

use crate::fixture::{COMMIT, Fixture};

const FILES: &str = r"printf 'a\nb\n' > lf; printf 'a\r\nb\r\n' > crlf; printf 'a\r\nb\n' > mixed";
const SETTINGS: [&str; 4] = [
    "git config core.autocrlf true",
    "git config core.autocrlf input",
    "echo '* text=auto' > .gitattributes",
    "echo '* text eol=crlf' > .gitattributes",
];

#[test]
fn line_endings() {
    for setting in SETTINGS {
        let fixture = Fixture::repository(&format!("{setting}; {FILES}; {COMMIT}"));
        assert_eq!(fixture.round_trip("echo x | tee lf crlf mixed"), "crlf lf mixed");
    }
}

#[test]
fn old_files_are_rebuilt_or_reported_but_never_guessed() {
    let newer = "sleep 0.05; for n in $(seq 1000); do : > f$n; done; git add -A; git commit -qm f";
    let fixture = Fixture::repository(&format!("{}; {FILES}; {COMMIT}; {newer}", SETTINGS[0]));
    fixture.round_trip("rm lf crlf");
    fixture.turn(2, "rm mixed");
    assert_eq!(fixture.names(&fixture.undo(2).unsaved), "mixed");
}

#[test]
fn filters() {
    for (clean, smudge) in [("tr a-z n-za-m", "tr a-z n-za-m"), ("grep -v output", "cat")] {
        let mut fixture = Fixture::repository(&format!(
            "git config filter.f.clean '{clean}'; git config filter.f.smudge '{smudge}'; \
             echo '/dir/*.nb filter=f' > .gitattributes; printf 'code\\noutput\\n' > dir/x.nb; \
             {COMMIT}"
        ));
        fixture.project.push("dir");
        assert_eq!(fixture.round_trip("echo x > x.nb"), "x.nb");
    }
}
