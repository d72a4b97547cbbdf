//! Whether a sender has sent too many requests.

use std::collections::HashMap;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use gremio_rooms::Error;
use gremio_sys::lock;

use crate::refusal::Result;

/// A sender may send at once as many requests as the rate allows in this long.
const BURST: Duration = Duration::from_secs(5);
const MAX_REMEMBERED: usize = 10_000;

/// Whom a request counts against: a person, or else an address.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Sender {
    Person(String),
    Address(Option<IpAddr>),
}

pub struct Rates {
    per_second: NonZeroU32,
    /// When each sender's requests so far would have ended, had they come at the allowed rate.
    busy_until: Mutex<HashMap<Sender, Instant>>,
}

impl Rates {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self { per_second, busy_until: Mutex::default() }
    }

    /// Counts a request, or refuses it.
    pub fn check(&self, sender: Sender) -> Result<()> {
        if self.admit(sender, Instant::now()) {
            return Ok(());
        }
        let message = format!("more than {} requests a second; wait a moment", self.per_second);
        Err(Error::too_many(message).into())
    }

    fn admit(&self, sender: Sender, now: Instant) -> bool {
        let mut busy_until = lock(&self.busy_until);
        if busy_until.len() > MAX_REMEMBERED {
            busy_until.retain(|_, until| *until > now);
        }
        let until = busy_until.entry(sender).or_insert(now);
        let next = now.max(*until) + Duration::from_secs(1) / self.per_second.get();
        if next > now + BURST {
            return false;
        }
        *until = next;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sender_gets_a_burst_and_then_the_rate() {
        let rates = Rates::new(NonZeroU32::new(4).unwrap());
        let start = Instant::now();
        let admitted = |name: &str, now| {
            (0..100).filter(|_| rates.admit(Sender::Person(name.into()), now)).count()
        };
        assert_eq!(admitted("one", start), 20);
        assert_eq!(admitted("one", start + Duration::from_secs(2)), 8);
        assert_eq!(admitted("other", start), 20);
    }
}
