//! What commands can do to the build caches that they share with the user.

use gremio_sandbox::Backend;

use crate::fixture::Fixture;
use crate::review::reviewers;

const FILL: &str = "mkdir -p ~/.cargo/registry/{index,src/a-1} ~/.cache/go-build; \
                    cd ~/.cargo/registry; touch src/a-1/.cargo-ok; \
                    echo old | tee index/a index/gone src/a-1/lib.rs ~/.cache/go-build/object";
const LIST: &str = "cd ~/.cargo/registry; grep -r . . ~/.cache/go-build | sort";

#[test]
fn without_edits_no_cache_changes() {
    for mut fixture in reviewers() {
        fixture.policy.network = true;
        fixture.host(FILL);
        let before = fixture.host(LIST);
        fixture.run(
            "set +e; cd ~/.cargo/registry; \
             echo new | tee new index/a src/a-1/lib.rs ~/.cache/go-build/object",
        );
        assert_eq!(fixture.host(LIST), before);
        fixture.allows("folder=${GOCACHE:-~/.cache/go-build}; mkdir -p $folder; touch $folder/new");
    }
}

#[test]
fn a_download_adds_to_a_cache_and_changes_no_package_in_it() {
    let mut fixture = Fixture::new(Backend::Bubblewrap);
    fixture.policy.network = true;
    fixture.host(FILL);
    let ran = fixture.run(
        "cd ~/.cargo/registry; mkdir src/b-1; rm index/gone; touch src/a-1/.cargo-ok; \
         echo new | tee index/a src/a-1/{lib,build}.rs src/b-1/lib.rs; chmod a-w src/b-1",
    );
    assert!(ran.status.success(), "{}", ran.output);
    assert_eq!(
        fixture.host("cd ~/.cargo/registry; grep -r . . | sort; chmod u+w src/b-1"),
        "./index/a:new\n./src/a-1/lib.rs:old\n./src/b-1/lib.rs:new\n"
    );
    let package = fixture.root.join("home/.cargo/registry/src/a-1");
    assert_eq!(ran.discarded, [package.join("build.rs"), package.join("lib.rs")]);
    assert_eq!(fixture.host("ls ~/.cache/gremio/downloads"), "");
}

#[test]
fn without_the_network_only_mavens_own_installs_are_kept() {
    let fixture = Fixture::new(Backend::Bubblewrap);
    fixture.host(FILL);
    fixture.host("mkdir -p ~/.m2/repository/a/{1,2-SNAPSHOT}; touch pom.xml");
    fixture.host("cd ~/.m2/repository/a; echo old | tee 1/a.jar 2-SNAPSHOT/a.jar");
    let before = fixture.host(LIST);
    fixture.allows(
        "echo new > ~/.cargo/registry/src/a-1/lib.rs; cd ~/.m2/repository/a; mkdir 3; \
         echo new | tee 1/a.jar 2-SNAPSHOT/a.jar 3/a.jar",
    );
    assert_eq!(fixture.host(LIST), before);
    assert_eq!(fixture.host("cat ~/.m2/repository/a/*/a.jar"), "old\nnew\nnew\n");
}
