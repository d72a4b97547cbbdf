use std::fs;
use std::path::Path;

use gremio_sandbox::Backend;

use crate::fixture::{BOTH, Fixture};

#[test]
fn writes_stay_in_the_project_and_the_named_places() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.host("mkdir ../more; echo kept > ../outside; ln -s ../outside link");
        fixture.policy.writable = vec![fixture.root.join("more"), fixture.root.join("missing")];
        fixture.allows("mkdir a b; echo x > a/f; mv a/f b; echo y > ../more/f; echo z > /dev/null");
        assert_eq!(fixture.allows("cat ../outside b/f ../more/f"), "kept\nx\ny\n");
        for script in ["echo x > ../outside", "echo x > link", "touch ~/f", "ln ../outside hard"] {
            fixture.refuses(script);
        }
    }
}

#[test]
fn the_temporary_folder_lasts_between_commands() {
    for fixture in BOTH.map(Fixture::new) {
        fixture.allows("echo x > $TMPDIR/note");
        assert_eq!(fixture.allows("cat $TMPDIR/note"), "x\n");
        assert!(fixture.root.join("scratch/tmp/note").exists());
    }
}

#[test]
fn tmp_is_private_and_named_host_entries_show_through() {
    let fixture = Fixture::new(Backend::Bubblewrap);
    let host = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let name = host.path().display().to_string();
    fs::write(&name, "host").unwrap();
    fixture.allows(&format!("echo own > {name}.own; ln -s /etc {name}.link"));
    assert!(!Path::new(&format!("{name}.own")).exists());
    let outside = |suffix| fixture.sandbox.scratch_path(Path::new(&format!("{name}{suffix}")));
    assert_eq!(fs::read_to_string(outside(".own").unwrap()).unwrap(), "own\n");
    assert_eq!(outside(".link"), None);

    assert_eq!(fixture.allows(&format!("cat {name}")), "host");
    assert_eq!(outside(""), None);
    fixture.refuses(&format!("echo x > {name}"));
    drop(host);
    fixture.refuses(&format!("test -e {name}"));
}

#[test]
fn hidden_paths_cannot_be_read() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.host("mkdir -p ~/data/vault; cd ~/data; echo s | tee keys.json vault/key open");
        let data = fixture.root.join("home/data");
        fixture.policy.hidden =
            ["keys.json", "vault", "missing"].map(|name| data.join(name)).into();
        fixture.allows("cat ~/data/open; ln -s ~/data/keys.json link");
        for script in ["cat ~/data/keys.json", "cat ~/data/vault/key", "cat link"] {
            fixture.refuses(script);
        }
        let own = format!("/proc/{}", std::process::id());
        fixture.refuses(&format!("cat {own}/environ"));
        fixture.refuses(&format!("cat {own}/root$HOME/data/keys.json"));
        fixture.refuses("cat /proc/$PPID/root$HOME/data/keys.json");
        fixture.refuses("grep -q CARGO_MANIFEST_DIR /proc/$PPID/environ");
    }
}

#[test]
fn a_project_inside_a_hidden_folder_works() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.host("mkdir -p ~/data/trees/one; echo s > ~/data/key");
        fixture.policy.project = fixture.root.join("home/data/trees/one");
        fixture.policy.hidden = vec![fixture.root.join("home/data")];
        fixture.allows("echo x > f; cat f");
        fixture.refuses("cat ~/data/key");
    }
}

#[test]
fn keys_and_settings_hold_when_the_project_is_home() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.host("mkdir -p ~/.local/share/gremio ~/work; echo s > ~/.local/share/gremio/keys");
        fixture.policy.project = fixture.root.join("home");
        fixture.policy.hidden = vec![fixture.path(".local/share/gremio/keys")];
        fixture.policy.read_only =
            vec![fixture.path(".config/gremio"), fixture.path(".local/share/gremio")];
        fixture.allows("echo x > work/f; cat work/f");
        fixture.refuses("cat .local/share/gremio/keys");
        fixture.refuses("mv .local/share .local/moved");
        fixture.refuses("ln .local/share/gremio/keys work/keys");
        fixture.refuses("echo x > .local/share/gremio/trust");
        fixture.refuses("mkdir -p .config/gremio; echo x > .config/gremio/gremio.toml");
    }
}

#[test]
fn a_read_only_file_in_the_project_holds() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.write("sub/gremio.toml", "old");
        fixture.policy.read_only = vec![fixture.path("sub/gremio.toml")];
        for network in [false, true] {
            fixture.policy.network = network;
            for script in ["echo x > sub/gremio.toml", "rm sub/gremio.toml", "mv sub other"] {
                fixture.refuses(script);
            }
        }
    }
}

#[test]
fn a_hidden_file_in_the_project_leaves_its_neighbours_free() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.host("mkdir secrets; echo s | tee .env secrets/key");
        fixture.policy.hidden = vec![fixture.path(".env"), fixture.path("secrets")];
        fixture.allows("mkdir target; cp /bin/true target; target/true; echo x > new; cat new");
        for script in ["cat .env", "cat secrets/key", "mv .env moved", "ln .env second"] {
            fixture.refuses(script);
        }
    }
}

#[test]
fn a_file_that_is_put_back_outlasts_a_command_that_still_runs() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.policy.read_only = vec![fixture.path("gremio.toml"), fixture.path(".mcp.json")];
        let (mut server, _output, _) = fixture.start("echo started; sleep 600");
        fixture.write("gremio.toml", "the user's");
        let set_aside = fixture.sandbox.take_set_aside();
        assert_eq!(set_aside.len(), 1);
        fixture.sandbox.put_back(&set_aside[0]).unwrap();
        fixture.write(".mcp.json", "{}");
        server.kill();
        fixture.wait(&mut server);
        assert_eq!(fixture.host("cat gremio.toml; test ! -e .mcp.json"), "the user's");
    }
}

#[test]
fn a_command_that_is_dropped_has_been_swept_before_the_user_can_create_a_file() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.policy.read_only = vec![fixture.path("gremio.toml")];
        let (server, _output, _) = fixture.start("touch gremio.toml; echo started; sleep 600");
        drop(server);
        assert!(!fixture.path("gremio.toml").exists());
    }
}

#[test]
fn a_missing_read_only_path_leaves_no_trace_and_cannot_be_made() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.host("mkdir -p ../outside/tools");
        fixture.policy.read_only = vec![fixture.path("gremio.toml"), fixture.path(".agents/tools")];
        assert_eq!(fixture.allows("ls -A") + &fixture.host("ls -A"), "");
        fixture.run("echo x > gremio.toml; ln -s ../outside .agents");
        let set_aside = fixture.sandbox.take_set_aside().into_iter().map(|file| file.path);
        assert_eq!(
            set_aside.collect::<Vec<_>>(),
            [fixture.path(".agents"), fixture.path("gremio.toml")]
        );
        assert_eq!(fixture.sandbox.take_set_aside(), []);
        fixture.host("test ! -e gremio.toml; test ! -e .agents; test -d ../outside/tools");
    }
}

#[test]
fn a_read_only_link_is_put_back() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.host("echo old > real; ln -s real gremio.toml");
        fixture.policy.read_only = vec![fixture.path("gremio.toml")];
        fixture.allows("rm gremio.toml; echo new > gremio.toml");
        assert_eq!(fixture.host("cat gremio.toml"), "old\n");
    }
}

#[test]
fn a_link_in_a_writable_place_grants_nothing() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.host("mkdir ../outside");
        fixture.policy.project = fixture.root.join("home");
        fixture.allows("ln -s ../outside .npm");
        fixture.refuses("touch ../outside/f");
    }
}

#[test]
fn root_has_no_power_over_mounts_or_the_kernel() {
    for fixture in BOTH.map(Fixture::new) {
        let mask = fixture.allows("awk '/CapPrm/ { printf $2 }' /proc/self/status");
        assert_eq!(u64::from_str_radix(&mask, 16).unwrap() & !0b1011, 0);
        fixture.refuses(": >> /proc/sys/kernel/hostname");
    }
}
