//! Says what is being waited for, while the wait lasts.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout};

/// The longest pause between two announcements, as a multiple of the first.
const SLOWEST: u32 = 6;

/// Runs `work`. After `first`, and then less and less often, gives `announce` the time so far.
pub(crate) async fn announcing<T>(
    work: impl Future<Output = T>,
    first: Duration,
    mut announce: impl FnMut(Duration),
) -> T {
    let started = Instant::now();
    let mut work = pin!(work);
    let mut pause = first;
    loop {
        match timeout(pause, &mut work).await {
            Ok(result) => return result,
            Err(_) => announce(started.elapsed()),
        }
        pause = (pause * 2).min(first * SLOWEST);
    }
}
