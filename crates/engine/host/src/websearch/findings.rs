//! What a search found, as the model reads it: with nothing from a host that the rules deny.

use gremio_agent::ToolError;
use gremio_catalog::permission::{Action, NETWORK, Policy, Verdict};
use gremio_llm::Source;
use gremio_sandbox::Destination;
use gremio_sys::text;
use reqwest::Url;

use crate::connections::action_of;

const MAX_SOURCES: usize = 10;
const MAX_TITLE_BYTES: usize = 200;
const MAX_EXCERPT_BYTES: usize = 400;

pub(super) struct Findings {
    pub sources: Vec<Source>,
    /// What a model made of the sources, which may be empty.
    pub digest: String,
    /// What went wrong with some or all of the search.
    pub failure: Option<String>,
}

impl Findings {
    pub fn report(mut self, policy: &Policy) -> Result<String, ToolError> {
        // With no source, a digest is only what that model remembers.
        if self.sources.is_empty() {
            return match self.failure {
                Some(failure) => {
                    Err(format!("The search failed: {}.", text::one_line(&failure, 300)).into())
                }
                None => Ok("No results.".into()),
            };
        }
        let denied = self.sources.extract_if(.., |source| is_denied(source, policy)).count();
        // The pages that a digest cites are those that have a passage or a title.
        if !self.digest.is_empty() {
            self.sources.sort_by_key(|source| (source.excerpt.is_empty(), source.title.is_empty()));
        }
        let mut parts = Vec::new();
        // A digest may draw on any of the pages.
        if denied == 0 && !self.digest.trim().is_empty() {
            parts.push(self.digest.trim().to_string());
        }
        parts.extend(self.sources.iter().take(MAX_SOURCES).map(entry));
        if self.sources.len() > MAX_SOURCES {
            parts.push(format!("[the first {MAX_SOURCES} of {} results]", self.sources.len()));
        }
        if denied > 0 {
            let results = text::count(denied, "result");
            parts.push(format!("[left out {results} from hosts that the rules deny]"));
        }
        Ok(parts.join("\n\n"))
    }
}

fn entry(source: &Source) -> String {
    let mut lines = vec![
        text::one_line(&source.title, MAX_TITLE_BYTES),
        text::one_line(&source.url, usize::MAX),
        text::one_line(&source.excerpt, MAX_EXCERPT_BYTES),
    ];
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// An agent that may fetch nothing may still search, so only a denial of some pages counts.
fn is_denied(source: &Source, policy: &Policy) -> bool {
    let judges_pages = !policy.hides("webfetch");
    let address = match &source.site {
        Some(site) => Url::parse(&format!("https://{site}/")),
        None => Url::parse(&source.url),
    };
    let located = address.ok().and_then(|url| Some((Destination::of_url(&url)?, url)));
    let Some((destination, url)) = located else {
        // A page whose host is not known may be on any.
        return policy.denies_some(NETWORK) || (judges_pages && policy.denies_some("webfetch"));
    };
    let denies = |action: Action| policy.judge(&action).verdict == Verdict::Deny;
    denies(action_of(&destination))
        || (judges_pages && denies(Action::text("webfetch", url.as_str())))
}
