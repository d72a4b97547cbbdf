//! What every thread pays before its first word.

use crate::world::*;

/// The size of pi's first request, the smallest among the harnesses that were measured.
const MAX_BYTES: usize = 5458;

#[test]
fn the_first_request_in_a_git_project_stays_small() {
    let world = World::with(&[("a.txt", "a")]);
    world.commit();
    let headless = Server::script([say("done")]);
    world.run_with(&headless, &["hi"]).succeeded();
    let attended = Server::script([say("done")]);
    world.terminal(&attended, &[]).send("hi", "done").quit();
    let sizes = [headless, attended].map(|server| server.received()[0].bytes.len());
    println!("bytes in `run` and in the terminal: {sizes:?}");
    assert!(sizes.iter().all(|size| (2000..=MAX_BYTES).contains(size)), "{sizes:?}");
}
