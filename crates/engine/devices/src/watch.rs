//! A person's watch: a matching line wakes an agent, within limits.

use std::time::Instant;

use gremio_catalog::WatchLimits;
use gremio_sys::text::count;
use regex::Regex;

use crate::{Excerpt, PatternError, Stream};

const SHOWN_LINES: usize = 5;
const SHOWN_BYTES: usize = 800;

/// What follows `/watch`.
#[derive(Clone, Debug, PartialEq)]
pub struct WatchRequest {
    pub device: String,
    /// What to look for. `None` ends the device's watches.
    pub pattern: Option<String>,
    /// What the agent should then do.
    pub ask: String,
}

impl WatchRequest {
    /// How the words after `/watch` are written.
    pub const HINT: &str = "<device> <pattern|off> [what to do]";

    /// Reads the words after `/watch`. A pattern with spaces is in quotes.
    pub fn parse(words: &str) -> Result<Self, PatternError> {
        let (device, rest) =
            words.trim().split_once(char::is_whitespace).ok_or(PatternError::Usage)?;
        let device = device.trim_start_matches('@').into();
        let rest = rest.trim();
        let (pattern, ask) = match rest.strip_prefix(['"', '“', '«']) {
            _ if rest.eq_ignore_ascii_case("off") => {
                return Ok(Self { device, pattern: None, ask: String::new() });
            }
            Some(quoted) => quoted.split_once(['"', '”', '»']).ok_or(PatternError::Usage)?,
            None => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        crate::pattern(pattern)?;
        Ok(Self { device, pattern: Some(pattern.into()), ask: ask.trim().into() })
    }
}

/// Looks out for a pattern in a stream.
pub struct Watch {
    pattern: Regex,
    limits: WatchLimits,
    /// The matches since it last fired.
    found: Excerpt,
    fired: Option<Instant>,
}

impl Watch {
    /// A watch for the lines after line `after`.
    pub fn new(pattern: &str, limits: WatchLimits, after: u64) -> Result<Self, PatternError> {
        Ok(Self {
            pattern: crate::pattern(pattern)?,
            limits,
            found: Excerpt { end: after, ..Excerpt::default() },
            fired: None,
        })
    }

    /// Looks at the new lines. If there are matches and it may fire, gives a sentence about them,
    /// and the lines as data.
    pub fn poll(&mut self, stream: &Stream, may_fire: bool) -> Option<(String, String)> {
        let new = stream.search(&self.pattern, self.found.end, SHOWN_LINES);
        let found = &mut self.found;
        found.count += new.count;
        found.missed += new.missed;
        found.end = new.end;
        found.lines.extend(new.lines);
        found.lines.drain(..found.lines.len().saturating_sub(SHOWN_LINES));
        if found.count == 0
            || !may_fire
            || self.fired.is_some_and(|at| at.elapsed() < self.limits.pause)
        {
            return None;
        }
        let found = std::mem::replace(found, Excerpt { end: new.end, ..Excerpt::default() });
        self.fired = Some(Instant::now());
        tracing::debug!(device = stream.name, matches = found.count, "a watch fired");
        let said = format!(
            "The watch on {} for `{}` matched {}.",
            stream.name,
            self.pattern,
            count(found.count as usize, "line")
        );
        Some((said, stream.quote("The last that matched.", &found, SHOWN_BYTES)))
    }

    /// Says that the watch has ended, if this many `wakes` or this `cost` in US dollars reach one
    /// of its limits.
    pub fn is_spent(&self, wakes: u64, cost: f64) -> Option<String> {
        let WatchLimits { wakes: most, cost: budget, .. } = self.limits;
        let limit = if wakes >= most {
            format!("{} (`max_wakes`)", count(most as usize, "wake"))
        } else if cost >= budget {
            format!("${budget:.2} (`max_wake_cost`)")
        } else {
            return None;
        };
        Some(format!(
            "The watch for `{}` has ended, at its limit of {limit}. Set it again to go on.",
            self.pattern
        ))
    }
}

impl std::fmt::Display for Watch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.pattern.fmt(formatter)
    }
}
