//! The web search that some providers run for their models.

use serde::{Deserialize, Serialize};

/// Where a provider's search may look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchMode {
    /// It may go to the sites themselves.
    Live,
    /// It uses only what the provider has stored.
    Cached,
}

/// What a provider's search did for one reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Searched {
    /// The number of searches that are charged for.
    pub searches: u64,
    /// Every page that the model was shown, whether or not it cites it.
    pub sources: Vec<Source>,
    /// The provider's code for a search that failed.
    pub error: Option<String>,
}

/// A page that a search found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// Its address.
    pub url: String,
    /// Its title, which may be empty.
    pub title: String,
    /// A passage of it, which may be empty.
    pub excerpt: String,
    /// The host that `url` leads to, if that is only the provider's redirect.
    pub site: Option<String>,
}

impl Source {
    /// A page whose `url` is its own address.
    pub fn new(url: &str, title: &str, excerpt: &str) -> Self {
        Self { url: url.into(), title: title.into(), excerpt: excerpt.into(), site: None }
    }
}
