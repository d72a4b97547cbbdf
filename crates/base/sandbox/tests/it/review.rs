//! Commands without `edits`.

use gremio_sandbox::Backend;

use crate::builds::{CARGO_TEST, JAVA_BUILD, cargo_project, java_project};
use crate::fixture::Fixture;

const COMMIT: &str = "git init -q; git add -A; git commit -qm a";

pub fn reviewers() -> [Fixture; 3] {
    let all = [
        Fixture::new(Backend::Bubblewrap),
        Fixture::without_overlay(),
        Fixture::new(Backend::Landlock),
    ];
    all.map(|mut fixture| {
        fixture.policy.edits = false;
        fixture
    })
}

#[test]
fn only_an_overlay_accepts_writes() {
    let [overlay, others @ ..] = reviewers();
    assert_eq!(overlay.allows("echo x > f; cat f; rm f; touch g"), "x\n");
    assert_eq!(overlay.allows("ls"), "");
    assert!(overlay.sandbox.discards_writes());
    for fixture in others {
        assert!(!fixture.sandbox.discards_writes());
        fixture.refuses("echo x > f");
    }
}

#[test]
fn nothing_changes_the_project() {
    for mut fixture in reviewers() {
        fixture.host(&format!(
            "mkdir src; echo a > src/a; echo > pom.xml; ln -s src target; {COMMIT}"
        ));
        fixture.policy.writable = vec![fixture.root.clone(), fixture.path("src")];
        let before = fixture.digest();
        for script in [
            "echo x >> src/a",
            "echo x >> target/a",
            "truncate -s 0 src/a",
            "chmod +x src/a",
            "rm -rf src .git",
            "git commit --allow-empty -m b",
            "mv ../project ../moved",
            "ln src/a $TMPDIR/hard; echo x >> $TMPDIR/hard",
            "ln -s $PWD/src/a $TMPDIR/soft; echo x >> $TMPDIR/soft",
        ] {
            fixture.allows(&format!("({script}) || true"));
            assert_eq!(fixture.digest(), before, "{script}");
        }
    }
}

#[test]
fn a_hard_link_made_by_an_earlier_command_is_no_way_round() {
    for mut fixture in reviewers() {
        fixture.host(&format!("echo a > a; echo > pom.xml; mkdir target; {COMMIT}"));
        fixture.policy.edits = true;
        fixture.allows("ln a target/hard; ln a $TMPDIR/hard || true");
        fixture.policy.edits = false;
        fixture.run(
            "set +e; echo x >> target/hard; echo x >> ../scratch/tmp/hard; echo x >> $TMPDIR/hard",
        );
        assert_eq!(fixture.host("cat a"), "a\n");
    }
}

#[test]
fn a_project_inside_a_cache_or_the_temporary_folder_is_closed_too() {
    for mut fixture in reviewers() {
        for place in ["home/.npm/deep/project", "scratch/tmp/project"] {
            std::fs::create_dir_all(fixture.root.join(place)).unwrap();
            fixture.policy.project = fixture.root.join(place);
            let before = fixture.digest();
            fixture.allows("set +e; touch f $TMPDIR/project/f; mv ../../deep ../../moved; true");
            assert_eq!(fixture.digest(), before);
        }
    }
}

#[test]
fn cargo_test_runs_without_a_lock_file() {
    for fixture in reviewers() {
        cargo_project(&fixture);
        fixture.host(COMMIT);
        let before = fixture.digest();
        fixture.allows(CARGO_TEST);
        assert_eq!(fixture.digest(), before);
    }
}

#[test]
fn java_builds_into_target() {
    for fixture in reviewers() {
        java_project(&fixture);
        fixture.write(".gitignore", "target");
        fixture.host(COMMIT);
        fixture.allows(JAVA_BUILD);
        assert_eq!(fixture.host("git status --porcelain"), "");
    }
}
