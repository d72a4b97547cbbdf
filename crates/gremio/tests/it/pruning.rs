//! The bounds on saved output, and `gremio thread prune`.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::world::*;

const OUTPUT: &str = "~/.local/share/gremio/output";

fn plant(world: &World, name: &str, bytes: u64, days_old: u64) {
    let path = format!("{OUTPUT}/earlier/{name}");
    world.write(&path, "");
    let file = File::options().write(true).open(world.path(&path)).unwrap();
    file.set_len(bytes).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(days_old * 24 * 3600)).unwrap();
}

fn is_planted(world: &World, name: &str) -> bool {
    world.has(&format!("{OUTPUT}/earlier/{name}"))
}

#[test]
fn old_large_output_makes_room_for_new() {
    let world = World::new();
    plant(&world, "small", 100, 3);
    plant(&world, "older", 120 << 20, 2);
    plant(&world, "newer", 120 << 20, 1);
    has(&world.result(&[], bash("seq 100000")), &["all of it is in"]);
    assert_eq!(
        ["small", "older", "newer"].map(|name| is_planted(&world, name)),
        [true, false, true]
    );
}

#[test]
fn output_ages_out() {
    let world = World::new();
    plant(&world, "old", 100, 31);
    plant(&world, "recent", 100, 29);
    world.results(&[], []);
    assert_eq!(["old", "recent"].map(|name| is_planted(&world, name)), [false, true]);
}

#[test]
fn prune_removes_output_and_only_on_request_threads() {
    let world = World::new();
    world.results(&[], [bash("seq 100000 | tee numbers")]);
    let prune = |flags: &[&str]| {
        world.gremio(&[&["thread", "prune", "--json"], flags].concat()).succeeded().json()
    };
    let saved = || fs::read_dir(world.path(OUTPUT)).unwrap().count();
    let threads = || world.gremio(&["thread", "list"]).succeeded().out;

    let planned = prune(&["--dry-run"]);
    assert_eq!(saved(), 1);
    assert_eq!(planned["bytes"], json!(world.read("numbers").len()));
    assert_eq!(prune(&["--older-than", "1"]), planned);
    assert_eq!(saved(), 0);
    world.gremio(&["thread", "undo"]).succeeded();
    assert!(!world.has("numbers"));

    has(&threads(), &["go"]);
    assert_eq!(prune(&["--older-than", "0"])["threads"].as_array().unwrap().len(), 1);
    assert_eq!(threads(), "");
}

#[test]
fn prune_leaves_a_thread_that_is_in_use() {
    let world = World::new();
    let server = Server::script([bash("seq 100000"), Response::events("").then_stall()]);
    let mut child = world.start(&server, &["go"]);
    wait_for(|| server.received().len() == 2);
    let pruned = world.gremio(&["thread", "prune", "--older-than", "0"]);
    child.kill().unwrap();
    child.wait().unwrap();
    has(&pruned.succeeded().err, &["is in use"]);
    assert_eq!(fs::read_dir(world.path(OUTPUT)).unwrap().count(), 1);
}
