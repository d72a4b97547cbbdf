//! The rooms' page in Chromium. Each script in `tests/pages/rooms` starts its own project, model
//! and server, and asserts what it sees.

use crate::world::{BINARY, Run, World, node_script};

#[track_caller]
fn passes(script: &str) {
    passes_in(World::new(), script);
}

#[track_caller]
fn passes_in(world: World, script: &str) {
    // Playwright and the identity provider need a newer Node than Debian has. `scripts/setup`
    // installs one.
    let node = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/node/bin/node");
    let script = node_script("pages", &format!("rooms/{script}"));
    let output = world.program(node).arg(script).arg(BINARY).output();
    Run::of(output.expect("run `scripts/setup`")).succeeded();
}

#[test]
fn two_people_and_two_agents_work_in_a_room_and_markup_stays_text() {
    passes("talk.js");
}

#[test]
fn it_resumes_after_a_restart_and_ends_with_its_access() {
    passes("access.js");
}

#[test]
fn a_member_adds_equips_updates_forks_and_publishes() {
    passes("library.js");
}

#[test]
fn it_fits_a_phone_and_speaks_spanish() {
    passes("phone.js");
}

#[test]
fn an_identity_provider_admits_listed_domains_and_the_invited() {
    passes("oidc.js");
}

#[test]
fn two_people_see_a_device_and_a_camera_and_either_can_stop_them() {
    passes("devices.js");
}

#[test]
fn hands_free_sends_what_is_said_and_replies_are_read_aloud() {
    passes("voice.js");
}

#[cfg(feature = "local")]
#[test]
fn whisper_takes_down_what_the_microphone_hears() {
    passes_in(crate::voice::with_whisper(), "whisper.js");
}
